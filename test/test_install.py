"""These tests hold the package to what a stock rover can install."""

import json
import subprocess
import sys

from subt_detection.formats.bag_writer import write_bag
from test.samples import LIDAR_TOPIC, demo_entries, read_lines

WITHOUT_KISS_ICP = """
import sys
sys.modules["kiss_icp"] = None  # Python then takes it for missing.
from subt_detection.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


def test_without_kiss_icp_a_bag_without_poses_is_searched_in_single_sweeps(tmp_path):
    write_bag(tmp_path / "a", demo_entries(LIDAR_TOPIC)[:8])
    command = [sys.executable, "-c", WITHOUT_KISS_ICP, "detect", tmp_path / "a", "--out", tmp_path / "out"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "KISS-ICP is not installed" in run.stderr
    assert "KISS-ICP is not installed" in " ".join(json.loads((tmp_path / "out/finds.json").read_text())["problems"])
    lines = read_lines(tmp_path / "out")
    assert {(line["status"], line["frame_id"]) for line in lines} == {("ok", "velodyne")}
    assert any(line["detections"] for line in lines)
