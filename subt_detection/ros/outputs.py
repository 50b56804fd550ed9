"""The publishers of detections, finds and what shows them."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from subt_detection.pipeline.mission import Mission
from subt_detection.pipeline.result import Result
from subt_detection.report.heightmap_image import heightmap_image
from subt_detection.report.text import describe
from subt_detection.ros import messages
from subt_detection.ros.markers import marker_array

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_CURRENT_S = 1.0
_PERIOD_S = 0.18  # Building dozens of markers for each of a camera's frames would cost more than searching it.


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
        self._stale, self._due_s = False, 0.0

    def publish_window(self, result: Result) -> None:
        others = [one for one in self._current if one.topic not in (result.topic, *result.merged)]
        self._current = [one for one in others if abs(one.sweep.stamp_s - result.sweep.stamp_s) < _CURRENT_S] + [result]
        self._stale, head = True, messages.header(result.frame_id, result.sweep.stamp_ns)
        self._detections.publish(messages.detection_array(head, result.detections))
        # RViz shows a topic's last cloud only, so a camera's would make the LiDAR's flicker.
        has_lidar = any(one.sensor == "lidar" for one in self._current)
        if self._window.get_subscription_count() and (result.sensor == "lidar" or not has_lidar):
            self._window.publish(messages.cloud(head, result.points + result.origin))
        if self._heightmap.get_subscription_count() and result.outcome.heightmap:
            self._heightmap.publish(messages.image(head, heightmap_image(result.outcome)))

    def publish_finds(self, mission: Mission, now_s: float, *, at_once: bool = False) -> None:
        """And the markers, of the current detections too; if there is news, or it is time after a window."""
        reported = [find for find in mission.finds.ranked() if find.reported]
        if not (at_once or mission.finds.headlines() != self._announced or (self._stale and now_s >= self._due_s)):
            return
        self._stale, self._due_s = False, now_s + _PERIOD_S
        head = messages.header(mission.frame_id, self._current[-1].sweep.stamp_ns if self._current else 0)
        self._finds.publish(messages.detection_array(head, [find for find in reported if find.confirmed]))
        self._markers.publish(marker_array(self._current, mission.frame_id, reported))
        for find in reported:
            if find.headline not in self._announced:
                self._log.info(f"{'Found' if find.confirmed else 'Demoted'} {describe(find)}, in '{mission.frame_id}'")
        self._announced = mission.finds.headlines()
