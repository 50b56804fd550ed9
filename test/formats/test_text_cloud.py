import numpy as np
import pytest

from subt_detection.errors import InputError
from subt_detection.formats.cloud_files import cloud_files, read_cloud

POINTS = [[1.5, -2, 0.25], [3, 4, 5]]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    return read_cloud(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2 0.25\n3 4 5",
        "  1.5   -2  2.5e-1 \n\n+3 4. 5\n\n",
        "1.5 -2 0.25 9\r3 4 5 9\r",
        "# x y z\n1.5\t-2\t0.25\n# more\n3\t4\t5 # last\n",
        "# Größe: 2\n1.5, -2, 0.25\n3, 4, 5\n",
        "\ufeffx,y,z\r\n1.5,-2,0.25\r\n3,4,5\r\n,,\r\n",
        "sep=;\nX (m);Y (m);Z (m)\n1,5;-2;0,25;\n3;4;5;\n",
        '"1,5",-2,"0,25"\n3,4,5\n',
        'x,y,z,note\n1.5,-2,0.25,"wall; #1, wet"\n3,4,5,floor\n',
        "1,5 -2 0,25\n3 4 5\n",
        "//X Y Z Intensity\n2\n1.5 -2 0.25 7\n3 4 5 7\n",
        "2\n1.5 -2 0.25 7\n3 4 5 7\n",
        ",normal_x,z,y,x,kind\n0,9,0.25,-2,1.5,wall\n1,9,5,4,3,\n",
        '"intensity","Points_m_XYZ:0","Points_m_XYZ:1","Points_m_XYZ:2"\n7,1.5,-2,0.25\n7,"3","4","5"\n',
        "# points as x y z\n1.5 -2 0.25\n3 4 5\n",
        "# time x y z\n9 1.5 -2 0.25\n9 3 4 5\n",
        "time,x,y,z\n2024-01-01 12:00,1.5,-2,0.25\n2024-01-01 12:01,3,4,5\n",
    ],
)
def test_text_as_users_save_it(tmp_path, text):
    np.testing.assert_array_equal(read(tmp_path, text), POINTS)


def test_an_empty_cell_is_a_missing_return(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, "x,y,z,i\n,,,7\n3,4,5,7\n"), [[np.nan] * 3, [3, 4, 5]])


@pytest.mark.parametrize("text", ["", "x y z\n"])
def test_a_file_with_no_points(tmp_path, text):
    assert read(tmp_path, text).shape == (0, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 3\n4 5\n", "line 2 does not have x, y and z"),
        ("1 2\n4 5\n", "line 1 does not have"),
        ("1 2 3\n4 five 6\n", "line 2"),
        ("1,2,3\n#DIV/0!,2,3\n", "line 2"),
        ("1,2,3\n1,5,2,3\n", "line 2"),
        ("range,azimuth,elevation\n1,2,3\n", "line 1 names no columns x, y and z"),
        ("x y z\n1 1.5 2 3\n", "names fewer than the 4 columns"),
        ("x (mm),y (mm),z (mm)\n1,2,3\n", "in metres"),
        ("Notes on the scan.\n", "line 1 names no columns"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"a\.csv.*{message}"):
        read(tmp_path, text)


def test_utf_16_is_named(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(tmp_path, "1 2 3\n", "utf-16")


def test_text_beside_other_clouds_in_a_folder_is_no_cloud(tmp_path):
    (tmp_path / "a.txt").touch()
    assert cloud_files(tmp_path) == [tmp_path / "a.txt"]
    (tmp_path / "a.npy").touch()
    assert cloud_files(tmp_path) == [tmp_path / "a.npy"]
