"""This module records the demo's drive again, as other drivers and SLAM systems would have published it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from subt_detection.formats.bag_writer import Entry, tf_message
from subt_detection.formats.camera_info import camera_info_topic
from subt_detection.formats.pointcloud2 import decode_cloud
from test.depth_images import camera_info, depth_image
from test.packets import livox_message
from test.samples import CAMERA_TOPIC, LIDAR_TOPIC, demo_entries, demo_poses, in_order, link, path_message, restamped

CONFIG = Path(__file__).parents[1] / "config"
IMAGE_TOPIC = "/camera/camera/depth/image_rect_raw"
INFO_TOPIC = camera_info_topic(IMAGE_TOPIC)
_LIDAR_HEIGHT_M = 0.6


def depth_entries(topic=IMAGE_TOPIC, form="16UC1"):
    """Returns the demo's camera frames as depth images, each after its CameraInfo."""
    entries = []
    for entry in demo_entries(CAMERA_TOPIC):
        cloud = entry.message
        points = cloud.data.view("<f4").reshape(cloud.height, cloud.width, 3)
        depths_m = np.where(points[..., 2] > 0, points[..., 2], np.nan)
        columns = np.arange(cloud.width) - (cloud.width - 1) / 2
        focal_px = 1 / np.nanmedian(points[:, :20, 0] / depths_m[:, :20] / columns[:20])
        info = camera_info(cloud.header, cloud.width, cloud.height, focal_px)
        entries.append(Entry(camera_info_topic(topic), entry.time_s - 0.001, info))
        entries.append(Entry(topic, entry.time_s, depth_image(cloud.header, depths_m, form)))
    return entries


def grey_entries(topic):
    """Returns the demo's camera frames as pictures of their depth, each after its CameraInfo."""
    entries = depth_entries(topic)
    for index, entry in enumerate(entries):
        if entry.topic == topic:
            entries[index] = replace(entry, message=replace(entry.message, encoding="mono16"))
    return entries


def lio_sam_entries():
    """Returns a run with a stock LIO-SAM, Velodyne and RealSense. `base_link` is at the LiDAR."""
    poses = _poses_of([0, 0, _LIDAR_HEIGHT_M], "odom", "base_link")
    optical = replace(link("camera_link", "camera_depth_optical_frame"), rotation=(-0.5, 0.5, -0.5, 0.5))
    static = tf_message([link("map", "odom"), link("base_link", "lidar_link"), optical])
    return in_order(
        Entry("/tf_static", poses[0].stamp_s, static),
        *(Entry("/tf", pose.stamp_s + 0.01, tf_message([pose])) for pose in poses),
        *(Entry("/tf", pose.stamp_s + 0.1, tf_message([replace(pose, child="lidar_link")])) for pose in poses[::10]),
        Entry("/lio_sam/mapping/path", poses[-1].stamp_s, path_message(poses[::40])),
        *demo_entries(LIDAR_TOPIC),
        *depth_entries(),
    )


def fast_lio_entries():
    """Returns a run with FAST-LIO: CustomMsg stamped at each sweep's start, and only one transform for each sweep."""
    poses = _poses_of([0.011, 0.02329, _LIDAR_HEIGHT_M - 0.04412], "camera_init", "body")
    entries = [Entry("/tf", pose.stamp_s + 0.04, tf_message([pose])) for pose in poses[:101:5]]  # for two seconds
    for entry in demo_entries(LIDAR_TOPIC)[:20]:
        sweep = decode_cloud(entry.message)
        header = replace(restamped(entry, -0.1).message.header, frame_id="livox_frame")
        offsets_s = np.clip(sweep.offsets_s[::2] + 0.1, 0, None)
        entries.append(Entry("/livox/lidar", entry.time_s, livox_message(header, sweep.points[::2], offsets_s)))
    return in_order(*entries)


def _poses_of(position_m, parent, child):
    """Returns the poses of a frame at that position on the demo's robot."""
    return [
        replace(
            pose,
            parent=parent,
            child=child,
            translation=tuple(Rotation.from_quat(pose.rotation).apply(position_m) + pose.translation),
        )
        for pose in demo_poses()
    ]
