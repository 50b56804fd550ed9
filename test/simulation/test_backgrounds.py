"""`simulate --background`, on clouds of a bare hall whose every true range is known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from subt_detection.cli.main import main
from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.sample import on_object
from subt_detection.detectors.detection import ARTIFACTS
from subt_detection.geometry.axes import OPTICAL_TO_BODY
from subt_detection.paths import DEMO_BAG
from subt_detection.simulation.camera import DepthCamera
from subt_detection.simulation.mesh import cuboid
from subt_detection.simulation.rays import RayCaster

FLOOR = cuboid(40, 40, 1).translate(z=-1.7)
HALL = [FLOOR, *(cuboid(1, 40, 5).translate(x, z=-1) for x in (-5.5, 5.5))]
RECIPE = "simulation: {scenes: 2, views: 3, artifacts: 8, decoys: 0, range_m: 6.5}"


def scan(meshes):
    azimuth, elevation = np.radians(np.mgrid[0:360:0.4, -25:16:1.0]).reshape(2, -1)
    rays = np.column_stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)[:, None]
    ranges_m = RayCaster(meshes).cast(np.zeros(3), rays).ranges_m
    return rays * np.where(np.isfinite(ranges_m), ranges_m, np.nan)[:, None]


def simulate(tmp_path, folder, *options):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    arguments = ["--recipe", tmp_path / "recipe.yaml", "--background", folder, "--out", tmp_path / "set", "--jobs", 1]
    return main(["simulate", *map(str, arguments), *options])


def planted(tmp_path, clouds, *options):
    for place, points in clouds.items():
        (tmp_path / "real" / place).mkdir(parents=True)
        np.save(tmp_path / "real" / place / "0.npy", points)
    assert simulate(tmp_path, tmp_path / "real", *options) == 0
    return DataSet.read([tmp_path / "set"], ARTIFACTS)


def assert_artifacts_stand_on_the_floor(data):
    gaps_m = []
    for sample in (data[index] for index in range(len(data))):
        boxes = sample.truth.boxes[sample.truth.counted]
        gaps_m += list(boxes[:, 2] - boxes[:, 5] / 2 - np.quantile(sample.points[:, 2], 0.02))
    assert len(gaps_m) >= 5
    assert np.median(np.abs(gaps_m)) < 0.04


def test_things_are_cast_into_scans_with_unlabelled_decoys(tmp_path):
    data = planted(tmp_path, {"hall": scan(HALL), "field": scan([FLOOR])})
    assert [place.name for place in data.places] == ["field", "hall"]
    assert_artifacts_stand_on_the_floor(data)
    labelled = unlabelled = 0
    for sample in (data[index] for index in range(3)):  # In the field, whatever is above the floor was cast in.
        raised = sample.points[sample.points[:, 2] > np.quantile(sample.points[:, 2], 0.02) + 0.12]
        on_any = np.any([np.zeros(len(raised)), *(on_object(raised, box) for box in sample.truth.boxes)], axis=0)
        labelled, unlabelled = labelled + on_any.sum(), unlabelled + (~on_any).sum()
    assert unlabelled > 0.3 * labelled > 0


def test_a_depth_frame_in_optical_axes_is_levelled(tmp_path):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("y", 0.3).as_matrix() @ OPTICAL_TO_BODY
    frame = DepthCamera(field_of_view_rad=1.5).frame(np.random.default_rng(0), RayCaster(HALL), pose)
    assert_artifacts_stand_on_the_floor(planted(tmp_path, {"hall": frame}, "--sensor", "depth"))


def test_what_extract_wrote_serves_unless_it_has_labels(tmp_path, capsys):
    assert main(["extract", str(DEMO_BAG), "--out", str(tmp_path / "labelled")]) == 0
    assert simulate(tmp_path, tmp_path / "labelled") == 1
    assert "a background must show no artifact" in capsys.readouterr().err
    assert main(["extract", str(DEMO_BAG), "--negatives", "--out", str(tmp_path / "drift")]) == 0
    assert simulate(tmp_path, tmp_path / "drift") == 0
    data = DataSet.read([tmp_path / "set"], ARTIFACTS)
    assert [place.name for place in data.places] == ["drift"]
    assert data.has_targets()


@pytest.mark.parametrize(("content", "message"), [(None, "has no cloud file"), (b"rubbish", "cannot be read")])
def test_a_folder_without_a_sound_cloud_is_refused_before_anything_is_written(tmp_path, capsys, content, message):
    (tmp_path / "real").mkdir()
    if content:
        (tmp_path / "real/0.npy").write_bytes(content)
    assert simulate(tmp_path, tmp_path / "real") == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "set").exists()
