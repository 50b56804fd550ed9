"""This module runs VoteNet."""

import numpy as np

from subt_detection.detectors.artifacts import MAX_CONTAINMENT, MAX_IOU, SEAM_SLACK_M, ArtifactDetector, has_strong_tail
from subt_detection.detectors.point_input import down_sample, point_input
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import blend, inside
from subt_detection.geometry.cubes import cubes
from subt_detection.geometry.overlap import containment, iou, nms

_AGREEING_IOU = 0.25
_CROWD_OBJECTS = 3  # One or two large objects may fill a cube's list too, and are no reason to run it again.
_MAX_RERUNS = 3
_FOUND_SCORE = 0.7
_FOUND_MARGIN_M = 0.05
_MAX_SHARE_IN_FOUND = 0.15


class VoteNetDetector(ArtifactDetector):
    """A VoteNetDetector runs VoteNet on each of the overlapping cubes of a cloud."""

    def _predict(self, points: Array) -> tuple[Array, Array]:
        all_boxes, all_scores = [], []
        for cube in cubes(down_sample(points, self.model.manifest.stages[0].preprocessing["voxel_m"])):
            boxes, scores = self._predict_cube(cube.points)
            own = cube.in_core(boxes[:, :3], SEAM_SLACK_M)
            all_boxes.append(boxes[own])
            all_scores.append(scores[own])
        return np.concatenate(all_boxes), np.concatenate(all_scores)

    def _predict_cube(self, points: Array, reruns_left: int = _MAX_RERUNS) -> tuple[Array, Array]:
        """Returns the boxes and scores in one cube.

        The graph forms clusters round a fixed share of the seeds, so tiles would not help a crowded cube. It is run
        again without the points of the objects that were found.
        """
        inputs = point_input([points], np.zeros((1, 3)), self.model.manifest.stages[0].preprocessing["layers"])
        boxes, scores = self.model.run(inputs, ["boxes", "scores"])
        if not (reruns_left and has_strong_tail(scores)):
            return boxes, scores
        best = scores.max(axis=1)
        strong = np.flatnonzero(best >= _FOUND_SCORE)
        found = boxes[strong[nms(boxes[strong], best[strong], np.zeros(len(strong)), MAX_IOU, MAX_CONTAINMENT)]]
        if len(found) < _CROWD_OBJECTS:
            return boxes, scores
        rest = points[~np.any([inside(points, box, _FOUND_MARGIN_M) for box in found.astype(float)], axis=0)]
        if not len(rest):
            return boxes, scores
        more_boxes, more_scores = self._predict_cube(rest, reruns_left - 1)
        new = ~(containment(more_boxes, found) > _MAX_SHARE_IN_FOUND).any(
            axis=1
        )  # The others are of limbs that were left.
        return np.vstack([boxes, more_boxes[new]]), np.vstack([scores, more_scores[new]])

    def _final_box(self, box: Array, boxes: Array, scores: Array) -> Array:
        """Returns the mean of the boxes that agree with this one, which is better than the best of them."""
        agreeing = iou(box[None], boxes)[0] > _AGREEING_IOU
        return blend(boxes[agreeing], scores[agreeing] ** 2 + 1e-12)
