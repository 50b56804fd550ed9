"""This module tells what each of a bag's topics shows: which kind of sensor, in which form, and which device."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from subt_detection.errors import InputError
from subt_detection.formats.bag_sweeps import IMAGE_TYPES, SweepDecoder, first_frame_id, first_message
from subt_detection.formats.bags import Bag
from subt_detection.formats.camera_info import base_topic
from subt_detection.formats.depth_image import DEPTH_ENCODINGS, depths_m, image_encoding
from subt_detection.formats.messages import CLOUD_TYPE, is_own_output
from subt_detection.formats.packets import VELODYNE_TYPE, is_livox_type
from subt_detection.frontend.pose_selector import SENSOR_WORDS

Form = Literal["cloud", "image", "packets"]
Kind = Literal["lidar", "rgbd", "either", "neither"]

_MAP_WORDS = ("map", "fused")
_COPY_WORDS = ("registered", "deskew", "effected")
_PROCESSED_WORDS = ("undistort", "filtered", "downsampled", "feature")
_OTHER_IMAGES = re.compile(
    r"infra|(?<![a-z])ir(?![a-z])|nearir|therm|lwir|flir|boson|lepton|temperature|confidence|disparity|amplitude"
    r"|intensity|signal|reflec|range_image|mask|label|segment|noise"
)
# These words name a stream, and not the device that it comes from.
_STREAM_WORDS = re.compile(
    r"camera|rgbd?|colou?r|depth|stereo|infra\d?|image|raw|rect|aligned|to|registered|sd|qhd|hd|throttled?"
    r"|points?2?|(point)?cloud2?|lidar|laser|packets?|scan|msop|udp|custom|msg|node|driver|sensor|data"
    r"|undistorted|filtered|downsampled|frame|link|base|footprint|odom|map|world"
)
_MAKERS = {
    "ouster": r"os\d?",
    "hesai": r"pandar\w*",
    "robosense": r"rslidar|rs",
    "velodyne": r"vlp\w*",
    "livox": "avia",
}
# By the start of a type's name: the maker, and what makes clouds of it.
_CONVERTERS = {
    r"ouster\w*/msg/Packet": ("ouster", "ouster_ros's replay launch file"),
    r"(hesai|pandar)\w*/msg/(Pandar|Udp)(Scan|Packet|Frame)": ("hesai", "Hesai's driver, with the bag as its source"),
    r"(rslidar|robosense)\w*/msg/(?i:\w*(scan|packet))": ("robosense", "rslidar_sdk, with msg_source 2"),
    r"velodyne_msgs/msg/VelodynePacket": ("velodyne", "velodyne_pointcloud's transform node"),
    r"nebula_msgs/msg/NebulaPackets": ("", "nebula_ros, with launch_hw:=false"),
    r"\w*lidar\w*/msg/\w*(Scan|Packet|Sweep)": ("", "its driver's decoder"),
    r"sensor_msgs/msg/PointCloud$": ("", "a converter to PointCloud2"),
    r"point_cloud_interfaces/msg/CompressedPointCloud2|draco\w*/msg/": ("", "point_cloud_transport's republish node"),
}


@dataclass(frozen=True)
class Stream:
    """A Stream is a topic that carries a range sensor's data, or may."""

    topic: str
    form: Form
    kind: Kind  # the kind of sensor that it seems to be of
    frame_id: str = ""
    maker: str = ""  # of packets
    unreadable: str = ""  # why, with the remedy

    @property
    def is_processed(self) -> bool:
        """Returns whether it is named like a filter's output, which stands in only where there is nothing else."""
        return _has_word(self.topic, _PROCESSED_WORDS)

    @property
    def device(self) -> set[str]:
        """Returns the words of the topic that tell one device from another, such as `front` or `ouster`."""
        return _device_words(base_topic(self.topic))

    def is_same_camera(self, other: "Stream") -> bool:
        own_frame = "optical" in self.frame_id or "image" in (self.form, other.form)
        return self.device == other.device or bool(own_frame and self.frame_id and self.frame_id == other.frame_id)

    def is_cloud_of(self, packets: "Stream") -> bool:
        """Returns whether this cloud was made of those packets: it has their frame or name, or names no other LiDAR."""
        named_alike = self.device == packets.device and (self.device or "lidar" in self.topic)
        names_no_other = self.device | _device_words(self.frame_id) <= packets.device | {packets.maker}
        return bool(named_alike or names_no_other or (self.frame_id and self.frame_id == packets.frame_id))


def find_streams(bag: Bag) -> list[Stream]:
    """Returns a stream for each topic of clouds, images or a LiDAR's packets."""
    streams = []
    for topic, type_name in bag.topics.items():
        if type_name == CLOUD_TYPE:
            describe = _cloud_stream
        elif type_name in IMAGE_TYPES:
            describe = _image_stream
        elif type_name == VELODYNE_TYPE or is_livox_type(type_name):
            describe = _packet_stream
        elif any(re.match(pattern, type_name) for pattern in _CONVERTERS) and not re.search("imu|difop", topic):
            describe = _foreign_stream
        else:
            continue
        if not is_own_output(topic):
            streams.append(describe(bag, topic) if bag.first_record(topic) else _empty_stream(bag, topic))
    camera_frames = {one.frame_id for one in streams if one.form == "image" and one.kind == "rgbd"}
    return [
        replace(one, kind="rgbd") if one.kind == "either" and one.frame_id in camera_frames else one for one in streams
    ]


def names_a_lidar(text: str) -> bool:
    return _has_word(text, SENSOR_WORDS["lidar"]) or not _device_words(text).isdisjoint(_MAKERS)


def names_a_camera(text: str) -> bool:
    return _has_word(text, (*SENSOR_WORDS["rgbd"], "optical")) and not _has_word(text, SENSOR_WORDS["lidar"])


def _cloud_stream(bag: Bag, topic: str) -> Stream:
    """Returns a cloud's stream. SLAM's maps and copies are no sensor's, but a camera's may be called `registered`."""
    if _has_word(topic, _MAP_WORDS):
        return Stream(topic, "cloud", "neither")
    frame_id = first_frame_id(bag, topic)
    if "optical" in frame_id or names_a_camera(topic):
        return Stream(topic, "cloud", "rgbd", frame_id)
    if _has_word(topic, _COPY_WORDS):
        return Stream(topic, "cloud", "neither", frame_id)
    return Stream(topic, "cloud", "lidar" if names_a_lidar(topic) else "either", frame_id)


def _image_stream(bag: Bag, topic: str) -> Stream:
    """Returns an image's stream. Infrared and thermal images have depth's encodings, but not its name or values."""
    image, stream = first_message(bag, topic), Stream(topic, "image", "neither")
    name = re.sub(r"_to_[a-z]+", "", base_topic(topic).lower())  # aligned_depth_to_infra1 is depth; ir_to_depth is not.
    if _OTHER_IMAGES.search(re.sub(r".*/(?=[^/]*depth)", "", name)):  # What comes before `depth` names the device.
        return stream
    encoding = image_encoding(image) if image else "mono16"  # The name alone decides for a damaged one.
    if encoding not in DEPTH_ENCODINGS and not (encoding == "zstd" and "depth/" in name):
        return stream
    if "depth" in name or (encoding != "mono16" and ("stereo" in name or _has_depth_values(image))):
        return _checked(bag, replace(stream, kind="rgbd", frame_id=first_frame_id(bag, topic)))
    return stream


def _has_depth_values(image: object) -> bool:
    """Returns whether the values spread over a room's ranges. A thermal camera's are high, and close together."""
    with suppress(InputError):
        values_m = depths_m(image)
        if len(values_m := values_m[np.isfinite(values_m) & (values_m > 0)]):
            near_m, middle_m, far_m = np.percentile(values_m, [5, 50, 95])
            return bool(0.3 < middle_m < 12 and far_m > 1.5 * near_m)
    return False


def _packet_stream(bag: Bag, topic: str) -> Stream:
    maker = "velodyne" if bag.topics[topic] == VELODYNE_TYPE else "livox"
    return _checked(bag, Stream(topic, "packets", "lidar", maker=maker))


def _foreign_stream(bag: Bag, topic: str) -> Stream:
    type_name = bag.topics[topic]
    maker, converter = next(value for pattern, value in _CONVERTERS.items() if re.match(pattern, type_name))
    reason = f"its type, {type_name}, cannot be read; play the bag through {converter}, and record the PointCloud2"
    kind: Kind = "neither" if _has_word(topic, _MAP_WORDS) else "rgbd" if names_a_camera(topic) else "lidar"
    if type_name == "sensor_msgs/msg/PointCloud" and not names_a_lidar(topic):  # Visual odometry's features are such.
        kind = "neither"
    return Stream(topic, "packets", kind, maker=maker, unreadable=reason)


def _empty_stream(bag: Bag, topic: str) -> Stream:
    """Returns the stream of a topic with no message. It is a sensor's only if it has the name that a driver gives."""
    kind: Kind = "neither"
    if re.search(r"/depth/(image\w*|color/points)$", topic):
        kind = "rgbd"
    elif re.search(r"(points|packets|lidar)$", topic) and names_a_lidar(topic) and not _has_word(topic, _MAP_WORDS):
        kind = "lidar"
    form: Form = "cloud" if bag.topics[topic] == CLOUD_TYPE else "image" if kind == "rgbd" else "packets"
    return Stream(topic, form, kind, unreadable="the bag holds no message of it")


def _checked(bag: Bag, stream: Stream) -> Stream:
    """Returns the stream with its frame, or else with the reason why none of its first messages can be decoded."""
    decoder, reason = SweepDecoder(), ""
    if stream.form == "image":
        decoder.add_camera(bag, stream.topic)
    for record, _ in zip(bag.readable_records([stream.topic]), range(3), strict=False):
        try:
            return replace(stream, frame_id=decoder.decode(record).frame_id)
        except InputError as error:
            reason = str(error)
    return replace(stream, unreadable=reason)


def _has_word(text: str, words: tuple[str, ...]) -> bool:
    return any(word in text.lower() for word in words)


def _device_words(name: str) -> set[str]:
    words = (word for word in re.findall(r"[a-z0-9]+", name.lower()) if not _STREAM_WORDS.fullmatch(word))
    return {next((maker for maker, alias in _MAKERS.items() if re.fullmatch(alias, word)), word) for word in words}
