"""These tests run a tiny Part-A2 with a refiner that release 0.1 exported, in model format 1.

`format_1/detections.json` is what that release's `detect --min-score 0` wrote for `format_1/cloud.npy`.
"""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from subt_detection.cli.main import main
from subt_detection.detectors.manifest import decode_manifest, encode_manifest
from subt_detection.detectors.model import load_model
from subt_detection.detectors.parta2 import RefinedDetector
from subt_detection.errors import InputError
from test.samples import read_lines

FORMAT_1 = Path(__file__).with_name("format_1")
CLOUD = np.load(FORMAT_1 / "cloud.npy")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("released") / "rover.onnx"
    path.write_bytes(gzip.decompress((FORMAT_1 / "rover.onnx.gz").read_bytes()))
    return str(path)


@pytest.fixture(scope="module")
def model(path):
    return load_model(path, "cpu", 1)


def test_it_reports_what_the_release_reported(path, tmp_path):
    assert (
        main(["detect", str(FORMAT_1 / "cloud.npy"), "--model", path, "--min-score", "0", "--out", str(tmp_path)]) == 0
    )
    (line,) = read_lines(tmp_path)
    expected = json.loads((FORMAT_1 / "detections.json").read_text())
    assert [found["label"] for found in line["detections"]] == [found["label"] for found in expected]
    for key in ("score", "center", "size", "orientation"):
        np.testing.assert_allclose([one[key] for one in line["detections"]], [one[key] for one in expected], atol=2e-3)


def test_it_gets_past_the_limit_in_its_graph(model):
    centres = np.array([(x, y, 0) for x in range(-7, 8, 2) for y in range(-4, 5, 2)])
    blobs = centres[:, None] + np.random.default_rng(0).uniform(-0.05, 0.05, (40, 30, 3))
    detections = RefinedDetector(model, 0.0).detect(blobs.reshape(-1, 3), level=True).detections
    assert sorted(np.linalg.norm(centres - found.centre, axis=1).argmin() for found in detections) == list(range(40))


def test_its_manifest_survives_the_current_format(model):
    assert decode_manifest(encode_manifest(model.manifest), [], "it") == model.manifest


def test_a_later_format_is_refused(model):
    text = json.dumps(json.loads(encode_manifest(model.manifest)) | {"format": 99})
    with pytest.raises(InputError, match=r"has model format 99.*upgrade"):
        decode_manifest(text, [], "it")


def test_the_crop_geometry_comes_from_the_manifest(model):
    proposer, refiner = model.manifest.stages
    refiner = replace(refiner, preprocessing=refiner.preprocessing | {"groups": 8, "group_points": 4})
    detector = RefinedDetector(replace(model, manifest=replace(model.manifest, stages=[proposer, refiner])))
    assert detector.roi_crops(CLOUD, np.ones((1, 7)))["point_groups"].shape == (1, 8, 4, 3)


def test_a_missing_input_is_an_error(model):
    crops = RefinedDetector(model).roi_crops(CLOUD, np.ones((1, 7)))
    with pytest.raises(InputError, match="needs the input proposal_scores"):
        model.run(crops, ["scores"], stage=1)
    with pytest.raises(InputError, match="needs the input positions, features"):
        model.run(crops, ["scores"])
