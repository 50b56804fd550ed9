"""The finds as the mission's record, against the real node."""

import os
import signal
from itertools import pairwise
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from subt_detection.formats.bag_writer import write_bag
from subt_detection.formats.messages import stamp_ns
from subt_detection.paths import DEMO_BAG
from test.ros.heard import LATCHED, Statuses, ids, sightings
from test.samples import ALL_OF_THE_DEMO, confirmed_finds, demo_artifacts_among, demo_driven_twice


@pytest.fixture
def finds(bench):
    return bench.listen(Detection3DArray, "/subt_detection/finds", LATCHED)


def run_folder():
    return Path(os.environ["ROS_HOME"], "subt_detection/a")


def test_kill_9_loses_no_confirmed_find_and_a_looped_bag_doubles_none(bench, finds):
    detections = bench.listen(Detection3DArray, "/subt_detection/detections")
    node, player = bench.start_node("use_sim_time:=true", "run_name:=a"), bench.play(DEMO_BAG, "--loop")
    bench.until(lambda: ids(finds))
    node.handle.send_signal(signal.SIGKILL)
    node.handle.wait()
    player.interrupt()
    published = ids(finds)
    assert published <= {find["id"] for find in confirmed_finds(run_folder() / "1")}

    finds.clear()
    node = bench.start_node("use_sim_time:=true", "run_name:=a")
    bench.until(lambda: finds)  # before any cloud
    assert published <= ids(finds)

    detections.clear()
    bench.play(DEMO_BAG, "--loop")

    def rewinds():
        stamps_ns = [stamp_ns(array.header) for array in detections]
        return sum(later < earlier - 2e9 for earlier, later in pairwise(stamps_ns))

    bench.until(lambda: rewinds() >= 2 and len(ids(finds)) >= 4)
    assert {array.header.frame_id for array in detections[-20:]} == {"odom"}  # The static transforms have stayed.
    assert (len(ids(finds)), published <= ids(finds)) == (4, True)
    assert demo_artifacts_among(sightings(finds[-1:])) == ALL_OF_THE_DEMO
    assert node.interrupt() == 0
    assert [path.name for path in run_folder().iterdir()] == ["1"]
    assert '"label":"casualty"' in (run_folder() / "1/report.html").read_text(encoding="utf-8")


def test_a_reset_starts_a_new_list_clears_the_markers_and_deletes_nothing(bench, finds):
    markers = bench.listen(MarkerArray, "/subt_detection/markers", LATCHED)
    bench.start_node("use_sim_time:=true", "run_name:=a")
    player = bench.play(DEMO_BAG)
    bench.until(lambda: player.handle.poll() is not None and ids(finds))
    before = ids(finds)
    reply = bench.call(Trigger, "/subt_detection/reset")
    assert (reply.success, reply.message.endswith("a/2")) == (True, True)
    bench.until(lambda: not ids(finds) and not any(one.ns == "finds" for one in markers[-1].markers))
    bench.until((run_folder() / "1/report.html").exists)
    assert [{one["id"] for one in confirmed_finds(run_folder() / name)} for name in "12"] == [before, set()]


def test_a_loop_closure_of_three_metres_leaves_each_find_once_with_its_id(bench, finds, tmp_path):
    write_bag(tmp_path / "a", demo_driven_twice(drift_m=3, later_s=5.5))
    history = bench.listen(Detection3DArray, "/subt_detection/finds")
    bench.start_node("use_sim_time:=true", "path_topic:=/path", "rgbd_topics:=[none]")
    bench.play(tmp_path / "a", "--rate", 0.7)
    bench.until(lambda: finds and finds[-1].header.frame_id == "map")
    first_pass = next(ids([array]) for array in history if len(array.detections) == 4)
    assert max(len(array.detections) for array in history) > 4
    assert ids(finds) == first_pass
    assert demo_artifacts_among(sightings(finds[-1:])) == ALL_OF_THE_DEMO


def test_a_disk_that_cannot_be_written_is_an_error_and_the_finds_still_come(bench, finds, tmp_path):
    (tmp_path / "file").touch()
    statuses, node = Statuses(bench), bench.start_node(f"finds_dir:={tmp_path / 'file'}")
    bench.play(DEMO_BAG, "--loop")
    statuses.wait(": finds", DiagnosticStatus.ERROR, "the finds cannot be saved")
    bench.until(lambda: ids(finds))
    assert node.interrupt() == 0
