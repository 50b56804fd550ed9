"""Inputs that several tests share."""

import json
import shutil

import numpy as np
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from subt_detection.detectors.detection import LABELS, kind_of
from subt_detection.formats.bag_writer import Entry, cloud_message
from subt_detection.formats.bags import open_bag, typestore
from subt_detection.formats.labels import read_labels
from subt_detection.geometry.pose_buffer import Transform
from subt_detection.paths import DEMO_BAG

XYZ = [("x", "<f4"), ("y", "<f4"), ("z", "<f4")]
DEMO_TRUTH = read_labels(DEMO_BAG / "labels.txt", LABELS)
ALL_OF_THE_DEMO = sorted(LABELS)
LIDAR_TOPIC, CAMERA_TOPIC = "/velodyne_points", "/camera/camera/depth/color/points"
BOTH_SENSORS = {LIDAR_TOPIC: "lidar", CAMERA_TOPIC: "rgbd"}


def box(x=0.0, y=0.0, z=0.0, size=(1.0, 1.0, 1.0), yaw=0.0):
    return np.array([x, y, z, *size, yaw], float)


def link(parent, child, stamp_s=None, at=(0.0, 0.0, 0.0), yaw=0.0):
    return Transform(parent, child, stamp_s, tuple(map(float, at)), (0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2)))


def cloud(points, frame_id="velodyne", stamp_s=100.0, layout=XYZ, **columns):
    """A PointCloud2 of points (..., 3)."""
    rows = np.zeros(np.shape(points)[:-1], layout)
    for name, values in (dict(zip("xyz", np.moveaxis(points, -1, 0), strict=True)) | columns).items():
        rows[name] = values
    return cloud_message(rows, frame_id, stamp_s)


def depth_view(blocks, height_m=1.0, pitch=0.3, roll=0.0, noise_m=0.004):
    """What a camera at x = y = 0 sees of blocks, each of two corners: points in its body axes, and its rotation."""
    rotation = Rotation.from_euler("xy", [roll, pitch]).as_matrix()
    up, left = np.mgrid[0.42:-0.42:180j, 0.56:-0.56:240j].reshape(2, -1)
    rays, depths_m = np.column_stack([np.ones_like(up), left, up]), np.full(len(up), np.inf)
    for corners in blocks:
        crossings = np.subtract(corners, [0, 0, height_m])[:, None] / (rays @ rotation.T)
        enters, leaves = crossings.min(axis=0).max(axis=1), crossings.max(axis=0).min(axis=1)
        depths_m = np.where((enters > 0) & (enters <= leaves), np.minimum(depths_m, enters), depths_m)
    points = rays * (depths_m + np.random.default_rng(0).normal(0, noise_m, len(up)))[:, None]
    return points[depths_m < 6].astype(np.float32), rotation


def demo_entries(*topics):
    with open_bag(DEMO_BAG) as bag:
        return [Entry(one.topic, one.time_ns / 1e9, one.message()) for one in bag.records(topics or bag.topics)]


def as_ros1(message):
    kind = message.__msgtype__
    return bytes(typestore().cdr_to_ros1(typestore().serialize_cdr(message, kind), kind))


def write_ros1_bag(path, entries):
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    with Writer(path) as writer:
        kinds = {entry.topic: entry.message.__msgtype__ for entry in entries}
        connections = {topic: writer.add_connection(topic, kind, typestore=store) for topic, kind in kinds.items()}
        for entry in entries:
            writer.write(connections[entry.topic], round(entry.time_s * 1e9), as_ros1(entry.message))


def labelcloud_box(name, x=0.0, y=0.0, z=0.0, size=(1.0, 1.0, 1.0), angles=(0, 0, 0)):
    dimensions = dict(zip(("length", "width", "height"), size, strict=True))
    rotations = dict(zip("xyz", angles, strict=True))
    return {"name": name, "centroid": {"x": x, "y": y, "z": z}, "dimensions": dimensions, "rotations": rotations}


def save_as_labelcloud(path, objects):
    path.write_text(json.dumps({"folder": "pointclouds", "objects": objects}, indent="\t"))


def as_one_place(data_set, folder):
    """A copy of which `train` can hold nothing out."""
    for path in data_set.glob("*/*/*"):
        (folder / path.parent.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / path.parent.parent.name / f"{path.parent.name}_{path.name}")
    return folder


def read_lines(folder):
    return [json.loads(line) for line in (folder / "detections.jsonl").read_text().splitlines()]


def demo_artifacts_among(sightings):
    """The labels of the demo's objects that have a (label, centre) of their kind within half a metre."""
    sightings = list(sightings)
    return sorted(
        name
        for truth, name in zip(DEMO_TRUTH.boxes, DEMO_TRUTH.names, strict=True)
        if any(
            kind_of(label) == kind_of(name) and np.linalg.norm(truth[:3] - centre) < 0.5 for label, centre in sightings
        )
    )
