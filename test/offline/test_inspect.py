import re

import numpy as np
import pytest

from subt_detection.cli.main import main
from subt_detection.formats.bag_writer import write_bag
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.paths import DEMO_BAG
from test.samples import LIDAR_TOPIC, demo_lidar_entries, restamped


def inspect(capsys, *arguments):
    status = main(["inspect", *map(str, arguments)])
    captured = capsys.readouterr()
    return status, captured.out + captured.err


def test_a_bags_topics_layout_times_tf_units_and_up_are_told(capsys):
    status, text = inspect(capsys, DEMO_BAG, "--seconds", 1)
    assert status == 0
    for expected in [
        r"/velodyne_points +sensor_msgs/msg/PointCloud2 +9 messages +10.0 Hz +the LiDAR",
        "ring:u2@16 time:f4@18; 22 bytes per point",
        "'time', from -0.100 to",
        "units +metres",
        r"up, by TF +\+z, tilted by 0",
        "up, by TF +-y, tilted by 1[45]",
        "base_link -> velodyne: static",
        r"odom -> base_link: 49 updates, the last recorded 0.030 s after",
        "Poses come from TF",
        "No problem shows in the first 1 s.\nThe rest was not read",
    ]:
        assert re.search(expected, text), expected
    assert "Nothing would stop" not in text


def test_what_would_stop_detection_in_a_bag_is_told(tmp_path, capsys):
    entries = demo_lidar_entries(0.5)
    write_bag(tmp_path / "a", [restamped(one, -1.6e9) if one.topic == LIDAR_TOPIC else one for one in entries])
    status, text = inspect(capsys, tmp_path / "a")
    assert status == 1
    assert re.search(r"Detection would stop:\n.*51 years after the cloud: the sensor's clock is wrong", text)


@pytest.mark.parametrize(
    ("factor", "status", "told"),
    [(1, 0, r"up +\+z"), (1000, 1, "units +millimetres"), ([1, -1, -1], 0, "-z, it seems: upside down")],
)
def test_a_files_units_and_up_are_told(tmp_path, capsys, factor, status, told):
    sweep = next(entry for entry in demo_lidar_entries(0.2) if entry.topic == LIDAR_TOPIC)
    np.save(tmp_path / "a.npy", decode_cloud(sweep.message).points * factor)
    found, text = inspect(capsys, tmp_path / "a.npy")
    assert (found, bool(re.search(told, text))) == (status, True)


def test_a_bad_file_among_many_is_named(tmp_path, capsys):
    (tmp_path / "bad.bag").write_text("text")
    status, text = inspect(capsys, tmp_path / "bad.bag", DEMO_BAG, "--seconds", 0.5)
    assert (status, "bad.bag cannot be opened" in text, "No problem shows" in text) == (1, True, True)


def test_the_end_of_the_part_that_is_read_is_no_problem(capsys):
    entries = demo_lidar_entries(0.5)
    last = next(entry for entry in reversed(entries) if entry.topic == LIDAR_TOPIC)
    status, text = inspect(capsys, DEMO_BAG, "--seconds", last.time_s - entries[0].time_s + 0.001)
    assert (status, "No problem shows" in text) == (0, True)
