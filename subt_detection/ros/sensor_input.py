"""This module hears one sensor, in whichever form its driver publishes: clouds, depth images or Livox's CustomMsg."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy

from subt_detection.errors import InputError
from subt_detection.formats.bags import Record
from subt_detection.formats.camera_info import base_topic, camera_info_topic
from subt_detection.formats.depth_image import decode_depth_image
from subt_detection.formats.messages import CAMERA_INFO_TYPE, CLOUD_TYPE, COMPRESSED_IMAGE_TYPE, IMAGE_TYPE, stamp_ns
from subt_detection.formats.packets import decode_livox
from subt_detection.formats.pointcloud2 import Sweep, decode_cloud
from subt_detection.ros.matched_input import MatchedInput
from subt_detection.ros.messages import message_class
from subt_detection.settings import Sensor, camera_topics

_LIVOX_TYPE = "livox_ros_driver2/msg/CustomMsg"
_IMAGE_TYPES = (IMAGE_TYPE, COMPRESSED_IMAGE_TYPE)
_TYPES_OF_SENSOR = {"lidar": (CLOUD_TYPE, _LIVOX_TYPE), "rgbd": (CLOUD_TYPE, *_IMAGE_TYPES)}
SENSOR_TYPES = (CLOUD_TYPE, _LIVOX_TYPE, *_IMAGE_TYPES)
_QUEUE_DEPTHS = {"lidar": 20, "rgbd": 5}  # A LiDAR may send a cloud for each packet.
_CDR_STAMP = struct.Struct("<4xiI")  # of a serialised message that starts with a header


@dataclass(frozen=True)
class SensorMessage:
    """A SensorMessage is a cloud or an image as it arrived. The worker decodes it, so that callbacks stay short."""

    topic: str
    stamp_ns: int
    decode: Callable[[], Sweep]


class _Source(NamedTuple):
    topic: str
    type_name: str


class SensorInput:
    """A SensorInput subscribes to one topic at a time: the best of those on which its sensor is published."""

    def __init__(self, node: Node, sensor: Sensor, topic: str, take: Callable[[SensorMessage], None]) -> None:
        self._node = node
        self._take = take
        self._depth = _QUEUE_DEPTHS[sensor]
        self._type_names = _TYPES_OF_SENSOR[sensor]
        self._topics = camera_topics(topic) if sensor == "rgbd" else [topic]
        self._missing_type = ""
        self._info_input: MatchedInput | None = None
        self._info: Any = None  # the last CameraInfo, which may come only once
        self._has_images = False
        # Some programs start publishing only once there is a subscriber, so there is one from the start.
        self._open(_Source(topic, _likely_type(topic) if sensor == "rgbd" else CLOUD_TYPE))

    @property
    def topic(self) -> str:
        """Returns the full name of the topic that is listened to now."""
        return self._input.topic

    @property
    def reliability(self) -> ReliabilityPolicy:
        return self._input.reliability

    def match(self) -> None:
        """Follows the publishers, as they come and go, to the best topic, its type and its quality of service."""
        source = min(self._offered_sources(), key=self._lacks_camera_info, default=self._source)
        self._missing_type = ""
        if source != self._source:
            try:
                message_class(source.type_name)
            except InputError as error:
                self._missing_type = f"{error}; source its driver's workspace before the launch"
                return
            self._close()
            self._open(source)
        self._input.match()
        if self._info_input:
            self._info_input.match()

    def why_silent(self) -> str:
        """Returns the likely cause, if nothing of this sensor reaches the worker."""
        if self._info_input and self._has_images and self._info is None:
            cause = self._info_input.why_silent()
            return f"its depth images need a CameraInfo on {self._info_input.topic}, but {cause}"
        return self._missing_type or self._input.why_silent(self._type_names)

    def _offered_sources(self) -> list[_Source]:
        """Returns what is published of this sensor, best first."""
        sources = []
        for topic in self._topics:
            offered = {publisher.topic_type for publisher in self._node.get_publishers_info_by_topic(topic)}
            sources += [_Source(topic, type_name) for type_name in self._type_names if type_name in offered]
        return sources

    def _lacks_camera_info(self, source: _Source) -> bool:
        if source.type_name not in _IMAGE_TYPES or (source == self._source and self._info is not None):
            return False
        return not self._node.count_publishers(camera_info_topic(self._node.resolve_topic_name(source.topic)))

    def _open(self, source: _Source) -> None:
        self._source = source
        is_image = source.type_name in _IMAGE_TYPES
        is_livox = source.type_name == _LIVOX_TYPE  # rclpy would make an object of each of its points.
        take = self._take_image if is_image else self._take_livox if is_livox else self._take_cloud
        self._input = MatchedInput(self._node, source.type_name, source.topic, take, self._depth, raw=is_livox)
        if is_image:
            info_topic = camera_info_topic(self._input.topic)
            self._info_input = MatchedInput(self._node, CAMERA_INFO_TYPE, info_topic, self._take_info, 1, latched=True)

    def _close(self) -> None:
        self._input.close()
        if self._info_input:
            self._info_input.close()
        self._info_input = None
        self._has_images = False

    def _take_cloud(self, cloud: Any) -> None:
        self._take(SensorMessage(self._source.topic, stamp_ns(cloud.header), partial(decode_cloud, cloud)))

    def _take_image(self, image: Any) -> None:
        self._has_images = True
        if self._info is not None:  # The first images may come before it.
            decode = partial(decode_depth_image, image, self._info, self.topic)
            self._take(SensorMessage(self._source.topic, stamp_ns(image.header), decode))

    def _take_info(self, info: Any) -> None:
        self._info = info

    def _take_livox(self, serialised: bytes) -> None:
        seconds, nanoseconds = _CDR_STAMP.unpack_from(serialised)
        record = Record(self.topic, _LIVOX_TYPE, 0, serialised, from_ros1=False)
        self._take(SensorMessage(self._source.topic, seconds * 10**9 + nanoseconds, partial(decode_livox, record)))


def _likely_type(camera_topic: str) -> str:
    """Returns the type that a camera's topic has by its name, until a publisher tells."""
    if base_topic(camera_topic) != camera_topic:
        return COMPRESSED_IMAGE_TYPE
    return IMAGE_TYPE if "image" in camera_topic.rpartition("/")[2] else CLOUD_TYPE
