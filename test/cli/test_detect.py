import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from mcap.writer import Writer as McapWriter
from rosbags.rosbag2 import StoragePlugin, Writer

from subt_detection.cli.main import main
from subt_detection.detectors.detection import LABELS
from subt_detection.formats.bag_writer import write_bag
from subt_detection.formats.bags import open_bag, typestore
from subt_detection.paths import DEMO_BAG
from subt_detection.pipeline.pipeline import Pipeline, load_detectors
from subt_detection.pipeline.replay import replay
from subt_detection.pipeline.settings import Settings
from test.samples import (
    ALL_OF_THE_DEMO,
    CAMERA_TOPIC,
    LIDAR_TOPIC,
    as_ros1,
    demo_artifacts_among,
    demo_entries,
    read_lines,
    write_ros1_bag,
)


def detect(out, *arguments):
    return main(["detect", "--out", str(out), *map(str, arguments)])


@pytest.fixture(scope="module")
def windows():
    with open_bag(DEMO_BAG) as bag:
        return list(replay(bag, {LIDAR_TOPIC: "lidar"}, Pipeline(Settings(), load_detectors(Settings()))))


@pytest.fixture(scope="module")
def first_second():
    entries = demo_entries(LIDAR_TOPIC, "/tf", "/tf_static")
    return [entry for entry in entries if entry.time_s < entries[0].time_s + 1.05]


def test_the_demo_finds_its_three_artifacts_and_its_casualty_without_ros_torch_or_open3d(tmp_path):
    program = "import sys; from subt_detection.cli.main import main; status = main(); "
    program += "sys.exit(status or {'rclpy', 'torch', 'open3d'} & set(sys.modules) or 0)"
    done = subprocess.run([sys.executable, "-c", program, "demo", "--out", tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(f" {label} at " in done.stdout for label in LABELS)
    record = json.loads((tmp_path / "finds.json").read_text())
    confirmed = [find for find in record["finds"] if find["confirmed"]]
    assert (record["format"], record["frame_id"], len(confirmed)) == (1, "odom", 4)
    assert demo_artifacts_among((find["label"], find["center"]) for find in confirmed) == ALL_OF_THE_DEMO
    assert (tmp_path / "finds.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("model", ["parta2", "votenet"])
def test_a_file_gives_boxes_in_its_own_coordinates(tmp_path, windows, model):
    window = max(windows, key=lambda one: len(one.detections))
    np.save(tmp_path / "a.npy", np.vstack([window.points, np.zeros(3), np.full(3, np.nan)]))
    assert detect(tmp_path, tmp_path / "a.npy", "--model", model) == 0
    (line,) = read_lines(tmp_path)
    found = line.pop("detections")
    source = str(tmp_path / "a.npy")
    assert line == {"source": source, "stamp": None, "frame_id": "", "points": len(window.points), "status": "ok"}
    assert demo_artifacts_among((one["label"], one["center"] + window.origin) for one in found) == ALL_OF_THE_DEMO
    assert not (tmp_path / "finds.json").exists()


def test_options_win_over_the_config_file(tmp_path, windows):
    np.save(tmp_path / "a.npy", windows[-1].points)
    (tmp_path / "a.yaml").write_text("min_score: 1")
    counts = []
    for options in ([], ["--min-score", 0]):
        detect(tmp_path, tmp_path / "a.npy", "--config", tmp_path / "a.yaml", *options)
        counts.append(len(read_lines(tmp_path)[0]["detections"]))
    assert counts[0] == 0 < counts[1]


def test_a_bad_file_is_named_and_the_others_are_kept(tmp_path, capsys):
    np.save(tmp_path / "empty.npy", np.empty((0, 3)))
    (tmp_path / "bad.npy").write_text("text")
    assert detect(tmp_path, tmp_path / "bad.npy", tmp_path / "empty.npy") == 1
    assert "bad.npy" in capsys.readouterr().err
    assert [line["status"] for line in read_lines(tmp_path)] == ["no_points"]
    assert detect(tmp_path, tmp_path / "absent.npy") == 1
    assert len(read_lines(tmp_path)) == 1


def write_sqlite_bag(folder, entries):
    with Writer(folder, version=8, storage_plugin=StoragePlugin.SQLITE3) as writer:
        kinds = {entry.topic: entry.message.__msgtype__ for entry in entries}
        connections = {
            topic: writer.add_connection(topic, kind, typestore=typestore()) for topic, kind in kinds.items()
        }
        for entry in entries:
            raw = typestore().serialize_cdr(entry.message, kinds[entry.topic])
            writer.write(connections[entry.topic], round(entry.time_s * 1e9), raw)


def write_ros1_mcap(path, entries):
    with path.open("wb") as file:
        writer, channels = McapWriter(file), {}
        writer.start(profile="ros1")
        for entry in entries:
            kind, time_ns = entry.message.__msgtype__, round(entry.time_s * 1e9)
            if entry.topic not in channels:
                schema = writer.register_schema(kind.replace("/msg", ""), "ros1msg", b"")
                channels[entry.topic] = writer.register_channel(entry.topic, "ros1", schema)
            writer.add_message(channels[entry.topic], time_ns, as_ros1(entry.message), time_ns)
        writer.finish()


def write_split_bag_without_metadata(folder, entries):
    for number, part in enumerate((entries[:25], entries[25:])):
        write_bag(folder / str(number), part)
        shutil.move(folder / f"{number}/{number}.mcap", folder)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.bag", write_ros1_bag),
        ("a.mcap", write_ros1_mcap),
        ("a", write_sqlite_bag),
        ("a", write_split_bag_without_metadata),
    ],
)
def test_every_kind_of_bag_gives_the_same_detections(tmp_path, first_second, windows, name, write):
    write(tmp_path / name, first_second)
    assert detect(tmp_path, tmp_path / name) == 0
    scores = [[found["score"] for found in line["detections"]] for line in read_lines(tmp_path)]
    assert scores == [[round(found.score, 5) for found in window.detections] for window in windows[:5]]
    assert any(scores)


def test_a_bag_without_tf_gives_single_sweeps_and_says_so(tmp_path, first_second, caplog):
    write_bag(tmp_path / "a", [entry for entry in first_second if entry.topic == "/velodyne_points"])
    assert detect(tmp_path, tmp_path / "a") == 0
    assert [(line["frame_id"], line["status"]) for line in read_lines(tmp_path)] == [("velodyne", "ok")] * 10
    assert "single sweeps" in caplog.text


@pytest.mark.parametrize(
    ("topics", "options", "message"),
    [
        (
            ["/ouster/points", "/lio_sam/mapping/map_global", "/subt_detection/window"],
            [],
            "LiDAR from /ouster/points\n",
        ),
        (
            ["/zed/point_cloud/cloud_registered", "/zed/mapping/fused_cloud"],
            [],
            "camera from /zed/point_cloud/cloud_reg",
        ),
        (["/points", "/cloud_registered"], ["--sensor", "rgbd"], "camera from /points\n"),
        (["/points", "/depth/points"], ["--sensor", "rgbd"], "LiDAR from /points\n"),
        (["/front", "/rear"], ["--rgbd-topic", "rear"], "LiDAR from /front\n"),
        (["/front", "/depth/a", "/depth/b"], ["--rgbd-topic", "none"], "LiDAR from /front\n"),
        (["/depth/a", "/depth/b"], [], "say which is the camera's"),
        (["/front", "/rear"], ["--lidar-topic", "rear"], "LiDAR from /rear\n"),
        (["/front", "/rear"], [], "say which is the LiDAR's"),
        (["/front"], ["--lidar-topic", "/back"], "has clouds on /front"),
        ([], [], "no PointCloud2 topic, only /tf_static"),
    ],
)
def test_the_sensors_topics_are_found_or_asked_for(tmp_path, first_second, caplog, capsys, topics, options, message):
    sweep = next(entry for entry in first_second if entry.topic == "/velodyne_points")
    write_bag(tmp_path / "a", [first_second[0], *(replace(sweep, topic=topic) for topic in topics)])
    assert detect(tmp_path, tmp_path / "a", *options) == (0 if " from " in message else 1)
    assert message in caplog.text + capsys.readouterr().err


def test_a_bag_of_a_camera_alone_gives_its_casualty(tmp_path):
    entries = demo_entries(CAMERA_TOPIC, "/tf", "/tf_static")
    write_bag(tmp_path / "a", [replace(one, topic="/points") if one.topic == CAMERA_TOPIC else one for one in entries])
    assert detect(tmp_path, tmp_path / "a") == 0
    finds = [find for find in json.loads((tmp_path / "finds.json").read_text())["finds"] if find["confirmed"]]
    assert [find["label"] for find in finds] == ["casualty"]
    assert demo_artifacts_among((find["label"], find["center"]) for find in finds) == ["casualty"]
    assert len(read_lines(tmp_path)) == len(demo_entries(CAMERA_TOPIC))


def test_a_bag_cut_short_names_the_repair(tmp_path, capsys):
    (tmp_path / "a.mcap").write_bytes(next(DEMO_BAG.glob("*.mcap")).read_bytes()[:2_000_000])
    assert detect(tmp_path, tmp_path / "a.mcap") == 1
    assert "mcap recover" in capsys.readouterr().err


def test_two_bags_are_not_mixed_into_one_list_of_finds(tmp_path, capsys):
    assert detect(tmp_path, DEMO_BAG, DEMO_BAG) == 1
    assert "a bag is one run" in capsys.readouterr().err
