"""This module turns detections, clouds and images into messages."""

import math
from array import array
from collections.abc import Callable, Sequence
from typing import Any

from subt_detection.detectors.detection import Detection
from subt_detection.geometry.arrays import Array
from subt_detection.tracking.covariance import pose_covariance
from subt_detection.tracking.find import Find

Message = Any
_FLOAT32_REACH_M = 16_000


class MessageBuilder:
    """A MessageBuilder makes messages of the classes that `message_class` returns for type names.

    As ROS's classes do, each must take any of its fields by keyword, and give the others their defaults.
    """

    def __init__(self, message_class: Callable[[str], Any]) -> None:
        self.message_class = message_class

    def new(self, type_name: str, **fields: Any) -> Message:
        """Returns a message of a type such as `std_msgs/msg/Header`."""
        return self.message_class(type_name)(**fields)

    def header(self, frame_id: str, stamp_ns: int = 0) -> Message:
        seconds, nanoseconds = divmod(stamp_ns, 10**9)
        stamp = self.new("builtin_interfaces/msg/Time", sec=seconds, nanosec=nanoseconds)
        return self.new("std_msgs/msg/Header", frame_id=frame_id, stamp=stamp)

    def point(self, position: Array) -> Message:
        return self.new("geometry_msgs/msg/Point", x=float(position[0]), y=float(position[1]), z=float(position[2]))

    def vector(self, x: float, y: float, z: float) -> Message:
        return self.new("geometry_msgs/msg/Vector3", x=float(x), y=float(y), z=float(z))

    def pose(self, position: Array, quaternion: list[float]) -> Message:
        x, y, z, w = quaternion
        orientation = self.new("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)
        return self.new("geometry_msgs/msg/Pose", position=self.point(position), orientation=orientation)

    def detection(self, detection: Detection) -> Message:
        """Returns a Detection3D with a blank header. Only a find has an id and a covariance."""
        pose = self.pose(detection.centre, detection.orientation)
        result = self.new("vision_msgs/msg/ObjectHypothesisWithPose")
        result.hypothesis.class_id = detection.label
        result.hypothesis.score = detection.score
        result.pose.pose = pose
        if isinstance(detection, Find):
            result.pose.covariance = pose_covariance(detection).ravel()
        return self.new(
            "vision_msgs/msg/Detection3D",
            results=[result],
            bbox=self.new("vision_msgs/msg/BoundingBox3D", center=pose, size=self.vector(*detection.box[3:6])),
            id=str(detection.id) if isinstance(detection, Find) else "",
        )

    def detection_array(self, header: Message, detections: list[Message]) -> Message:
        """Returns a Detection3DArray of Detection3D messages, to each of which it gives the header too."""
        for detection in detections:
            detection.header = header
        return self.new("vision_msgs/msg/Detection3DArray", header=header, detections=detections)

    def viewpoints(self, header: Message, finds: Sequence[Find]) -> Message:
        """Returns a PoseArray of where each find was seen best from: level, and facing it."""
        poses = []
        for find in finds:
            position = find.seen_from
            x, y, _ = find.centre - position
            yaw = math.atan2(y, x)
            poses.append(self.pose(position, [0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)]))
        return self.new("geometry_msgs/msg/PoseArray", header=header, poses=poses)

    def compressed_image(self, header: Message, jpeg: bytes) -> Message:
        form = "bgr8; jpeg compressed bgr8"  # image_transport's name for a plain colour JPEG
        return self.new("sensor_msgs/msg/CompressedImage", header=header, format=form, data=array("B", jpeg))

    def image(self, header: Message, rgb: Array) -> Message:
        height, width, _ = rgb.shape
        return self.new(
            "sensor_msgs/msg/Image",
            header=header,
            height=height,
            width=width,
            encoding="rgb8",
            step=3 * width,
            data=array("B", rgb.tobytes()),
        )

    def cloud(self, header: Message, points: Array) -> Message:
        """Returns a PointCloud2 of float32, which RViz needs; or of float64 where that would cost a millimetre."""
        point_field = self.message_class("sensor_msgs/msg/PointField")
        is_far = len(points) and abs(points[0]).max() > _FLOAT32_REACH_M
        field_bytes = 8 if is_far else 4
        datatype = point_field.FLOAT64 if is_far else point_field.FLOAT32
        fields = [
            point_field(name=name, offset=index * field_bytes, datatype=datatype, count=1)
            for index, name in enumerate("xyz")
        ]
        return self.new(
            "sensor_msgs/msg/PointCloud2",
            header=header,
            height=1,
            width=len(points),
            fields=fields,
            point_step=3 * field_bytes,
            row_step=3 * field_bytes * len(points),
            data=array("B", points.astype(f"<f{field_bytes}").tobytes()),
            is_dense=True,
        )
