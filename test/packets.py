"""This module makes the messages of Velodyne's and Livox's drivers, from their own definitions."""

import numpy as np
from rosbags.typesys import get_types_from_msg

from subt_detection.formats.bags import typestore
from subt_detection.formats.packets import VELODYNE_TYPE

_LIVOX_POINT = "uint32 offset_time\nfloat32 x\nfloat32 y\nfloat32 z\nuint8 reflectivity\nuint8 tag\nuint8 line"
_LIVOX = (
    "std_msgs/Header header\nuint64 timebase\nuint32 point_num\nuint8 lidar_id\nuint8[3] rsvd\nCustomPoint[] points"
)
VLP16_BEAMS = np.radians([-15, 1, -13, 3, -11, 5, -9, 7, -7, 9, -5, 11, -3, 13, -1, 15])


def message_class(name, definition):
    if name not in typestore().types:
        typestore().register(get_types_from_msg(definition, name))
    return typestore().types[name]


def livox_message(header, points, offsets_s, package="livox_ros_driver2", timebase_ns=None):
    point = message_class(f"{package}/msg/CustomPoint", _LIVOX_POINT)
    rows = [point(round(time_s * 1e9), *row, 9, 0, 1) for time_s, row in zip(offsets_s, points.tolist(), strict=True)]
    timebase_ns = timebase_ns or header.stamp.sec * 10**9 + header.stamp.nanosec
    return message_class(f"{package}/msg/CustomMsg", _LIVOX)(header, timebase_ns, len(rows), 0, np.zeros(3, "u1"), rows)


def velodyne_scan(header, ranges_m, model=0x22):
    """Returns a VLP-16's turn of 0.1 s that ends at the stamp. `ranges_m` is (1800, 16), clockwise, in firing order."""
    packet = message_class("velodyne_msgs/msg/VelodynePacket", "builtin_interfaces/Time stamp\nuint8[1206] data")
    returns = np.dtype([("range", "<u2"), ("intensity", "u1")])
    blocks = np.zeros(900, [("flag", "<u2"), ("azimuth", "<u2"), ("returns", returns, 32)])
    blocks["flag"], blocks["azimuth"] = 0xEEFF, 40 * np.arange(900)
    blocks["returns"]["range"] = (ranges_m.reshape(900, 32) / 0.002).round()
    packets = []
    for number, part in enumerate(blocks.reshape(75, 12)):
        time_ns = header.stamp.sec * 10**9 + header.stamp.nanosec - (74 - number) * 10**8 // 75
        tail = (time_ns // 1000 % 3_600_000_000).to_bytes(4, "little") + bytes([0x37, model])
        stamp = typestore().types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
        packets.append(packet(stamp, np.frombuffer(part.tobytes() + tail, "u1")))
    return message_class(VELODYNE_TYPE, "std_msgs/Header header\nVelodynePacket[] packets")(header, packets)
