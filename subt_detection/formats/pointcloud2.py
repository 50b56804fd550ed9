"""This module reads a PointCloud2 of any layout, from its own description of its fields."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from subt_detection.errors import InputError
from subt_detection.formats.messages import stamp_ns
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import even_sample, measured_points
from subt_detection.limits import CLOUD_POINTS, check_limit
from subt_detection.settings import frame_name

DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8", 9: "i8", 10: "u8"}
_TIME_FIELDS = ("time", "t", "timestamp", "offset_time", "time_stamp", "timestamps", "times", "stamp", "time_offset")
_TIME_UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)
MAX_SWEEP_S = 1.0


@dataclass(frozen=True)
class Sweep:
    """A Sweep holds the measured points of one cloud or depth image."""

    points: Array  # (N, 3), each in `frame_id` at its own time
    offsets_s: Array | None = None  # (N,): those times, from the stamp
    stamp_ns: int = 0
    frame_id: str = ""
    thinned_out: int = 0  # returns that are no longer among the points

    @property
    def stamp_s(self) -> float:
        return self.stamp_ns / 1e9

    @property
    def span_s(self) -> tuple[float, float]:
        """Returns the times of its first and last point."""
        if self.offsets_s is None or not len(self.offsets_s):
            return self.stamp_s, self.stamp_s
        return self.stamp_s + float(self.offsets_s.min()), self.stamp_s + float(self.offsets_s.max())

    def even_sample(self, most: int) -> "Sweep":
        offsets_s = None if self.offsets_s is None else even_sample(self.offsets_s, most)
        points = even_sample(self.points, most)
        thinned_out = self.thinned_out + len(self.points) - len(points)
        return replace(self, points=points, offsets_s=offsets_s, thinned_out=thinned_out)


def decode_cloud(message: Any) -> Sweep:
    """Returns the sweep in a PointCloud2 of rclpy or of rosbags."""
    stamp, frame_id = stamp_ns(message.header), frame_name(message.header.frame_id)
    if message.width * message.height == 0:
        return Sweep(np.empty((0, 3), np.float32), None, stamp, frame_id)
    check_limit(message.width * message.height, CLOUD_POINTS, "the cloud", "points")
    fields = {field.name: field for field in message.fields}
    if not fields.keys() >= set("xyz"):
        raise InputError(f"the cloud lacks x, y or z; its fields are {', '.join(fields) or 'none'}")
    step = row_step(message, message.point_step, message.row_step)
    points, valid = measured_points(*(_column(message, fields[axis], step) for axis in "xyz"))
    timing = time_field(message)
    offsets_s = _offsets_s(_column(message, timing, step)[valid], stamp) if timing and valid.any() else None
    return Sweep(points, offsets_s, stamp, frame_id)


def time_field(message: Any) -> Any:
    """Returns the field of the points' times, or None."""
    return next((field for name in _TIME_FIELDS for field in message.fields if field.name == name), None)


def row_step(message: Any, item_bytes: int, declared: int) -> int:
    """Returns the bytes in a row of a cloud or an image.

    Some drivers leave the declared step at 0 or stale; then the buffer must hold exactly the packed rows.
    """
    packed, size = message.width * item_bytes, len(message.data)
    if declared >= packed and size == declared * message.height:
        return declared
    if size == packed * message.height:
        return int(packed)
    raise InputError(
        f"its data has {size} bytes, which fits neither {message.height} x {message.width} points "
        f"of {item_bytes} bytes nor {message.height} rows of {declared} bytes"
    )


def _column(message: Any, field: Any, step: int) -> Array:
    """Returns a view (height, width) of one field."""
    if field.datatype not in DATATYPES:
        raise InputError(f"the cloud's field '{field.name}' has the unknown datatype {field.datatype}")
    dtype = np.dtype((">" if message.is_bigendian else "<") + DATATYPES[field.datatype])
    if field.offset + dtype.itemsize > message.point_step:
        raise InputError(
            f"the cloud's field '{field.name}' at byte {field.offset} overruns a point of {message.point_step}"
        )
    return np.ndarray((message.height, message.width), dtype, message.data, field.offset, (step, message.point_step))


def _offsets_s(times: Array, stamp: int) -> Array | None:
    """Returns the points' times in seconds from the stamp, or None if they are of another clock.

    Drivers give seconds, milliseconds, microseconds or nanoseconds, absolute or from the stamp. The right reading is
    the coarsest that lands near the stamp: the next finer one would make a sweep last under a millisecond.
    """
    with np.errstate(invalid="ignore"):
        values = times.astype(np.float64)
    first, last = values.min(), values.max()
    # Relative times start or end near zero. Without that test, another clock's seconds would pass for milliseconds.
    near_zero = max(first, -last) <= 10 * (last - first)
    for unit_s in _TIME_UNITS_S[1:] if times.dtype.kind in "iu" else _TIME_UNITS_S:
        zeros = [stamp / 1e9 / unit_s, 0] if near_zero or unit_s == 1 else [stamp / 1e9 / unit_s]
        farthest, zero = min((max(last - zero, zero - first), zero) for zero in zeros)
        if farthest * unit_s <= MAX_SWEEP_S:
            return np.asarray((values - zero) * unit_s)
    return None
