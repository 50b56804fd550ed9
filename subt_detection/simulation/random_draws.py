"""This module holds the random draws that the simulator makes everywhere."""

from collections.abc import Mapping
from typing import TypeVar

from numpy.random import Generator

Choice = TypeVar("Choice")


def weighted_choice(rng: Generator, weights: Mapping[Choice, float]) -> Choice:
    """Returns one key, each as likely as its weight."""
    total = sum(weights.values())
    return list(weights)[rng.choice(len(weights), p=[weight / total for weight in weights.values()])]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Returns a size between the limits, as likely to fall in one octave as in another."""
    return float(low * (high / low) ** rng.random())


def random_sign(rng: Generator) -> int:
    return 1 if rng.random() < 0.5 else -1


def random_darkness(rng: Generator, chance: float) -> float:
    """Returns a material's darkness: with that chance it swallows most light or all, and else none."""
    return min(rng.uniform(0.4, 1.4), 1) if rng.random() < chance else 0
