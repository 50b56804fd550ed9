"""This module measures a checkpoint on held-out clouds, exported and run as `detect` would."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from subt_detection.datasets.dataset import DataSet
from subt_detection.detectors.base import Detector
from subt_detection.detectors.kinds import detector_for
from subt_detection.detectors.model import load_model
from subt_detection.errors import InputError
from subt_detection.evaluation.average_precision import (
    Curve,
    best_thresholds,
    budget_thresholds,
    evaluate,
    mean_ap,
    with_artifacts,
)
from subt_detection.settings import Settings
from subt_detection.training.checkpoint import Checkpoint, Validation
from subt_detection.training.export import export


def evaluate_checkpoint(checkpoint: Checkpoint, data: DataSet) -> dict[str, Curve]:
    """Returns the precision-recall curve of each class."""
    with _exported(checkpoint) as path:
        settings = Settings(lidar_model=path, rgbd_model=path, threads=min(torch.get_num_threads(), 8))
        return evaluate(data, settings, checkpoint.spec.sensor)


def validate(checkpoint: Checkpoint, data: DataSet, false_alarms_per_cloud: float | None = None) -> Checkpoint:
    """Returns a copy that is calibrated on the data, with its mAP there and its thresholds.

    These are the lowest that keep to the given rate of false alarms, or else those of the best F1.
    """
    checkpoint = replace(checkpoint, network=deepcopy(checkpoint.network).cpu())
    spec = checkpoint.spec
    for index, stage in enumerate(spec.stages):
        if checkpoint.step >= spec.steps_of(index).start:
            stage.calibrate(checkpoint.network[index], partial(export_detector, checkpoint), data)
    curves = evaluate_checkpoint(checkpoint, data)
    if not with_artifacts(curves):
        raise InputError(f"the validation clouds have no {' or '.join(data.classes)} with enough points to be counted")
    if false_alarms_per_cloud is None:
        thresholds = best_thresholds(curves)
    else:
        thresholds = budget_thresholds(curves, false_alarms_per_cloud * len(data))
    return replace(checkpoint, validation=Validation(mean_ap(curves), thresholds))


def export_detector(checkpoint: Checkpoint) -> Detector:
    """Returns the detector that runs the checkpoint, exported as it is now, on one thread of the CPU."""
    with _exported(checkpoint) as path:
        return detector_for(load_model(path, "cpu", 1), None)


@contextmanager
def _exported(checkpoint: Checkpoint) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        export(checkpoint, path)
        yield str(path)
