import sqlite3
from contextlib import closing

import numpy as np
import pytest

from subt_detection.errors import InputError
from subt_detection.formats.bag_writer import Entry, tf_message
from subt_detection.formats.bags import open_bag
from subt_detection.offline.topics import choose_topics
from subt_detection.settings import Settings
from test.depth_images import camera_info, compressed_image, depth_image, raw_image
from test.packets import livox_message, message_class, velodyne_scan
from test.samples import cloud, link, write_ros2_bag

RAMP_M = np.linspace(1, 5, 48).reshape(6, 8)
RS, OPTICAL = "/camera/camera", "depth_optical"


def header(frame_id):
    return cloud(np.empty((0, 3)), frame_id).header


def points(frame_id="lidar"):
    return cloud(np.ones((4, 3)), frame_id)


def depth(form="16UC1", frame_id=OPTICAL, depths_m=RAMP_M):
    return depth_image(header(frame_id), depths_m, form)


def info(frame_id=OPTICAL):
    return camera_info(header(frame_id), 8, 6, 7.0)


def livox(frame_id="livox_frame"):
    return livox_message(header(frame_id), np.ones((1, 3)), [0])


def packet(type_name="ouster_sensor_msgs/msg/PacketMsg"):
    return message_class(type_name, "uint8[] buf")(np.zeros(9, "u1"))


def choose(tmp_path, messages, settings=None, unsure="lidar", empty=(), **asked):
    entries = [
        Entry("/tf_static", 1, tf_message([link("a", "b")])),
        *(Entry(at, 1, one) for at, one in messages.items()),
    ]
    write_ros2_bag(tmp_path / "a", entries)
    with closing(sqlite3.connect(tmp_path / "a/a.db3", isolation_level=None)) as database:
        for topic in empty:
            database.execute("DELETE FROM messages WHERE topic_id = (SELECT id FROM topics WHERE name = ?)", [topic])
    with open_bag(tmp_path / "a") as bag:
        return choose_topics(bag, settings or Settings(), asked, unsure)


@pytest.mark.parametrize(
    ("topics", "options", "expected"),
    [
        ("/ouster/points /lio_sam/mapping/map_global /subt_detection/window", {}, {"/ouster/points": "lidar"}),
        (
            "/zed/point_cloud/cloud_registered /zed/mapping/fused_cloud",
            {},
            {"/zed/point_cloud/cloud_registered": "rgbd"},
        ),
        ("/os/points /lio_sam/deskew/cloud_deskewed /lio_sam/feature/cloud_corner", {}, {"/os/points": "lidar"}),
        ("/velodyne_points /obstacles", {}, {"/velodyne_points": "lidar"}),
        ("/points_filtered", {}, {"/points_filtered": "lidar"}),
        ("/points /cloud_registered", {"unsure": "rgbd"}, {"/points": "rgbd"}),
        ("/points /depth/points", {"unsure": "rgbd"}, {"/points": "lidar", "/depth/points": "rgbd"}),
        ("/camera/depth/points /camera/obstacles", {}, {"/camera/depth/points": "rgbd"}),
        ("/front /rear", {"rgbd": ["rear"]}, {"/front": "lidar", "/rear": "rgbd"}),
        ("/front /depth/a /depth/b", {"rgbd": ["none"]}, {"/front": "lidar"}),
        ("/depth/a /depth/b", {}, {"/depth/a": "rgbd", "/depth/b": "rgbd"}),
        ("/front /rear", {"lidar": ["rear"]}, {"/rear": "lidar"}),
        ("/front /rear", {"settings": Settings(lidar_topics=("/rear", "/top"))}, {"/rear": "lidar"}),
        ("/depth/a", {"settings": Settings(rgbd_topics=("/other",))}, {"/depth/a": "rgbd"}),
    ],
)
def test_clouds_are_told_by_their_names(tmp_path, topics, options, expected):
    choice = choose(tmp_path, dict.fromkeys(topics.split(), points()), **options)
    assert (choice.sensors, choice.warnings) == (expected, [])


@pytest.mark.parametrize(
    ("messages", "options", "text"),
    [
        ({"/front": points(), "/rear": points()}, {}, "say which is the LiDAR's"),
        ({"/front": points()}, {"lidar": ["/back"]}, "has clouds on /front, but not on /back"),
        ({}, {}, "no clouds, depth images or packets that can be read, only /tf_static"),
        ({"/ouster/lidar_packets": packet()}, {}, "/ouster/lidar_packets: .* ouster_ros's replay"),
        ({"/depth/image": depth()}, {"rgbd": ["/depth/image"]}, "need a CameraInfo.* /depth/camera_info"),
    ],
)
def test_what_cannot_be_told_is_asked(tmp_path, messages, options, text):
    with pytest.raises(InputError, match=text):
        choose(tmp_path, messages, **options)


REALSENSE = {
    f"{RS}/depth/image_rect_raw": depth(),
    f"{RS}/depth/image_rect_raw/compressedDepth": depth("16UC1; compressedDepth png"),
    f"{RS}/depth/color/points": points(OPTICAL),
    f"{RS}/aligned_depth_to_color/image_raw": depth(frame_id="color_optical"),
    f"{RS}/depth/image_rect_raw/compressed": compressed_image(header(OPTICAL), "16UC1; jpeg compressed mono8", b"1"),
    f"{RS}/depth/camera_info": info(),
    f"{RS}/color/camera_info": info("color_optical"),
    f"{RS}/color/image_raw": raw_image(header("color_optical"), np.ones((6, 8, 3), "u1"), "rgb8"),
    f"{RS}/infra1/image_rect_raw": depth("mono16"),
}


@pytest.mark.parametrize("first", range(4))
def test_a_camera_that_was_recorded_in_several_forms_is_searched_once(tmp_path, first):
    choice = choose(tmp_path, REALSENSE, empty=list(REALSENSE)[:first])
    assert (choice.sensors, choice.warnings) == ({list(REALSENSE)[first]: "rgbd"}, [])


def test_depth_is_told_from_other_images_and_each_camera_is_searched(tmp_path):
    images = {
        "/oak/stereo/image_raw": depth(frame_id="oak"),
        "/depth/back/image": depth("32FC1", "back"),
        "/flir/depth/image": depth("mono16", "left"),
        "/tof/image_raw": depth(frame_id="tof"),
        "/depth_camera/ir/image_raw": depth(frame_id="ir"),
        "/thermal/image_raw": depth("32FC1", "thermal"),
        "/mast/image_raw": depth(frame_id="mast", depths_m=29 + RAMP_M / 5),  # centikelvin
        "/night/image_raw": depth("mono16", "night"),
        "/ouster/range_image": depth("mono16", "os_lidar"),
    }
    infos = {f"{topic.rpartition('/')[0]}/camera_info": info(one.header.frame_id) for topic, one in images.items()}
    choice = choose(tmp_path, images | infos)
    assert (choice.sensors, choice.warnings) == (dict.fromkeys(list(images)[:4], "rgbd"), [])


@pytest.mark.parametrize(
    ("clouds", "expected"),
    [
        ({}, ["/velodyne_packets"]),
        ({"/velodyne_points": "velodyne"}, ["/velodyne_points"]),
        ({"/points_raw": "base_link"}, ["/points_raw"]),
        ({"/lio_sam/feature/cloud_corner": "velodyne", "/cloud_registered": "odom"}, ["/velodyne_packets"]),
        ({"/ouster/points": "os_sensor"}, ["/ouster/points", "/velodyne_packets"]),
    ],
)
def test_packets_are_read_unless_their_cloud_is_there(tmp_path, clouds, expected):
    pytest.importorskip("velodyne_decoder")
    scan = velodyne_scan(header("velodyne"), np.ones((1800, 16)))
    choice = choose(tmp_path, {"/velodyne_packets": scan} | {at: points(frame) for at, frame in clouds.items()})
    assert (choice.sensors, choice.warnings) == (dict.fromkeys(expected, "lidar"), [])


def test_livox_is_read_beside_fast_lios_outputs(tmp_path):
    outputs = ["/cloud_registered", "/cloud_registered_body", "/cloud_effected", "/Laser_map"]
    choice = choose(tmp_path, {"/livox/lidar": livox(), **dict.fromkeys(outputs, points("camera_init"))})
    assert (choice.sensors, choice.warnings) == ({"/livox/lidar": "lidar"}, [])


@pytest.mark.parametrize(
    ("topic", "type_name", "converter", "own_cloud", "own_frame"),
    [
        ("/ouster/lidar_packets", "ouster_sensor_msgs/msg/PacketMsg", "ouster_ros", "/ouster/points", "lidar"),
        ("/os_node/lidar_packets", "ouster_ros/msg/PacketMsg", "ouster_ros", "/os_cloud_node/points", "os_sensor"),
        ("/lidar_packets", "hesai_ros_driver/msg/UdpFrame", "Hesai's driver", "/lidar_points", "hesai_lidar"),
        ("/hesai/pandar_packets", "hesai_lidar/msg/PandarScan", "Hesai's driver", "/hesai/pandar", "PandarXT-32"),
        ("/rslidar_packets", "rslidar_msg/msg/RslidarPacket", "rslidar_sdk", "/rslidar_points", "rslidar"),
    ],
)
def test_a_lidar_that_cannot_be_read_is_named_unless_its_cloud_is_there(
    tmp_path, topic, type_name, converter, own_cloud, own_frame
):
    messages = {topic: packet(type_name), "/ouster/imu_packets": packet()}
    (warning,) = choose(tmp_path / "other", messages | {"/velodyne_points": points("velodyne")}).warnings
    assert warning.startswith(f"{topic}: this sensor is not searched")
    assert converter in warning
    assert choose(tmp_path / "own", messages | {own_cloud: points(own_frame)}).warnings == []


@pytest.mark.parametrize(
    ("topic", "message", "empty", "reason"),
    [
        ("/camera/depth/image_raw", depth(), False, "need a CameraInfo"),
        ("/camera/depth/image_raw", depth(), True, "holds no message"),
        ("/rear/ouster/points", points("os_sensor"), True, "holds no message"),
        ("/rear/ouster/points", points("os_sensor"), False, "name each with --lidar-topic"),
    ],
)
def test_any_other_sensor_that_is_left_out_is_named(tmp_path, topic, message, empty, reason):
    choice = choose(tmp_path, {"/velodyne_points": points("velodyne"), topic: message}, empty=[topic] * empty)
    assert list(choice.sensors) == ["/velodyne_points"]
    assert [(one.startswith(topic), reason in one) for one in choice.warnings] == [(True, True)]
