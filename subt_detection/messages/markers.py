"""This module builds what RViz draws: outlined detections, filled and named finds, and a cross over a casualty."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product

import numpy as np

from subt_detection.detectors.detection import CASUALTY, Detection
from subt_detection.messages.builder import Message, MessageBuilder
from subt_detection.palette import colour
from subt_detection.tracking.find import Find
from subt_detection.tracking.result import Result

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGE_ENDS = np.concatenate([(a, b) for a, b in combinations(_CORNERS, 2) if (a != b).sum() == 1])
_CROSS_CUBES = np.kron(np.eye(3), np.arange(-2, 3)[:, None])  # It has three bars, to read as a cross from any side.
_CROSS_LIFT_M = 0.8
_DETECTION_LIFETIME_S = 1  # If the sensor falls silent, its last boxes go.
_GREY = 0.6
_BOX_OPACITY = {None: 0.3, "accepted": 0.6, "rejected": 0.15}


class MarkerBuilder:
    """A MarkerBuilder makes the markers of detections and finds."""

    def __init__(self, messages: MessageBuilder) -> None:
        self._messages = messages
        self._marker_class = messages.message_class("visualization_msgs/msg/Marker")

    def marker_array(self, results: Sequence[Result], finds_frame: str, find_markers: Iterable[Message]) -> Message:
        """Returns the results' detections and the finds' markers, after a marker that clears the last array."""
        clearing_header = self._messages.header(results[0].frame_id if results else finds_frame)
        markers = [self._marker_class(header=clearing_header, action=self._marker_class.DELETEALL)]
        detections = [(result, detection) for result in results for detection in result.detections]
        for marker_id, (result, detection) in enumerate(detections):
            header = self._messages.header(result.frame_id, result.sweep.stamp_ns)
            markers += self._detection_markers(header, marker_id, detection)
        return self._messages.new("visualization_msgs/msg/MarkerArray", markers=[*markers, *find_markers])

    def find_markers(self, frame_id: str, find: Find) -> list[Message]:
        """Returns a find's box, name and any cross. The name tells a verdict; a demoted or rejected find is grey."""
        header = self._messages.header(frame_id)  # With no stamp, RViz takes the newest transform.
        box = self._marker(header, "finds", find.id, self._marker_class.CUBE, find)
        box.scale = self._messages.vector(*find.box[3:6])
        box.color.a = _BOX_OPACITY[find.verdict]
        text = f"#{find.id}:{find.label}{'?' if find.demoted else ''}{f':{find.verdict}' if find.verdict else ''}"
        name = self._text(header, "find_labels", find.id, find, text, height_m=0.22, lift_m=0.42)
        cross = [] if find.rejected else self._cross(header, "casualty_finds", find.id, find, cube_m=0.08)
        markers = [box, name, *cross]
        for marker in markers:
            marker.frame_locked = True
            if not find.confirmed:
                marker.color.r = marker.color.g = marker.color.b = _GREY
        return markers

    def _detection_markers(self, header: Message, marker_id: int, detection: Detection) -> list[Message]:
        outline = self._marker(header, "boxes", marker_id, self._marker_class.LINE_LIST, detection)
        outline.points = [self._messages.point(end) for end in _EDGE_ENDS * detection.box[3:6]]
        outline.scale.x = 0.015
        text = f"{detection.label}:{detection.score:.2f}"
        label = self._text(header, "labels", marker_id, detection, text, height_m=0.12, lift_m=0.12)
        markers = [outline, label, *self._cross(header, "casualties", marker_id, detection, cube_m=0.04)]
        for marker in markers:
            marker.lifetime.sec = _DETECTION_LIFETIME_S
        return markers

    def _marker(self, header: Message, namespace: str, marker_id: int, shape: int, detection: Detection) -> Message:
        red, green, blue = colour(detection.label)
        return self._marker_class(
            header=header,
            ns=namespace,
            id=marker_id,
            type=shape,
            pose=self._messages.pose(detection.centre, detection.orientation),
            color=self._messages.new("std_msgs/msg/ColorRGBA", r=red, g=green, b=blue, a=1.0),
        )

    def _cross(
        self, header: Message, namespace: str, marker_id: int, detection: Detection, cube_m: float
    ) -> list[Message]:
        """Returns the cross above a casualty, and no marker for anything else."""
        if detection.label != CASUALTY:
            return []
        marker = self._marker(header, namespace, marker_id, self._marker_class.CUBE_LIST, detection)
        cubes = _CROSS_CUBES * cube_m + [0, 0, detection.box[5] / 2 + _CROSS_LIFT_M]
        marker.points = [self._messages.point(cube) for cube in cubes]
        marker.scale = self._messages.vector(cube_m, cube_m, cube_m)
        return [marker]

    def _text(
        self,
        header: Message,
        namespace: str,
        marker_id: int,
        detection: Detection,
        text: str,
        height_m: float,
        lift_m: float,
    ) -> Message:
        """Returns a label above the box. Its text has no spaces, which some releases of RViz 2 draw far too wide."""
        marker = self._marker(header, namespace, marker_id, self._marker_class.TEXT_VIEW_FACING, detection)
        position = detection.centre + detection.tilt[:, 2] * (detection.box[5] / 2 + lift_m)
        marker.pose = self._messages.pose(position, [0.0, 0.0, 0.0, 1.0])
        marker.text = text
        marker.scale.z = height_m
        return marker
