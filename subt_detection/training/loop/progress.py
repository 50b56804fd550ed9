"""This module shows how a run goes, with a bar in the terminal and curves for TensorBoard."""

from collections.abc import Iterable
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from subt_detection.training.checkpoint import Checkpoint
from subt_detection.training.loop.fit import VALIDATION_MAP


def show_progress(steps: Iterable[dict[str, float]], start: Checkpoint, folder: Path) -> None:
    """Runs the steps and shows their metrics. On resuming, the curves drop what was drawn after the checkpoint."""
    smoothed: dict[str, float] = {}
    total = start.spec.total_steps
    with (
        SummaryWriter(folder / "curves", purge_step=start.step + 1, flush_secs=10) as curves,
        tqdm(steps, "training", total, initial=start.step, unit="step", mininterval=1) as bar,
    ):
        for step, metrics in enumerate(bar, start=start.step + 1):
            for name, value in metrics.items():
                curves.add_scalar(name, value, step)
                smoothed[name] = value if name == VALIDATION_MAP else 0.98 * smoothed.get(name, value) + 0.02 * value
            bar.set_postfix(smoothed, refresh=False)
