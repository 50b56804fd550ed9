import numpy as np
import pytest

from subt_detection.geometry.boxes import blend, enclosing, inside, transform_box
from subt_detection.geometry.overlap import containment, iou, nms
from test.samples import box


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (box(), box(), 1),
        (box(), box(x=0.5), 1 / 3),
        (box(), box(x=0.5, z=0.5), 1 / 7),
        (box(), box(x=1), 0),
        (box(), box(z=1.5), 0),
        (box(), box(size=(0.5, 0.5, 0.5), yaw=0.3), 1 / 8),
        (box(), box(yaw=np.pi / 4), 2**-0.5),  # an octagon of area 2 (sqrt 2 - 1)
        (box(size=(3, 1, 1)), box(size=(3, 1, 1), yaw=np.pi / 2), 1 / 5),
        (box(size=(3, 1, 1), yaw=0.4), box(size=(1, 3, 1), yaw=0.4 - np.pi / 2), 1),
        (box(size=(4, 1, 1), yaw=np.pi / 4), box(1, 1, yaw=np.pi / 4), 1 / 4),  # yaw is counter-clockwise
        (box(5e5, 5e6), box(5e5 + 0.5, 5e6), 1 / 3),
    ],
)
def test_iou_of_worked_cases(first, second, expected):
    assert iou(first[None], second[None]) == pytest.approx(expected)
    assert iou(second[None], first[None]) == pytest.approx(expected)


def test_iou_agrees_with_counting_points():
    rng = np.random.default_rng(0)
    points = rng.uniform(-1.5, 1.5, (400_000, 3))
    boxes = rng.uniform([-0.3] * 3 + [0.6] * 3 + [-4], [0.3] * 3 + [1.6] * 3 + [4], (6, 7))
    masks = np.array([inside(points, one, 0.0) for one in boxes])
    counted = (masks[:, None] & masks).sum(axis=2) / (masks[:, None] | masks).sum(axis=2)
    np.testing.assert_allclose(iou(boxes, boxes), counted, atol=0.015)


def test_containment_is_of_the_smaller_box():
    assert containment(box(size=(4, 4, 4))[None], box(x=2)[None]) == pytest.approx(0.5)


def test_suppression_keeps_a_backpack_in_a_survivors_box_but_no_second_survivor():
    boxes = np.array([box(x=0.1, size=(2, 1, 1)), box(size=(2, 1, 1)), *[box(size=(0.3,) * 3)] * 2, box(y=1.1)])
    scores, classes = np.array([0.8, 0.9, 0.7, 0.6, 0.5]), np.array([2, 2, 2, 0, 2])
    assert nms(boxes, scores, classes, 0.15, 0.5) == [1, 3, 4]


def test_blending_sees_through_half_and_quarter_turns():
    boxes = [
        box(size=(2, 1, 1), yaw=0.1),
        box(size=(2, 1, 1), yaw=0.3 + np.pi),
        box(3, size=(1, 2, 1), yaw=0.2 - np.pi / 2),
    ]
    np.testing.assert_allclose(blend(np.array(boxes), np.ones(3)), box(1, size=(2, 1, 1), yaw=0.2))


def test_a_box_follows_its_points_into_another_frame():
    points = np.random.default_rng(0).normal(size=(50, 3))
    pose = np.array([[0, -1, 0, 5], [1, 0, 0, 6], [0, 0, 1, 7], [0, 0, 0, 1.0]])
    moved = points @ pose[:3, :3].T + pose[:3, 3]
    np.testing.assert_allclose(transform_box(enclosing(points, 0.3), pose), enclosing(moved, 0.3 + np.pi / 2))
