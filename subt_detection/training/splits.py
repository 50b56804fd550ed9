"""This module turns a user's folders into the classes, the training data and the validation data of a run."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.layouts import read_unlabelled_folder
from subt_detection.errors import InputError
from subt_detection.training.data.sources import Sources
from subt_detection.training.model_spec import ModelSpec
from subt_detection.training.recipe import Training

_log = logging.getLogger(__name__)


def read_splits(
    config: Training,
    synthetic: Sequence[Path],
    real: Sequence[Path],
    unlabelled: Sequence[Path],
    held_out: Sequence[Path],
) -> tuple[Training, Sources, DataSet]:
    """Returns the config with the data's own classes added, the training data and the validation data.

    Every label is checked here, before any training.
    """
    classes = ModelSpec.of(config).classes
    clouds = DataSet((entry for folder in unlabelled for entry in read_unlabelled_folder(folder)), ())
    sources = Sources(DataSet.read(synthetic, classes), DataSet.read(real, classes), clouds).used_by(config.method)
    if new := sorted({*sources.synthetic.own_classes, *sources.real.own_classes} - set(config.classes)):
        config = replace(config, classes=(*config.classes, *new))
        classes = ModelSpec.of(config).classes
    _log.info("Classes: %s", ", ".join(classes))
    sources = sources.for_classes(classes)
    if not held_out:
        return config, *hold_out_places(sources)
    validation = DataSet.read(held_out, classes)
    trained_on = {place.resolve() for data in (sources.synthetic, sources.real) for place in data.places}
    if shared := [place for place in validation.places if place.resolve() in trained_on]:
        raise InputError(f"{shared[0]} is given both to train on and to validate on; hold out another bag or place")
    if not validation.has_targets():
        raise InputError(f"the validation clouds have no {' or '.join(classes)} with enough points to be counted")
    return config, sources, validation


def hold_out_places(sources: Sources) -> tuple[Sources, DataSet]:
    """Returns the sources less some whole places, and those places to validate on.

    They are taken from the real data, which is what the model is for, or without any from the simulated.
    """
    kind = "real" if sources.real else "synthetic"
    kept, validation = getattr(sources, kind).with_places_held_out()
    if not validation.has_targets():
        _log.warning("No bag or place can be spared to validate on, so the last checkpoint counts as the best")
        return sources, DataSet([], ())
    first, *others = validation.places
    _log.info("Validating on %d clouds of %s%s", len(validation), first, f" and {len(others)} more" * bool(others))
    return replace(sources, **{kind: kept}), validation
