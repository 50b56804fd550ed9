"""This module computes the refiner's loss."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from subt_detection.training.data.roi_examples import RoiExamples
from subt_detection.training.losses.targets import SKIN_M, outside_m, smooth_l1
from subt_detection.training.networks import box_code
from subt_detection.training.networks.refiner import Refiner
from subt_detection.training.precision import Autocast


def refiner_loss(refiner: Refiner, batch: RoiExamples, autocast: Autocast) -> dict[str, Tensor]:
    """Returns the weighted terms: of the class scores, of the boxes, and of which point groups lie on the object."""
    with autocast():
        logits, codes, group_logits = refiner.predict(batch.point_groups, batch.proposals)
    classes = logits.shape[1]

    errors = codes - box_code.encode(batch.gt_boxes)
    errors = torch.cat([2 * errors[:, :3] / refiner.warp_scale_m(batch.proposals), errors[:, 3:]], 1)
    box_weights = batch.target_scores.amax(1)

    group_centres = batch.point_groups[:, :, 0] + batch.proposals[:, None, :3]
    on_object = outside_m(group_centres, batch.gt_boxes[:, None]) < SKIN_M
    group_targets = on_object[:, :, None] * batch.target_scores[:, None]
    return {
        "refiner_scores": classes * binary_cross_entropy_with_logits(logits, batch.target_scores),
        "refiner_boxes": 0.3 * smooth_l1(errors) @ box_weights / box_weights.sum().clamp(min=4),
        "refiner_groups": 2 * classes * binary_cross_entropy_with_logits(group_logits, group_targets),
    }
