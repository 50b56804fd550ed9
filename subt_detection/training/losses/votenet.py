"""This module computes VoteNet's standard loss: votes + 0.5 objectness + box + 0.1 class."""

import torch
from torch import Tensor
from torch.nn import functional

from subt_detection.training.losses.targets import Foreground, Targets, balanced_weights, smooth_l1
from subt_detection.training.networks import binned_boxes
from subt_detection.training.networks.votenet import Proposals, Votes

_NEAR_M, _FAR_M = 0.3, 0.6  # From a true centre: a cluster is an object within the first, and none beyond the second.
_OBJECTNESS_WEIGHTS = (0.2, 0.8)


def votenet_loss(votes: Votes, proposals: Proposals, targets: Targets) -> dict[str, Tensor]:
    """Returns the weighted terms. Scored seeds add one of their own."""
    foreground = Foreground.of(votes.seeds, targets)
    misses_m = votes.positions[foreground.seeds] - targets.boxes[foreground.owners, :3]
    terms = {"votes": misses_m.abs().sum(1) @ foreground.weights} | _proposal_loss(votes, proposals, targets)
    if votes.logits is not None:
        terms["foreground"] = 2 * foreground.focal_loss(votes.logits, targets)
    return terms


def _proposal_loss(votes: Votes, proposals: Proposals, targets: Targets) -> dict[str, Tensor]:
    clusters = votes.positions[proposals.leaders].detach()
    distances_m, owners = (clusters[:, None] - targets.boxes[:, :3]).norm(dim=2).min(1)
    gaps_m, nearest = targets.nearest(clusters)
    near = (distances_m < _NEAR_M) & targets.counted[owners]
    scored = near | ((distances_m > _FAR_M) & ((gaps_m > 0) | targets.counted[nearest]))
    weights = clusters.new_tensor(_OBJECTNESS_WEIGHTS)
    objectness = functional.cross_entropy(proposals.objectness, near.long(), weights, reduction="none")

    chosen = torch.nonzero(near)[:, 0]
    owners = owners[chosen]
    boxes, box_weights = targets.boxes[owners], balanced_weights(owners)
    shapes = binned_boxes.errors(proposals.shapes[chosen], boxes, votes.bearings[proposals.leaders[chosen]])
    classes = functional.cross_entropy(proposals.logits[chosen], targets.classes[owners], reduction="none")
    return {
        "objectness": 0.5 * objectness @ scored.float() / (weights[near.long()] @ scored.float()).clamp(min=1),
        "boxes": (smooth_l1(proposals.centres[chosen] - boxes[:, :3]) + shapes) @ box_weights,
        "classes": 0.1 * classes @ box_weights,
    }
