"""This script runs both models on one sensor's data set, and counts what each finds alone and together."""

from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

import numpy as np

from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.sample import GroundTruth
from subt_detection.detectors.detection import LABELS, Detection, kind_of
from subt_detection.evaluation.average_precision import MIN_IOU, ON_IGNORED
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.overlap import containment, iou
from subt_detection.pipeline import Pipeline, load_detectors
from subt_detection.settings import SENSORS, Sensor, Settings

_MODELS = ("parta2", "resqnet")


def pipeline_of(model: str, sensor: Sensor) -> Pipeline:
    settings = Settings(lidar_model=model, rgbd_model=model)
    return Pipeline(settings, load_detectors(settings, [sensor]))


def match(detections: list[Detection], truth: GroundTruth) -> tuple[Array, int]:
    """Returns which objects were found, and the number of false alarms. A person is found under either label."""
    found, false_alarms = np.zeros(len(truth.boxes), bool), 0
    for one in map(Detection.upright, detections):
        alike = np.array([kind_of(label) == kind_of(one.label) for label in truth.labels], bool)
        found |= alike & (iou(one.box[None], truth.boxes)[0] >= MIN_IOU)
        false_alarms += not (alike & (containment(one.box[None], truth.boxes)[0] > ON_IGNORED)).any()
    return found, false_alarms


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sensor", choices=SENSORS, required=True)
    parser.add_argument("--within", type=float, required=True, metavar="METRES", help="farther objects are not counted")
    args = parser.parse_args()
    data, pipelines = DataSet.read([args.data], LABELS), [pipeline_of(model, args.sensor) for model in _MODELS]
    rows: dict[str, list[Array]] = {label: [] for label in LABELS}
    false_alarms = Counter[str]()
    for index in range(len(data)):
        sample, columns = data[index], []
        for model, pipeline in zip(_MODELS, pipelines, strict=True):
            detections = pipeline.detect_cloud(sample.points, args.sensor).detections
            found, false = match([one for one in detections if np.hypot(*one.centre[:2]) < args.within], sample.truth)
            columns.append(found)
            false_alarms[model] += false
        counted = sample.truth.counted & (np.hypot(*sample.truth.boxes.T[:2]) < args.within)
        for label, row in zip(sample.truth.labels[counted], np.transpose(columns)[counted], strict=True):
            rows[label].append(np.append(row, row.any()))

    print(f"| | objects | {' | '.join(_MODELS)} | either |\n|---|---|---|---|---|")
    for label, seen in rows.items():
        if seen:
            print(f"| recall, {label} | {len(seen)} | {' | '.join(f'{share:.2f}' for share in np.mean(seen, 0))} |")
    rates = [f"{false_alarms[model] / len(data):.2f}" for model in _MODELS]
    print(f"| false alarms per cloud | | {' | '.join(rates)} | |")


if __name__ == "__main__":
    main()
