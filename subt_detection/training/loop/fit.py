"""This module holds the training loop."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from subt_detection.datasets.dataset import DataSet
from subt_detection.training import distributed
from subt_detection.training.checkpoint import BEST_FILE, LATEST_FILE, Checkpoint
from subt_detection.training.data.sources import Sources
from subt_detection.training.loop.trainer import Trainer
from subt_detection.training.validation import export_detector, validate

VALIDATION_MAP = "validation_map"
_CHECKPOINT_STEPS = 50


def fit(
    start: Checkpoint, sources: Sources, folder: Path, validation: DataSet | None = None, jobs: int = 1
) -> Iterator[dict[str, float]]:
    """Trains each stage in turn, and yields the metrics of each step. The latest and best checkpoints go in the folder.

    A batch depends only on the seed, the step and the last checkpoint, so a resumed run ends as an unbroken one would.
    """
    spec, validations = start.spec, start.recipe.training.validations
    validation_steps = {math.ceil(spec.total_steps * number / validations) for number in range(1, validations + 1)}
    writes = distributed.rank() == 0
    for index, stage in enumerate(spec.stages):
        remaining = range(start.step + 1, spec.steps_of(index).stop)
        if not remaining:
            continue
        trainer = Trainer(start, index)
        with closing(stage.open_batches(sources, partial(export_detector, start), jobs)) as loader:
            for offset in range(0, len(remaining), _CHECKPOINT_STEPS):
                steps = remaining[offset : offset + _CHECKPOINT_STEPS]
                for step, batch in loader.batches(steps, trainer.module):
                    metrics = trainer.step(step, batch)
                    if writes and step in validation_steps:
                        metrics |= _keep_if_best(trainer.checkpoint(step), validation, folder / BEST_FILE)
                    if writes and step == steps[-1]:
                        trainer.checkpoint(step).save(folder / LATEST_FILE)
                    yield metrics
        start = trainer.checkpoint(remaining[-1])


def _keep_if_best(checkpoint: Checkpoint, validation: DataSet | None, path: Path) -> dict[str, float]:
    """Saves the checkpoint unless the file holds a better one, and returns its mAP if there is validation data."""
    checkpoint = replace(checkpoint, training_state={})
    if validation:
        checkpoint = validate(checkpoint, validation)
    now = checkpoint.validation
    best = Checkpoint.load(path).validation if path.exists() else None
    if not (now and best) or now.mean_ap >= best.mean_ap:
        checkpoint.save(path)
    return {VALIDATION_MAP: now.mean_ap} if now else {}
