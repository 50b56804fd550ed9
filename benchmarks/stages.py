"""Measures where a refined Part-A2 loses objects, in data sets of LiDAR windows or of level depth frames.

For each class, it prints the share of the objects that some proposal overlaps, that a proposal chosen for refining
overlaps, that a refined box fits, and that are reported at the model's threshold; then the AP and the false alarms.
"""

from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

import numpy as np

from subt_detection.datasets.dataset import DataSet
from subt_detection.detectors.model import load_model
from subt_detection.detectors.parta2 import RefinedDetector
from subt_detection.evaluation.average_precision import MIN_IOU, curves, mean_ap
from subt_detection.geometry.overlap import iou
from subt_detection.training.data.augmentation import whole_window

_PROPOSAL_IOU = 0.1  # The refiner mends a box that is this far off.
_LOWEST_SCORE = 0.02


def measure(detector: RefinedDetector, folder: Path) -> None:
    data = DataSet.read([folder], detector.model.manifest.classes)
    reached, clouds = defaultdict(list), []
    for index in range(len(data)):
        window = whole_window(data[index])
        if not len(window.points):
            continue
        targets = window.truth[window.truth.counted]
        chosen, scores = detector.top_proposals(window.points)
        stages = detector.propose_all(window.points)[0], chosen, detector.refine(window.points, chosen, scores)[0]
        best = np.transpose([iou(targets.boxes, boxes.astype(float)).max(axis=1, initial=0) for boxes in stages])
        for label, overlaps in zip(targets.labels, best, strict=True):
            reached[label].append(overlaps >= [_PROPOSAL_IOU, _PROPOSAL_IOU, MIN_IOU])
        clouds.append((detector.detect(window.points, level=True).detections, window.truth))

    by_label = curves(clouds, data.classes)
    print(f"{folder}: {len(clouds)} clouds, mAP {mean_ap(by_label):.3f}")
    print(f"{'':18} objects proposed   chosen  refined reported       AP false alarms per cloud")
    for label, rows in sorted(reached.items()):
        recall, false_alarms = by_label[label].at(detector.model.manifest.thresholds[label])
        figures = [*np.mean(rows, axis=0), recall, by_label[label].average_precision, false_alarms / len(clouds)]
        print(f"{label:18} {len(rows):7}", *(f"{figure:8.3f}" for figure in figures))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--model", default="parta2")
    args = parser.parse_args()
    detector = RefinedDetector(load_model(args.model, "cpu", 1), _LOWEST_SCORE)
    for folder in args.data:
        measure(detector, folder)


if __name__ == "__main__":
    main()
