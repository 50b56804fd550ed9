"""This module codes a box's shape as VoteNet does: a heading bin and a size template, each with a residual.

A box has no front, so the bins of 30 degrees span half a turn. The templates are sizes, not classes: a survivor may sit
or lie, and a user's own class needs none of its own.
"""

import torch
from torch import Tensor
from torch.nn import functional

_BINS = 6
_BIN_RAD = torch.pi / _BINS
_TEMPLATES_M = (
    (0.25, 0.22, 0.18),
    (0.2, 0.15, 0.5),
    (0.5, 0.2, 0.17),
    (0.34, 0.25, 0.45),
    (0.5, 0.35, 0.25),
    (0.95, 0.6, 0.8),
    (1.3, 0.7, 0.55),
    (1.7, 0.7, 0.3),
)
_PARTS = [_BINS, _BINS, len(_TEMPLATES_M), 3 * len(_TEMPLATES_M)]
SIZE = sum(_PARTS)


def decode(centres: Tensor, shapes: Tensor, bearings: Tensor) -> Tensor:
    """Returns boxes (P, 7). Each heading is predicted from its bearing (P, 2)."""
    bin_logits, bin_residuals, size_logits, size_residuals = shapes.split(_PARTS, 1)
    bins, templates = bin_logits.argmax(1, keepdim=True), size_logits.argmax(1)
    sight_rad = torch.atan(bearings[:, 1:] / (bearings[:, :1] + 1e-12))
    yaws = sight_rad + (bins + bin_residuals.gather(1, bins) / 2) * _BIN_RAD
    sizes = shapes.new_tensor(_TEMPLATES_M)[templates] * _of_template(size_residuals, templates).clamp(-2, 2).exp()
    return torch.cat([centres, sizes, yaws], 1)


def errors(shapes: Tensor, boxes: Tensor, bearings: Tensor) -> Tensor:
    """Returns the loss (P,) of each shape for its true box, with VoteNet's weights."""
    bin_logits, bin_residuals, size_logits, size_residuals = shapes.split(_PARTS, 1)
    across = boxes[:, 4] > boxes[:, 3]
    sizes = torch.where(across[:, None], boxes[:, [4, 3, 5]], boxes[:, 3:6])
    headings = (boxes[:, 6] + across * torch.pi / 2 - torch.atan2(bearings[:, 1], bearings[:, 0])) / _BIN_RAD
    bins = headings.round().long() % _BINS
    ratios = (sizes[:, None] / sizes.new_tensor(_TEMPLATES_M)).log()
    templates = ratios.square().sum(2).argmin(1)
    classification = functional.cross_entropy(bin_logits, bins, reduction="none")
    classification = classification + functional.cross_entropy(size_logits, templates, reduction="none")
    heading_errors = functional.huber_loss(
        bin_residuals.gather(1, bins[:, None])[:, 0], 2 * (headings - headings.round()), reduction="none"
    )
    size_errors = functional.smooth_l1_loss(
        _of_template(size_residuals, templates), _of_template(ratios.flatten(1), templates), reduction="none", beta=0.1
    )
    return 0.1 * classification + heading_errors + size_errors.mean(1)


def _of_template(triples: Tensor, templates: Tensor) -> Tensor:
    return triples.gather(1, 3 * templates[:, None] + torch.arange(3, device=triples.device))
