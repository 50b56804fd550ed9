"""This module trains adversarially: a critic estimates the domains' Wasserstein distance, and the encoder cuts it.

The critic minimises L_D = D(real) - D(simulated) + lambda * penalty. The first two terms reach the encoder through a
gradient reversal. The penalty does not: an encoder that maximised it would only unsettle the critic.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor

from subt_detection.training import distributed
from subt_detection.training.networks.layers import pooled
from subt_detection.training.recipe import Training
from subt_detection.training.sim_to_real.alignment import Alignment
from subt_detection.training.sim_to_real.critics import Critic
from subt_detection.training.sim_to_real.feature_batch import FeatureBatch

_LEARNING_RATE = 0.0005
_CLIP = 0.01  # of every weight, in a plain WGAN


class Adversary(Alignment):
    def __init__(self, critic: Critic, config: Training) -> None:
        super().__init__(config.level)
        self.critic, self._config = critic, config
        self.optimisers = [torch.optim.Adam(critic.parameters(), _LEARNING_RATE, betas=(0.5, 0.9), fused=True)]

    def forward(self, batch: FeatureBatch, alpha: float) -> tuple[Tensor, Tensor]:
        loss = self._wasserstein_loss(replace(batch, features=gradient_reversal(batch.features, alpha)))
        return loss, -loss.detach()

    def learn(self, rng: Generator, batch: FeatureBatch) -> None:
        """Trains the critic on the step's own features, which spares encoding more. The next gap is on unseen ones."""
        (optimiser,), batch = self.optimisers, replace(batch, features=batch.features.detach())
        for _ in range(self._config.critic_steps):
            loss = self._wasserstein_loss(batch)
            if self._config.gradient_penalty:
                penalty = gradient_penalty(self.critic, replace(batch, features=batch.mixed(rng)))
                loss = loss + self._config.gradient_penalty * penalty
            optimiser.zero_grad()
            loss.backward()
            distributed.average_gradients(self.critic.parameters())
            optimiser.step()
            if not self._config.gradient_penalty:
                for weight in self.critic.parameters():
                    weight.detach().clamp_(-_CLIP, _CLIP)

    def _wasserstein_loss(self, batch: FeatureBatch) -> Tensor:
        signed_weights = batch.real / batch.real.sum() - ~batch.real / (~batch.real).sum()
        loss: Tensor = self.critic(batch) @ batch.tensor(signed_weights).float()
        return loss


def gradient_penalty(critic: Callable[[FeatureBatch], Tensor], batch: FeatureBatch) -> Tensor:
    """Returns the mean over the crops of (|gradient| - 1)^2, the gradient being of a crop's score by its features."""
    features = batch.features.detach().requires_grad_()
    (gradient,) = torch.autograd.grad(critic(replace(batch, features=features)).sum(), features, create_graph=True)
    squares = pooled(gradient.square().sum(1, keepdim=True), batch.tensor(batch.crops), len(batch.real), "sum")
    return ((squares + 1e-12).sqrt() - 1).square().mean()


def gradient_reversal(features: Tensor, alpha: float) -> Tensor:
    """Returns the same features, through which the gradient passes back reversed and scaled by alpha."""
    result: Tensor = _GradientReversal.apply(features, alpha)
    return result


class _GradientReversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, alpha: float) -> Tensor:
        ctx.alpha = alpha
        return features.view_as(features)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return -ctx.alpha * gradient, None
