"""The LeNet's batches and loss."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from subt_detection.detectors.contours import contour_regions, patches
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.overlap import containment, iou
from subt_detection.training.networks.lenet import LeNet
from subt_detection.training.precision import Precision
from subt_detection.training.recipe import Training
from subt_detection.training.resqnet.views import View, random_views
from subt_detection.training.sources import Sources

_BODY_IOU = 0.25
_TOUCHING = 0.1  # A region that shares more with a body, and yet is not that body, is left out.


@dataclass(frozen=True)
class Patches:
    images: Array  # (R, 1, PATCH_PX, PATCH_PX)
    casualty: Array  # (R,)


def labelled_patches(view: View) -> tuple[Array, Array]:
    """The patches of the view's casualties, and those of its other regions."""
    boxes, squares = contour_regions(view.heightmap)
    body = (iou(boxes, view.truth.boxes[view.truth.counted]) > _BODY_IOU).any(axis=1)
    other = ~(containment(boxes, view.truth.boxes) > _TOUCHING).any(axis=1)
    return patches(view.image, squares[body]), patches(view.image, squares[other])


def draw_batch(rng: Generator, sources: Sources, plan: Training, _: LeNet) -> Patches:
    """As many casualties as other things."""
    bodies: list[Array] = []
    others: list[Array] = []
    supply = random_views(rng, sources, plan, local_ground=False)
    half = (plan.crops + 1) // 2
    while min(len(bodies), len(others)) < half:
        found = labelled_patches(next(supply))
        bodies.extend(found[0])
        others.extend(found[1])
    return Patches(np.stack(bodies[:half] + others[:half]), np.arange(2 * half) < half)


def losses(network: LeNet, batch: Patches, precision: Precision) -> dict[str, Tensor]:
    images, casualty = (torch.from_numpy(one).to(network.output.weight.device) for one in vars(batch).values())
    with precision():
        logits = network.logits(images)
    return {"class": functional.cross_entropy(logits, casualty.long())}
