"""Making a score the chance that the box is right, on held-out clouds."""

import torch
from torch import Tensor
from torch.nn import functional

from subt_detection.training.judging.examples import Examples
from subt_detection.training.networks.judge import Judge, evidence

_INERTIA = 10.0  # of the present values, which a few clouds should hardly move


def calibrate(judge: Judge, examples: Examples) -> None:
    """A logistic regression on the judge's logits and the proposer's, with an offset for each class."""
    with torch.no_grad():
        parts = zip(examples.clumps.split(256), examples.subjects.split(256), strict=True)
        logits = torch.cat([judge.opinion(clumps.float(), subjects)[0] for clumps, subjects in parts])
    heard, before = evidence(logits, examples.priors), torch.cat([judge.weights, judge.offsets])
    values = before.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([values], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        scores = heard @ values[:2] + values[2:]
        misfit = functional.binary_cross_entropy_with_logits(scores, examples.wanted, reduction="sum")
        (total := misfit + _INERTIA * (values - before).square().sum()).backward()
        return total

    optimiser.step(loss)
    judge.weights, judge.offsets = values[:2].detach().clone(), values[2:].detach().clone()
