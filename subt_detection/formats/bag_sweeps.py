"""This module turns any sensor's record in a bag into a sweep: a cloud, a depth image or a LiDAR's packets."""

from contextlib import suppress
from typing import Any

from subt_detection.errors import InputError
from subt_detection.formats.bags import Bag, Record
from subt_detection.formats.camera_info import base_topic, camera_info_topic
from subt_detection.formats.depth_image import decode_depth_image
from subt_detection.formats.messages import CAMERA_INFO_TYPE, COMPRESSED_IMAGE_TYPE, IMAGE_TYPE
from subt_detection.formats.packets import VELODYNE_TYPE, VelodyneDecoder, decode_livox, is_livox_type
from subt_detection.formats.pointcloud2 import Sweep, decode_cloud
from subt_detection.settings import frame_name

IMAGE_TYPES = (IMAGE_TYPE, COMPRESSED_IMAGE_TYPE)


class SweepDecoder:
    """A SweepDecoder decodes the records of a bag's sensors, and keeps what that takes: each camera's calibration."""

    def __init__(self) -> None:
        self.info_topics: dict[str, str] = {}  # by image topic
        self._infos: dict[str, Record] = {}  # the latest on each of those
        self._velodynes: dict[str, VelodyneDecoder] = {}

    def add_camera(self, bag: Bag, image_topic: str) -> None:
        """Looks ahead for the camera's first CameraInfo, which then serves the images that came before it."""
        if info := find_camera_info(bag, image_topic):
            self.info_topics[image_topic] = info.topic
            self.add_camera_info(info)

    def add_camera_info(self, record: Record) -> None:
        self._infos[record.topic] = record

    def decode(self, record: Record) -> Sweep:
        if record.type_name in IMAGE_TYPES:
            info = self._infos.get(self.info_topics.get(record.topic, ""))
            return decode_depth_image(record.message(), info.message() if info else None, record.topic)
        if record.type_name == VELODYNE_TYPE:
            if record.topic not in self._velodynes:
                self._velodynes[record.topic] = VelodyneDecoder()
            return self._velodynes[record.topic].decode(record)
        return decode_livox(record) if is_livox_type(record.type_name) else decode_cloud(record.message())


def find_camera_info(bag: Bag, image_topic: str) -> Record | None:
    """Returns the first CameraInfo of an image topic: the one beside or below it, or else one of the same frame.

    Depth that is aligned to the colour camera is often recorded with that camera's CameraInfo only.
    """
    topics = [topic for topic, kind in bag.topics.items() if kind == CAMERA_INFO_TYPE]
    for topic in (f"{base_topic(image_topic)}/camera_info", camera_info_topic(image_topic)):
        if topic in topics and (info := bag.first_record(topic)):
            return info
    frame_id = first_frame_id(bag, image_topic)
    # Each side of a stereo pair may name the left one's frame.
    alike = [topic for topic in topics if frame_id and first_frame_id(bag, topic) == frame_id]
    return bag.first_record(min(alike, key=lambda topic: ("depth" not in topic, "right" in topic))) if alike else None


def first_message(bag: Bag, topic: str) -> Any:
    """Returns a topic's first message, or None if there is none or it is damaged."""
    with suppress(InputError):
        return record.message() if (record := bag.first_record(topic)) else None
    return None


def first_frame_id(bag: Bag, topic: str) -> str:
    return frame_name(message.header.frame_id) if (message := first_message(bag, topic)) else ""
