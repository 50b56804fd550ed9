import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from subt_detection.cli.main import main
from subt_detection.detectors.detection import LABELS
from subt_detection.formats.bag_writer import write_bag
from subt_detection.formats.bags import open_bag
from subt_detection.formats.pcd import write_pcd
from subt_detection.offline.replay import replay
from subt_detection.paths import DEMO_BAG
from subt_detection.pipeline import Pipeline, load_detectors
from subt_detection.settings import Settings
from test.samples import (
    ALL_OF_THE_DEMO,
    CAMERA_TOPIC,
    LIDAR_TOPIC,
    confirmed_finds,
    demo_artifacts_among,
    demo_entries,
    demo_lidar_entries,
    read_lines,
    write_ros1_bag,
    write_ros1_mcap,
    write_ros2_bag,
)


def detect(out, *arguments):
    return main(["detect", "--out", str(out), *map(str, arguments)])


@pytest.fixture(scope="module")
def windows():
    with open_bag(DEMO_BAG) as bag:
        return list(replay(bag, {LIDAR_TOPIC: "lidar"}, Pipeline(Settings(), load_detectors(Settings()))))


@pytest.fixture(scope="module")
def first_second():
    return demo_lidar_entries(1.0)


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


def write_split_bag_without_metadata(folder, entries):
    for number, part in enumerate((entries[:25], entries[25:])):
        write_bag(folder / str(number), part)
        shutil.move(folder / f"{number}/{number}.mcap", folder)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.bag", write_ros1_bag),
        ("a.mcap", write_ros1_mcap),
        ("a.bag", partial(write_ros1_bag, compression="LZ4")),
        ("a.mcap", partial(write_ros1_mcap, use_chunking=False)),
        ("a", write_ros2_bag),
        ("a", partial(write_ros2_bag, storage="MCAP")),
        ("a", partial(write_ros2_bag, compression="FILE")),
        ("a", partial(write_ros2_bag, compression="MESSAGE")),
        ("a", write_split_bag_without_metadata),
    ],
)
def test_every_kind_of_bag_gives_the_same_detections(tmp_path, first_second, windows, name, write):
    write(tmp_path / name, first_second)
    assert detect(tmp_path, tmp_path / name) == 0
    scores = [[found["score"] for found in line["detections"]] for line in read_lines(tmp_path)]
    assert scores == [[round(found.score, 5) for found in window.detections] for window in windows[:5]]
    assert any(scores)


def test_every_kind_of_file_gives_the_same_detections(tmp_path, windows):
    points = windows[5].points.round(3) + np.float32(0)
    np.save(tmp_path / "a.npy", points)
    np.pad(points, [(0, 0), (0, 1)]).tofile(tmp_path / "a.bin")
    write_pcd(tmp_path / "a.pcd", points)
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n{properties}end_header\n"
    (tmp_path / "a.ply").write_bytes(header.encode() + points.tobytes())
    np.savetxt(tmp_path / "a.txt", points, "%.3f")
    np.savetxt(tmp_path / "a.csv", points[:, ::-1], "%.3f", ",", header="z,y,x", comments="")
    assert detect(tmp_path / "out", *tmp_path.glob("*.*")) == 0
    first, *others = [(line["points"], line["detections"]) for line in read_lines(tmp_path / "out")]
    assert first[1]
    assert others == [first] * 5


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError(28, "No space left on device")])
def test_a_run_that_ends_early_leaves_the_earlier_results_whole(tmp_path, first_second, monkeypatch, error):
    def fail(*_):
        raise error

    write_bag(tmp_path / "a", first_second)
    write_bag(tmp_path / "b", first_second[:40])
    detect(tmp_path / "out", tmp_path / "a")
    earlier = contents(tmp_path / "out")
    assert sorted(earlier) == ["detections.jsonl", "finds.json", "report.html", "scene.npz"]
    monkeypatch.setattr("subt_detection.tracking.scene_file.SavedScene.write", fail)  # the last to be written
    assert detect(tmp_path / "out", tmp_path / "b") != 0
    assert contents(tmp_path / "out") == earlier


def test_a_run_on_files_leaves_no_finds_of_an_earlier_bag_beside_its_results(tmp_path, first_second, windows):
    write_bag(tmp_path / "a", first_second)
    np.save(tmp_path / "a.npy", windows[0].points)
    assert [detect(tmp_path / "out", tmp_path / name) for name in ("a", "a.npy")] == [0, 0]
    assert sorted(contents(tmp_path / "out")) == ["detections.jsonl", "report.html"]


def test_a_malformed_cloud_in_a_bag_is_named_and_the_others_are_searched(tmp_path, first_second, capsys):
    entries = list(first_second)
    at = next(index for index, entry in enumerate(entries) if entry.topic == LIDAR_TOPIC)
    entries.insert(at, replace(entries[at], message=replace(entries[at].message, height=7)))
    write_bag(tmp_path / "a", entries)
    assert detect(tmp_path, tmp_path / "a") == 1
    assert "1 of its clouds could not be used; the first on /velodyne_points: the cloud has" in capsys.readouterr().err
    assert [line["status"] for line in read_lines(tmp_path)] == ["ok"] * 5


def test_a_long_bag_shows_progress_and_a_short_one_does_not(tmp_path, first_second, capsys):
    for name, last_s, shown in [("a", 0, False), ("b", 60, True)]:
        write_bag(
            tmp_path / name, [*first_second[:20], replace(first_second[0], time_s=first_second[20].time_s + last_s)]
        )
        detect(tmp_path, tmp_path / name)
        assert ("60 of 60 s of the bag" in capsys.readouterr().err) == shown


@pytest.mark.parametrize(
    ("kind", "advice"),
    [("velodyne_msgs/VelodyneScan", "velodyne_pointcloud"), ("livox_ros_driver2/CustomMsg", "xfer_format 0")],
)
def test_a_bag_of_packets_says_what_converts_them(tmp_path, capsys, kind, advice):
    with closing(sqlite3.connect(tmp_path / "a.db3")) as database, database:
        database.execute("CREATE TABLE topics AS SELECT 1 AS id, '/packets' AS name, ? AS type", [kind])
        database.execute("CREATE TABLE messages AS SELECT 1 AS id, 1 AS topic_id, 5 AS timestamp, x'00' AS data")
    assert detect(tmp_path, tmp_path / "a.db3") == 1
    assert re.search(f"no PointCloud2 topic, only /packets.*{advice}", capsys.readouterr().err)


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
        (
            ["/os/points", "/lio_sam/deskew/cloud_deskewed", "/lio_sam/feature/cloud_corner"],
            [],
            "LiDAR from /os/points\n",
        ),
        (["/points_filtered"], [], "LiDAR from /points_filtered\n"),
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
    finds = confirmed_finds(tmp_path)
    assert [find["label"] for find in finds] == ["casualty"]
    assert demo_artifacts_among((find["label"], find["center"]) for find in finds) == ["casualty"]
    assert len(read_lines(tmp_path)) == len(demo_entries(CAMERA_TOPIC))


def test_a_bag_cut_short_keeps_its_finds_and_names_the_repair(tmp_path, capsys):
    whole = next(DEMO_BAG.glob("*.mcap")).read_bytes()
    (tmp_path / "a.mcap").write_bytes(whole[: len(whole) * 2 // 3])
    assert detect(tmp_path, tmp_path / "a.mcap") == 1
    assert re.search("a.mcap is cut short.*mcap recover", capsys.readouterr().err)
    assert len(confirmed_finds(tmp_path)) >= 3


def test_two_bags_are_not_mixed_into_one_list_of_finds(tmp_path, capsys):
    assert detect(tmp_path, DEMO_BAG, DEMO_BAG) == 1
    assert "a bag is one run" in capsys.readouterr().err
