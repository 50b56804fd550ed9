import numpy as np
import pytest

from subt_detection.datasets.sample import GroundTruth, Sample
from subt_detection.detectors.detection import Detection
from subt_detection.evaluation.average_precision import Curve, budget_thresholds, curves
from test.samples import box


def backpacks(*xs, ignored=()):
    boxes = np.array([box(x) for x in (*xs, *ignored)])
    return GroundTruth(boxes, np.full(len(boxes), "backpack"), np.arange(len(boxes)) < len(xs))


def found(x, score, label="backpack"):
    return Detection(label, score, box(x))


def backpack_curve(*clouds):
    return curves(clouds, ["backpack"])["backpack"]


def test_average_precision_of_a_worked_case():
    # Right, wrong, wrong, right, right, of four artifacts: precisions 1, 2/4 raised to 3/5, and 3/5.
    first = [found(0, 0.9), found(0.1, 0.8), found(5.5, 0.6)], backpacks(0, 5)  # a double; IoU 1/3
    second = [found(0.7, 0.7), found(5, 0.5)], backpacks(0, 5)  # IoU 0.18
    curve = backpack_curve(first, second)
    assert curve.average_precision == pytest.approx((1 + 0.6 + 0.6) / 4)
    assert curve.at(0.6) == (0.5, 2)


def test_the_threshold_lies_midway_between_the_last_score_worth_keeping_and_the_next():
    wrong = [found(9, 0.4), found(12, 0.3), found(15, 0.2)]
    assert backpack_curve(([found(0, 0.99), found(5, 0.9), *wrong], backpacks(0, 5))).best_threshold() == 0.65
    assert backpack_curve(([found(0, 0.98)], backpacks(0))).best_threshold() == 0.5


def test_the_wrong_class_is_a_miss():
    assert backpack_curve(([found(0, 0.9, "survivor")], backpacks(0))).average_precision == 0


def test_a_faint_artifact_is_neither_a_miss_nor_a_false_alarm():
    assert backpack_curve(([found(5, 0.9), found(0, 0.5)], backpacks(0, ignored=[5, 9]))).average_precision == 1


@pytest.mark.parametrize(
    ("label", "limit"), [("backpack", 40), ("fire_extinguisher", 60), ("survivor", 80), ("drill", 40)]
)
def test_the_papers_point_limits_leave_out_the_floor(label, limit):
    floor = np.tile([0, 0, -0.5], (500, 1))
    for count in (limit - 1, limit):
        sample = Sample.labelled(np.vstack([floor, np.zeros((count, 3))]), box()[None], [label])
        assert sample.truth.counted.tolist() == [count == limit]


def test_a_budget_of_false_alarms_is_kept_and_spent_on_people_first():
    curve = Curve.of([(score, False) for score in np.linspace(0.01, 0.99, 99)], 1)
    thresholds = budget_thresholds({"backpack": curve, "survivor": curve}, 50)
    assert 48 <= sum(curve.at(threshold)[1] for threshold in thresholds.values()) <= 50
    assert thresholds["survivor"] < thresholds["backpack"] - 0.1
