"""Random draws that the simulator makes everywhere."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator

Choice = TypeVar("Choice")


def weighted_choice(rng: Generator, weights: Mapping[Choice, float]) -> Choice:
    """One key, each as likely as its weight."""
    shares = np.array(list(weights.values()), float)
    return list(weights)[rng.choice(len(shares), p=shares / shares.sum())]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A size between the limits, as likely to fall in one octave as in another."""
    return float(low * (high / low) ** rng.random())


def random_sign(rng: Generator) -> int:
    return 1 if rng.random() < 0.5 else -1
