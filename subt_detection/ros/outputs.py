"""The publishers of detections, finds and what shows them."""

from itertools import chain
from typing import NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection3D, Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from subt_detection.report.heightmap_image import heightmap_image
from subt_detection.report.text import describe
from subt_detection.ros import messages
from subt_detection.ros.markers import find_markers, marker_array
from subt_detection.tracking.finds import Find
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.result import Result

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_CURRENT_S = 1.0
_PERIOD_S = 0.18  # Building dozens of markers for each of a camera's frames would cost more than searching it.


class _Drawing(NamedTuple):
    find: Find
    frame_id: str
    entry: Detection3D
    markers: list[Marker]


class Outputs:
    def __init__(self, node: Node) -> None:
        self._log = node.get_logger()
        self._detections = node.create_publisher(Detection3DArray, "~/detections", 10)
        self._finds = node.create_publisher(Detection3DArray, "~/finds", _LATCHED)
        self._markers = node.create_publisher(MarkerArray, "~/markers", _LATCHED)
        self._window = node.create_publisher(PointCloud2, "~/window", 1)
        self._heightmap = node.create_publisher(Image, "~/heightmap", 1)
        self._current: list[Result] = []  # each topic's last, oldest first
        self._announced: set[tuple[int, str, bool]] = set()
        self._drawn: dict[int, _Drawing] = {}
        self._stale, self._due_s = False, 0.0

    def publish_window(self, result: Result) -> None:
        others = [one for one in self._current if one.topic not in (result.topic, *result.merged)]
        self._current = [one for one in others if abs(one.sweep.stamp_s - result.sweep.stamp_s) < _CURRENT_S] + [result]
        self._stale, head = True, messages.header(result.frame_id, result.sweep.stamp_ns)
        self._detections.publish(messages.detection_array(head, [*map(messages.detection_entry, result.detections)]))
        # RViz shows a topic's last cloud only, so a camera's would make the LiDAR's flicker.
        has_lidar = any(one.sensor == "lidar" for one in self._current)
        if self._window.get_subscription_count() and (result.sensor == "lidar" or not has_lidar):
            self._window.publish(messages.cloud(head, result.points + result.origin))
        if self._heightmap.get_subscription_count() and result.outcome.heightmap:
            self._heightmap.publish(messages.image(head, heightmap_image(result.outcome)))

    def publish_finds(self, mission: Mission, now_s: float, *, at_once: bool = False) -> None:
        """And the markers, of the current detections too; if there is news, or it is time after a window."""
        if not (at_once or mission.finds.headlines() != self._announced or (self._stale and now_s >= self._due_s)):
            return
        self._stale, self._due_s = False, now_s + _PERIOD_S
        head = messages.header(mission.frame_id, self._current[-1].sweep.stamp_ns if self._current else 0)
        reported = [find for find in mission.finds.ranked() if find.reported]
        self._drawn = {find.id: self._drawing(mission.frame_id, find) for find in reported}
        drawn = self._drawn.values()
        self._finds.publish(messages.detection_array(head, [one.entry for one in drawn if one.find.confirmed]))
        self._markers.publish(marker_array(self._current, mission.frame_id, chain(*(one.markers for one in drawn))))
        for find in reported:
            if find.headline not in self._announced:
                self._log.info(f"{'Found' if find.confirmed else 'Demoted'} {describe(find)}, in '{mission.frame_id}'")
        self._announced = mission.finds.headlines()

    def _drawing(self, frame_id: str, find: Find) -> _Drawing:
        """Most finds are far behind, and as they were."""
        if (known := self._drawn.get(find.id)) and known.find is find and known.frame_id == frame_id:
            return known
        return _Drawing(find, frame_id, messages.detection_entry(find), find_markers(frame_id, find))
