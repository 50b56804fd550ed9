"""This module defines the ResQNet paper's classifier: LeNet, with two classes."""

from torch import Tensor, nn

from subt_detection.detectors.contours import PATCH_PX


class LeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        side = ((PATCH_PX - 4) // 2 - 4) // 2
        self.features = nn.Sequential(
            *(nn.Conv2d(1, 20, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(20, 50, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(50 * side**2, 500), nn.ReLU()),
        )
        self.output = nn.Linear(500, 2)

    def forward(self, patches: Tensor) -> Tensor:
        """Returns the chance (R,) that each patch (R, 1, PATCH_PX, PATCH_PX) shows a casualty."""
        return self.logits(patches).softmax(1)[:, 1]

    def logits(self, patches: Tensor) -> Tensor:
        logits: Tensor = self.output(self.features(patches))
        return logits.float()
