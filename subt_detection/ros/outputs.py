"""This module publishes the detections, the finds and what shows them."""

from itertools import chain
from typing import NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection3D, Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from subt_detection.messages.markers import MarkerBuilder
from subt_detection.report.heightmap_image import heightmap_image
from subt_detection.report.text import describe
from subt_detection.ros.messages import messages
from subt_detection.tracking.find import Find
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.result import Result

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_CURRENT_S = 1.0  # A topic's last result is drawn for this long beside a newer one of another topic.
_PERIOD_S = 0.18  # Building dozens of markers for each of a camera's frames would cost more than searching it.


class _FindMessages(NamedTuple):
    """A _FindMessages holds what was last built for one find."""

    find: Find
    frame_id: str
    detection: Detection3D
    markers: list[Marker]


class Outputs:
    """An Outputs holds the node's publishers, and logs each new find."""

    def __init__(self, node: Node) -> None:
        self._log = node.get_logger()
        self._detections = node.create_publisher(Detection3DArray, "~/detections", 10)
        self._finds = node.create_publisher(Detection3DArray, "~/finds", _LATCHED)
        self._markers = node.create_publisher(MarkerArray, "~/markers", _LATCHED)
        self._window = node.create_publisher(PointCloud2, "~/window", 1)
        self._heightmap = node.create_publisher(Image, "~/heightmap", 1)
        self._marker_builder = MarkerBuilder(messages)
        self._current: list[Result] = []  # each topic's last, oldest first
        self._announced: set[tuple[int, str, bool]] = set()
        self._built: dict[int, _FindMessages] = {}  # by the find's id
        self._is_stale = False
        self._due_s = 0.0

    def publish_window(self, result: Result) -> None:
        """Publishes a window's detections, and its points and heightmap while anyone subscribes to those."""
        others = [one for one in self._current if one.topic not in (result.topic, *result.merged)]
        self._current = [one for one in others if abs(one.sweep.stamp_s - result.sweep.stamp_s) < _CURRENT_S] + [result]
        self._is_stale = True
        header = messages.header(result.frame_id, result.sweep.stamp_ns)
        self._detections.publish(messages.detection_array(header, [*map(messages.detection, result.detections)]))
        # RViz shows a topic's last cloud only, so a camera's would make the LiDAR's flicker.
        has_lidar = any(one.sensor == "lidar" for one in self._current)
        if self._window.get_subscription_count() and (result.sensor == "lidar" or not has_lidar):
            self._window.publish(messages.cloud(header, result.points + result.origin))
        if self._heightmap.get_subscription_count() and result.outcome.heightmap:
            self._heightmap.publish(messages.image(header, heightmap_image(result.outcome)))

    def publish_finds(self, mission: Mission, now_s: float, *, at_once: bool = False) -> None:
        """Publishes the finds and all markers if there is news, or if they are due after a window."""
        has_news = mission.finds.headlines() != self._announced
        if not (at_once or has_news or (self._is_stale and now_s >= self._due_s)):
            return
        self._is_stale = False
        self._due_s = now_s + _PERIOD_S
        header = messages.header(mission.frame_id, self._current[-1].sweep.stamp_ns if self._current else 0)
        reported = [find for find in mission.finds.ranked() if find.reported]
        self._built = {find.id: self._find_messages(mission.frame_id, find) for find in reported}
        built = self._built.values()
        self._finds.publish(messages.detection_array(header, [one.detection for one in built if one.find.confirmed]))
        find_markers = chain(*(one.markers for one in built))
        self._markers.publish(self._marker_builder.marker_array(self._current, mission.frame_id, find_markers))
        for find in reported:
            if find.headline not in self._announced:
                self._log.info(f"{'Found' if find.confirmed else 'Demoted'} {describe(find)}, in '{mission.frame_id}'")
        self._announced = mission.finds.headlines()

    def _find_messages(self, frame_id: str, find: Find) -> _FindMessages:
        """Returns a find's messages, built anew only if it has changed. Most finds are far behind, and have not."""
        known = self._built.get(find.id)
        if known and known.find is find and known.frame_id == frame_id:
            return known
        return _FindMessages(
            find, frame_id, messages.detection(find), self._marker_builder.find_markers(frame_id, find)
        )
