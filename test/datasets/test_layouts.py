import json

import numpy as np
import pytest

from subt_detection.datasets import labelcloud
from subt_detection.datasets.labels import Labels, class_name
from subt_detection.datasets.layouts import read_data_folder
from subt_detection.detectors.detection import LABELS
from subt_detection.errors import InputError
from subt_detection.geometry.boxes import footprint
from test.samples import box, labelcloud_box, save_as_labelcloud


def labelcloud_folder(folder, *files, **settings):
    for name in ("pointclouds", "labels"):
        (folder / name).mkdir()
    for number, objects in enumerate(files):
        np.ones((5, 4), np.float32).tofile(folder / f"pointclouds/{number}.bin")
        save_as_labelcloud(folder / f"labels/{number}.json", objects)
    if settings:
        (folder / "labels/_classes.json").write_text(json.dumps(settings))
    return folder


def turned_by(*angles):
    return [[labelcloud_box("backpack", angles=(0, 0, angle))] for angle in angles]


def first_labels(folder):
    return read_data_folder(folder, LABELS)[0].labels


@pytest.mark.parametrize("text", ["fire ext", " Fire  Ext. ", "FIRE-EXTINGUISHER", "FireExtinguisher", "extinguisher"])
def test_spellings_of_a_class(text):
    assert class_name(text) == "fire_extinguisher"


def test_a_class_of_ones_own_must_be_declared(tmp_path):
    for name in ("points", "labels"):
        (tmp_path / name).mkdir()
    np.save(tmp_path / "points/a.npy", np.ones((5, 4)))
    (tmp_path / "labels/a.txt").write_text("0 0 0 1 1 1 0 Survivor\n0 0 0 1 1 1 0 Hard Hat\n")
    with pytest.raises(InputError, match=r"a\.txt:2: unknown label 'Hard Hat'.*classes\.txt"):
        first_labels(tmp_path)
    (tmp_path / "classes.txt").write_bytes(b"\xef\xbb\xbf\r\nhard hat \r\n")
    assert first_labels(tmp_path).names == ["survivor", "hard_hat"]


def test_what_is_written_for_labelcloud_reads_back(tmp_path):
    labels = Labels(np.array([box(1, 2, 3, (0.5, 0.3, 0.2), -0.4), box(yaw=0.01)]), ["helmet", "backpack"])
    labelcloud_folder(tmp_path, [])
    labelcloud.write_classes(tmp_path, ["backpack", "helmet"])
    labelcloud.write_label_file(tmp_path / "labels/0.json", tmp_path / "pointclouds/0.bin", labels)
    assert first_labels(tmp_path).names == labels.names
    np.testing.assert_allclose(
        first_labels(tmp_path).boxes, labels.boxes + np.outer([1, 0], [0] * 6 + [2 * np.pi]), atol=1e-4
    )


@pytest.mark.parametrize(
    ("others", "settings", "yaw"),
    [
        ([235], {}, np.radians(1.5)),
        ([-0.2], {}, 1.5),
        ([], {"format": "centroid_abs"}, np.radians(1.5)),
        ([], {"format": "centroid_rel"}, 1.5),
    ],
)
def test_the_settings_or_the_values_give_the_unit_of_angles(tmp_path, others, settings, yaw):
    labelcloud_folder(tmp_path, *turned_by(1.5, *others), **settings)
    assert first_labels(tmp_path).boxes[0] == pytest.approx(box(yaw=yaw))


def test_angles_that_could_be_either_are_not_guessed(tmp_path):
    labelcloud_folder(tmp_path, *turned_by(1.5, 4))
    with pytest.raises(InputError, match=r"may be degrees or radians; write which in .*angles\.txt"):
        first_labels(tmp_path)
    (tmp_path / "angles.txt").write_bytes(b"Radians\r\n")
    assert first_labels(tmp_path).boxes[0, 6] == 1.5


def test_degrees_in_a_folder_of_radians(tmp_path):
    with pytest.raises(InputError, match=r"1\.json:4: the rotation looks like degrees"):
        first_labels(labelcloud_folder(tmp_path, *turned_by(1.5, 90), format="centroid_rel"))


def test_a_tilted_box_gives_the_upright_one_round_it(tmp_path):
    lying = labelcloud_box("Fire Ext", size=(0.2, 0.1, 0.6), angles=(0, 90, 30))
    assert first_labels(labelcloud_folder(tmp_path, [lying])).boxes[0] == pytest.approx(
        box(size=(0.6, 0.1, 0.2), yaw=np.pi / 6)
    )


def test_labelclouds_vertices(tmp_path):
    truth = box(1, 2, 3, (2, 1, 0.5), 0.7)
    corners = [[*footprint(truth)[corner], z] for z in (2.75, 3.25) for corner in (2, 1, 0, 3)]
    assert first_labels(labelcloud_folder(tmp_path, [{"name": "survivor", "vertices": corners}])).boxes[
        0
    ] == pytest.approx(truth)


@pytest.mark.parametrize(
    "bad",
    [
        labelcloud_box("bakpack"),
        labelcloud_box("unassigned"),
        labelcloud_box("backpack", size=(1, 0, 1)),
        labelcloud_box("backpack", size=(340, 250, 360)),
        labelcloud_box("backpack", x="1,5"),
        labelcloud_box("backpack", angles=(0, 0, float("nan"))),
        {"name": "backpack"},
    ],
)
def test_a_bad_box_names_its_line(tmp_path, bad):
    labelcloud_folder(tmp_path, [labelcloud_box("survivor"), bad], classes=[{"name": "unassigned"}])
    with pytest.raises(InputError, match=r"0\.json:22: "):
        first_labels(tmp_path)


@pytest.mark.parametrize(
    ("text", "line"), [('{\n"objects": [,]}', 2), ("[]", 1), ("{}", 1), ('{"objects": [3]}', 1), ("", 1)]
)
def test_a_file_that_is_not_labelclouds(tmp_path, text, line):
    (labelcloud_folder(tmp_path, []) / "labels/0.json").write_text(text)
    with pytest.raises(InputError, match=rf"0\.json:{line}: "):
        first_labels(tmp_path)


@pytest.mark.parametrize(("heading", "yaw"), [([], 0), ([0.5], -0.5)])
def test_the_votenet_layout(tmp_path, heading, yaw):
    for name, boxes in (("a", [[1, 2, 3, 0.3, 0.2, 0.4, *heading, kind] for kind in (1, 2)]), ("b", [])):
        for part, array in (
            ("vert", np.ones((5, 6))),
            ("bbox", boxes),
            ("ins_label", np.zeros(5)),
            ("sem_label", np.zeros(5)),
        ):
            np.save(tmp_path / f"{name}_{part}.npy", array)
    full, empty = read_data_folder(tmp_path, LABELS)
    assert (full.cloud.name, full.labels.names, empty.labels.names) == (
        "a_vert.npy",
        ["drill", "fire_extinguisher"],
        [],
    )
    assert full.labels.boxes[0] == pytest.approx(box(1, 2, 3, (0.3, 0.2, 0.4), yaw))
    np.save(tmp_path / "b_bbox.npy", [[0, 0, 0, 1, 1, 1, 0], [0, 0, 0, 1, 1, 1, 4]])
    with pytest.raises(InputError, match=r"b_bbox\.npy:2: the class is 4"):
        read_data_folder(tmp_path, LABELS)
