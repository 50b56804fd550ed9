"""What the judge is trained to say, and the changes that must not sway it."""

import torch
from torch import Tensor
from torch.nn import functional

from subt_detection.training.judging.examples import Examples
from subt_detection.training.networks import box_code
from subt_detection.training.networks.judge import Judge, focus_of
from subt_detection.training.networks.targets import SKIN_M, outside_m, robust
from subt_detection.training.precision import Precision

_SCALING, _TILT, _SHIFT_M, _BOX_ERROR, _MOST_NOISE_M = 0.04, 0.025, 0.02, 0.08, 0.012
_MOST_LOST_SHARE = 0.3


def losses(judge: Judge, batch: Examples, precision: Precision) -> dict[str, Tensor]:
    batch = _augmented(batch)
    with precision():
        logits, codes, clump_logits = judge.opinion(batch.clumps, batch.subjects)
    errors, rightness = codes - box_code.encode(batch.boxes), batch.wanted.amax(1)
    errors = torch.cat([2 * errors[:, :3] / focus_of(batch.subjects), errors[:, 3:]], 1)
    on_object = outside_m(batch.clumps[:, :, 0] + batch.subjects[:, None, :3], batch.boxes[:, None]) < SKIN_M
    wanted_of_clumps, classes = on_object[:, :, None] * batch.wanted[:, None], logits.shape[1]
    return {
        "verdicts": classes * functional.binary_cross_entropy_with_logits(logits, batch.wanted),
        "judged_boxes": 0.3 * robust(errors) @ rightness / rightness.sum().clamp(min=4),
        "clumps": 2 * classes * functional.binary_cross_entropy_with_logits(clump_logits, wanted_of_clumps),
    }


def _augmented(batch: Examples) -> Examples:
    """Mirrored, stretched, tilted and noisier, with points lost and the proposal a little off."""
    clumps, subjects, boxes = batch.clumps.float(), batch.subjects, batch.boxes

    def normal(columns: int) -> Tensor:
        return torch.randn(len(clumps), columns, device=clumps.device)

    def some(*shape: int) -> Tensor:
        """A strength for each example: none for half of them."""
        return (2 * torch.rand(len(clumps), *shape, device=clumps.device) - 1).clamp(min=0)

    mirror = torch.where(normal(1) < 0, -1.0, 1.0)
    wider, taller = (_SCALING * (normal(1) + normal(2))).exp().split(1, 1)
    scales, shifts = torch.cat([wider, wider * mirror, taller], 1), _SHIFT_M * normal(3)
    clumps = clumps * scales[:, None, None] + shifts[:, None, None]
    clumps[..., 2] += (clumps[..., :2] * _TILT * normal(2)[:, None, None]).sum(3)
    clumps[..., 0] += _MOST_NOISE_M * some(1, 1) * torch.randn_like(clumps[..., 0])
    clumps = torch.where(torch.rand_like(clumps[..., :1]) < some(1, 1, 1) / 2, clumps[:, :, :1], clumps)
    lost = torch.rand_like(clumps[:, :, :1, :1]) < _MOST_LOST_SHARE * some(1, 1, 1)
    clumps = torch.where(lost, clumps.roll(1, 1), clumps)

    centres = subjects[:, :3] + (boxes[:, :3] - subjects[:, :3]) * scales + shifts
    boxes = torch.cat([centres, boxes[:, 3:6] * scales.abs(), boxes[:, 6:] * mirror], 1)
    sizes = subjects[:, 3:6] * scales.abs() * (_BOX_ERROR * normal(3)).exp()
    subjects = torch.cat([subjects[:, :3], sizes, subjects[:, 6:] * mirror + _BOX_ERROR * normal(1)], 1)
    return batch._replace(clumps=clumps, subjects=subjects, boxes=boxes)
