"""What RViz draws: a thin box for each detection, a filled and named one for each find, and a cross over a casualty."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from subt_detection.detectors.detection import CASUALTY, Detection
from subt_detection.palette import colour
from subt_detection.ros import messages
from subt_detection.tracking.finds import Find
from subt_detection.tracking.result import Result

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGE_ENDS = np.concatenate([(a, b) for a, b in combinations(_CORNERS, 2) if (a != b).sum() == 1])
_CROSS_CUBES = np.kron(np.eye(3), np.arange(-2, 3)[:, None])  # It has three bars, to read as a cross from any side.
_DETECTION_LIFETIME = Duration(sec=1)  # If the sensor falls silent, its last boxes go.


def marker_array(results: Sequence[Result], finds_frame: str, of_finds: Iterable[Marker]) -> MarkerArray:
    """The whole picture, after a marker that clears the last one."""
    drawn = [(messages.header(one.frame_id, one.sweep.stamp_ns), found) for one in results for found in one.detections]
    markers = [Marker(header=Header(frame_id=results[0].frame_id if results else finds_frame), action=Marker.DELETEALL)]
    for number, (head, detection) in enumerate(drawn):
        outline = _marker(head, "boxes", number, Marker.LINE_LIST, detection)
        outline.points = [messages.point(end) for end in _EDGE_ENDS * detection.box[3:6]]
        outline.scale = Vector3(x=0.015)
        label = _text(head, "labels", number, detection, f"{detection.label}:{detection.score:.2f}", 0.12, 0.12)
        fleeting = [outline, label, *_cross(head, "casualties", number, detection, 0.04)]
        for marker in fleeting:
            marker.lifetime = _DETECTION_LIFETIME
        markers += fleeting
    return MarkerArray(markers=markers + list(of_finds))


def find_markers(frame_id: str, find: Find) -> list[Marker]:
    """Grey, if it is demoted."""
    latest = Header(frame_id=frame_id)  # With no stamp, RViz takes the newest transform.
    solid = _marker(latest, "finds", find.id, Marker.CUBE, find)
    solid.scale, solid.color.a = messages.size(find.box), 0.3
    name = _text(latest, "find_labels", find.id, find, f"#{find.id}:{find.label}{'?' * find.demoted}", 0.22, 0.42)
    markers = [solid, name, *_cross(latest, "casualty_finds", find.id, find, 0.08)]
    for marker in markers:
        marker.frame_locked = True
        if find.demoted:
            marker.color = ColorRGBA(r=0.6, g=0.6, b=0.6, a=marker.color.a)
    return markers


def _marker(head: Header, namespace: str, number: int, kind: int, detection: Detection) -> Marker:
    red, green, blue = colour(detection.label)
    tint = ColorRGBA(r=red, g=green, b=blue, a=1.0)
    return Marker(header=head, ns=namespace, id=number, type=kind, pose=messages.pose(detection), color=tint)


def _cross(head: Header, namespace: str, number: int, detection: Detection, cube_m: float) -> list[Marker]:
    """None for anything but a casualty."""
    if detection.label != CASUALTY:
        return []
    marker = _marker(head, namespace, number, Marker.CUBE_LIST, detection)
    marker.points = [messages.point(at) for at in _CROSS_CUBES * cube_m + [0, 0, detection.box[5] / 2 + 0.8]]
    marker.scale = Vector3(x=cube_m, y=cube_m, z=cube_m)
    return [marker]


def _text(
    head: Header, namespace: str, number: int, detection: Detection, text: str, height_m: float, lift_m: float
) -> Marker:
    """The text has no spaces, which some releases of RViz 2 draw far too wide."""
    marker = _marker(head, namespace, number, Marker.TEXT_VIEW_FACING, detection)
    marker.pose = Pose(
        position=messages.point(detection.centre + detection.tilt[:, 2] * (detection.box[5] / 2 + lift_m))
    )
    marker.text, marker.scale = text, Vector3(z=height_m)
    return marker
