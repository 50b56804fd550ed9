"""One step of training, the same for every network and method."""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from subt_detection.training import ranks
from subt_detection.training.checkpoint import Checkpoint, flattened_state, restore_state
from subt_detection.training.designs import Lesson
from subt_detection.training.judging import lesson
from subt_detection.training.muon import Muon
from subt_detection.training.precision import best_device, has_bfloat16, precision_of
from subt_detection.training.recipe import Training
from subt_detection.training.sim_to_real.methods import alignment_of, alpha_at
from subt_detection.training.sim_to_real.sites import Sites

_WARM_UP_SHARE = 0.02
_COOL_DOWN_SHARE = 0.6
_MAX_GRADIENT = 5.0


class Learner:
    """Of the stage that follows the checkpoint: the network's, or then its judge's. `steps` are that stage's."""

    def __init__(self, start: Checkpoint) -> None:
        self._recipe, self._plan, self._design = start.recipe, start.recipe.training, start.design
        device = best_device()
        halved = self._plan.mixed_precision and has_bfloat16(device)
        self._precision = precision_of(device, halved=halved)
        self.network = start.network.to(device).train()
        self.judge = start.judge if start.step >= self._plan.steps else None
        before, last = (self._plan.steps, self._plan.total_steps) if self.judge else (0, self._plan.steps)
        self.steps = range(before + 1, last + 1)
        weights = self.network.named_parameters()
        self._weights = {name: weight for name, weight in weights if name.startswith("judge.") == bool(self.judge)}
        self._optimisers = _optimisers(self._weights, self._plan, torch.bfloat16 if halved else torch.float32)
        torch.manual_seed(self._plan.seed)
        self.alignment = None if self.judge else alignment_of(self._plan, self.network)
        if self.alignment:
            self.alignment.load_state_dict(start.training_state, strict=False)  # A new run has none.
        restore_state(self._every_optimiser(), start.training_state if start.step in self.steps else {})

    def step(self, number: int, batch: Any) -> dict[str, float]:
        """The batch's losses; where features are aligned, also their `gap` before this step."""
        plan, (terms, levels) = self._plan, self._lesson(batch)
        loss = torch.stack(list(terms.values())).sum()
        if self.alignment:
            sites = Sites.of(levels[self.alignment.level - 1], batch.shifts_m, batch.real)
            term, terms["gap"] = self.alignment(sites, alpha_at(number, plan))
            loss = loss + term
        self.network.zero_grad()
        loss.backward()
        ranks.average_gradients(self._weights.values())
        torch.nn.utils.clip_grad_norm_(self._weights.values(), _MAX_GRADIENT, error_if_nonfinite=True)
        progress = (self.steps.index(number) + 1) / (len(self.steps) + 1)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = plan.learning_rate * _schedule(progress)
            optimiser.step()
        if self.alignment:
            self.alignment.learn(np.random.default_rng([plan.seed, number, ranks.rank(), 1]), sites)
        return dict(zip(terms, torch.stack(list(terms.values())).tolist(), strict=True))

    def checkpoint(self, step: int) -> Checkpoint:
        state = flattened_state(self._every_optimiser()) | (self.alignment.state_dict() if self.alignment else {})
        return Checkpoint(self._recipe, self.network, step, state)

    def _lesson(self, batch: Any) -> Lesson:
        if self.judge:
            return lesson.losses(self.judge, batch, self._precision), ()
        return self._design.lesson(self.network, batch, self._precision)

    def _every_optimiser(self) -> list[Optimizer]:
        return [*self._optimisers, *(self.alignment.optimisers if self.alignment else [])]


def _optimisers(weights: dict[str, nn.Parameter], plan: Training, dtype: torch.dtype) -> list[Optimizer]:
    """Muon for the hidden matrices and image kernels, and AdamW for the rest."""
    hidden = {name: weight.ndim in (2, 4) and "output" not in name for name, weight in weights.items()}
    matrices = [weight for name, weight in weights.items() if hidden[name]]
    others = [weight for name, weight in weights.items() if not hidden[name]]
    return [
        Muon(matrices, plan.weight_decay, dtype),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]


def _schedule(progress: float) -> float:
    return min(progress / _WARM_UP_SHARE, 1, (1 - progress) / _COOL_DOWN_SHARE)
