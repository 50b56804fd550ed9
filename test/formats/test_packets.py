from dataclasses import replace

import numpy as np
import pytest

from subt_detection.errors import InputError
from subt_detection.formats.bags import Record, typestore
from subt_detection.formats.packets import VelodyneDecoder, decode_livox, is_livox_type
from test.packets import VLP16_BEAMS, livox_message, velodyne_scan
from test.samples import as_ros1, cloud

POINTS = np.random.default_rng(0).uniform(-9, 9, (7, 3)).astype(np.float32)
OFFSETS_S = np.linspace(0, 0.1, 7)
STAMP_S = 3600 * 470_000 + 0.05  # A Velodyne's own clock wraps at the hour, within this turn.

either_ros = pytest.mark.parametrize("ros1", [False, True])


def header(frame_id="lidar"):
    return cloud(np.empty((0, 3)), frame_id, STAMP_S).header


def recorded(message, ros1=False):
    kind = message.__msgtype__
    return Record(
        "/lidar", kind, 0, as_ros1(message) if ros1 else bytes(typestore().serialize_cdr(message, kind)), ros1
    )


@either_ros
@pytest.mark.parametrize("frame_id", ["", "a", "livox", "livox_frame"])
@pytest.mark.parametrize("package", ["livox_ros_driver", "livox_ros_driver2", "livox_interfaces"])
def test_livox(package, frame_id, ros1):
    points = np.vstack([POINTS, np.zeros((1, 3))])
    record = recorded(livox_message(header(frame_id), points, [*OFFSETS_S, 0], package), ros1)
    sweep = decode_livox(record)
    assert is_livox_type(record.type_name)
    assert (sweep.frame_id, sweep.stamp_s) == (frame_id, pytest.approx(STAMP_S, abs=1e-6))
    np.testing.assert_array_equal(sweep.points, POINTS)
    np.testing.assert_allclose(sweep.offsets_s, OFFSETS_S, atol=1e-6)


@pytest.mark.parametrize(("timebase_s", "first_s"), [(STAMP_S - 0.1, -0.1), (55, 0)])
def test_livox_times_count_from_the_timebase_if_that_is_of_the_stamps_clock(timebase_s, first_s):
    sweep = decode_livox(recorded(livox_message(header(), POINTS, OFFSETS_S, timebase_ns=round(timebase_s * 1e9))))
    np.testing.assert_allclose(sweep.offsets_s, first_s + OFFSETS_S, atol=1e-6)


@either_ros
def test_velodyne(ros1):
    pytest.importorskip("velodyne_decoder")
    ranges_m = np.random.default_rng(0).uniform(2, 9, (1800, 16))
    sweep = VelodyneDecoder().decode(recorded(velodyne_scan(header(), ranges_m), ros1))
    azimuth, elevation = np.meshgrid(np.linspace(0, -2 * np.pi, 1800, endpoint=False), VLP16_BEAMS, indexing="ij")
    rays = np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)
    np.testing.assert_allclose(sweep.points, (np.stack(rays, axis=-1) * ranges_m[..., None]).reshape(-1, 3), atol=0.03)
    np.testing.assert_allclose(sweep.offsets_s, np.linspace(-0.1, 0, 28_800), atol=0.002)


@either_ros
def test_empty_damaged_and_foreign_messages(ros1):
    pytest.importorskip("velodyne_decoder")
    scan = velodyne_scan(header(), np.ones((1800, 16)))
    for decode, whole, empty in [
        (decode_livox, livox_message(header(), POINTS, OFFSETS_S), livox_message(header(), POINTS[:0], [])),
        (VelodyneDecoder().decode, scan, replace(scan, packets=[])),
    ]:
        assert decode(recorded(empty, ros1)).points.shape == (0, 3)
        record = recorded(whole, ros1)
        for raw in (b"", record.raw[:20], record.raw[:-5], record.raw * 2):
            with pytest.raises(InputError, match=r"^a message on /lidar is damaged$"):
                decode(replace(record, raw=raw))
    with pytest.raises(InputError, match=r"HDL-64E: convert them with velodyne_pointcloud's transform node$"):
        VelodyneDecoder().decode(recorded(velodyne_scan(header(), np.ones((1800, 16)), model=0), ros1))
