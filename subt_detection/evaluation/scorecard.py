"""This module reports how a model did on a data set, as a table, a record and a plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from subt_detection.datasets.dataset import DataSet
from subt_detection.evaluation.average_precision import MIN_IOU, Curve, evaluate, mean_ap, with_artifacts
from subt_detection.palette import colour
from subt_detection.pipeline import load_detectors
from subt_detection.settings import Sensor, Settings


@dataclass(frozen=True)
class Scorecard:
    """A Scorecard holds one model's curves on a data set, with its thresholds."""

    model: str
    clouds: int
    curves: dict[str, Curve]
    thresholds: dict[str, float]

    @classmethod
    def of_each(cls, folders: Sequence[Path], models: Sequence[Settings], sensor: Sensor) -> list["Scorecard"]:
        """Returns a card for each model, on its own classes. To one model, the others' objects are background."""
        thresholds = [load_detectors(settings, [sensor])[sensor].thresholds for settings in models]
        entries = DataSet.read(folders, [label for own in thresholds for label in own]).entries
        return [
            cls(settings.of(sensor).model, len(entries), evaluate(DataSet(entries, list(own)), settings, sensor), own)
            for settings, own in zip(models, thresholds, strict=True)
        ]

    def record(self) -> dict[str, Any]:
        """Returns the content of metrics.json. A class with no artifact in the data has false alarms only."""
        classes = {}
        for label, curve in self.curves.items():
            recall, false_alarms = curve.at(self.thresholds[label])
            classes[label] = {
                "artifacts": curve.artifacts,
                "ap": curve.average_precision if curve.artifacts else None,
                "threshold": self.thresholds[label],
                "recall": recall if curve.artifacts else None,
                "false_per_cloud": false_alarms / self.clouds,
            }
        mean = mean_ap(self.curves) if with_artifacts(self.curves) else None
        return {"model": self.model, "clouds": self.clouds, "map": mean, "classes": classes}

    def table(self) -> str:
        record = self.record()
        lines = [
            self.model,
            f"{'':18}{'artifacts':>10}{'AP':>8}{'threshold':>11}{'recall':>8}{'false alarms per cloud':>24}",
        ]
        for label, row in record["classes"].items():
            ap, threshold, recall, alarms = (
                _format(row[key]) for key in ("ap", "threshold", "recall", "false_per_cloud")
            )
            lines.append(f"{label:18}{row['artifacts']:10}{ap:>8}{threshold:>11}{recall:>8}{alarms:>24}")
        return "\n".join([*lines, f"mAP {_format(record['map'])} over {self.clouds} clouds"])


def compare(new: Scorecard, old: Scorecard) -> str:
    """Returns a comparison over the classes that both know, so that a new class cannot hide a loss on the others."""
    shared = [label for label in new.thresholds if label in old.thresholds]
    ours, theirs = (
        Scorecard(card.model, card.clouds, {label: card.curves[label] for label in shared}, card.thresholds).record()
        for card in (new, old)
    )
    alarms = [sum(row["false_per_cloud"] for row in one["classes"].values()) for one in (theirs, ours)]
    return (
        f"From {old.model} to {new.model}, on the {len(shared)} classes of both: mAP {_format(theirs['map'])} to "
        f"{_format(ours['map'])}, false alarms per cloud {alarms[0]:.3f} to {alarms[1]:.3f}"
    )


def draw_curves(path: Path, cards: Sequence[Scorecard]) -> None:
    """Draws the precision-recall curves. Those of the second card are dashed."""
    figure = Figure((5.5, 4.5), layout="tight")
    axes = figure.add_subplot(xlabel="recall", ylabel=f"precision at IoU {MIN_IOU}", xlim=(0, 1), ylim=(0, 1.01))
    for card, line, whose in zip(cards, ("-", "--"), ("", ", the other model"), strict=False):
        for label, curve in with_artifacts(card.curves).items():
            caption = f"{label}{whose}: AP {curve.average_precision:.3f}"
            axes.plot(curve.recall, curve.precision, line, color=colour(label), label=caption)
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend(loc="lower left")
    figure.savefig(path, dpi=110)


def _format(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:.3f}"
