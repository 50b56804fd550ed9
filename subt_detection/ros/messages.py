"""Results as ROS messages."""

from array import array

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

from subt_detection.detectors.detection import Detection
from subt_detection.geometry.arrays import Array
from subt_detection.tracking.finds import Find

_FLOAT32_REACH_M = 16_000


def header(frame_id: str, stamp_ns: int) -> Header:
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    return Header(frame_id=frame_id, stamp=Time(sec=seconds, nanosec=nanoseconds))


def point(position: Array) -> Point:
    return Point(x=float(position[0]), y=float(position[1]), z=float(position[2]))


def pose(detection: Detection) -> Pose:
    x, y, z, w = detection.orientation
    return Pose(position=point(detection.centre), orientation=Quaternion(x=x, y=y, z=z, w=w))


def size(box: Array) -> Vector3:
    return Vector3(x=float(box[3]), y=float(box[4]), z=float(box[5]))


def detection_entry(detection: Detection) -> Detection3D:
    """Only finds have ids."""
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = detection.label, detection.score
    entry = Detection3D(results=[result], id=str(detection.id) if isinstance(detection, Find) else "")
    entry.bbox.center = result.pose.pose = pose(detection)
    entry.bbox.size = size(detection.box)
    return entry


def detection_array(head: Header, entries: list[Detection3D]) -> Detection3DArray:
    for entry in entries:
        entry.header = head
    return Detection3DArray(header=head, detections=entries)


def image(head: Header, rgb: Array) -> Image:
    height, width, _ = rgb.shape
    return Image(
        header=head, height=height, width=width, encoding="rgb8", step=3 * width, data=array("B", rgb.tobytes())
    )


def cloud(head: Header, points: Array) -> PointCloud2:
    """float32, which RViz needs; but float64 where that would cost more than a millimetre, as in UTM."""
    far = len(points) and abs(points[0]).max() > _FLOAT32_REACH_M
    width, datatype = (8, PointField.FLOAT64) if far else (4, PointField.FLOAT32)
    return PointCloud2(
        header=head,
        height=1,
        width=len(points),
        fields=[PointField(name=name, offset=width * i, datatype=datatype, count=1) for i, name in enumerate("xyz")],
        point_step=3 * width,
        row_step=3 * width * len(points),
        data=array("B", points.astype(f"<f{width}").tobytes()),
        is_dense=True,
    )
