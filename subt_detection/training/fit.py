"""The training loop."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from subt_detection.datasets.dataset import DataSet
from subt_detection.training import ranks
from subt_detection.training.checkpoint import BEST_FILE, LATEST_FILE, Checkpoint
from subt_detection.training.feed import Feed
from subt_detection.training.judging.bank import Bank
from subt_detection.training.learner import Learner
from subt_detection.training.sources import Sources
from subt_detection.training.validation import judged_detector, validated

VALIDATION_MAP = "validation_map"
_CHECKPOINT_STEPS = 50


def fit(
    start: Checkpoint, sources: Sources, folder: Path, validation: DataSet | None = None, jobs: int = 1
) -> Iterator[dict[str, float]]:
    """Train, keeping the latest checkpoint and the best in the folder, and yield the figures of each step.

    A batch depends only on the seed, the step and the last checkpoint, so a resumed run ends as an unbroken one would.
    """
    plan, rank = start.recipe.training, ranks.rank()
    validated_steps = {-(-plan.total_steps * number // plan.validations) for number in range(1, plan.validations + 1)}
    while start.step < plan.total_steps:
        learner = Learner(start)
        with closing(_feed(start, sources, jobs)) as feed:
            for first in range(start.step + 1, learner.steps.stop, _CHECKPOINT_STEPS):
                steps = range(first, min(first + _CHECKPOINT_STEPS, learner.steps.stop))
                for step, batch in feed.batches(steps, learner.network):
                    figures = learner.step(step, batch)
                    if rank == 0 and step in validated_steps:
                        figures |= _keep_if_best(learner.checkpoint(step), validation, folder / BEST_FILE)
                    if rank == 0 and step == steps[-1]:
                        learner.checkpoint(step).save(folder / LATEST_FILE)
                    yield figures
        start = learner.checkpoint(learner.steps[-1])


def _feed(start: Checkpoint, sources: Sources, jobs: int) -> Feed | Bank:
    plan = start.recipe.training
    if start.step < plan.steps:
        return Feed(sources, plan, ranks.rank(), jobs)
    return Bank(judged_detector(start), sources, plan, ranks.rank(), jobs)


def _keep_if_best(checkpoint: Checkpoint, validation: DataSet | None, path: Path) -> dict[str, float]:
    """Without validation, or of equals, the later is the better."""
    checkpoint = replace(checkpoint, training_state={})
    if validation:
        checkpoint = validated(checkpoint, validation)
    now, best = checkpoint.validation, Checkpoint.load(path).validation if path.exists() else None
    if not (now and best) or now.mean_ap >= best.mean_ap:
        checkpoint.save(path)
    return {VALIDATION_MAP: now.mean_ap} if now else {}
