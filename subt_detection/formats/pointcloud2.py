"""PointCloud2 of any layout, read from its own description of its fields."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from subt_detection.errors import InputError
from subt_detection.formats.messages import stamp_ns
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import measured, thinned
from subt_detection.limits import CLOUD_POINTS, check_limit
from subt_detection.settings import frame_name

DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
_TIME_FIELDS = ("time", "t", "timestamp", "offset_time", "time_stamp")
_MAX_SWEEP_S = 1.0


@dataclass(frozen=True)
class Sweep:
    """One cloud's real returns."""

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
        """The times of its first and last point."""
        if self.offsets_s is None or not len(self.offsets_s):
            return self.stamp_s, self.stamp_s
        return self.stamp_s + float(self.offsets_s.min()), self.stamp_s + float(self.offsets_s.max())

    def thinned(self, most: int) -> "Sweep":
        offsets_s = None if self.offsets_s is None else thinned(self.offsets_s, most)
        points = thinned(self.points, most)
        return replace(self, points=points, offsets_s=offsets_s, thinned_out=len(self.points) - len(points))


def decode_cloud(message: Any) -> Sweep:
    """Takes the message of rclpy or of rosbags."""
    stamp, frame_id = stamp_ns(message.header), frame_name(message.header.frame_id)
    if message.width * message.height == 0:
        return Sweep(np.empty((0, 3), np.float32), None, stamp, frame_id)
    check_limit(message.width * message.height, CLOUD_POINTS, "the cloud", "points")
    fields = {field.name: field for field in message.fields}
    if not fields.keys() >= set("xyz"):
        raise InputError(f"the cloud lacks x, y or z; its fields are {', '.join(fields) or 'none'}")
    row_step = _row_step(message)
    points, valid = measured(*(_column(message, fields[axis], row_step) for axis in "xyz"))
    timing = time_field(message)
    offsets_s = _offsets_s(_column(message, timing, row_step)[valid], stamp) if timing and valid.any() else None
    return Sweep(points, offsets_s, stamp, frame_id)


def time_field(message: Any) -> Any:
    """The field of the points' times, or None."""
    return next((field for name in _TIME_FIELDS for field in message.fields if field.name == name), None)


def _row_step(message: Any) -> int:
    """Some drivers leave `row_step` at 0 or stale; then the buffer must hold exactly the packed rows."""
    packed, size = message.width * message.point_step, len(message.data)
    if message.row_step >= packed and size == message.row_step * message.height:
        return int(message.row_step)
    if size == packed * message.height:
        return int(packed)
    raise InputError(
        f"the cloud has {size} bytes, which fits neither {message.height} x {message.width} points "
        f"of {message.point_step} bytes nor {message.height} rows of {message.row_step} bytes"
    )


def _column(message: Any, field: Any, row_step: int) -> Array:
    """A view (height, width) of one field."""
    if field.datatype not in DATATYPES:
        raise InputError(f"the cloud's field '{field.name}' has the unknown datatype {field.datatype}")
    dtype = np.dtype((">" if message.is_bigendian else "<") + DATATYPES[field.datatype])
    if field.offset + dtype.itemsize > message.point_step:
        raise InputError(
            f"the cloud's field '{field.name}' at byte {field.offset} overruns a point of {message.point_step}"
        )
    return np.ndarray(
        (message.height, message.width), dtype, message.data, field.offset, (row_step, message.point_step)
    )


def _offsets_s(times: Array, stamp: int) -> Array | None:
    """Drivers give seconds or nanoseconds, from the stamp or absolute: the right reading lands near the stamp.

    If none does, the times are of another clock, and the sweep is taken as instant.
    """
    with np.errstate(invalid="ignore"):
        values = times.astype(np.float64)
    readings = [(1e-9, 0)] if times.dtype.kind in "iu" else [(1, 0), (1, stamp / 1e9), (1e-9, stamp), (1e-9, 0)]
    extremes = np.array([values.min(), values.max()])
    for unit_s, zero in readings:
        if (abs(extremes - zero) * unit_s <= _MAX_SWEEP_S).all():
            return np.asarray((values - zero) * unit_s)
    return None
