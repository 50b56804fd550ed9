"""Part-A2 and VoteNet at work. Index tables are made before the graph runs, and overlaps suppressed after it."""

from abc import abstractmethod

import numpy as np

from subt_detection.detectors.base import Detector, Outcome
from subt_detection.detectors.close_ups import bearings, close_ups, rotate_boxes
from subt_detection.detectors.detection import Detection
from subt_detection.detectors.point_input import down_sampled, point_input
from subt_detection.detectors.voxel_input import voxel_input
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import blend
from subt_detection.geometry.cubes import cubes
from subt_detection.geometry.ground import find_ground
from subt_detection.geometry.overlap import iou, nms
from subt_detection.geometry.points import rotate_points

_MAX_IOU = 0.15
_MAX_CONTAINMENT = 0.5
_SEAM_SLACK_M = 0.25  # Two cubes may each put an object's centre on the other's side.
_AGREEING_IOU = 0.25
_MOST_BOXES = 1000  # Suppression takes time by their square.
_MOST_JUDGED = 16
_LEAST_PRIOR = 0.125  # At 0.1, the mAP in our simulator is 0.004 higher, and at 0.15 it is 0.008 lower.


class _ArtifactDetector(Detector):
    def detect(self, points: Array, *, level: bool) -> Outcome:
        levelling = np.eye(3)
        if not level:
            levelling = find_ground(points, level=False).levelling
            points = rotate_points(points, levelling)
        (boxes, class_scores), labels = self._proposals(points), self.model.manifest.classes
        boxes, classes, scores = boxes.astype(float), class_scores.argmax(axis=1), class_scores.max(axis=1)
        strong = np.flatnonzero(scores >= np.array([self.thresholds[label] for label in labels])[classes])
        strong = strong[np.argsort(-scores[strong], kind="stable")[:_MOST_BOXES]]

        def distinct(indices: Array) -> Array:
            return indices[nms(boxes[indices], scores[indices], classes[indices], _MAX_IOU, _MAX_CONTAINMENT)]

        if len(kept := distinct(strong)):
            boxes[kept] = [self._final_box(boxes[i], boxes, class_scores[:, classes[i]]) for i in kept]
        found = [Detection(labels[classes[i]], float(scores[i]), boxes[i], tilt=levelling.T) for i in distinct(kept)]
        return Outcome(found)

    @abstractmethod
    def _proposals(self, points: Array) -> tuple[Array, Array]:
        """Boxes (P, 7) and their scores (P, classes), in a level cloud."""

    def _final_box(self, box: Array, boxes: Array, scores: Array) -> Array:
        """Of a proposal that was kept, given all and their scores for its class. Two may so become one."""
        return box


class PartA2Detector(_ArtifactDetector):
    def _proposals(self, points: Array) -> tuple[Array, Array]:
        preprocessing, finest = self.model.manifest.preprocessing, "neighbours_0" in self.model.inputs
        voxels = voxel_input([points], np.zeros((1, 3)), **preprocessing, finest_neighbours=finest)
        boxes, scores = self.model.run(voxels.named(), ["boxes", "scores"])
        return boxes, scores


class JudgedDetector(PartA2Detector):
    """Part-A2 on coarse voxels proposes, and the judge decides from a close-up of each proposal."""

    def proposed(self, points: Array) -> tuple[Array, Array]:
        """Training's clouds may be empty."""
        if not len(points):
            return np.empty((0, 7), np.float32), np.empty((0, len(self.thresholds)), np.float32)
        return super()._proposals(points)

    def shortlist(self, points: Array) -> tuple[Array, Array]:
        """The proposals that are worth a close look."""
        boxes, priors = self.proposed(points)
        best = np.argsort(-priors.max(axis=1), kind="stable")[:_MOST_JUDGED]
        best = best[priors[best].max(axis=1) >= _LEAST_PRIOR]
        return boxes[best], priors[best]

    def _proposals(self, points: Array) -> tuple[Array, Array]:
        proposals, priors = self.shortlist(points)
        if not len(proposals):
            return proposals, priors
        boxes, scores = self.model.run(close_ups(points, proposals) | {"priors": priors}, ["boxes", "scores"])
        return rotate_boxes(boxes, bearings(proposals)), scores


class VoteNetDetector(_ArtifactDetector):
    def _proposals(self, points: Array) -> tuple[Array, Array]:
        preprocessing, answers = self.model.manifest.preprocessing, []
        for cube in cubes(down_sampled(points, preprocessing["voxel_m"])):
            inputs = point_input([cube.points], np.zeros((1, 3)), preprocessing["layers"])
            boxes, scores = self.model.run(inputs, ["boxes", "scores"])
            own = cube.answers_for(boxes[:, :3], _SEAM_SLACK_M)
            answers.append((boxes[own], scores[own]))
        boxes, scores = map(np.concatenate, zip(*answers, strict=True))
        return boxes, scores

    def _final_box(self, box: Array, boxes: Array, scores: Array) -> Array:
        """Many clusters propose each object, and their mean is better than the best of them."""
        agreeing = iou(box[None], boxes)[0] > _AGREEING_IOU
        return blend(boxes[agreeing], scores[agreeing] ** 2 + 1e-12)
