"""This module chooses the detector for each kind of model."""

from collections.abc import Callable

from subt_detection.detectors.base import Detector
from subt_detection.detectors.model import Model
from subt_detection.detectors.parta2 import PartA2Detector, RefinedDetector
from subt_detection.detectors.resqnet import ContourDetector, HeatMapDetector
from subt_detection.detectors.votenet import VoteNetDetector
from subt_detection.errors import InputError

_DETECTORS: dict[str, Callable[[Model, float | None], Detector]] = {
    "parta2": PartA2Detector,
    "parta2_refined": RefinedDetector,
    "votenet": VoteNetDetector,
    "resqnet_heat_map": HeatMapDetector,
    "resqnet_lenet": ContourDetector,
}


def detector_for(model: Model, min_score: float | None) -> Detector:
    """Returns the detector that runs the model. With no `min_score`, it takes the model's own thresholds."""
    if model.manifest.kind not in _DETECTORS:
        raise InputError(f"this release cannot run a model of the kind '{model.manifest.kind}'")
    return _DETECTORS[model.manifest.kind](model, min_score)
