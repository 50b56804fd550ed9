import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from subt_detection.datasets.corrections import propagate_corrections
from subt_detection.datasets.extract_record import ExtractRecord, WindowRecord
from subt_detection.datasets.labels import Labels
from subt_detection.datasets.layouts import read_data_folder
from subt_detection.detectors.detection import LABELS
from subt_detection.geometry.boxes import rotate_z, transform_box
from test.samples import box

# Release 0.1 extracted this from the demo bag. In its second window, one box was then moved and one deleted.
FORMAT_1 = Path(__file__).with_name("format_1")
SMALL = (0.3, 0.2, 0.4)
BACKPACK, STONE = (box(4, 1, size=SMALL, yaw=3), "backpack"), (box(5, -2), "survivor")
STOPS_M = {"a": 0, "b": 1, "c": 2, "d": 3, "far": 30}


def pose(name):
    result = np.eye(4)
    result[:3, :3], result[0, 3] = rotate_z(np.eye(3), STOPS_M[name] / 3).T, STOPS_M[name]
    return result


def after(**edits):
    """Returns what each window holds, in the bag's frame, once those windows' files hold those boxes."""
    windows = {name: WindowRecord(x, pose(name), [0, 1] * (name != "far")) for name, x in STOPS_M.items()}
    boxes = {name: edits.get(name, [BACKPACK, STONE] * (name != "far")) for name in windows}
    files = {
        name: Labels.of([(transform_box(one, np.linalg.inv(pose(name))).round(4), label) for one, label in own])
        for name, own in boxes.items()
        if own is not None
    }
    labels = propagate_corrections(ExtractRecord(8, Labels.of([BACKPACK, STONE]), windows), files)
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


def test_a_released_folder_gives_the_labels_that_the_release_read(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "set")
    expected = json.loads((folder / "expected.json").read_text())
    (folder / "pointclouds").mkdir()
    for name in expected:
        (folder / f"pointclouds/{name}.pcd").touch()
    for entry, rows in zip(read_data_folder(folder, LABELS), expected.values(), strict=True):
        assert entry.labels.names == [row[7] for row in rows]
        np.testing.assert_allclose(entry.labels.boxes, [row[:7] for row in rows], atol=1e-3)


def test_a_released_record_is_written_back_as_it_was(tmp_path):
    ExtractRecord.read(FORMAT_1 / "windows.json").write(tmp_path / "windows.json")
    assert (tmp_path / "windows.json").read_text() == (FORMAT_1 / "windows.json").read_text()
