"""This module shows a data set as training will see it: its counts, its suspect labels, and pictures."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.labels import Labels
from subt_detection.datasets.sample import on_object
from subt_detection.detectors.detection import LABELS
from subt_detection.geometry.arrays import Array
from subt_detection.report.label_picture import draw_labels

_NEAREST_POINT_M = 5.0  # A sensor sees something nearer than this, if only the floor.


def every_label(folders: Sequence[Path]) -> DataSet:
    data = DataSet.read(folders, LABELS)
    return DataSet(data.entries, [*LABELS, *data.own_classes])


def census(data: DataSet) -> str:
    """Returns a table of the labels by class. Every cloud is read."""
    boxes: dict[str, list[Array]] = defaultdict(list)  # rows of length, width, height, points and whether it counts
    off_centre = []
    for index, entry in enumerate(tqdm(data.entries, "reading", unit="cloud", leave=False, disable=None)):
        sample = data[index]
        if len(sample.points) and np.hypot(*sample.points[:, :2].T).min() > _NEAREST_POINT_M:
            off_centre.append(entry.cloud)
        for box, label, counted in zip(sample.truth.boxes, sample.truth.labels, sample.truth.counted, strict=True):
            sides = sorted(box[3:5], reverse=True)
            boxes[label].append(np.array([*sides, box[5], on_object(sample.points, box).sum(), counted]))
    empty = sum(not entry.labels.names for entry in data.entries)
    lines = [
        f"Clouds: {len(data)}, of which {empty} have no box. Bags or places: {len(data.places)}.",
        f"{'':18}{'boxes':>7}{'counted':>9}{'empty':>7}{'median points':>15}  mean size, m",
    ]
    for label, rows in sorted(boxes.items()):
        *sizes, points, counted = np.transpose(rows)
        counts = f"{len(rows):7}{counted.sum():9.0f}{(points == 0).sum():7}{np.median(points):15.0f}"
        lines.append(f"{label:18}{counts}  {' x '.join(f'{side.mean():.2f}' for side in sizes)}")
    if off_centre:
        lines.append(
            f"{len(off_centre)} clouds, such as {off_centre[0]}, have no point within {_NEAREST_POINT_M:g} m of their "
            "origin: they must be in metres, with the sensor there."
        )
    return "\n".join(lines)


def draw_some(data: DataSet, most: int, folder: Path) -> int:
    """Draws an even sample of the clouds with boxes, or of all if none has any, and returns how many."""
    indices = [index for index, entry in enumerate(data.entries) if entry.labels.names] or list(range(len(data)))
    chosen = [indices[i] for i in np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(int)]
    for index in chosen:
        sample, cloud = data[index], data.entries[index].cloud
        folder.mkdir(parents=True, exist_ok=True)
        labels = Labels(sample.truth.boxes, sample.truth.labels.tolist())
        draw_labels(folder / f"{index:05}_{cloud.stem}.png", str(cloud), sample.points, labels, sample.truth.counted)
    return len(chosen)
