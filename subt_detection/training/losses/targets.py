"""This module holds a batch's ground truth as tensors, and assigns a network's seeds to its objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from subt_detection.datasets.sample import GroundTruth
from subt_detection.training.networks.set_abstraction import to_sight

SKIN_M = 0.03  # Noise puts an object's points this far outside its box.
_IGNORED_M = 0.08  # Up to here, a seed may stand for both object and background.
_SOLE_M = 0.04  # The bottom of a box holds the floor too.


@dataclass(frozen=True)
class Targets:
    """Targets are a batch's ground truth, on the network's device."""

    truth: GroundTruth
    boxes: Tensor  # (N, 7)
    classes: Tensor  # (N,), as the network numbers them
    counted: Tensor  # (N,)

    @classmethod
    def of(cls, truth: GroundTruth, classes: Sequence[str], like: Tensor) -> "Targets":
        truth = truth.never_empty()
        numbers = [classes.index(label) if label in classes else 0 for label in truth.labels]
        boxes, counted = like.new_tensor(truth.boxes), like.new_tensor(truth.counted).bool()
        return cls(truth, boxes, like.new_tensor(numbers).long(), counted)

    def nearest(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Returns how far each position is outside its nearest box, and which box that is."""
        gaps_m, owners = outside_m(positions[:, None], self.boxes).min(1)
        return gaps_m, owners


@dataclass(frozen=True)
class Foreground:
    """The Foreground is the seeds that lie on a counted object."""

    seeds: Tensor  # (F,), indices
    owners: Tensor  # (F,), into the targets
    weights: Tensor  # (F,), of a loss over them
    ignored: Tensor  # (all seeds,): near enough to a box not to be called background

    @classmethod
    def of(cls, positions: Tensor, targets: Targets) -> "Foreground":
        gaps_m, owners = targets.nearest(positions)
        above_sole = positions[:, 2] > targets.boxes[owners, 2] - targets.boxes[owners, 5] / 2 + _SOLE_M
        seeds = ((gaps_m < SKIN_M) & above_sole & targets.counted[owners]).nonzero()[:, 0]
        return cls(seeds, owners[seeds], balanced_weights(owners[seeds]), gaps_m < _IGNORED_M)

    def focal_loss(self, logits: Tensor, targets: Targets) -> Tensor:
        """Returns the focal loss of every seed's class logits (all seeds, classes)."""
        target_scores = torch.zeros_like(logits)
        weights = (~self.ignored).float() / max(len(self.seeds), 50)
        target_scores[self.seeds, targets.classes[self.owners]] = 1
        weights[self.seeds] = self.weights
        errors = (logits.sigmoid() - target_scores).abs()
        losses = functional.binary_cross_entropy_with_logits(logits, target_scores, reduction="none") * errors**2
        return losses.sum(1) @ weights


def outside_m(points: Tensor, boxes: Tensor) -> Tensor:
    """Returns how far points (..., 3) lie outside the boxes (..., 7) that they broadcast against; negative inside."""
    headings = torch.stack([boxes[..., 6].cos(), boxes[..., 6].sin()], -1)
    return (to_sight(points - boxes[..., :3], headings).abs() - boxes[..., 3:6] / 2).amax(-1)


def balanced_weights(owners: Tensor) -> Tensor:
    """Returns weights that sum to 1. An extinguisher has a tenth of a survivor's seeds, but must count for more."""
    weights = torch.bincount(owners)[owners].float().rsqrt()
    return weights / weights.sum().clamp(min=1e-6)


def smooth_l1(errors: Tensor) -> Tensor:
    """Returns the smooth L1 loss of each row of errors."""
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=0.1).sum(1)
