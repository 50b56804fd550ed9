"""This module labels a simulated cloud by what it really shows of each artifact."""

import numpy as np

from subt_detection.datasets.labels import DONT_CARE, Labels
from subt_detection.datasets.sample import min_points
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import inside, rotate_z
from subt_detection.geometry.points import even_sample
from subt_detection.simulation.scene import Scene

_SAMPLE_POINTS = 300
_MIN_SEEN_SHARE = 0.45  # of a box's diagonal. Taught on slivers, a model takes any at a frame's edge for a body.


def annotate(scene: Scene, points: Array, boxes: Array) -> Labels:
    """Returns the labels of a cloud (N, 3), given the scene's boxes in the cloud's frame.

    An artifact that is out of sight gets no label, and one of which too little is seen is `dont_care`. The points
    of whatever else reaches into its box do not count.
    """
    rows = []
    for index, (box, label) in enumerate(zip(boxes, scene.labels, strict=True)):
        within = points[inside(points, box, 0.03)]
        if not len(within):
            continue
        local = rotate_z(even_sample(within, _SAMPLE_POINTS) - box[:3], -box[6])
        in_scene = rotate_z(local, scene.boxes[index, 6]) + scene.boxes[index, :3]
        own = local[scene.surfaces.nearest_meshes(in_scene) == 1 + index]
        if not len(own):
            continue
        enough = len(own) / len(local) * len(within) >= min_points(label)
        spread = np.linalg.norm(np.ptp(own, axis=0)) >= _MIN_SEEN_SHARE * np.linalg.norm(box[3:6])
        rows.append((box, label if enough and spread else DONT_CARE))
    return Labels.of(rows)
