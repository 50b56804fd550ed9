"""These tests give `detect`, `inspect` and `extract` the demo's run, recorded in the other ways that drivers have."""

import json
from dataclasses import replace

import numpy as np
import pytest

from subt_detection.cli.main import main
from subt_detection.formats.bag_writer import Entry, write_bag
from subt_detection.formats.bags import open_bag
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.offline.replay import replay
from subt_detection.pipeline import Pipeline
from subt_detection.settings import Settings
from test.packets import VLP16_BEAMS, livox_message, message_class, velodyne_scan
from test.rigs import depth_entries
from test.samples import (
    ALL_OF_THE_DEMO,
    CAMERA_TOPIC,
    LIDAR_TOPIC,
    confirmed_finds,
    demo_artifacts_among,
    demo_driven_twice,
    demo_entries,
    demo_lidar_entries,
    in_order,
    read_lines,
    restamped,
    write_ros1_bag,
)


def run(command, *arguments, out=None):
    return main([command, *map(str, arguments), *(["--out", str(out)] if out else [])])


def problems(folder):
    return json.loads((folder / "finds.json").read_text())["problems"]


def converted(entries, old_topic, new_topic, convert):
    return [Entry(new_topic, one.time_s, convert(one.message)) if one.topic == old_topic else one for one in entries]


def as_depth_images(form, topic):
    """Returns the camera's run as images, with one CameraInfo that comes after the first of them."""
    entries = depth_entries(topic, form)
    infos, images = entries[::2], entries[1::2]
    return in_order(*demo_entries("/tf", "/tf_static"), *images, infos[3])


def as_livox(cloud):
    sweep = decode_cloud(cloud)
    first_s = sweep.offsets_s.min()
    timebase_ns = sweep.stamp_ns + round(first_s * 1e9)
    return livox_message(cloud.header, sweep.points, (sweep.offsets_s - first_s).tolist(), timebase_ns=timebase_ns)


def as_velodyne_packets(cloud):
    x, y, z = decode_cloud(cloud).points.T
    ranges_m = np.zeros((1800, 16))
    lasers = abs(np.arctan2(z, np.hypot(x, y))[:, None] - VLP16_BEAMS).argmin(axis=1)
    ranges_m[np.round(np.arctan2(-y, x) * 900 / np.pi).astype(int) % 1800, lasers] = np.sqrt(x * x + y * y + z * z)
    return velodyne_scan(cloud.header, ranges_m)


def found_artifacts(folder):
    return demo_artifacts_among((find["label"], find["center"]) for find in confirmed_finds(folder))


@pytest.mark.parametrize(
    ("form", "topic", "name", "write"),
    [
        ("16UC1", "/d435/depth/image_rect_raw", "a.bag", write_ros1_bag),
        ("32FC1; compressedDepth png", "/d435/depth/image/compressedDepth", "a", write_bag),
    ],
)
def test_depth_images_give_the_cameras_casualty(tmp_path, capsys, form, topic, name, write):
    write(tmp_path / name, as_depth_images(form, topic))
    assert run("detect", tmp_path / name, out=tmp_path) == 0
    assert (found_artifacts(tmp_path), problems(tmp_path)) == (["casualty"], [])
    assert [line["status"] for line in read_lines(tmp_path)] == ["ok"] * len(demo_entries(CAMERA_TOPIC))
    assert run("inspect", tmp_path / name, "--seconds", 1) == 0
    assert "calibrated by /d435/depth/camera_info" in capsys.readouterr().out


def test_extract_takes_the_camera_of_a_bag_that_has_no_lidar(tmp_path):
    write_bag(tmp_path / "a", as_depth_images("16UC1", "/d435/depth/image_rect_raw"))
    assert run("extract", tmp_path / "a", out=tmp_path / "set") == 0
    assert any("casualty" in path.read_text() for path in tmp_path.glob("set/labels/0*.json"))


@pytest.mark.parametrize(("topic", "convert"), [("/livox/lidar", as_livox), ("/velodyne_packets", as_velodyne_packets)])
def test_a_drivers_own_messages_give_the_detections_of_its_clouds(tmp_path, capsys, topic, convert):
    if convert is as_velodyne_packets:
        pytest.importorskip("velodyne_decoder")
    entries = demo_lidar_entries(0.6)
    write_bag(tmp_path / "clouds", entries)
    write_ros1_bag(tmp_path / "a.bag", converted(entries, LIDAR_TOPIC, topic, convert))
    found = []
    for name in ("clouds", "a.bag"):
        assert run("detect", tmp_path / name, out=tmp_path) == 0
        detections = read_lines(tmp_path)[-1]["detections"]
        found.append(demo_artifacts_among((one["label"], one["center"]) for one in detections))
    assert found == [ALL_OF_THE_DEMO] * 2
    assert run("inspect", tmp_path / "a.bag") == 0
    assert "point times  from -0." in capsys.readouterr().out


def test_a_split_ros1_run_is_one_run_for_every_command(tmp_path, capsys):
    entries = demo_lidar_entries(0.8)
    (tmp_path / "run").mkdir()
    for number, part in enumerate(np.array_split(np.array(entries), 11)):
        write_ros1_bag(tmp_path / f"run/run_{number}.bag", list(part))
    write_bag(tmp_path / "whole", entries)
    files, found = sorted(tmp_path.glob("run/*")), []
    for inputs in ([tmp_path / "whole"], files):
        assert run("detect", *inputs, out=tmp_path) == 0
        found.append([line["detections"] for line in read_lines(tmp_path)])
    assert found[0] == found[1]
    assert run("inspect", *files) == 0
    assert capsys.readouterr().out.count("Nothing would stop detection") == 1
    assert run("extract", tmp_path / "run", out=tmp_path / "set") == 0


def test_a_sensor_that_cannot_be_read_is_named_everywhere(tmp_path, capsys, caplog):
    entries = demo_lidar_entries(0.3)
    packet = message_class("ouster_sensor_msgs/msg/PacketMsg", "uint8[] buf")(np.zeros(9, "u1"))
    write_bag(tmp_path / "a", [*entries, Entry("/ouster/lidar_packets", entries[-1].time_s, packet)])
    assert run("detect", tmp_path / "a", out=tmp_path) == 0
    (problem,) = problems(tmp_path)
    assert problem.startswith("/ouster/lidar_packets: this sensor is not searched")
    assert problem in caplog.text
    assert "this sensor is not searched" in (tmp_path / "report.html").read_text()
    assert run("inspect", tmp_path / "a") == 0
    assert f"Detection would run, but:\n  {problem}" in capsys.readouterr().out


def test_a_bag_in_which_nothing_could_be_searched_fails_and_inspect_says_the_same(tmp_path, capsys):
    entries = demo_lidar_entries(0.5)
    write_bag(tmp_path / "a", [restamped(one, -37) if one.topic == LIDAR_TOPIC else one for one in entries])
    assert run("detect", tmp_path / "a", out=tmp_path) == 1
    assert f"could be searched: /velodyne_points: {read_lines(tmp_path)[-1]['problem']}" in capsys.readouterr().err
    assert run("inspect", tmp_path / "a") == 1
    told = capsys.readouterr().out
    assert all(problem in told for problem in problems(tmp_path))


def test_extract_keeps_what_could_be_read_of_a_bag_that_was_cut_short(tmp_path, capsys):
    write_ros1_bag(tmp_path / "a.bag", demo_lidar_entries(1.0))
    whole = (tmp_path / "a.bag").read_bytes()
    (tmp_path / "a.bag").write_bytes(whole[: len(whole) * 3 // 4])
    assert run("extract", tmp_path / "a.bag", "--every", 0, out=tmp_path / "set") == 1
    assert "a.bag is cut short" in capsys.readouterr().err
    assert len(list(tmp_path.glob("set/pointclouds/*.pcd"))) == len(list(tmp_path.glob("set/labels/0*.json"))) >= 3


def test_only_a_path_that_retraces_the_run_merges_doubles(tmp_path, detectors):
    entries = demo_driven_twice()
    slam = next(entry for entry in entries if entry.topic == "/path")
    poses = slam.message.poses
    at_once = replace(slam.message, poses=[replace(pose, header=poses[-1].header) for pose in poses])
    parked = replace(slam.message, poses=[replace(pose, pose=poses[0].pose) for pose in poses])
    others = [Entry(at, slam.time_s, path) for at, path in [("/plan", slam.message), ("/a", at_once), ("/b", parked)]]
    write_bag(tmp_path / "a", in_order(*(entry for entry in entries if entry is not slam), *others))
    pipeline = Pipeline(Settings(), detectors)
    with open_bag(tmp_path / "a") as bag:
        assert list(replay(bag, {LIDAR_TOPIC: "lidar"}, pipeline))
    assert (pipeline.mission.frame_id, len(pipeline.mission.finds.confirmed())) == ("odom", 8)


def test_a_lidar_that_dies_is_missed_though_only_an_unread_topic_goes_on(tmp_path):
    entries = demo_lidar_entries(1.0)
    note = message_class("std_msgs/msg/String", "string data")("still recording")
    write_bag(tmp_path / "a", [*entries, Entry("/status", entries[-1].time_s + 9, note)])
    assert run("detect", tmp_path / "a", out=tmp_path) == 0
    assert any(LIDAR_TOPIC in problem and "dead" in problem for problem in problems(tmp_path))
