"""This module defines our own form of ResQNet, a fully convolutional network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from subt_detection.detectors.heightmap_input import CHANNELS
from subt_detection.training.networks import box_code

_WIDTHS = (32, 64, 96)  # at 2, 4 and 8 cells of the heightmap


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_convolution(width, width), nn.ReLU(True), _convolution(width, width))

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features), inplace=True)


class HeatMap(nn.Module):
    """The HeatMap network gives a heat map of body centres, and a box at each of its cells."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS
        self.fine = nn.Sequential(
            _convolution(CHANNELS, fine, 4, 2), nn.ReLU(True), _convolution(fine, fine), nn.ReLU(True)
        )
        self.middle = nn.Sequential(_convolution(fine, middle, 3, 2), nn.ReLU(True), _Residual(middle))
        self.coarse = nn.Sequential(
            _convolution(middle, coarse, 3, 2),
            nn.ReLU(True),
            _Residual(coarse),
            _Residual(coarse),
            _convolution(coarse, middle, 1),
        )
        self.head = nn.Sequential(nn.ReLU(True), _convolution(middle, middle), nn.ReLU(True))
        self.output = nn.Conv2d(middle, 1 + box_code.CODE_SIZE, 1)
        with torch.no_grad():
            self.output.weight *= 0.1
            self.output.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0.15, 0, -1.1, 0, 0]))  # rare, and a body's size

    def forward(self, heightmaps: Tensor) -> tuple[Tensor, Tensor]:
        """Returns boxes (B, rows / 4, columns / 4, 7), each from its cell's centre on the ground, and their scores."""
        logits, codes = self.predict(heightmaps)
        return box_code.decode(codes.flatten(0, 2)).reshape(codes.shape), logits.sigmoid()

    def predict(self, heightmaps: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the logit and the box code of each cell."""
        middle = self.middle(self.fine(heightmaps))
        merged = middle + functional.interpolate(self.coarse(middle), scale_factor=2.0)
        output = self.output(self.head(merged)).float().permute(0, 2, 3, 1)
        return output[..., 0], output[..., 1:]
