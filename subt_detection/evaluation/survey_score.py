"""This module scores the finds of a mission against a survey of where the objects really are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from subt_detection.detectors.detection import LABELS, kind_of
from subt_detection.evaluation.survey import SurveyedObject
from subt_detection.report.runs import Run, SavedFind, objects_of

_SUBT_RADIUS_M = 5.0
_CLOSE_M = 1.0


@dataclass(frozen=True)
class Match:
    """A Match is a surveyed object with the find that scores it. A missed object or a false find stands alone."""

    surveyed: SurveyedObject | None
    find: SavedFind | None

    @property
    def kind(self) -> str:
        return next(kind_of(one.label) for one in (self.surveyed, self.find) if one)

    @property
    def error_m(self) -> float | None:
        return math.dist(self.surveyed.position, self.find.record["center"]) if self.surveyed and self.find else None


@dataclass(frozen=True)
class SurveyScore:
    """A SurveyScore pairs reported finds with surveyed objects by SubT's rule: the right class, within 5 m."""

    runs: Sequence[Run]
    matches: list[Match]

    @classmethod
    def of(cls, runs: Sequence[Run], survey: Sequence[SurveyedObject]) -> "SurveyScore":
        """Returns the one-to-one pairing that scores the most objects, and of those the one with the least error."""
        reported = [first for first, *_ in objects_of(runs) if first.is_reported]
        gains = np.array([[_gain(one, find, len(survey)) for find in reported] for one in survey])
        rows, columns = linear_sum_assignment(gains, maximize=True)
        paired = {row: column for row, column in zip(rows, columns, strict=True) if gains[row, column]}
        matches = [Match(one, reported[paired[row]] if row in paired else None) for row, one in enumerate(survey)]
        false = [Match(None, find) for column, find in enumerate(reported) if column not in paired.values()]
        return cls(runs, matches + false)

    def record(self) -> dict[str, Any]:
        """Returns the content of `metrics.json`."""
        return {
            "runs": [{"name": run.name, "run_id": run.id} for run in self.runs],
            "subt_score": sum(match.error_m is not None for match in self.matches),
            **_figures(self.matches),
            "classes": self._figures_by_kind(),
        }

    def text(self) -> str:
        """Returns the score, a table by class, and a line for each missed object and each false find."""
        total = _figures(self.matches)
        lines = [
            f"SubT score: {total['found']} of {total['surveyed']} (the right class within {_SUBT_RADIUS_M:g} m)",
            f"{'class':<18} surveyed  found  recall  within 1 m  false finds  mean error  largest error",
            *(_row(kind, figures) for kind, figures in [*self._figures_by_kind().items(), ("all", total)]),
        ]
        known = {*LABELS, *(find.label for run in self.runs for find in run.finds)}
        for match in self.matches:
            if (surveyed := match.surveyed) and not match.find:
                doubt = "" if surveyed.label in known else f"; the shipped models know only {', '.join(LABELS)}"
                lines.append(f"missed: {surveyed.label} at {_place(surveyed.position)}, line {surveyed.line}{doubt}")
            elif (find := match.find) and not match.surveyed:
                name = f"#{find.record['id']} {find.label} of {self.runs[find.run_index].name}"
                lines.append(f"false: {name} at {_place(find.record['center'])}, score {find.score:.2f}")
        return "\n".join(lines)

    def _figures_by_kind(self) -> dict[str, dict[str, Any]]:
        kinds = sorted({match.kind for match in self.matches})
        return {kind: _figures([match for match in self.matches if match.kind == kind]) for kind in kinds}


def _gain(surveyed: SurveyedObject, find: SavedFind, object_count: int) -> float:
    """Returns 0 for a pair that does not score. One more pair that scores outweighs the errors of all."""
    error_m = math.dist(surveyed.position, find.record["center"])
    scores = kind_of(find.label) == kind_of(surveyed.label) and error_m <= _SUBT_RADIUS_M
    return (object_count + 1) * _SUBT_RADIUS_M - error_m if scores else 0.0


def _figures(matches: Sequence[Match]) -> dict[str, Any]:
    errors_m = [match.error_m for match in matches if match.error_m is not None]
    surveyed = sum(match.surveyed is not None for match in matches)
    return {
        "surveyed": surveyed,
        "found": len(errors_m),
        "recall": len(errors_m) / surveyed if surveyed else None,
        "within_1_m": sum(error_m <= _CLOSE_M for error_m in errors_m),
        "false_finds": len(matches) - surveyed,
        "mean_error_m": round(float(np.mean(errors_m)), 3) if errors_m else None,
        "largest_error_m": round(max(errors_m), 3) if errors_m else None,
    }


def _row(name: str, figures: dict[str, Any]) -> str:
    recall = "-" if figures["recall"] is None else f"{figures['recall']:.2f}"
    mean, largest = (
        f"{figures[key]:.2f} m" if figures["found"] else "-" for key in ("mean_error_m", "largest_error_m")
    )
    counts = f"{figures['surveyed']:>8}{figures['found']:>7}{recall:>8}{figures['within_1_m']:>12}"
    return f"{name:<18} {counts}{figures['false_finds']:>13}{mean:>12}{largest:>15}"


def _place(position: Sequence[float]) -> str:
    return f"({', '.join(f'{value:.2f}' for value in position)})"
