"""This module reads Velodyne's packets and Livox's CustomMsg from a bag, without their drivers' message types.

Both messages are a header and a long sequence of items of one size, which numpy views at once.
"""

import re
import struct
from typing import Any

import numpy as np

from subt_detection.errors import InputError, as_damage
from subt_detection.formats.bags import Record
from subt_detection.formats.pointcloud2 import MAX_SWEEP_S, Sweep
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import measured_points
from subt_detection.limits import CLOUD_POINTS, check_limit
from subt_detection.settings import frame_name

VELODYNE_TYPE = "velodyne_msgs/msg/VelodyneScan"
_LIVOX_POINT = np.dtype([("offset_ns", "<u4"), ("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("unused", "u1", 3)])
_VELODYNE_PACKET = np.dtype([("sec", "<u4"), ("nanosec", "<u4"), ("data", "u1", 1206)])
_POINTS_PER_PACKET = 384
_CDR_PREFIX_BYTES = 4


def is_livox_type(type_name: str) -> bool:
    """Returns whether this is the CustomMsg of livox_ros_driver, livox_ros_driver2 or livox_interfaces."""
    return bool(re.fullmatch(r"livox\w*/msg/CustomMsg", type_name))


def decode_livox(record: Record) -> Sweep:
    with as_damage(f"a message on {record.topic} is damaged"):
        fields = _Fields(record)
        stamp, frame_id = fields.header()
        timebase_ns = fields.number("Q")
        fields.number("I")  # The count of points, which the sequence gives again.
        fields.number("I")  # The LiDAR's id, and three spare bytes.
        rows = fields.sequence(_LIVOX_POINT)
    check_limit(len(rows), CLOUD_POINTS, "the cloud", "points")
    points, valid = measured_points(*(rows[axis][None] for axis in "xyz"))
    return _timed_sweep(points, rows["offset_ns"][valid[0]] / 1e9, timebase_ns, stamp, frame_id)


class VelodyneDecoder:
    """A VelodyneDecoder decodes one sensor's scans, with the standard calibration of the model that they name."""

    def __init__(self) -> None:
        try:
            import velodyne_decoder
        except ImportError:
            raise InputError(
                "packets need velodyne-decoder: scripts/install_pip_dependencies tries to install it"
            ) from None
        self._library: Any = velodyne_decoder
        self._decoder = self._library.ScanDecoder()

    def decode(self, record: Record) -> Sweep:
        with as_damage(f"a message on {record.topic} is damaged"):
            fields = _Fields(record)
            stamp, frame_id = fields.header()
            rows = fields.sequence(_VELODYNE_PACKET)
        check_limit(len(rows) * _POINTS_PER_PACKET, CLOUD_POINTS, "the scan", "points")
        if not len(rows):
            return Sweep(np.empty((0, 3), np.float32), None, stamp, frame_id)
        stamps_ns = (rows["sec"].astype(np.int64) * 10**9 + rows["nanosec"]).tolist()
        with as_damage(
            "the packets are damaged, or of a Velodyne that does not name its model in them, such as the HDL-64E: "
            "convert them with velodyne_pointcloud's transform node"
        ):
            packets = [
                self._library.VelodynePacket(time_ns / 1e9, data.tobytes())
                for time_ns, data in zip(stamps_ns, rows["data"], strict=True)
            ]
            _, cloud = self._decoder.decode(self._library.PacketVector(packets))
        # The columns are x, y, z, intensity, and the time from the last packet's.
        return _timed_sweep(
            np.ascontiguousarray(cloud[:, :3]), cloud[:, 4].astype(float), stamps_ns[-1], stamp, frame_id
        )


def _timed_sweep(points: Array, times_s: Array, zero_ns: int, stamp: int, frame_id: str) -> Sweep:
    """Returns a sweep of points whose times count from `zero_ns`, or from the stamp if that is of another clock."""
    lead_s = (zero_ns - stamp) / 1e9
    offsets_s = times_s + lead_s if abs(lead_s) <= MAX_SWEEP_S else times_s
    timed = len(points) and abs(offsets_s).max() <= MAX_SWEEP_S
    return Sweep(points, offsets_s if timed else None, stamp, frame_id)


class _Fields:
    """This reads a message's fields in turn. ROS 1 packs them, and ROS 2's CDR aligns each to its own size."""

    def __init__(self, record: Record) -> None:
        self._aligned = not record.from_ros1
        self._data = memoryview(record.payload())[_CDR_PREFIX_BYTES if self._aligned else 0 :]
        self._position = 0

    def number(self, code: str) -> int:
        size = struct.calcsize(code)
        start = self._padded(self._position, size)
        self._position = start + size
        return int(struct.unpack_from(f"<{code}", self._data, start)[0])

    def header(self) -> tuple[int, str]:
        """Returns a header's stamp in nanoseconds, and its frame."""
        if not self._aligned:
            self.number("I")  # ROS 1's sequence number
        stamp = self.number("I") * 10**9 + self.number("I")
        length = self.number("I")
        self._position += length
        return stamp, frame_name(str(self._data[self._position - length : self._position], "utf-8").rstrip("\0"))

    def sequence(self, item: "np.dtype[Any]") -> Array:
        """Returns a view of the message's last field, whose items each start with a 32-bit number."""
        count, stride = self.number("I"), self._padded(item.itemsize, 4)
        if len(self._data) - self._position >= count * stride + 8:
            raise ValueError("the message is longer than its type allows")
        return np.ndarray(count, item, self._data, self._position, (stride,))

    def _padded(self, size: int, alignment: int) -> int:
        return size + -size % alignment if self._aligned else size
