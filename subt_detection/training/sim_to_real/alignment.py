"""This module defines what a sim-to-real method adds to the training of an encoder."""

from abc import ABC, abstractmethod

from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import Optimizer

from subt_detection.training.sim_to_real.feature_batch import FeatureBatch


class Alignment(nn.Module, ABC):
    """An Alignment pulls one encoder level's simulated and real features together."""

    def __init__(self, level: int) -> None:
        super().__init__()
        self.level = level  # of the encoder, from 1
        self.optimisers: list[Optimizer] = []  # of its own weights

    @abstractmethod
    def forward(self, batch: FeatureBatch, alpha: float) -> tuple[Tensor, Tensor]:
        """Returns the term to add to the network's loss, and the gap between the domains as this method measures it."""

    def learn(self, rng: Generator, batch: FeatureBatch) -> None:
        """Trains its own weights, if it has any, after the network's step."""
