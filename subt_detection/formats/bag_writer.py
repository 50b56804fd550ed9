"""This module writes ROS 2 bags, without ROS."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from subt_detection.formats.bags import typestore
from subt_detection.formats.messages import CLOUD_TYPE, TF_TYPE
from subt_detection.formats.pointcloud2 import DATATYPES
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.pose_buffer import Transform

_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=QosTime(0, 0),
    lifespan=QosTime(0, 0),
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=QosTime(0, 0),
    avoid_ros_namespace_conventions=False,
)


@dataclass(frozen=True)
class Entry:
    topic: str
    time_s: float  # of recording
    message: Any


def write_bag(folder: Path, entries: Iterable[Entry]) -> None:
    with bag_writer(folder, latched=["/tf_static"]) as write:
        for entry in entries:
            write(entry)


@contextmanager
def bag_writer(folder: Path, latched: Collection[str]) -> Iterator[Callable[[Entry], None]]:
    """Yields a function that writes an entry to a new bag, as MCAP with compressed chunks."""
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    connections = {}

    def write(entry: Entry) -> None:
        kind = entry.message.__msgtype__
        if entry.topic not in connections:
            offers = [_LATCHED] if entry.topic in latched else []
            connections[entry.topic] = writer.add_connection(
                entry.topic, kind, typestore=typestore(), offered_qos_profiles=offers
            )
        serialised = typestore().serialize_cdr(entry.message, kind)
        writer.write(connections[entry.topic], _nanoseconds(entry.time_s), serialised)

    with writer:
        yield write


def cloud_message(rows: Array, frame_id: str, stamp_s: float) -> Any:
    """Returns a PointCloud2 with the layout of a structured array, (width,) or (height, width)."""
    rows, codes = np.atleast_2d(rows), {name: code for code, name in DATATYPES.items()}
    layout = {name: (field[1], field[0].str) for name, field in (rows.dtype.fields or {}).items()}
    fields = [
        _new("sensor_msgs/msg/PointField", name, offset, codes[kind[1:]], 1) for name, (offset, kind) in layout.items()
    ]
    big_endian = any(kind.startswith(">") for _, kind in layout.values())
    sizes = rows.itemsize, rows.itemsize * rows.shape[1]
    data = np.frombuffer(rows.tobytes(), np.uint8)
    return _new(CLOUD_TYPE, _header(frame_id, stamp_s), *rows.shape, fields, big_endian, *sizes, data, False)


def tf_message(transforms: Sequence[Transform]) -> Any:
    def stamped(one: Transform) -> Any:
        shift = _new("geometry_msgs/msg/Vector3", *one.translation)
        pose = _new("geometry_msgs/msg/Transform", shift, _new("geometry_msgs/msg/Quaternion", *one.rotation))
        return _new("geometry_msgs/msg/TransformStamped", _header(one.parent, one.stamp_s or 0), one.child, pose)

    return _new(TF_TYPE, [stamped(one) for one in transforms])


def _header(frame_id: str, stamp_s: float) -> Any:
    stamp = _new("builtin_interfaces/msg/Time", *divmod(_nanoseconds(stamp_s), 10**9))
    return _new("std_msgs/msg/Header", stamp, frame_id)


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000  # A float holds today's time to a microsecond, no finer.


def _new(kind: str, *fields: Any) -> Any:
    return typestore().types[kind](*fields)
