"""These tests read the `results.mcap` of `detect`."""

import json
import re
import shutil
from pathlib import Path

import pytest

from subt_detection.cli.main import main
from subt_detection.formats.bag_files import bag_files
from subt_detection.formats.bag_writer import write_bag
from subt_detection.formats.bags import open_bag
from subt_detection.messages.outputs import TOPICS
from subt_detection.offline.results_folder import inputs_digest
from subt_detection.paths import DEMO_BAG
from subt_detection.tracking.scene_file import SavedScene
from test.rigs import grey_entries
from test.samples import confirmed_finds, demo_lidar_entries, in_order, read_lines


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Returns a folder with a bag that has images, and its results in `out`."""
    folder = tmp_path_factory.mktemp("results")
    write_bag(folder / "bag", in_order(*demo_lidar_entries(), *grey_entries("/thermal/image")))
    (folder / "a.yaml").write_text("image_topics: [/thermal/image, /absent]")
    assert main(["detect", str(folder / "bag"), "--config", str(folder / "a.yaml"), "--out", str(folder / "out")]) == 0
    return folder


def test_it_holds_the_nodes_topics_at_the_bags_times(folder):
    with open_bag(folder / "out/results.mcap") as results, open_bag(folder / "bag") as bag:
        assert set(results.topics) == {f"/subt_detection/{name}" for name in TOPICS.keys() - {"window", "heightmap"}}
        assert results.topics.keys() - results.latched == {"/subt_detection/detections"}
        records = list(results.records(["/subt_detection/detections"]))
        assert all(0 < record.time_ns - bag.start_ns <= bag.duration_s * 1e9 + 1000 for record in records)
    lines = [line for line in read_lines(folder / "out") if line["status"] == "ok"]
    assert [len(record.message().detections) for record in records] == [len(line["detections"]) for line in lines]


def test_finds_keep_pictures_and_an_absent_camera_is_the_only_problem(folder):
    assert SavedScene.read(folder / "out/scene.npz").find_pictures.keys() & {
        one["id"] for one in confirmed_finds(folder / "out")
    }
    (problem,) = json.loads((folder / "out/finds.json").read_text())["problems"]
    assert problem == "/absent: no find has a picture from it, as the bag has images on /thermal/image"


def test_the_example_in_the_docs_gives_each_find_with_its_viewpoint(folder, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs/base_station.md").read_text()
    monkeypatch.chdir(folder)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    lines = capsys.readouterr().out.splitlines()
    for line, find in zip(lines, confirmed_finds(folder / "out"), strict=True):
        number, sigma_m, x, y = map(float, re.findall(r"-?[\d.]+", line))
        assert (number, x, y) == pytest.approx((find["id"], *find["seen_from"][:2]), abs=0.06)
        assert 0.01 < sigma_m < 0.5


def test_the_run_id_is_that_of_any_copy_of_the_bag_and_of_no_other(folder, tmp_path):
    run_id = json.loads((folder / "out/finds.json").read_text())["run_id"]
    assert inputs_digest([shutil.copytree(folder / "bag", tmp_path / "copy")]) == run_id != inputs_digest([DEMO_BAG])


def test_results_in_a_bags_own_folder_are_no_part_of_it(tmp_path):
    for name in ("run.bag", "results.mcap"):
        (tmp_path / name).touch()
    assert bag_files(tmp_path) == [tmp_path / "run.bag"]
