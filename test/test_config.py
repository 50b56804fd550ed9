"""These tests load the parameter files in config/."""

import json
import re
from dataclasses import fields

import pytest
import yaml

from subt_detection.cli.main import main
from subt_detection.formats.bag_writer import write_bag
from subt_detection.settings import Settings, read_settings
from test.rigs import CONFIG, IMAGE_TOPIC, fast_lio_entries, lio_sam_entries
from test.samples import ALL_OF_THE_DEMO, LIDAR_TOPIC, demo_artifacts_among


def parameters(path):
    return yaml.safe_load(path.read_text())["/**"]["ros__parameters"]


def test_the_default_file_pins_no_default_that_could_change():
    assert parameters(CONFIG / "detection.yaml") == {"run_name": ""}


def test_uncommented_it_gives_every_default(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text(re.sub(r"(?m)^    # ", "    ", (CONFIG / "detection.yaml").read_text()))
    assert list(parameters(path)) == [field.name for field in fields(Settings)]
    assert read_settings(path) == Settings()


@pytest.mark.parametrize(
    ("name", "entries", "frame_id", "topics"),
    [
        ("velodyne_lio_sam", lio_sam_entries, "map", {LIDAR_TOPIC, IMAGE_TOPIC}),
        ("livox_fast_lio", fast_lio_entries, "camera_init", {"/livox/lidar"}),
    ],
)
def test_a_complete_set_up_finds_the_demos_objects_with_no_warning(tmp_path, name, entries, frame_id, topics):
    write_bag(tmp_path / "a", entries())
    assert main(["detect", str(tmp_path / "a"), "--config", str(CONFIG / f"{name}.yaml"), "--out", str(tmp_path)]) == 0
    record = json.loads((tmp_path / "finds.json").read_text())
    found = [(find["label"], find["center"]) for find in record["finds"] if find["confirmed"]]
    assert demo_artifacts_among(found) == ALL_OF_THE_DEMO
    assert (record["frame_id"], record["problems"]) == (frame_id, [])
    assert set(record["clouds"]) == topics
