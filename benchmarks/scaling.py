"""This script measures the time and peak memory of `detect`'s work on the usual input, and on ten times that."""

import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from subt_detection.formats.bag_writer import Entry, cloud_message, tf_message, write_bag
from subt_detection.formats.bags import open_bag
from subt_detection.formats.messages import decode_transforms, stamp_ns
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import rotate_z
from subt_detection.offline.batch import bag_results
from subt_detection.offline.replay import replay
from subt_detection.paths import DEMO_BAG
from subt_detection.pipeline import Pipeline, load_detectors
from subt_detection.ros.warm_up import warm_up
from subt_detection.settings import Sensor, Settings

_LIDAR = Settings.lidar_topics[0]
_LAP_S, _LAP_GAP_M = 4.0, 20.0


def measure(source: Path, sensor: Sensor) -> str:
    """Returns the time and the peak memory, as text. It runs in a process of its own, so the peak is this input's."""
    pipeline = Pipeline(Settings(), load_detectors(Settings(), [sensor]))
    warm_up(pipeline.detectors)
    times_s = []
    for _ in range(1 if source.is_dir() else 5):
        start_s = time.perf_counter()
        if source.is_dir():
            sum(1 for _ in bag_results([source], pipeline, sensor, {}))
        else:
            pipeline.detect_cloud(np.load(source), sensor)
        times_s.append(time.perf_counter() - start_s)
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return f"{1000 * np.median(times_s):.0f} ms, {int(status['VmHWM'].split()[0]) * 1024 / 1e6:.0f} MB"


def denser(points: Array, times: int) -> Array:
    """Returns more points on the same surfaces."""
    noise_m = np.random.default_rng(0).normal(0, 0.004, (times * len(points), 3))
    return np.tile(points, (times, 1)) + noise_m.astype("f4")


def more_surfaces(points: Array, times: int) -> Array:
    """Returns points on more surfaces, and so in more voxels."""
    return np.concatenate([rotate_z(points, 0.3 * one) + np.float32([0, 0, 0.06 * one]) for one in range(times)])


def write_laps(folder: Path, laps: int) -> None:
    """Writes a bag of the demo's drive, again and again in new places."""
    with open_bag(DEMO_BAG) as bag:
        records = [(one.topic, one.time_ns / 1e9, one.message()) for one in bag.records([_LIDAR, "/tf", "/tf_static"])]

    def entry(topic: str, time_s: float, message: Any, lap: int) -> Entry:
        if topic == _LIDAR:
            stamp_s = stamp_ns(message.header) / 1e9 + lap * _LAP_S
            message = replace(message, header=cloud_message(np.zeros(1, [("x", "f4")]), "velodyne", stamp_s).header)
        elif topic == "/tf":
            (pose,) = decode_transforms(message, static=False)
            at = tuple(np.add(pose.translation, [0, lap * _LAP_GAP_M, 0]))
            message = tf_message([replace(pose, stamp_s=pose.stamp_s + lap * (_LAP_S + 1e-5), translation=at)])
        return Entry(topic, time_s + lap * _LAP_S, message)

    write_bag(folder, (entry(*record, lap) for lap in range(laps) for record in records))


def main() -> None:
    with open_bag(DEMO_BAG) as bag:
        results = replay(bag, {_LIDAR: "lidar"}, Pipeline(Settings(), load_detectors(Settings())))
        window = list(results)[5].points
    frame = np.random.default_rng(0).uniform([-2, 1, 1], [2, 1.005, 4], (640 * 480, 3)).astype("f4")
    with TemporaryDirectory() as folder:
        cases: dict[str, tuple[Path, Sensor]] = {}
        for title, points, sensor in [
            (f"a window of {len(window):,} points", window, "lidar"),
            ("  ten times the points", denser(window, 10), "lidar"),
            ("  ten times the surfaces", more_surfaces(window, 10), "lidar"),
            ("a 640 x 480 frame of a floor", frame, "rgbd"),
            ("  ten times the points ", denser(frame, 10), "rgbd"),
        ]:
            np.save(path := Path(folder, f"{len(cases)}.npy"), points)
            cases[title] = path, sensor
        for title, laps in [("a LiDAR's bag of 20 s", 5), ("  ten times as long", 50)]:
            write_laps(path := Path(folder, str(laps)), laps)
            cases[title] = path, "lidar"
        for title, case in cases.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                print(f"{title:32}{fresh.submit(measure, *case).result()}", flush=True)


if __name__ == "__main__":
    main()
