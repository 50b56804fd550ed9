"""Time five-sweep windows and 640 x 480 depth frames."""

import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from subt_detection.formats.bag_writer import write_bag
from subt_detection.formats.bags import open_bag
from subt_detection.paths import DEMO_BAG
from subt_detection.pipeline.pipeline import Pipeline, load_detectors
from subt_detection.pipeline.replay import replay_records
from subt_detection.pipeline.settings import Sensor, Settings
from subt_detection.pipeline.topics import pose_topics
from subt_detection.pipeline.warm_up import warm_up
from subt_detection.training.recipe import WORLD_NAMES
from subt_detection.training.simulation.camera import DepthCamera
from subt_detection.training.simulation.drive import recorded
from subt_detection.training.simulation.rover import Rover
from subt_detection.training.simulation.scene import build_scene

# As wide as a RealSense D435's view: the heightmap, and so the network's time, grows with it.
CAMERA = DepthCamera(640, 480, field_of_view_rad=np.radians(87), smoothing_px=1, flying=1, noise_at_1m=0.002)


def camera_drives(folder: Path) -> Iterator[Path]:
    for seed, world in enumerate(WORLD_NAMES):
        rng = np.random.default_rng(seed)
        scene = build_scene(rng, world, track_m=3, labels=["casualty"] * 3, clutter_count=20, span_m=5)
        write_bag(folder / world, recorded(rng, scene, Rover.random(rng, scene.ground, -1.5, 1), 3, None, CAMERA))
        yield folder / world


def time_results(title: str, paths: Sequence[Path], sensor: Sensor, model: str, passes: int) -> None:
    """A result's time holds all since the last: decoding and de-skewing its new clouds, TF, detection and finds."""
    settings = Settings(lidar_model=model, rgbd_model=model)
    own, detectors = settings.of(sensor), load_detectors(settings, [sensor])
    topics = dict.fromkeys(own.topics, sensor)
    warm_up(detectors)
    times_ms = []
    for path in paths:
        with open_bag(path) as bag:
            records = list(bag.records([*topics, *pose_topics(bag, settings)]))
        for _ in range(passes):
            start_s = time.perf_counter()
            for number, result in enumerate(replay_records(records, topics, Pipeline(settings, detectors)), start=1):
                if number * own.stride_sweeps >= own.window_sweeps and result.status == "ok":
                    times_ms.append(1000 * (time.perf_counter() - start_s))
                start_s = time.perf_counter()
    median_ms, slow_ms = np.percentile(times_ms, [50, 95])
    method = f"of {len(times_ms)} on {detectors[sensor].model.provider}"
    print(f"{title}, {model}: median {median_ms:.0f} ms, 95th percentile {slow_ms:.0f} ms, {method}")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=5)
    passes = parser.parse_args().passes
    for model in ("parta2", "votenet"):
        time_results("a five-sweep window", [DEMO_BAG], "lidar", model, passes)
    with TemporaryDirectory() as folder:
        time_results("a 640 x 480 frame", list(camera_drives(Path(folder))), "rgbd", "resqnet", passes)


if __name__ == "__main__":
    main()
