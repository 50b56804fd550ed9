"""Inputs that several tests share."""

import json
import shutil
from dataclasses import replace

import numpy as np
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from subt_detection.datasets.labels import read_labels
from subt_detection.detectors.detection import LABELS, kind_of
from subt_detection.formats.bag_writer import Entry, cloud_message, tf_message
from subt_detection.formats.bags import open_bag, typestore
from subt_detection.formats.messages import ODOMETRY_TYPE, PATH_TYPE, decode_transforms
from subt_detection.geometry.pose_buffer import Transform
from subt_detection.paths import DEMO_BAG

XYZ = [("x", "<f4"), ("y", "<f4"), ("z", "<f4")]
DEMO_TRUTH = read_labels(DEMO_BAG / "labels.txt", LABELS)
ALL_OF_THE_DEMO = sorted(LABELS)
LIDAR_TOPIC, CAMERA_TOPIC = "/velodyne_points", "/camera/camera/depth/color/points"
BOTH_SENSORS = {LIDAR_TOPIC: "lidar", CAMERA_TOPIC: "rgbd"}


def box(x=0.0, y=0.0, z=0.0, size=(1.0, 1.0, 1.0), yaw=0.0):
    return np.array([x, y, z, *size, yaw], float)


def given(sweep):
    """Returns a decoder for `Pipeline.add_cloud`."""
    return lambda: sweep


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


def demo_lidar_entries(seconds=5.0):
    entries = demo_entries(LIDAR_TOPIC, "/tf", "/tf_static")
    return [entry for entry in entries if entry.time_s < entries[0].time_s + seconds + 0.05]


def demo_poses():
    return [decode_transforms(entry.message, static=False)[0] for entry in demo_entries("/tf")]


def pose_entry(pose, topic="/tf"):
    return Entry(topic, pose.stamp_s + 0.03, tf_message([pose]) if topic == "/tf" else odometry_message(pose))


def restamped(entry, later_s):
    """A cloud, as if its sensor's clock were ahead."""
    header = cloud(np.empty((0, 3)), entry.message.header.frame_id, stamp_of(entry.message) + later_s).header
    return replace(entry, message=replace(entry.message, header=header))


def stamp_of(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def in_order(*entries):
    return sorted(entries, key=lambda entry: entry.time_s)


def _stamped_pose(pose):
    types, (stamped,) = typestore().types, tf_message([pose]).transforms
    position = types["geometry_msgs/msg/Point"](*pose.translation)
    return stamped.header, types["geometry_msgs/msg/Pose"](position, stamped.transform.rotation)


def odometry_message(pose):
    types, (header, place) = typestore().types, _stamped_pose(pose)
    twist = types["geometry_msgs/msg/Twist"](*[types["geometry_msgs/msg/Vector3"](0.0, 0.0, 0.0)] * 2)
    uncertain = (
        types["geometry_msgs/msg/PoseWithCovariance"](place, np.zeros(36)),
        types["geometry_msgs/msg/TwistWithCovariance"](twist, np.zeros(36)),
    )
    return types[ODOMETRY_TYPE](header, pose.child, *uncertain)


def path_message(poses):
    stamped = [typestore().types["geometry_msgs/msg/PoseStamped"](*_stamped_pose(pose)) for pose in poses]
    return typestore().types[PATH_TYPE](stamped[-1].header, stamped)


def demo_driven_twice(drift_m=3.0, later_s=8.0):
    """The LiDAR's bag, and the same again when the odometry has drifted along y; then SLAM's corrected /path."""
    entries, poses = demo_lidar_entries(), demo_poses()
    sweeps = [entry for entry in entries if entry.topic == LIDAR_TOPIC]
    entries += [replace(restamped(entry, later_s), time_s=entry.time_s + later_s) for entry in sweeps]
    again = [replace(pose, stamp_s=pose.stamp_s + later_s) for pose in poses]
    entries += [pose_entry(replace(one, translation=tuple(np.add(one.translation, [0, drift_m, 0])))) for one in again]
    path = path_message([replace(pose, parent="map") for pose in (poses + again)[::40]])
    return in_order(*entries, Entry("/path", again[-1].stamp_s + 1, path))


def as_ros1(message):
    kind = message.__msgtype__
    return bytes(typestore().cdr_to_ros1(typestore().serialize_cdr(message, kind), kind))


def write_ros1_bag(path, entries, compression=None, latched=("/tf_static",)):
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    drivers = {name: fields for name, fields in typestore().fielddefs.items() if name not in store.fielddefs}
    store.register(drivers)
    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with writer:
        kinds = {entry.topic: entry.message.__msgtype__ for entry in entries}
        connections = {
            topic: writer.add_connection(topic, kind, typestore=store, latching=int(topic in latched))
            for topic, kind in kinds.items()
        }
        for entry in entries:
            writer.write(connections[entry.topic], round(entry.time_s * 1e9), as_ros1(entry.message))


def write_ros2_bag(folder, entries, storage="SQLITE3", compression=None):
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        kinds = {entry.topic: entry.message.__msgtype__ for entry in entries}
        connections = {
            topic: writer.add_connection(topic, kind, typestore=typestore()) for topic, kind in kinds.items()
        }
        for entry in entries:
            raw = typestore().serialize_cdr(entry.message, kinds[entry.topic])
            writer.write(connections[entry.topic], round(entry.time_s * 1e9), raw)


def write_ros1_mcap(path, entries, **options):
    """With no type definitions."""
    with path.open("wb") as file:
        writer, channels = McapWriter(file, **options), {}
        writer.start(profile="ros1")
        for entry in entries:
            kind, time_ns = entry.message.__msgtype__, round(entry.time_s * 1e9)
            if entry.topic not in channels:
                schema = writer.register_schema(kind.replace("/msg", ""), "ros1msg", b"")
                channels[entry.topic] = writer.register_channel(entry.topic, "ros1", schema)
            writer.add_message(channels[entry.topic], time_ns, as_ros1(entry.message), time_ns)
        writer.finish()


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


def confirmed_finds(folder):
    return [find for find in json.loads((folder / "finds.json").read_text())["finds"] if find["confirmed"]]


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
