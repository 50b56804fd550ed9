import numpy as np
import pytest

from subt_detection.datasets.corrections import Place, Record, carried
from subt_detection.datasets.labels import Labels
from subt_detection.geometry.boxes import rotate_z, transform_box
from test.samples import box

SMALL = (0.3, 0.2, 0.4)
BACKPACK, STONE = (box(4, 1, size=SMALL, yaw=3), "backpack"), (box(5, -2), "survivor")
STOPS_M = {"a": 0, "b": 1, "c": 2, "d": 3, "far": 30}


def pose(name):
    result = np.eye(4)
    result[:3, :3], result[0, 3] = rotate_z(np.eye(3), STOPS_M[name] / 3).T, STOPS_M[name]
    return result


def after(**edits):
    """What each window holds, in the bag's frame, once those windows' files hold those boxes."""
    places = {name: Place(x, pose(name), [0, 1] * (name != "far")) for name, x in STOPS_M.items()}
    boxes = {name: edits.get(name, [BACKPACK, STONE] * (name != "far")) for name in places}
    files = {
        name: Labels.of([(transform_box(one, np.linalg.inv(pose(name))).round(4), label) for one, label in own])
        for name, own in boxes.items()
        if own is not None
    }
    labels = carried(Record(8, Labels.of([BACKPACK, STONE]), places), files)
    return {
        name: sorted((label, *transform_box(one, pose(name))[:2].round(2).tolist()) for one, label in own)
        for name, own in labels.items()
    }


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ([BACKPACK, STONE], [("backpack", 4, 1), ("survivor", 5, -2)]),
        ([BACKPACK], [("backpack", 4, 1)]),
        ([(box(4.03, 1, size=SMALL), "backpack"), STONE], [("backpack", 4.03, 1), ("survivor", 5, -2)]),
        ([(box(6, 2, size=SMALL), "backpack")], [("backpack", 6, 2)]),
        ([(BACKPACK[0], "helmet"), STONE], [("helmet", 4, 1), ("survivor", 5, -2)]),
        ([BACKPACK, (box(4, 1.3, size=SMALL), "backpack")], [("backpack", 4, 1), ("backpack", 4, 1.3)]),
    ],
    ids=["untouched", "deleted", "nudged", "moved far", "renamed", "a second beside it"],
)
def test_one_windows_edit_holds_in_all_that_see_it(edited, expected):
    assert after(b=edited) == dict.fromkeys("abcd", expected) | {"far": []}


def test_edits_in_different_windows_add_up():
    result = after(a=[BACKPACK], d=[BACKPACK, STONE, (box(2, 2, size=SMALL), "helmet")])
    assert all(result[name] == [("backpack", 4, 1), ("helmet", 2, 2)] for name in "abcd")


def test_of_two_corrections_of_one_box_the_nearer_in_time_holds():
    result = after(a=[(box(4.1, 1, size=SMALL), "backpack")], d=[(box(3.8, 1, size=SMALL), "backpack")])
    assert [result[name] for name in "abcd"] == [[("backpack", x, 1)] for x in (4.1, 4.1, 3.8, 3.8)]


def test_a_window_that_the_user_removed_deletes_no_box():
    assert after(b=None) == {name: boxes for name, boxes in after().items() if name != "b"}
