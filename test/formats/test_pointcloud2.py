from dataclasses import replace

import numpy as np
import pytest

from subt_detection.errors import InputError
from subt_detection.formats.pointcloud2 import decode_cloud
from test.samples import XYZ, cloud

STAMP_S = 1_700_000_000.5
POINTS = np.random.default_rng(0).uniform(-9, 9, (4, 6, 3)).astype(np.float32)
AFTER_S = np.random.default_rng(1).uniform(0, 0.1, (4, 6))


def layout(step, **fields):
    fields = {"x": ("<f4", 0), "y": ("<f4", 4), "z": ("<f4", 8)} | fields
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": step})


OUSTER = layout(48, intensity=("<f4", 16), t=("<u4", 20), reflectivity=("<u2", 24), ring=("<u2", 26), range=("<u4", 32))
VELODYNE = layout(22, intensity=("<f4", 12), ring=("<u2", 16), time=("<f4", 18))
LIVOX = layout(26, intensity=("<f4", 12), tag=("u1", 16), line=("u1", 17), timestamp=("<f8", 18))
HESAI = layout(26, intensity=("<f4", 12), ring=("<u2", 16), timestamp=("<f8", 18))
LAYOUTS = {
    "velodyne": (VELODYNE, {"time": AFTER_S - 0.1}, AFTER_S - 0.1),
    "ouster": (OUSTER, {"t": AFTER_S * 1e9}, AFTER_S),
    "livox": (LIVOX, {"timestamp": (STAMP_S + AFTER_S) * 1e9}, AFTER_S),
    "hesai": (HESAI, {"timestamp": STAMP_S + AFTER_S}, AFTER_S),
    "times of another clock": (HESAI, {"timestamp": 1e9 / 7 * 11 + AFTER_S}, None),
    "seconds since power-on": (HESAI, {"timestamp": 500 + AFTER_S}, None),
    "robosense xyzi": (layout(16, intensity=("<f4", 12)), {}, None),
    "realsense": (layout(20, rgb=("<f4", 16)), {}, None),
    "zed": (layout(16, rgb=("<f4", 12)), {}, None),
    "depth_image_proc": (layout(32, rgb=("<f4", 16)), {}, None),
    "out of order": (layout(17, x=("<f4", 13), y=("<f4", 1), z=("<f4", 7)), {}, None),
    "float64": ([(axis, "<f8") for axis in "xyz"], {}, None),
    "big-endian": ([(name, ">f4") for name in ("x", "y", "z", "time")], {"time": AFTER_S}, AFTER_S),
}


@pytest.mark.parametrize("driver", LAYOUTS)
@pytest.mark.parametrize("missing", [np.nan, np.inf, 0, np.finfo(np.float32).max])
def test_every_layout_gives_the_same_points_and_times(driver, missing):
    dtype, columns, offsets_s = LAYOUTS[driver]
    points = POINTS.copy()
    points[0, 0] = missing
    sweep = decode_cloud(cloud(points, "/lidar", STAMP_S, dtype, **columns))
    assert (sweep.frame_id, sweep.stamp_ns) == ("lidar", 1_700_000_000_500_000_000)
    np.testing.assert_array_equal(sweep.points, POINTS.reshape(-1, 3)[1:])
    if offsets_s is None:
        assert sweep.offsets_s is None
    else:
        np.testing.assert_allclose(sweep.offsets_s, offsets_s.ravel()[1:], atol=1e-6)


@pytest.mark.parametrize("dtype", ["<i8", "<u8", "<f8"])
@pytest.mark.parametrize("per_second", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("stamp_s", [STAMP_S, 50.0, 0.5])
@pytest.mark.parametrize("absolute", [False, True])
def test_point_times_in_any_unit(dtype, per_second, stamp_s, absolute):
    times = np.round((absolute * stamp_s + AFTER_S) * per_second)
    sweep = decode_cloud(cloud(POINTS, "lidar", stamp_s, [*XYZ, ("timestamp", dtype)], timestamp=times))
    np.testing.assert_allclose(sweep.offsets_s, AFTER_S.ravel(), atol=max(1 / per_second, 1e-6))


def test_padded_rows():
    message = cloud(POINTS)
    data = np.pad(message.data.reshape(4, -1), [(0, 0), (0, 5)], constant_values=255).ravel()
    sweep = decode_cloud(replace(message, data=data, row_step=message.row_step + 5))
    np.testing.assert_array_equal(sweep.points, POINTS.reshape(-1, 3))


@pytest.mark.parametrize("row_step", [0, 12, 9999])
def test_a_wrong_row_step_is_settled_by_the_length(row_step):
    sweep = decode_cloud(replace(cloud(POINTS), row_step=row_step, is_dense=True))
    np.testing.assert_array_equal(sweep.points, POINTS.reshape(-1, 3))


@pytest.mark.parametrize("points", [np.empty((0, 3)), np.full((5, 3), np.nan), np.zeros((5, 3))])
def test_a_cloud_with_no_returns(points):
    assert decode_cloud(cloud(points, layout=[*XYZ, ("time", "<f4")])).points.shape == (0, 3)


def test_malformed_clouds_say_what_is_wrong():
    message = cloud(POINTS)
    x, y, z = message.fields
    for changes, text in [
        ({"data": message.data[:-1]}, "287 bytes.*4 x 6 points of 12"),
        ({"fields": [x, y]}, "lacks x, y or z; its fields are x, y"),
        ({"fields": [x, y, replace(z, offset=9)]}, "'z' at byte 9 overruns"),
        ({"fields": [x, y, replace(z, datatype=0)]}, "unknown datatype 0"),
    ]:
        with pytest.raises(InputError, match=text):
            decode_cloud(replace(message, **changes))
