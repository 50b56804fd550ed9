"""This module chooses the topics of a bag to read: each sensor once, and the poses."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from subt_detection.errors import InputError
from subt_detection.formats.bags import Bag
from subt_detection.formats.messages import ODOMETRY_TYPE, PATH_TYPE, TF_TYPE
from subt_detection.offline.streams import Stream, find_streams, names_a_camera, names_a_lidar
from subt_detection.settings import SENSORS, Sensor, Settings, camera_topics

SENSOR_NAMES = {"lidar": "LiDAR", "rgbd": "camera"}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TopicChoice:
    """A TopicChoice holds the sensors' topics to read, and a warning for each sensor that is left out."""

    sensors: dict[str, Sensor]
    warnings: list[str]


def choose_topics(
    bag: Bag, settings: Settings, asked: Mapping[Sensor, Sequence[str]], unsure: Sensor = "lidar"
) -> TopicChoice:
    """Returns, for each kind of sensor, the topics asked for; else those of the settings; else those that seem right.

    A cloud whose name does not tell is of the kind `unsure`; beside a camera, it is a LiDAR's.
    """
    streams = {stream.topic: stream for stream in find_streams(bag)}
    readable = [
        one for one in streams.values() if not one.unreadable and (one.form == "cloud" or one.kind != "neither")
    ]
    listing = f"{bag.path} has clouds on {', '.join(one.topic for one in readable) or 'no topic'}"
    chosen: dict[str, Sensor] = {}
    named = {sensor: _named_topics(sensor, settings, asked, streams, listing) for sensor in SENSORS}
    for sensor in sorted(SENSORS, key=lambda one: bool(asked.get(one))):
        chosen |= dict.fromkeys(named[sensor] or [], sensor)

    free = [stream for stream in readable if stream.topic not in chosen]
    if "rgbd" in (*chosen.values(), *(stream.kind for stream in free)):
        unsure = "lidar"
    warnings = []
    for sensor in (one for one in SENSORS if named[one] is None):
        candidates = [one for one in free if (unsure if one.kind == "either" else one.kind) == sensor]
        picked = _pick_lidars(candidates) if sensor == "lidar" else _pick_cameras(candidates)
        if picked is None:
            name = SENSOR_NAMES[sensor]
            raise InputError(f"{listing}; say which is the {name}'s with --{sensor}-topic, or 'none'")
        chosen |= {stream.topic: sensor for stream in picked}
        warnings += _other_lidars(candidates, picked) if sensor == "lidar" else []

    for stream in streams.values():
        wanted = any(stream.kind == sensor and named[sensor] != [] for sensor in SENSORS)
        if stream.unreadable and wanted and not _is_covered(stream, [streams[topic] for topic in chosen]):
            warnings.append(f"{stream.topic}: this sensor is not searched: {stream.unreadable}")
    if not chosen:
        bag.check_whole()
        raise InputError("\n".join([_why_no_sensor(bag, listing if readable else ""), *warnings]))
    return TopicChoice(chosen, warnings)


def main_sensor(bag: Bag, topics: Sequence[str]) -> Sensor:
    """Returns `rgbd` if those topics, or else all the bag's readable ones, are cameras', and otherwise `lidar`."""
    names = ["/" + topic.lstrip("/") for topic in topics] or bag.topics
    kinds = {stream.kind for stream in find_streams(bag) if stream.topic in names and not stream.unreadable}
    return "rgbd" if kinds - {"neither"} == {"rgbd"} else "lidar"


def pose_topics(bag: Bag, settings: Settings) -> list[str]:
    """Returns the topics of TF, odometry and the corrected path. Beside global TF, namespaced TF is another tree."""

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


def _named_topics(
    sensor: Sensor,
    settings: Settings,
    asked: Mapping[Sensor, Sequence[str]],
    streams: Mapping[str, Stream],
    listing: str,
) -> list[str] | None:
    """Returns the bag's topics that the user has named for that kind of sensor, or None if the choice is left to us."""
    names = asked.get(sensor) or settings.of(sensor).topics
    if not asked.get(sensor) and names == Settings().of(sensor).topics:
        return None
    topics = ["/" + name.lstrip("/") for name in names if name != "none"]
    readable = [topic for topic, stream in streams.items() if not stream.unreadable]
    if sensor == "rgbd" and not asked.get(sensor):  # As in the node, another form of the camera's data stands in.
        topics = [next((one for one in camera_topics(topic) if one in readable), topic) for topic in topics]
    found = [topic for topic in topics if topic in readable]
    if missing := [topic for topic in topics if topic not in found]:
        if asked.get(sensor):
            reasons = [f"{topic}: {streams[topic].unreadable}" for topic in missing if topic in streams]
            raise InputError("\n".join([f"{listing}, but not on {', '.join(missing)}", *reasons]))
        _log.warning("%s, but not on %s, which %s_topics names", listing, ", ".join(missing), sensor)
    return None if missing and not found else found


def _pick_lidars(candidates: list[Stream]) -> list[Stream] | None:
    """Returns one cloud, and the packets that it was not made of; or None if several clouds are as likely."""
    packets = [one for one in candidates if one.form == "packets"]
    clouds = [one for one in candidates if one.form == "cloud" and not one.is_processed]
    if packets:
        clouds = [one for one in clouds if one.kind == "lidar" or any(map(one.is_cloud_of, packets))]
    elif not clouds:
        clouds = candidates
    clouds = [one for one in clouds if one.topic in Settings().lidar_topics] or clouds
    if len(clouds) > 1:
        return packets or None
    return clouds + [one for one in packets if not _is_covered(one, clouds)]


def _pick_cameras(candidates: list[Stream]) -> list[Stream] | None:
    """Returns one stream of each camera, or None if several clouds may be a camera's and their names do not tell."""
    if sum(one.kind == "either" and not one.is_processed for one in candidates) > 1:
        return None

    def is_derived(stream: Stream) -> bool:
        return stream.is_processed or (stream.form == "cloud" and not names_a_camera(stream.frame_id))

    def rank(stream: Stream) -> tuple[bool, bool, bool, bool, int]:
        # A RealSense's cloud, like any aligned depth, is cut to the colour camera's narrower view.
        is_realsense_image = "/depth/image_rect_raw" in stream.topic and "optical" in stream.frame_id
        is_aligned = any(word in stream.topic for word in ("aligned", "_to_", "registered"))
        return stream.is_processed, not is_realsense_image, stream.form != "cloud", is_aligned, len(stream.topic)

    picked: list[Stream] = []
    for stream in sorted(candidates, key=rank):
        namespace = stream.topic.split("/")[1]
        beside_its_source = is_derived(stream) and any(
            one.topic.split("/")[1] == namespace and one.device < stream.device for one in candidates
        )
        if not beside_its_source and not any(map(stream.is_same_camera, picked)):
            picked.append(stream)
    return picked


def _is_covered(stream: Stream, chosen: list[Stream]) -> bool:
    """Returns whether one of the chosen streams shows the same sensor."""
    if stream.kind == "rgbd":
        return any(stream.is_same_camera(one) for one in chosen if one.kind == "rgbd")
    lidars = [one for one in chosen if one.kind != "rgbd"]
    return any(one.is_cloud_of(stream) if one.form == "cloud" else one.device == stream.device for one in lidars)


def _other_lidars(candidates: list[Stream], picked: list[Stream]) -> list[str]:
    """Returns a warning for each cloud that was passed over, though its name and frame are another LiDAR's."""
    return [
        f"{stream.topic}: this LiDAR is not searched; to search several, name each with --lidar-topic"
        for stream in candidates
        if stream.form == "cloud"
        and stream.kind == "lidar"
        and not stream.is_processed
        and names_a_lidar(stream.frame_id)
        if not any(stream.frame_id == one.frame_id or stream.device == one.device for one in picked)
    ]


def _why_no_sensor(bag: Bag, listing: str) -> str:
    if listing:
        return f"{listing}; say which is a sensor's with --lidar-topic or --rgbd-topic"
    return (
        f"{bag.path} has no clouds, depth images or packets that can be read, only {', '.join(bag.topics) or 'nothing'}"
    )
