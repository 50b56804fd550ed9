"""This module runs Part-A2 and VoteNet. It makes their index tables first, and suppresses overlaps afterwards."""

from abc import abstractmethod

import numpy as np

from subt_detection.detectors.base import Detector, Outcome, example_floor
from subt_detection.detectors.detection import Detection
from subt_detection.detectors.point_input import down_sample, point_input
from subt_detection.detectors.roi_crop import RoiCropSpec, bearings, roi_crops, rotate_boxes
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
_MAX_NMS_BOXES = 1000  # Suppression takes time by their square.
_MAX_REFINED = 16
_MIN_PROPOSAL_SCORE = 0.125  # At 0.1, the mAP in our simulator is 0.004 higher, and at 0.15 it is 0.008 lower.
_REFINER_STAGE = 1


class _ArtifactDetector(Detector):
    def detect(self, points: Array, *, level: bool) -> Outcome:
        levelling = np.eye(3)
        if not level:
            levelling = find_ground(points, level=False).levelling
            points = rotate_points(points, levelling)
        boxes, class_scores = self._predict(points)
        boxes = boxes.astype(float)
        labels = self.model.manifest.classes
        classes, scores = class_scores.argmax(axis=1), class_scores.max(axis=1)
        strong = np.flatnonzero(scores >= np.array([self.thresholds[label] for label in labels])[classes])
        strong = strong[np.argsort(-scores[strong], kind="stable")[:_MAX_NMS_BOXES]]

        def distinct(indices: Array) -> Array:
            return indices[nms(boxes[indices], scores[indices], classes[indices], _MAX_IOU, _MAX_CONTAINMENT)]

        if len(kept := distinct(strong)):
            boxes[kept] = [self._final_box(boxes[i], boxes, class_scores[:, classes[i]]) for i in kept]
        found = [Detection(labels[classes[i]], float(scores[i]), boxes[i], tilt=levelling.T) for i in distinct(kept)]
        return Outcome(found)

    @abstractmethod
    def _predict(self, points: Array) -> tuple[Array, Array]:
        """Returns the boxes (P, 7) in a level cloud, and their scores (P, classes)."""

    def _final_box(self, box: Array, boxes: Array, scores: Array) -> Array:
        """Returns what is reported for a box that was kept, given all boxes and their scores for its class."""
        return box


class PartA2Detector(_ArtifactDetector):
    """A PartA2Detector runs Part-A2 on the voxels of a whole cloud."""

    def propose(self, points: Array) -> tuple[Array, Array]:
        """Returns the boxes (P, 7) and scores (P, classes) of one run of Part-A2 on a level cloud, or on no points."""
        if not len(points):
            return np.empty((0, 7), np.float32), np.empty((0, len(self.thresholds)), np.float32)
        stage = self.model.manifest.stages[0]
        finest = "neighbours_0" in stage.inputs
        inputs = voxel_input([points], np.zeros((1, 3)), **stage.preprocessing, finest_neighbours=finest)
        boxes, scores = self.model.run(inputs, ["boxes", "scores"])
        return boxes, scores

    def _predict(self, points: Array) -> tuple[Array, Array]:
        return self.propose(points)


class RefinedDetector(PartA2Detector):
    """In a RefinedDetector, Part-A2 proposes on coarse voxels, and the refiner scores each proposal's RoI crop."""

    def top_proposals(self, points: Array) -> tuple[Array, Array]:
        """Returns the proposals that are worth refining, and their scores."""
        boxes, scores = self.propose(points)
        best = np.argsort(-scores.max(axis=1), kind="stable")[:_MAX_REFINED]
        best = best[scores[best].max(axis=1) >= _MIN_PROPOSAL_SCORE]
        return boxes[best], scores[best]

    def roi_crops(self, points: Array, proposals: Array) -> dict[str, Array]:
        """Returns the crops of the proposals, in the geometry that this model's refiner was trained on."""
        return roi_crops(points, proposals, RoiCropSpec(**self.model.manifest.stages[_REFINER_STAGE].preprocessing))

    def refine(self, points: Array, proposals: Array, proposal_scores: Array) -> tuple[Array, Array]:
        """Returns the refiner's box and class scores for each proposal."""
        if not len(proposals):
            return proposals, proposal_scores
        inputs = self.roi_crops(points, proposals) | {"proposal_scores": proposal_scores}
        boxes, scores = self.model.run(inputs, ["boxes", "scores"], _REFINER_STAGE)
        return rotate_boxes(boxes, bearings(proposals)), scores

    def warm_up(self) -> None:
        super().warm_up()
        floor = example_floor()
        self.refine(floor, *self.propose(floor))  # Nothing on a bare floor is otherwise worth refining.

    def _predict(self, points: Array) -> tuple[Array, Array]:
        return self.refine(points, *self.top_proposals(points))


class VoteNetDetector(_ArtifactDetector):
    """A VoteNetDetector runs VoteNet on each of the overlapping cubes of a cloud."""

    def _predict(self, points: Array) -> tuple[Array, Array]:
        preprocessing = self.model.manifest.stages[0].preprocessing
        all_boxes, all_scores = [], []
        for cube in cubes(down_sample(points, preprocessing["voxel_m"])):
            inputs = point_input([cube.points], np.zeros((1, 3)), preprocessing["layers"])
            boxes, scores = self.model.run(inputs, ["boxes", "scores"])
            own = cube.in_core(boxes[:, :3], _SEAM_SLACK_M)
            all_boxes.append(boxes[own])
            all_scores.append(scores[own])
        return np.concatenate(all_boxes), np.concatenate(all_scores)

    def _final_box(self, box: Array, boxes: Array, scores: Array) -> Array:
        """Returns the mean of the boxes that agree with this one, which is better than the best of them."""
        agreeing = iou(box[None], boxes)[0] > _AGREEING_IOU
        return blend(boxes[agreeing], scores[agreeing] ** 2 + 1e-12)
