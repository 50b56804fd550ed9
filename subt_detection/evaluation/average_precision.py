"""Average precision at 3D IoU 0.25, as VoteNet's evaluation and the paper take it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from tqdm import tqdm

from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.sample import GroundTruth
from subt_detection.detectors.detection import Detection
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.overlap import containment, iou
from subt_detection.pipeline import Pipeline, load_detectors
from subt_detection.settings import Sensor, Settings

MIN_IOU = 0.25
_LOWEST_SCORE = 0.02
ON_IGNORED = 0.2  # A detection with this share in an ignored artifact is neither right nor wrong.


@dataclass(frozen=True)
class Curve:
    """One class's detections over a data set, best first."""

    scores: Array
    right: Array
    artifacts: int

    @classmethod
    def of(cls, verdicts: Iterable[tuple[float, bool]], artifacts: int) -> "Curve":
        """From each detection's score and whether it is right. Of equal scores, the wrong come first."""
        ranked = np.array(sorted(verdicts, key=lambda verdict: (-verdict[0], verdict[1]))).reshape(-1, 2)
        return cls(ranked[:, 0], ranked[:, 1].astype(bool), artifacts)

    @classmethod
    def joined(cls, curves: Sequence["Curve"]) -> "Curve":
        verdicts = (verdict for curve in curves for verdict in zip(curve.scores, curve.right, strict=True))
        return cls.of(verdicts, sum(curve.artifacts for curve in curves))

    @property
    def precision(self) -> Array:
        return np.cumsum(self.right) / np.arange(1, len(self.right) + 1)

    @property
    def recall(self) -> Array:
        return np.cumsum(self.right) / self.artifacts

    @property
    def average_precision(self) -> float:
        """The area under the curve, each precision raised to the best at any higher recall."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(envelope[self.right].sum() / self.artifacts)

    def at(self, threshold: float) -> tuple[float, int]:
        """Recall, and the number of false alarms."""
        right = self.right[self.scores >= threshold]
        return float(right.sum() / max(self.artifacts, 1)), int((~right).sum())

    def best_threshold(self) -> float:
        """Where F1 is highest, midway to the next score: on a small, easy set, the last right one may be near 1."""
        f1 = 2 * np.cumsum(self.right) / (np.arange(1, len(self.right) + 1) + self.artifacts)
        return float(np.append(self.scores, _LOWEST_SCORE)[np.argmax(f1) :][:2].mean())


def evaluate(data: DataSet, settings: Settings, sensor: Sensor) -> dict[str, Curve]:
    """Run the sensor's model over a data set, as `detect` would."""
    pipeline = Pipeline(settings, load_detectors(replace(settings, min_score=_LOWEST_SCORE), [sensor]))
    # A camera is for casualties, and the crop would cut one that is centred in its last metre.
    range_m = settings.of(sensor).max_range_m - (sensor == "rgbd")

    def detect(points: Array) -> list[Detection]:
        return [found.upright() for found in pipeline.detect_cloud(points, sensor).detections]

    return evaluate_with(data, detect, range_m)


def evaluate_with(data: DataSet, detect: Callable[[Array], list[Detection]], range_m: float) -> dict[str, Curve]:
    """Farther artifacts are ignored."""

    def clouds() -> Iterator[tuple[list[Detection], GroundTruth]]:
        for index in tqdm(range(len(data)), "evaluating", unit="cloud", leave=False, disable=None):
            sample = data[index]
            in_range = np.hypot(*sample.truth.boxes.T[:2]) < range_m
            yield detect(sample.points), replace(sample.truth, counted=sample.truth.counted & in_range)

    return curves(clouds(), data.classes)


def curves(clouds: Iterable[tuple[Sequence[Detection], GroundTruth]], classes: Sequence[str]) -> dict[str, Curve]:
    verdicts: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    artifacts = Counter[str]()
    for detections, truth in clouds:
        artifacts.update(truth.labels[truth.counted].tolist())
        for detection, right in _judged(detections, truth):
            verdicts[detection.label].append((detection.score, right))
    return {label: Curve.of(verdicts[label], artifacts[label]) for label in classes}


def with_artifacts(by_label: dict[str, Curve]) -> dict[str, Curve]:
    return {label: curve for label, curve in by_label.items() if curve.artifacts}


def mean_ap(by_label: dict[str, Curve]) -> float:
    return fmean(curve.average_precision for curve in with_artifacts(by_label).values())


def best_thresholds(by_label: dict[str, Curve]) -> dict[str, float]:
    """Of the classes that were found at all."""
    return {label: round(curve.best_threshold(), 3) for label, curve in by_label.items() if curve.right.any()}


def _judged(detections: Sequence[Detection], truth: GroundTruth) -> Iterator[tuple[Detection, bool]]:
    waiting = truth.counted.copy()
    for detection in sorted(detections, key=lambda one: -one.score):
        box = detection.box[None]
        overlaps = iou(box, truth.boxes)[0] * waiting * (truth.labels == detection.label)
        if (overlaps >= MIN_IOU).any():
            waiting[np.argmax(overlaps)] = False
            yield detection, True
        elif not (containment(box, truth.boxes[~truth.counted]) > ON_IGNORED).any():
            yield detection, False
