"""Adversarial training: a critic estimates the Wasserstein distance between the domains, and the encoder shrinks it.

The critic minimises L_D = D(real) - D(simulated) + lambda * penalty. The first two terms reach the encoder through
a gradient flip. The penalty does not: an encoder that maximised it would only unsettle the critic.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor

from subt_detection.training import ranks
from subt_detection.training.networks.layers import pooled
from subt_detection.training.recipe import Training
from subt_detection.training.sim_to_real.alignment import Alignment
from subt_detection.training.sim_to_real.critics import Critic
from subt_detection.training.sim_to_real.sites import Sites

_LEARNING_RATE = 0.0005
_CLIP = 0.01  # of every weight, in a plain WGAN


class Adversary(Alignment):
    def __init__(self, critic: Critic, plan: Training) -> None:
        super().__init__(plan.level)
        self.critic, self._plan = critic, plan
        self.optimisers = [torch.optim.Adam(critic.parameters(), _LEARNING_RATE, betas=(0.5, 0.9), fused=True)]

    def forward(self, sites: Sites, alpha: float) -> tuple[Tensor, Tensor]:
        loss = self._wasserstein_loss(replace(sites, features=gradient_reversal(sites.features, alpha)))
        return loss, -loss.detach()

    def learn(self, rng: Generator, sites: Sites) -> None:
        """On the step's own features, which spares encoding further batches. The next step's gap is on unseen ones."""
        (optimiser,), sites = self.optimisers, replace(sites, features=sites.features.detach())
        for _ in range(self._plan.critic_steps):
            loss = self._wasserstein_loss(sites)
            if self._plan.gradient_penalty:
                penalty = gradient_penalty(self.critic, replace(sites, features=sites.mixed(rng)))
                loss = loss + self._plan.gradient_penalty * penalty
            optimiser.zero_grad()
            loss.backward()
            ranks.average_gradients(self.critic.parameters())
            optimiser.step()
            if not self._plan.gradient_penalty:
                for weight in self.critic.parameters():
                    weight.detach().clamp_(-_CLIP, _CLIP)

    def _wasserstein_loss(self, sites: Sites) -> Tensor:
        signed_shares = sites.real / sites.real.sum() - ~sites.real / (~sites.real).sum()
        loss: Tensor = self.critic(sites) @ sites.tensor(signed_shares).float()
        return loss


def gradient_penalty(critic: Callable[[Sites], Tensor], sites: Sites) -> Tensor:
    """The mean over the crops of (|gradient| - 1)^2, the gradient being of a crop's score by all its features."""
    features = sites.features.detach().requires_grad_()
    (gradient,) = torch.autograd.grad(critic(replace(sites, features=features)).sum(), features, create_graph=True)
    squares = pooled(gradient.square().sum(1, keepdim=True), sites.tensor(sites.crops), len(sites.real), "sum")
    return ((squares + 1e-12).sqrt() - 1).square().mean()


def gradient_reversal(features: Tensor, alpha: float) -> Tensor:
    """The same features, through which the gradient passes back reversed and scaled by alpha."""
    result: Tensor = _Flip.apply(features, alpha)
    return result


class _Flip(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, alpha: float) -> Tensor:
        ctx.alpha = alpha
        return features.view_as(features)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return -ctx.alpha * gradient, None
