"""These tests resume finished studies of release 0.1. Each `format_1/NAME.json` holds one folder's JSON files."""

import json
import shutil
from pathlib import Path

from subt_detection.cli.main import main
from subt_detection.studies.resqnet.trials import Trials

FORMAT_1 = Path(__file__).with_name("format_1")


def unpack(name, data):
    """Returns the study's folder, as if its data sets had been in `data`."""
    text = (FORMAT_1 / f"{name}.json").read_text().replace("DATA", str(data.resolve()))
    for path, content in json.loads(text).items():
        (data / "out" / path).parent.mkdir(parents=True, exist_ok=True)
        (data / "out" / path).write_text(json.dumps(content))
    return data / "out"


def table_rows(path):
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line.startswith("|")]


def test_the_sim_to_real_study_keeps_its_results(demo_folder, tmp_path):
    out = unpack("sim_to_real", tmp_path)
    source, real, test = (str(shutil.copytree(demo_folder, tmp_path / name)) for name in "abc")
    options = ["--from", "parta2_compact", "--steps", "1", "--seeds", "1", "--out", str(out)]
    assert main(["study", source, "--real", real, "--test", test, *options]) == 0
    assert table_rows(out / "tables.md") == table_rows(FORMAT_1 / "sim_to_real_tables.md")


def test_resqnets_study_keeps_its_trials(depth_folder, tmp_path, monkeypatch):
    out, data = unpack("resqnet", tmp_path), str(shutil.copytree(depth_folder, tmp_path / "d"))
    monkeypatch.delattr(Trials, "_train")
    options = ["--samples", "20", "--levels", "1", "--steps", "3", "--iterations", "1", "--out", str(out)]
    assert main(["study", data, "--validation", data, *options]) == 0
    assert table_rows(out / "tables.md") == table_rows(FORMAT_1 / "resqnet_tables.md")
