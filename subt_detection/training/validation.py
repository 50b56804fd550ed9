"""A checkpoint on held-out clouds, exported and run as `detect` would."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from subt_detection.datasets.dataset import DataSet
from subt_detection.detectors.artifacts import JudgedDetector
from subt_detection.detectors.model import load_model
from subt_detection.errors import InputError
from subt_detection.evaluation.average_precision import Curve, best_thresholds, evaluate, mean_ap, with_artifacts
from subt_detection.settings import Settings
from subt_detection.training.checkpoint import Checkpoint, Validation
from subt_detection.training.export import export
from subt_detection.training.judging.calibration import calibrate
from subt_detection.training.judging.examples import Examples, as_met


def curves_of(checkpoint: Checkpoint, data: DataSet) -> dict[str, Curve]:
    with _exported(checkpoint) as path:
        settings = Settings(lidar_model=path, rgbd_model=path, threads=min(torch.get_num_threads(), 8))
        return evaluate(data, settings, checkpoint.design.sensor)


def validated(checkpoint: Checkpoint, data: DataSet) -> Checkpoint:
    """With its judge calibrated on that data, its mAP there, and the thresholds of the best F1."""
    checkpoint = replace(checkpoint, network=deepcopy(checkpoint.network).cpu())
    if checkpoint.judge and checkpoint.step > checkpoint.recipe.training.steps:
        detector = judged_detector(checkpoint)
        calibrate(checkpoint.judge, Examples.joined(as_met(detector, data[index]) for index in range(len(data))))
    if not with_artifacts(curves := curves_of(checkpoint, data)):
        raise InputError(f"the validation clouds have no {' or '.join(data.classes)} with enough points to be counted")
    return replace(checkpoint, validation=Validation(mean_ap(curves), best_thresholds(curves)))


def judged_detector(checkpoint: Checkpoint) -> JudgedDetector:
    with _exported(checkpoint) as path:
        return JudgedDetector(load_model(path, "cpu", 1))


@contextmanager
def _exported(checkpoint: Checkpoint) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        export(checkpoint, path := Path(folder, "model.onnx"))
        yield str(path)
