"""This module codes boxes for a network, with no jump where a box is square or rotated by half a turn.

A code is the centre (3), the logs of the footprint's mean side and of the height (2), and the elongation (2):
log(length / width) times the cosine and sine of twice the yaw. Codes of one object can be averaged.
"""

import torch
from torch import Tensor

CODE_SIZE = 7


def encode(boxes: Tensor) -> Tensor:
    length, width, height = boxes[:, 3:6].log().unbind(1)
    stretch, double_yaw = length - width, 2 * boxes[:, 6]
    shape = [(length + width) / 2, height, stretch * double_yaw.cos(), stretch * double_yaw.sin()]
    return torch.cat([boxes[:, :3], torch.stack(shape, 1)], 1)


def decode(codes: Tensor) -> Tensor:
    """Returns boxes whose length is their longer side."""
    side, height, cos, sin = codes[:, 3:].clamp(-4, 4).unbind(1)
    stretch = (cos * cos + sin * sin).sqrt()
    yaw = torch.atan(sin / (cos + 1e-12)) / 2 + (cos + 1e-12 < 0) * (torch.pi / 2)
    shape = [(side + stretch / 2).exp(), (side - stretch / 2).exp(), height.exp(), yaw]
    return torch.cat([codes[:, :3], torch.stack(shape, 1)], 1)


def rotate_z(vectors: Tensor, yaws: Tensor) -> Tensor:
    """Returns the rows, each rotated in its first two columns by its own yaw."""
    cos, sin = yaws.cos()[:, None], yaws.sin()[:, None]
    x, y = vectors[:, :1], vectors[:, 1:2]
    return torch.cat([x * cos - y * sin, x * sin + y * cos, vectors[:, 2:]], 1)


def facing_away(boxes: Tensor, bearings: Tensor) -> Tensor:
    """Returns the same boxes with their +x pointing away from the sensor, so that their parts have a front."""
    towards = rotate_z(bearings, -boxes[:, 6])[:, :1] < 0
    return torch.cat([boxes[:, :6], boxes[:, 6:] + towards * torch.pi], 1)


def residuals(boxes: Tensor, proposals: Tensor) -> Tensor:
    """Returns the change of code that takes each proposal to its box, in the proposal's own frame."""
    centres = rotate_z(boxes[:, :3] - proposals[:, :3], -proposals[:, 6]) / proposals[:, 3:6]
    local = torch.cat([centres, boxes[:, 3:6], boxes[:, 6:] - proposals[:, 6:]], 1)
    return encode(local) - _own_code(proposals)


def apply_residuals(proposals: Tensor, offsets: Tensor) -> Tensor:
    """Returns the boxes of which these are the `residuals`."""
    local = decode(_own_code(proposals) + offsets)
    centres = proposals[:, :3] + rotate_z(local[:, :3] * proposals[:, 3:6], proposals[:, 6])
    return torch.cat([centres, local[:, 3:6], local[:, 6:] + proposals[:, 6:]], 1)


def _own_code(boxes: Tensor) -> Tensor:
    return encode(boxes * boxes.new_tensor([0, 0, 0, 1, 1, 1, 0]))
