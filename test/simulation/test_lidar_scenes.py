import json

import numpy as np
import pytest

from subt_detection.cli.main import main
from subt_detection.datasets.labels import read_labels
from subt_detection.detectors.detection import ARTIFACTS
from subt_detection.geometry.boxes import inside
from subt_detection.geometry.overlap import iou
from subt_detection.simulation import people
from subt_detection.simulation.camera import CAMERAS
from subt_detection.simulation.clutter import FAMILIES
from subt_detection.simulation.clutter.soft import SOFT
from subt_detection.simulation.lidar import SENSORS, Lidar
from subt_detection.simulation.plan import CAMERA_NAMES, LIDAR_NAMES, WORLD_NAMES
from subt_detection.simulation.rover import Rover
from subt_detection.simulation.scene import build_scene
from subt_detection.simulation.worlds import WORLDS


def test_recipes_name_every_world_and_sensor():
    assert (tuple(WORLDS), tuple(SENSORS), tuple(CAMERAS)) == (WORLD_NAMES, LIDAR_NAMES, CAMERA_NAMES)


def test_the_seed_alone_decides_a_data_set(data_folder, recipe_file, tmp_path):
    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}

    assert main(["simulate", "--recipe", str(recipe_file), "--out", str(tmp_path / "again"), "--jobs", "1"]) == 0
    assert contents(tmp_path / "again") == contents(data_folder)
    assert len(set(contents(data_folder).values())) == 8


def test_an_existing_folder_is_not_written_into(data_folder, capsys):
    assert main(["simulate", "--out", str(data_folder)]) == 1
    assert "exists already" in capsys.readouterr().err


@pytest.mark.parametrize("world", WORLDS)
def test_labels_hold_their_artifacts_and_no_other(world):
    rng = np.random.default_rng(0)
    scene = build_scene(rng, world, track_m=2, labels=ARTIFACTS * 3, clutter_count=15, span_m=5)
    assert set(scene.labels) == set(ARTIFACTS)
    np.testing.assert_allclose(iou(scene.boxes, scene.boxes), np.eye(len(scene.boxes)), atol=1e-9)
    directions = rng.normal(size=(200_000, 3)) * [1, 1, 0.3]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    eye = np.array([0, 0, 0.9])
    hits = scene.surfaces.cast(eye, directions)
    for number, box in enumerate(scene.boxes, start=1):
        own = hits.meshes == number
        points = eye + directions[own] * hits.ranges_m[own, None]
        of_its_base = points[:, 2] < box[2] - box[5] / 2 + 1e-3
        assert (inside(points, box, 1e-3) | of_its_base).all()
    assert np.isin(hits.meshes, 1 + np.arange(len(scene.boxes))).sum() > 200


@pytest.mark.parametrize(("sensor", "beams"), [("vlp16", 16), ("hdl32", 32), ("os1_64", 64), ("os1_128", 128)])
def test_a_moving_lidar_sees_a_flat_floor_through_its_noise(sensor, beams):
    rng = np.random.default_rng(0)
    scene = build_scene(rng, "room", track_m=2, labels=[], clutter_count=0, span_m=5)
    scan = Lidar.random(rng, SENSORS[sensor], scene, 0.3).scan(rng, scene, Rover.random(rng, scene.ground, 0, 2), 0.1)
    assert scan.points.shape[1] == beams
    heights_m = np.einsum("ci,ci->c", scan.poses[:, 2, :3], scan.points[:, 0]) + scan.poses[:, 2, 3]
    assert 0 < np.nanmedian(abs(heights_m)) < 0.015
    assert np.isnan(heights_m).any()
    assert np.ptp(scan.poses[:, 0, 3]) == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    ("pose", "heights_m"), [("lying", (0.25, 0.55)), ("sitting", (0.7, 1.0)), ("standing", (1.5, 1.9))]
)
def test_people_have_human_heights(pose, heights_m):
    rng = np.random.default_rng(0)
    assert heights_m[0] < np.median([getattr(people, pose)(rng).size[2] for _ in range(15)]) < heights_m[1]


def test_every_kind_of_clutter_is_a_sound_mesh():
    rng = np.random.default_rng(0)
    for maker in [maker for family in [*FAMILIES.values(), SOFT] for maker in family] * 3:
        mesh = maker(rng)
        assert mesh.faces.max() < len(mesh.vertices)
        assert 0.05 < mesh.size.max() < 8, maker.__name__


def test_a_simulated_bag_agrees_with_its_labels(tmp_path):
    assert main(["simulate", "--bag", "3", "--world", "open_ground", "--out", str(tmp_path / "bag")]) == 0
    assert main(["detect", str(tmp_path / "bag"), "--out", str(tmp_path)]) == 0
    truth, best = (
        read_labels(tmp_path / "bag/labels.txt", ARTIFACTS),
        json.loads((tmp_path / "finds.json").read_text())["finds"][0],
    )
    assert np.linalg.norm(truth.boxes[truth.names.index(best["label"]), :3] - best["center"]) < 0.3
