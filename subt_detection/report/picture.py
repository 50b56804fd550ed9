"""This module draws a mission from above, as an image file."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from subt_detection.geometry.boxes import footprint, inside
from subt_detection.palette import BACKGROUND, colour
from subt_detection.report.top_down_map import top_down_map
from subt_detection.tracking.mission import Mission


def draw_mission(path: Path, mission: Mission) -> None:
    """Draws the map with its coverage, the robot's path and the confirmed finds with their points."""
    figure = Figure((11, 8), facecolor=BACKGROUND, layout="tight")
    axes = figure.add_subplot(facecolor=BACKGROUND, aspect="equal")
    if floor := top_down_map(mission.keyframes, mission.path, mission.coverage):
        (left, bottom), (right, top) = floor.corner_m, floor.corner_m + floor.size_m
        axes.imshow(floor.image, extent=(left, right, bottom, top))
        patches = [Patch(color=tint, label=label) for label, tint in floor.legend.items()]
        axes.legend(handles=patches, loc="lower left", bbox_to_anchor=(0, 1), ncol=3, frameon=False, labelcolor="grey")
    for segment in mission.path.segments():
        axes.plot(*segment[:, :2].T, color="#5fd38d", marker=">", markevery=[-1])
    for find in mission.finds.confirmed():
        tint, corners, points = colour(find.label), footprint(box := find.upright().box), find.points + find.centre
        own = points[inside(points, box, 0.0)]
        axes.scatter(own[:, 0], own[:, 1], color=tint, s=1, linewidths=0)
        axes.fill(*corners.T, edgecolor=tint, fill=False, linewidth=1.5)
        caption = f"{find.label.replace('_', ' ')} {find.score:.2f}"
        plate = {"facecolor": BACKGROUND, "edgecolor": "none", "alpha": 0.8, "pad": 2}
        axes.text(box[0], corners[:, 1].max() + 0.2, caption, color=tint, ha="center", bbox=plate)
    axes.tick_params(colors="grey")
    axes.set_xlabel("metres", color="grey")
    figure.savefig(path, dpi=110, bbox_inches="tight")
