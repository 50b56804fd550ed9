"""This module holds the fixtures of small simulated data sets."""

import numpy as np
import pytest

from subt_detection.cli.main import main
from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.extract_record import RECORD_FILE, ExtractRecord
from subt_detection.datasets.labels import Labels, write_labels
from subt_detection.detectors.detection import ARTIFACTS
from subt_detection.geometry.boxes import transform_box
from subt_detection.paths import DEMO_BAG
from test.samples import DEMO_TRUTH

RECIPE = """
simulation:
  {scenes: 2, views: 2, worlds: [open_ground], sweeps: [2], decoys: 0, clutter: [0, 3], sensor_height_m: [0.5, 0.7],
   tilted_share: 0}
training: {crops: 4, mined_crops: 0, crop_m: 2.4, learning_rate: 0.01}
"""
DEPTH_RECIPE = """
simulation:
  {scenes: 4, views: 10, worlds: [car_park], sensors: [depth], labels: [casualty], artifacts: 3, decoys: 3,
   clutter: [0, 3]}
training: {network: resqnet, crops: 8}
"""


@pytest.fixture(scope="session")
def depth_recipe_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "depth.yaml"
    path.write_text(DEPTH_RECIPE)
    return path


@pytest.fixture(scope="session")
def depth_folder(tmp_path_factory, depth_recipe_file):
    folder = tmp_path_factory.mktemp("data") / "depth"
    assert main(["simulate", "--recipe", str(depth_recipe_file), "--out", str(folder), "--jobs", "1"]) == 0
    return folder


@pytest.fixture(scope="session")
def recipe_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "tiny.yaml"
    path.write_text(RECIPE)
    return path


@pytest.fixture(scope="session")
def data_folder(tmp_path_factory, recipe_file):
    folder = tmp_path_factory.mktemp("data") / "set"
    assert main(["simulate", "--recipe", str(recipe_file), "--out", str(folder), "--jobs", "2"]) == 0
    return folder


@pytest.fixture(scope="session")
def data(data_folder):
    return DataSet.read([data_folder], ARTIFACTS)


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """Returns the demo's windows with their true labels. They show every class, however the simulator changes."""
    folder = tmp_path_factory.mktemp("data") / "demo"
    assert main(["extract", str(DEMO_BAG), "--negatives", "--out", str(folder)]) == 0
    (folder / "pointclouds").rename(folder / "points")
    for name, window in ExtractRecord.read(folder / RECORD_FILE).windows.items():
        labels = [(transform_box(box, np.linalg.inv(window.pose)), label) for box, label in DEMO_TRUTH]
        write_labels(folder / f"labels/{name}.txt", Labels.of(labels))
    return folder
