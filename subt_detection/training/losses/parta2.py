"""This module computes Part-A2's loss."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from subt_detection.geometry.overlap import containment, iou
from subt_detection.training.losses.targets import Foreground, Targets, smooth_l1
from subt_detection.training.networks import box_code
from subt_detection.training.networks.parta2 import PartA2, Seeds

_TARGET_IOU = (0.1, 0.35)  # A box's target score rises from 0 to 1 over this span, round the 0.25 that counts as a hit.


def parta2_loss(network: PartA2, seeds: Seeds, targets: Targets) -> dict[str, Tensor]:
    """Returns the weighted terms of the seeds and of the RoIs."""
    return _seed_loss(seeds, targets) | _roi_loss(network, seeds, targets)


def _seed_loss(seeds: Seeds, targets: Targets) -> dict[str, Tensor]:
    foreground = Foreground.of(seeds.positions, targets)
    chosen = foreground.seeds
    own = box_code.facing_away(targets.boxes[foreground.owners], seeds.bearings[chosen])
    parts = (box_code.rotate_z(seeds.positions[chosen] - own[:, :3], -own[:, 6]) / own[:, 3:6] + 0.5).clamp(0, 1)
    part_errors = functional.binary_cross_entropy_with_logits(seeds.parts[chosen], parts, reduction="none")
    errors = seeds.codes[chosen] - box_code.encode(own)
    errors = torch.cat([errors[:, :3] / own[:, 3:6].mean(1, keepdim=True) * 2, errors[:, 3:]], 1)
    return {
        "foreground": 3 * foreground.focal_loss(seeds.logits, targets),
        "parts": part_errors.sum(1) @ foreground.weights,
        "votes": 0.6 * smooth_l1(errors) @ foreground.weights,
    }


def _roi_loss(network: PartA2, seeds: Seeds, targets: Targets) -> dict[str, Tensor]:
    truth = targets.truth
    rois, roi_scores = network.propose(seeds)
    logits, residuals = network.aggregate_parts(seeds, rois, roi_scores)

    def overlaps(found: Tensor) -> Tensor:
        return rois.new_tensor(iou(found.detach().cpu().numpy(), truth.boxes)) * targets.counted

    best, owners = overlaps(rois).max(1)
    near = best > _TARGET_IOU[0]
    errors = residuals[near] - box_code.residuals(targets.boxes[owners[near]], rois[near])

    quality = overlaps(box_code.apply_residuals(rois, residuals)).gather(1, owners[:, None])
    target_quality = ((quality - _TARGET_IOU[0]) / (_TARGET_IOU[1] - _TARGET_IOU[0])).clamp(0, 1)
    target_scores = functional.one_hot(targets.classes[owners], network.classes) * target_quality
    on_ignored = np.any(containment(rois.cpu().numpy(), truth.boxes[~truth.counted]) > 0.2, axis=1)
    scored = near | ~torch.from_numpy(on_ignored).to(near.device)
    scoring = functional.binary_cross_entropy_with_logits(logits[scored], target_scores[scored], reduction="sum")
    return {
        "scores": scoring / scored.sum().clamp(min=16),
        "refinement": 0.5 * smooth_l1(errors).sum() / near.sum().clamp(min=4),
    }
