"""A run seen from above."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from subt_detection.geometry.boxes import footprint, inside
from subt_detection.geometry.voxels import voxelise
from subt_detection.palette import BACKGROUND, colour
from subt_detection.tracking.finds import Find
from subt_detection.tracking.keyframes import CEILING_M
from subt_detection.tracking.result import Result


def draw_run(path: Path, results: Sequence[Result], finds: Sequence[Find]) -> None:
    """The clouds' points, the first sensor's path and the finds, which are all in one frame."""
    seen = [result for result in results if result.status == "ok"]
    clouds = [result.points[result.points[:, 2] < CEILING_M] + result.origin for result in seen]
    points = voxelise(np.concatenate(clouds), 0.03)[1]
    points = points[np.argsort(points[:, 2])]
    width_m, height_m = np.ptp(points[:, :2], axis=0)
    figure = Figure((11, 1 + 10 * min(height_m / width_m, 1)), facecolor=BACKGROUND, layout="tight")
    axes = figure.add_subplot(facecolor=BACKGROUND, aspect="equal")
    x, y, z = points.T
    axes.scatter(x, y, c=z, s=0.7, linewidths=0, cmap="bone", vmin=z.min() - 0.4 * np.ptp(z))
    track = np.array([result.origin[:2] for result in seen if result.topic == seen[0].topic])
    axes.plot(*track.T, color="#5fd38d", marker=">", markevery=[-1])
    for find in finds:
        tint, corners, own = colour(find.label), footprint(find.box), inside(points, find.box, 0.0)
        axes.scatter(x[own], y[own], color=tint, s=1, linewidths=0)
        axes.fill(*corners.T, edgecolor=tint, fill=False, linewidth=1.5)
        caption = f"{find.label.replace('_', ' ')} {find.score:.2f}"
        plate = {"facecolor": BACKGROUND, "edgecolor": "none", "alpha": 0.8, "pad": 2}
        axes.text(find.box[0], corners[:, 1].max() + 0.2, caption, color=tint, ha="center", bbox=plate)
    axes.tick_params(colors="grey")
    axes.set_xlabel("metres", color="grey")
    figure.savefig(path, dpi=110)
