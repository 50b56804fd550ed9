import numpy as np
import pytest

from subt_detection.datasets.labels import Labels, read_labels, write_labels
from subt_detection.detectors.detection import LABELS
from subt_detection.errors import InputError
from subt_detection.formats.atomic import replacing
from subt_detection.formats.cloud_files import read_cloud
from test.samples import box

POINTS = np.array([[1.5, -2, 0.25], [3, 4, 5], [-6, 7, 8]], np.float32)
TEXT = b"1.5 -2 0.25\n3 4 5\n-6 7 8\n"
PCD = (
    b"VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 3\nHEIGHT 1\n"
    b"VIEWPOINT 0 0 0 1 0 0 0\nPOINTS 3\nDATA %s\n"
)
PLY = b"ply\nformat %s 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
FILES = {
    "ascii.pcd": PCD % b"ascii" + TEXT,
    "binary.PCD": PCD % b"binary" + POINTS.tobytes(),
    "ascii.ply": PLY % b"ascii" + TEXT,
    "binary.ply": PLY % b"binary_little_endian" + POINTS.tobytes(),
    "kitti.bin": np.pad(POINTS, [(0, 0), (0, 1)]).tobytes(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_points(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    np.testing.assert_array_equal(read_cloud(tmp_path / name), POINTS)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("lost_bytes", [7, 12])
def test_a_file_cut_short_is_named(tmp_path, name, lost_bytes):
    (tmp_path / name).write_bytes(FILES[name][:-lost_bytes])
    with pytest.raises(InputError, match=name):
        read_cloud(tmp_path / name)


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_noise_or_nothing_is_named(tmp_path, name):
    for content in (b"\n" * 70_001, np.random.default_rng(0).bytes(999), FILES[name][:31]):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=name):
            read_cloud(tmp_path / name)


@pytest.mark.parametrize(
    "array", [POINTS, POINTS[None], np.pad(POINTS, [(0, 0), (0, 2)]), np.rec.fromarrays(POINTS.T, names="x,y,z")]
)
def test_npy_shapes(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.testing.assert_array_equal(read_cloud(tmp_path / "a.npy"), POINTS)


@pytest.mark.parametrize("array", [np.zeros((3, 1000)), np.zeros(9), np.array([{}], object)])
def test_npy_that_is_no_cloud(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=r"a\.npy"):
        read_cloud(tmp_path / "a.npy")


def test_labels_round_trip_and_survive_an_editor(tmp_path):
    path = tmp_path / "a.txt"
    write_labels(path, Labels(box(1, 2, 3, yaw=0.5)[None], ["fire_extinguisher"]))
    clean = read_labels(path, LABELS)
    path.write_bytes(b"\xef\xbb\xbf\r\n1\t2 3  1 1 1 .5 Fire Extinguisher \r\n\r\n")
    for labels in (clean, read_labels(path, LABELS)):
        assert (labels.boxes.tolist(), labels.names) == ([[1, 2, 3, 1, 1, 1, 0.5]], ["fire_extinguisher"])


@pytest.mark.parametrize(
    "line",
    [
        "1 2 3 1 1 1 backpack",
        "1 2 3 1 1 1 0",
        "1 2 3 1 0 1 0 backpack",
        "1,5 2 3 1 1 1 0 backpack",
        "1 2 3 1 1 1 0 drill",
    ],
)
def test_a_bad_label_names_its_line(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"\n{line}\n")
    with pytest.raises(InputError, match=r"a\.txt:2"):
        read_labels(tmp_path / "a.txt", LABELS)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")

    def fail():
        with replacing(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
