import numpy as np
import pytest

from subt_detection.geometry.axes import OPTICAL_TO_BODY, to_body_axes
from subt_detection.geometry.ground import NoGroundError, find_ground
from subt_detection.geometry.points import even_sample
from test.samples import depth_view

FLOOR = [(-9, -9, -1), (9, 9, 0)]
NEAR_WALL = [(2.3, -9, 0), (3, 9, 4)]
TABLE = [(0.9, -0.9, 0.7), (2.6, 0.75, 0.75)]
MATTRESS = [(1.9, -9, 0), (4, 9, 0.18)]


@pytest.mark.parametrize("level", [True, False], ids=["with gravity", "without"])
@pytest.mark.parametrize(
    ("blocks", "height_m", "pitch", "roll"),
    [
        ([], 0.3, 0, 0),
        ([], 2.0, 1.0, -0.3),
        ([NEAR_WALL], 0.8, 0.1, 0.1),
        ([TABLE, [(3.2, -9, 0), (4, 9, 4)]], 1.4, 0.45, 0),
        ([MATTRESS, [(4, -9, 0), (5, 9, 4)]], 1.3, 0.35, 0),
    ],
    ids=["low", "high and tilted", "a larger wall", "a larger table", "a larger mattress"],
)
def test_the_floor_is_the_ground(blocks, height_m, pitch, roll, level):
    points, rotation = depth_view([FLOOR, *blocks], height_m, pitch, roll)
    ground = find_ground(points @ rotation.T if level else points, level=level)
    assert ground.sensor_height_m == pytest.approx(height_m, abs=0.02)
    np.testing.assert_allclose(ground.levelling[2], [0, 0, 1] if level else rotation[2], atol=0.015)
    assert np.linalg.det(ground.levelling) == pytest.approx(1)


@pytest.mark.parametrize("level", [True, False], ids=["with gravity", "without"])
@pytest.mark.parametrize(
    ("blocks", "pitch"),
    [
        ([NEAR_WALL], 0),
        ([NEAR_WALL], -0.3),
        ([NEAR_WALL, [(-9, 0.6, 0), (9, 1, 4)]], 0),
        ([[(-9, -9, 2.2), (9, 9, 3)]], -0.4),
        ([NEAR_WALL, [(1.4, -0.3, 0.95), (2.3, 0.3, 1.0)]], 0.1),
    ],
    ids=["a wall", "a wall from below", "a corner", "a ceiling", "a shelf on a wall"],
)
def test_without_a_floor_there_is_no_ground(blocks, pitch, level):
    points, rotation = depth_view([FLOOR, *blocks], 1.5, pitch)
    with pytest.raises(NoGroundError):
        find_ground(points @ rotation.T if level else points, level=level)


@pytest.mark.parametrize("points", [np.empty((0, 3)), np.ones((1, 3)), np.ones((500, 3)), np.full((9, 3), 1e30)])
def test_a_degenerate_cloud_has_no_ground(points):
    with pytest.raises(NoGroundError):
        find_ground(points.astype(np.float32), level=False)


def test_gravity_allows_a_camera_that_looks_straight_down():
    points, rotation = depth_view([FLOOR], 1.8, np.pi / 2)
    assert find_ground(points @ rotation.T, level=True).sensor_height_m == pytest.approx(1.8, abs=0.01)


@pytest.mark.parametrize("pitch", [-0.2, 0.3, 1.0])
def test_optical_and_body_axes_are_told_apart(pitch):
    points = depth_view([FLOOR], pitch=pitch)[0]
    np.testing.assert_array_equal(to_body_axes(points), np.eye(3))
    np.testing.assert_array_equal(to_body_axes(points @ OPTICAL_TO_BODY), OPTICAL_TO_BODY)


def test_thinning_an_image_leaves_no_column_empty():
    kept = even_sample(np.arange(1280 * 720), 76_800)
    assert len(np.unique(kept)) == 76_800
    assert np.bincount(kept % 1280).min() > 30
