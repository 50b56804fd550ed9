"""These tests put several runs together, and run the manual's examples of that and of a survey."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from subt_detection.cli.main import main
from subt_detection.report.runs import finds_files, objects_of, read_runs
from test.saved_runs import FIND, saved_run

MANUAL = Path(__file__).parents[2] / "docs/report.md"


def joined(tmp_path, *runs):
    """Returns each object as the ids of its finds."""
    folders = [saved_run(tmp_path / str(index), finds) for index, finds in enumerate(runs)]
    return [[find.record["id"] for find in finds] for finds in objects_of(read_runs(finds_files(folders)))]


def person(number, x, **changes):
    return FIND | {"id": number, "label": "survivor", "center": [x, 0, 0], "size": [0.5, 0.5, 1]} | changes


def test_two_people_side_by_side_stay_two(tmp_path):
    first, second = [person(1, 0), person(2, 0.3)], [person(3, 0.35, label="casualty"), person(4, 0.05), person(5, 2)]
    assert joined(tmp_path, first, second) == [[1, 4], [2, 3], [5]]


@pytest.mark.parametrize(("verdict", "objects"), [(None, [[2, 1]]), ("rejected", [[2], [1]])])
def test_a_person_is_not_hidden_by_another_runs_backpack(tmp_path, verdict, objects):
    backpack = person(1, 0, label="backpack", score=0.99, verdict=verdict)
    assert joined(tmp_path, [backpack], [person(2, 0)]) == objects


def test_runs_are_named_from_where_their_paths_differ(tmp_path):
    folders = [saved_run(tmp_path / robot / "monday/1", []) for robot in ("rover", "drone", "rover")]
    assert [run.name for run in read_runs(finds_files(folders))] == ["rover/monday/1", "drone/monday/1"]


def test_runs_in_different_frames_are_refused(tmp_path, capsys):
    runs = [str(saved_run(tmp_path / frame, [FIND], frame_id=frame)) for frame in ("map", "odom")]
    assert main(["report", *runs, "--out", str(tmp_path / "team.html")]) == 1
    assert re.search(r"different frames.*map/finds.json is in 'map'.*is in 'odom'", capsys.readouterr().err)
    assert main(["report", *runs]) == 1
    assert "give --out" in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.html"))


def test_the_manuals_examples_run(tmp_path, monkeypatch, demo):
    monkeypatch.chdir(tmp_path)
    manual = MANUAL.read_text(encoding="utf-8")
    for robot in ("rover", "drone"):
        shutil.copytree(demo, f"runs/{robot}")
    Path("survey.csv").write_text(re.search(r"(?s)```csv\n(.*?)```", manual)[1])
    for command in re.findall(r"(?m)^subt-detection (.* runs/.*)$", manual):
        assert main(shlex.split(command)) == 0
    assert Path("team.html").read_text(encoding="utf-8").count('"confirmed":true') == 4
    metrics = json.loads(Path("scores/metrics.json").read_text())
    assert (metrics["subt_score"], metrics["within_1_m"], metrics["false_finds"]) == (4, 4, 0)
