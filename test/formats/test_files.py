import struct

import numpy as np
import pytest

from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.labels import Labels, read_labels, write_labels
from subt_detection.datasets.layouts import Entry
from subt_detection.detectors.detection import LABELS
from subt_detection.errors import InputError
from subt_detection.formats.atomic import replacing
from subt_detection.formats.cloud_files import read_cloud, read_scan
from test.packets import VLP16_BEAMS
from test.samples import XYZ, box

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


PADDED = np.rec.fromarrays([np.zeros((3, 2), "u1"), *POINTS.T], [("_", "u1", 2), *XYZ]).tobytes()
PCL_CAMERA = "".join(
    f"property float {name}\n"
    for name in ["view_px", "view_py", "view_pz", *(f"{row}_axis{column}" for row in "xyz" for column in "xyz")]
).encode()


def room_scan():
    """Returns a turn of 16 lasers in a room, in their order of firing, which takes turns below and above."""
    azimuth, elevation = np.meshgrid(np.linspace(0, 2 * np.pi, 840, endpoint=False), VLP16_BEAMS, indexing="ij")
    rays = np.stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)], axis=-1).reshape(-1, 3) + 1e-9
    reach = (np.where(rays > 0, [9, 4, 2.4], [-7, -3, -0.6]) / rays).min(axis=1)
    return (rays * (reach + np.random.default_rng(0).normal(0, 0.01, len(rays)))[:, None]).astype(np.float32)


def pcd(data, encoding=b"ascii", **lines):
    """Returns a PCD file of three points, with some lines of its header changed or, if empty, left out."""
    header = dict(line.split(" ", 1) for line in (PCD % encoding).decode().splitlines()) | lines
    return "".join(f"{key} {value}\n" for key, value in header.items() if value).encode() + data


def compressed(columns):
    """Returns LZF that compresses nothing: runs of up to 32 bytes, each after its length less one."""
    runs = [columns[start : start + 32] for start in range(0, len(columns), 32)]
    code = b"".join(bytes([len(run) - 1]) + run for run in runs)
    return struct.pack("<II", len(code), len(columns)) + code


def ply(encoding, after_z, data):
    return (PLY % encoding).replace(b"end_header", after_z + b"end_header") + data


PADDING = {"FIELDS": "_ x y z", "SIZE": "1 4 4 4", "TYPE": "U F F F"}
FILES["compressed.pcd"] = pcd(compressed(POINTS.T.tobytes()), b"binary_compressed")
FORMS = FILES | {
    "version_5.pcd": b"# .PCD v.5\nCOLUMNS x y z\nPOINTS 3\nDATA ascii\n" + TEXT,
    "no_count.pcd": pcd(POINTS.tobytes(), b"binary", VERSION=".5", COUNT="", VIEWPOINT="", POINTS=""),
    "count_0.pcd": pcd(POINTS.tobytes() + bytes(99), b"binary", **PADDING, COUNT="0 1 1 1"),
    "padded.pcd": pcd(PADDED, b"binary", **PADDING, COUNT="2 1 1 1"),
    "padded_text.pcd": pcd(TEXT, **PADDING, COUNT="2 1 1 1"),
    "padded_compressed.pcd": pcd(compressed(POINTS.T.tobytes()), b"binary_compressed", **PADDING, COUNT="2 1 1 1"),
    "windows.pcd": b"\xef\xbb\xbf" + pcd(TEXT).replace(b" ", b"\t").replace(b"\n", b" \r\n"),
    "pdal.pcd": pcd(POINTS.astype("f8").tobytes(), b"binary", FIELDS="X Y Z", SIZE="8 8 8"),
    "big_endian.ply": ply(b"binary_big_endian", b"", POINTS.astype(">f8").tobytes()).replace(b"float", b"double"),
    "pcl.ply": ply(
        b"binary_little_endian", b"element face 0\nelement camera 1\n" + PCL_CAMERA, POINTS.tobytes() + bytes(48)
    ),
    "pcl_padding.ply": ply(b"ascii", b"property list uint uchar _\n", TEXT.replace(b"\n", b" 2 0 0\n")),
    "mixed_faces.ply": ply(b"ascii", b"element face 2\nproperty list uchar int i\n", TEXT + b"3 0 1 2\n4 0 1 2 0\n"),
    "realsense_text.ply": ply(b"ascii", b"property uchar red\n", TEXT.replace(b"\n", b" \n90 \n")),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_format_gives_the_same_points(tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name])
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
        with pytest.raises(InputError, match=rf"{name} cannot be read as \.\w+: its? "):
            read_cloud(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "it is empty"),
        (pcd(TEXT, FIELDS="r a e"), "it lacks x, y or z; its fields are r, a, e"),
        (pcd(TEXT, SIZE="4 4"), "its header is damaged"),
        (pcd(TEXT, b"zip"), "its DATA is 'zip', not ascii, binary, binary_compressed"),
        (pcd(TEXT.replace(b"4", b"four")), "it does not hold the 3 points that its header promises"),
        (pcd(POINTS.astype("f8").tobytes(), b"binary"), "it does not hold the 3 points that its header promises"),
    ],
)
def test_what_is_wrong_with_a_pcd_file_is_said_in_our_own_words(tmp_path, content, reason):
    (tmp_path / "a.pcd").write_bytes(content)
    with pytest.raises(InputError, match=f"as .pcd: {reason}$"):
        read_cloud(tmp_path / "a.pcd")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("extras", ["", "i", "0", "ir", "00", "irt", "iii", "normals", "irt0", "1i000"])
def test_the_values_show_the_layout_of_a_bin_file(tmp_path, extras, dtype):
    points = room_scan()  # Its bytes would make whole rows of any of these lengths.
    count = np.arange(len(points))
    columns = {"i": count * 37 % 100 / 100, "r": count % 16, "t": -count / 1e5, "0": 0 * count, "1": count**0}
    normals = -points / np.linalg.norm(points, axis=1, keepdims=True)
    rows = np.column_stack([points, *([normals] if extras == "normals" else map(columns.get, extras))])
    rows.astype(dtype).tofile(tmp_path / "a.bin")
    np.testing.assert_array_equal(read_cloud(tmp_path / "a.bin"), points)


def test_a_bin_file_of_other_things_is_refused(tmp_path):
    (tmp_path / "a.bin").write_bytes(np.random.default_rng(0).bytes(16 * 840))
    with pytest.raises(InputError, match="no coordinates: expected columns of float32"):
        read_cloud(tmp_path / "a.bin")


@pytest.mark.parametrize("position", [(10, 6, 0), (1.5, -1, 0.6), (500_000, 4_000_000, 90)])
@pytest.mark.parametrize("points_moved", [True, False])
@pytest.mark.parametrize("suffix", [".pcd", ".ply"])
def test_the_sensor_is_at_the_viewpoint_unless_the_points_show_otherwise(tmp_path, position, points_moved, suffix):
    points = np.random.default_rng(0).permutation(room_scan())
    data = (points + np.multiply(position, points_moved, dtype=float)).tobytes()
    viewpoint = "{} {} {} 0.6 0 0 0.8".format(*position)
    contents = {
        ".pcd": pcd(data, b"binary", SIZE="8 8 8", POINTS=len(points), VIEWPOINT=viewpoint),
        ".ply": ply(b"binary_little_endian", b"element camera 1\n" + PCL_CAMERA, b"")
        .replace(b"float", b"double")
        .replace(b"vertex 3", b"vertex %d" % len(points))
        + data
        + np.array([*position, *np.eye(3).ravel()]).tobytes(),
    }
    (path := tmp_path / f"a{suffix}").write_bytes(contents[suffix])
    scan = read_scan(path)
    np.testing.assert_allclose(scan.seen_from(scan.sensor_pose("lidar")), points, atol=1e-5)


def test_a_data_set_is_taught_from_its_viewpoint(tmp_path):
    points = room_scan()
    content = pcd(
        (points + np.float32([10, 6, 0])).tobytes(), b"binary", POINTS=len(points), VIEWPOINT="10 6 0 1 0 0 0"
    )
    (tmp_path / "a.pcd").write_bytes(content)
    sample = DataSet([Entry(tmp_path / "a.pcd", Labels.of([(box(13, 7), "backpack")]))], ["backpack"])[0]
    np.testing.assert_allclose(sample.points, points, atol=1e-5)
    np.testing.assert_allclose(sample.truth.boxes, [box(3, 1)])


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
