import numpy as np
import pytest

from subt_detection.datasets.sample import Sample, on_object
from subt_detection.geometry.boxes import inside, rotate_z
from subt_detection.training.data.augmentation import augment, crop_cylinder, paste_object
from test.samples import box

PERSON = box(4, 1, -0.4, size=(1.8, 0.5, 0.4), yaw=0.6)
BODY = rotate_z(np.random.default_rng(0).uniform(-0.3, 0.3, (300, 3)) * PERSON[3:6], 0.6) + PERSON[:3]
DONOR = Sample.labelled(BODY.astype(np.float32), PERSON[None], ["survivor"])


@pytest.mark.parametrize("seed", range(8))
def test_boxes_and_the_sensor_move_with_the_points(seed):
    crop = augment(np.random.default_rng(seed), crop_cylinder(DONOR, np.array([4.2, 1]), 1.5))
    (moved,) = crop.truth.boxes
    scale = moved[3] / PERSON[3]
    assert 0.9 <= scale <= 1.1
    assert inside(crop.points, moved, 0.0).sum() == len(BODY)
    ranges_m = np.linalg.norm(crop.points - crop.sensor, axis=1)
    np.testing.assert_allclose(ranges_m, scale * np.linalg.norm(BODY, axis=1), atol=0.035)


def test_an_artifact_cut_by_the_crop_is_ignored_not_dropped():
    assert crop_cylinder(DONOR, np.array([5.5, 1]), 1.5).truth.counted.tolist() == [False]


def test_a_moved_object_rests_on_the_floor_at_its_range_and_casts_a_shadow():
    floor = np.random.default_rng(1).uniform([-9, -9, -0.7], [9, 9, -0.7], (60_000, 3)).astype(np.float32)
    host = Sample.labelled(floor, np.empty((0, 7)), [])
    result = paste_object(np.random.default_rng(0), host, DONOR)
    (moved,) = result.truth.boxes
    assert (np.hypot(*moved[:2]), moved[2]) == pytest.approx((np.hypot(4, 1), -0.5), abs=1e-5)
    assert on_object(result.points, moved).sum() == len(BODY)
    behind = box(*moved[:2] * 1.4, -0.7, size=(0.4, 0.4, 0.1))
    assert inside(floor, behind, 0.0).any()
    assert not inside(result.points, behind, 0.0).any()
