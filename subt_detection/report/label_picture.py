"""This module draws one cloud from above with its labels, and each box from the side."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from subt_detection.datasets.labels import Labels
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import footprint, inside, rotate_z
from subt_detection.geometry.points import even_sample
from subt_detection.palette import BACKGROUND, colour
from subt_detection.tracking.keyframes import CEILING_M

_RANGE_M = 12.0
_CONTEXT_M = 0.3
_SIDE = 3  # of the square of side views


def draw_labels(path: Path, title: str, points: Array, labels: Labels, counted: Array) -> None:
    """Writes the picture. A box with too few points to be counted is dashed."""
    figure = Figure((14, 7), facecolor=BACKGROUND, layout="constrained")
    figure.suptitle(title, color="grey", parse_math=False)
    grid = figure.add_gridspec(_SIDE, 2 * _SIDE)
    above = _axes(figure.add_subplot(grid[:, :_SIDE]))
    low = even_sample(points[(points[:, 2] < CEILING_M) & (np.hypot(*points[:, :2].T) < _RANGE_M)], 60_000)
    above.scatter(low[:, 0], low[:, 1], color="0.55", s=0.5, linewidths=0)
    above.plot(0, 0, "+", color="white")
    for number, index in enumerate(np.argsort(~counted, kind="stable")):
        box, name, line = labels.boxes[index], labels.names[index], "-" if counted[index] else "--"
        above.fill(*footprint(box).T, edgecolor=colour(name), fill=False, linestyle=line)
        above.text(box[0], footprint(box)[:, 1].max() + 0.1, str(number + 1), color=colour(name), ha="center")
        if number < _SIDE**2:
            axes = _axes(figure.add_subplot(grid[number // _SIDE, _SIDE + number % _SIDE]))
            axes.set_title(f"{number + 1} {name}", color=colour(name), fontsize=10)
            _from_the_side(axes, points, box, colour(name), line)
    figure.savefig(path, dpi=90)


def _from_the_side(axes: Axes, points: Array, box: Array, tint: tuple[float, float, float], line: str) -> None:
    """Draws a box and its points, facing its longer side."""
    near = points[inside(points, box, _CONTEXT_M)]
    local, own, side = rotate_z(near - box[:3], -box[6]), inside(near, box, 0.0), int(box[4] > box[3])
    axes.scatter(local[~own, side], local[~own, 2], color="0.4", s=1, linewidths=0)
    axes.scatter(local[own, side], local[own, 2], color=tint, s=2, linewidths=0)
    outline = footprint(np.array([0, 0, 0, box[3 + side], box[5], 0, 0]))
    axes.fill(*outline.T, edgecolor=tint, fill=False, linestyle=line)


def _axes(axes: Axes) -> Axes:
    axes.set(facecolor=BACKGROUND, aspect="equal")
    axes.tick_params(colors="grey", labelsize=8)
    return axes
