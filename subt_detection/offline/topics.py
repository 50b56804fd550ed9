"""Which of a bag's topics are sensors, and of what kind."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

from subt_detection.errors import InputError
from subt_detection.formats.bags import Bag
from subt_detection.formats.messages import CLOUD_TYPE, ODOMETRY_TYPE, PATH_TYPE, TF_TYPE, is_own_output
from subt_detection.frontend.pose_selector import SENSOR_WORDS
from subt_detection.settings import SENSORS, Sensor, Settings

SENSOR_NAMES = {"lidar": "LiDAR", "rgbd": "camera"}
_MAP_WORDS = ("map", "fused")
_COPY_WORDS = ("registered", "deskew")
_PROCESSED_WORDS = ("undistort", "filtered", "downsampled", "feature")  # These stand in where there is nothing else.
_CONVERTERS = {
    "velodyne_msgs": "velodyne_pointcloud's transform node",
    "ouster_sensor_msgs": "ouster_ros's replay launch file",
    "ouster_ros": "ouster_ros's replay launch file",
    "livox_interfaces": "the Livox driver with xfer_format 0",
    "livox_ros_driver": "the Livox driver with xfer_format 0",
    "livox_ros_driver2": "the Livox driver with xfer_format 0",
}


_log = logging.getLogger(__name__)


def sensor_topics(
    bag: Bag, settings: Settings, asked: Mapping[Sensor, Sequence[str]], unsure: Sensor = "lidar"
) -> dict[str, Sensor]:
    """For each kind: the topics asked for; else those of the settings; else the one that looks like such a sensor's.

    A topic whose name does not tell is of the kind `unsure`; beside a camera's, it is a LiDAR's.
    """
    clouds = [topic for topic, kind in bag.topics.items() if kind == CLOUD_TYPE and not is_own_output(topic)]
    if not clouds:
        packages = [kind.partition("/")[0] for kind in bag.topics.values()]
        advice = "".join(f". Clouds come from {how}" for package, how in _CONVERTERS.items() if package in packages)
        bag.check_whole()
        raise InputError(f"{bag.path} has no PointCloud2 topic, only {', '.join(bag.topics) or 'nothing'}{advice}")
    holds = f"{bag.path} has clouds on {', '.join(clouds)}"
    chosen: dict[str, Sensor] = {}
    unnamed = []
    for sensor in sorted(SENSORS, key=lambda one: bool(asked.get(one))):
        named = [
            "/" + topic.lstrip("/") for topic in asked.get(sensor) or settings.of(sensor).topics if topic != "none"
        ]
        missing = ", ".join(topic for topic in named if topic not in clouds)
        if missing and asked.get(sensor):
            raise InputError(f"{holds}, but not on {missing}")
        if missing and settings.of(sensor).topics == Settings().of(sensor).topics:
            unnamed.append(sensor)
        elif missing:
            _log.warning("%s has no clouds on %s, which %s_topics names", bag.path, missing, sensor)
        chosen |= {topic: sensor for topic in named if topic in clouds}
    looks = {topic: _looks_like(bag, topic) for topic in clouds if topic not in chosen}
    if "rgbd" in (*chosen.values(), *looks.values()):
        unsure = "lidar"
    for sensor in unnamed:
        likely = [topic for topic, look in looks.items() if (unsure if look == "either" else look) == sensor]
        likely = [topic for topic in likely if not any(word in topic.lower() for word in _PROCESSED_WORDS)] or likely
        if len(likely) > 1:
            raise InputError(f"{holds}; say which is the {SENSOR_NAMES[sensor]}'s with --{sensor}-topic, or 'none'")
        chosen |= dict.fromkeys(likely, sensor)
    if not chosen:
        raise InputError(f"{holds}; say which is a sensor's with --lidar-topic or --rgbd-topic")
    return chosen


def pose_topics(bag: Bag, settings: Settings) -> list[str]:
    """TF's, the odometry's and the corrected path's. Beside the global TF topics, namespaced ones are another tree."""

    def of_type(kind: str) -> list[str]:
        return [topic for topic, found in bag.topics.items() if found == kind]

    def named(setting: str, kind: str) -> list[str]:
        topic = "/" + getattr(settings, setting).lstrip("/")
        if topic != "/" and topic not in of_type(kind):
            _log.warning("%s has no %s on %s, which %s names", bag.path, kind, topic, setting)
        return [topic] if topic in of_type(kind) else []

    tf = [topic for topic in of_type(TF_TYPE) if topic.endswith(("/tf", "/tf_static"))]
    odometry = named("odometry_topic", ODOMETRY_TYPE)
    if not settings.odometry_topic:  # Of several, a filter's output is the best guess, and then the plainest name.
        odometry = sorted(of_type(ODOMETRY_TYPE), key=lambda topic: ("filtered" not in topic, len(topic), topic))[:1]
    return [*([one for one in tf if one in ("/tf", "/tf_static")] or tf), *odometry, *named("path_topic", PATH_TYPE)]


def _looks_like(bag: Bag, topic: str) -> Literal["lidar", "rgbd", "either", "neither"]:
    """SLAM's maps and its copies of the scan are neither. A camera's own cloud may well be called 'registered'."""

    def named(words: Sequence[str]) -> bool:
        return any(word in topic.lower() for word in words)

    if named(_MAP_WORDS):
        return "neither"
    frame_id = ""
    with suppress(InputError, StopIteration):  # Damage is reported when the topic is read.
        frame_id = next(bag.records([topic])).message().header.frame_id
    if "optical" in frame_id or (named(SENSOR_WORDS["rgbd"]) and not named(SENSOR_WORDS["lidar"])):
        return "rgbd"
    return "neither" if named(_COPY_WORDS) else "lidar" if named(SENSOR_WORDS["lidar"]) else "either"
