import numpy as np
import pytest
from scipy.spatial import KDTree

from subt_detection.detectors.roi_crop import RoiCropSpec, bearings, roi_crops, rotate_boxes
from subt_detection.geometry.boxes import rotate_z
from test.samples import box

SPEC = RoiCropSpec(64, 16, 0.25, 1.0, 0.8, 0.03, 0.15)
PROPOSAL = np.array([box(4, size=(0.3, 0.3, 0.5))])


def board(x, half_side_m, step_m):
    y, z = np.mgrid[-half_side_m:half_side_m:step_m, -half_side_m:half_side_m:step_m].reshape(2, -1)
    return np.column_stack([x + 0 * y, y, z]).astype(np.float32)


def seen(points, boxes=PROPOSAL):
    return roi_crops(points, boxes, SPEC)["point_groups"].reshape(-1, 3)


@pytest.mark.parametrize("bearing", [0, 1, -2.5])
def test_a_crop_is_of_the_same_points_from_any_bearing(bearing):
    points = np.random.default_rng(0).normal([4, 0, 0], 0.1, (50, 3)).astype(np.float32)
    boxes = rotate_boxes(PROPOSAL, np.array([bearing]))
    assert bearings(boxes) == pytest.approx([bearing])
    np.testing.assert_allclose(roi_crops(points, boxes, SPEC)["proposals"], PROPOSAL, atol=1e-6)
    assert KDTree(seen(rotate_z(points, bearing), boxes)).query(points - [4, 0, 0])[0].max() < 0.02


def test_the_proposal_gets_far_more_than_its_share_of_the_groups():
    centres = roi_crops(board(4, 1, 0.01), PROPOSAL, SPEC)["point_groups"][0, :, 0]
    assert (np.linalg.norm(centres, axis=1) < 0.3).mean() > 0.25  # on 7% of the board


def test_what_hides_the_proposal_or_lies_behind_it_is_in_view_and_what_is_beside_them_is_not():
    points = seen(np.vstack([board(x, 3, 0.05) for x in (-4, 1.5, 7)]))
    assert set(np.round(points[:, 0] + 4, 1).tolist()) == {1.5, 7}
    assert abs(points[:, 1:]).max() < 0.6


@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_few_points_or_none_fill_a_crop(count):
    groups = roi_crops(board(4, 0.1, 0.03)[:count], PROPOSAL, SPEC)["point_groups"]
    assert groups.shape == (1, 64, 16, 3)
    assert len(np.unique(groups.reshape(-1, 3), axis=0)) == max(count, 1)
