"""This test is an operator at a base station, over DDS."""

import json
import os
import signal
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

pytest.importorskip("rclpy")

from geometry_msgs.msg import PointStamped, PoseArray
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CompressedImage, PointCloud2
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from subt_detection.formats.bag_writer import Entry, write_bag
from subt_detection.formats.colour_image import decode_colour_image
from subt_detection.formats.messages import stamp_ns
from subt_detection.tracking.pictures import to_jpeg
from test.depth_images import compressed_image
from test.rigs import grey_entries
from test.ros.heard import LATCHED, ids
from test.samples import demo_lidar_entries, in_order

PARAMETERS = "use_sim_time:=true", "run_name:=a", "rgbd_topics:=[none]", "image_topics:=[/grey/image/compressed]"


def jpeg_entries():
    for entry in grey_entries("/grey/image"):
        if entry.topic == "/grey/image":
            jpeg = to_jpeg(decode_colour_image(entry.message))
            yield Entry("/grey/image/compressed", entry.time_s, compressed_image(entry.message.header, "jpeg", jpeg))
        else:
            yield entry


def saved_finds():
    record = json.loads(Path(os.environ["ROS_HOME"], "subt_detection/a/1/finds.json").read_text())
    return {find["id"]: find for find in record["finds"]}


def test_a_rejection_outlives_kill_9_and_a_second_pass_and_a_late_joiner_gets_the_whole_state(bench, tmp_path):
    write_bag(tmp_path / "bag", in_order(*demo_lidar_entries(), *jpeg_entries()))
    finds = bench.listen(Detection3DArray, "/subt_detection/finds", LATCHED)
    accept, reject = (
        bench.node.create_publisher(PointStamped, f"/subt_detection/{to}", 5) for to in ("accept", "reject")
    )
    node, player = bench.start_node(*PARAMETERS), bench.play(tmp_path / "bag")
    bench.until(lambda: player.handle.poll() is not None and len(ids(finds)) >= 2 and reject.get_subscription_count())
    (backpack,) = (one for one in finds[-1].detections if one.results[0].hypothesis.class_id == "backpack")
    click, number = PointStamped(header=backpack.header, point=backpack.bbox.center.position), int(backpack.id)
    reject.publish(click)
    bench.until(lambda: number not in ids(finds))
    node.handle.send_signal(signal.SIGKILL)
    node.handle.wait()
    before = saved_finds()[number]
    assert before["verdict"] == "rejected"

    finds.clear()
    detections = bench.listen(Detection3DArray, "/subt_detection/detections")
    node, player = bench.start_node(*PARAMETERS), bench.play(tmp_path / "bag")
    bench.until(lambda: player.handle.poll() is not None and finds and detections)
    assert "backpack" in {one.results[0].hypothesis.class_id for array in detections for one in array.detections}
    assert "backpack" not in {one.results[0].hypothesis.class_id for array in finds for one in array.detections}
    assert f"Found #{number} " not in node.output

    markers = bench.listen(MarkerArray, "/subt_detection/find_markers", LATCHED)
    points = bench.listen(PointCloud2, "/subt_detection/find_points", LATCHED)
    viewpoints = bench.listen(PoseArray, "/subt_detection/viewpoints", LATCHED)
    grids = bench.listen(OccupancyGrid, "/subt_detection/coverage", LATCHED)
    all_kept = QoSProfile(depth=200, durability=LATCHED.durability)
    pictures = bench.listen(CompressedImage, "/subt_detection/find_picture/compressed", all_kept)
    bench.until(lambda: markers and points and viewpoints and pictures and accept.get_subscription_count())
    bench.until(lambda: grids and 100 in grids[-1].data)  # Under load, so short a drive may search no cell.
    bench.until(lambda: stamp_ns(viewpoints[-1].header) == stamp_ns(finds[-1].header))
    assert f"#{number}:backpack:rejected" in [one.text for one in markers[-1].markers]
    assert (len(viewpoints[-1].poses), points[-1].width > 100) == (len(ids(finds)), True)
    assert Image.open(BytesIO(pictures[-1].data)).format == "JPEG"

    accept.publish(click)
    bench.until(lambda: number in ids(finds))
    assert saved_finds()[number]["verdict"] == "accepted"
    assert (node.interrupt(), "Traceback" in node.output) == (0, False)
