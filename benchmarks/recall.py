"""This script measures a LiDAR model's recall against range, occlusion, speed, dust and beams, in simulated scenes.

Every artifact counts, however few points it has. It is found if a box of its label overlaps it by an IoU of 0.25, at
the model's own thresholds. Where a curve does not vary them, the window is five sweeps of a VLP-16 that is 0.6 m up
and moves at 1 m/s in clean air, and the artifact is in plain view, 2.5 to 6 m away.
"""

from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.random import Generator
from tqdm import trange

from subt_detection.detectors.detection import ARTIFACTS
from subt_detection.evaluation.average_precision import MIN_IOU
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import rotate_z
from subt_detection.geometry.overlap import iou
from subt_detection.pipeline import Pipeline, load_detectors
from subt_detection.settings import Settings
from subt_detection.simulation.lidar import Lidar
from subt_detection.simulation.plan import TRAINING_WORLDS
from subt_detection.simulation.rover import Rover
from subt_detection.simulation.scan_patterns import SCAN_PATTERNS
from subt_detection.simulation.scene import Scene, build_scene
from subt_detection.simulation.windows import TRACK_M, joined_sweeps

_SEED, _FARTHEST_M, _USUAL_M, _PLAIN_VIEW = 4, 12.5, (2.5, 6.0), 0.1
_WIDE_SCENES = 6  # for each of the others: most far artifacts are hidden
_RANGE, _HIDDEN, _SPEED, _DUST, _BEAMS = "range (m)", "hidden (%)", "speed (m/s)", "beams stopped by dust (%)", "beams"
_LIDARS = {SCAN_PATTERNS[name].beams: SCAN_PATTERNS[name] for name in ("vlp16", "hdl32", "os1_64", "os1_128")}
_USUAL = {_SPEED: 1.0, _DUST: 0.0, _BEAMS: 16}
_VARIED = {_SPEED: (0, 0.5, 1, 2, 3), _DUST: (0, 0.5, 2, 5, 10, 20), _BEAMS: tuple(_LIDARS)}
_BOX_SAMPLES = np.array(list(product(np.linspace(-0.35, 0.35, 4), repeat=3)))  # in a unit box


class Trial(NamedTuple):
    """A Trial is one artifact in one window."""

    label: str
    range_m: float
    hidden: float
    found: bool


def scene_of(rng: Generator, number: int, span_m: float) -> Scene:
    world = TRAINING_WORLDS[number % len(TRAINING_WORLDS)]
    return build_scene(rng, world, track_m=TRACK_M, labels=ARTIFACTS * 4, clutter_count=25, span_m=span_m)


def trials(rng: Generator, scene: Scene, pipeline: Pipeline, conditions: dict[str, float]) -> Iterator[Trial]:
    rover = Rover.random(rng, scene.ground, -conditions[_SPEED] / 2, conditions[_SPEED])
    lidar = replace(Lidar.random(rng, _LIDARS[int(conditions[_BEAMS])], scene, 0.6), dust=conditions[_DUST] / 100)
    points, boxes = joined_sweeps(rng, scene, rover, lidar, Settings.window_sweeps, _FARTHEST_M + 1)
    detections = pipeline.detect_cloud(points, "lidar").detections
    for label, box, placed in zip(scene.labels, boxes, scene.boxes, strict=True):
        found = any(one.label == label and iou(one.box[None], box[None])[0, 0] >= MIN_IOU for one in detections)
        yield Trial(label, float(np.hypot(*box[:2])), occlusion(scene, placed[:3] - box[:3], box), found)


def occlusion(scene: Scene, sensor: Array, box: Array) -> float:
    """Returns the share of the lines of sight into the box that end well before it."""
    samples = rotate_z(_BOX_SAMPLES * box[3:6], box[6]) + box[:3]
    ranges_m = np.linalg.norm(samples, axis=1)
    ends_m = scene.surfaces.cast(sensor, samples / ranges_m[:, None]).ranges_m
    return float((ends_m < ranges_m.min() - max(box[3:5]) / 2).mean())


def measure(model: str, scenes: int) -> dict[str, dict[float, list[Trial]]]:
    """Returns the trials at each value of each factor."""
    settings = Settings(lidar_model=model)
    detectors = load_detectors(settings, ["lidar"])
    usual, far = Pipeline(settings, detectors), Pipeline(replace(settings, max_range_m=_FARTHEST_M + 1), detectors)
    curves: dict[str, dict[float, list[Trial]]] = {name: defaultdict(list) for name in (_RANGE, _HIDDEN, *_VARIED)}
    for number in trange(scenes, unit="scene", disable=None):
        rng = np.random.default_rng([_SEED, number])
        for wide in range(_WIDE_SCENES):
            for trial in trials(rng, scene_of(rng, wide, _FARTHEST_M), far, _USUAL):
                if trial.hidden < _PLAIN_VIEW and 0.5 < trial.range_m < _FARTHEST_M:
                    curves[_RANGE][round(trial.range_m)].append(trial)
                if _USUAL_M[0] < trial.range_m < _USUAL_M[1] and trial.hidden < 0.9:
                    curves[_HIDDEN][20 * round(trial.hidden * 5)].append(trial)
        scene = scene_of(rng, number, _USUAL_M[1])
        for name, values in _VARIED.items():
            for value in values:
                own = trials(np.random.default_rng([_SEED, number, 1]), scene, usual, _USUAL | {name: value})
                curves[name][value] += [
                    t for t in own if t.hidden < _PLAIN_VIEW and _USUAL_M[0] < t.range_m < _USUAL_M[1]
                ]
    return curves


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="parta2")
    parser.add_argument("--scenes", type=int, default=90)
    parser.add_argument("--out", type=Path, default=Path("recall.png"))
    args = parser.parse_args()
    curves, figure = measure(args.model, args.scenes), Figure((13, 2.8), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, width_ratios=[2, 1, 1, 1, 1])
    for panel, (name, curve) in zip(panels, curves.items(), strict=True):
        values = sorted(curve)
        print(f"{name:26}", *(f"{value:5g}" for value in values))
        print(f"  {'artifacts':24}", *(f"{len(curve[value]):5}" for value in values))
        for label in ARTIFACTS:
            recalls = [np.mean([one.found for one in curve[value] if one.label == label]) for value in values]
            print(f"  {label:24}", *(f"{recall:5.2f}" for recall in recalls))
            panel.plot(values, recalls, "o-", label=label, markersize=4)
        panel.set(xlabel=name, ylim=(0, 1))
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="recall, simulated")
    panels[0].legend()
    figure.savefig(args.out, dpi=100)


if __name__ == "__main__":
    main()
