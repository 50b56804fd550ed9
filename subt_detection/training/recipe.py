"""A recipe: all that decides a model, from the simulated worlds to the last training step."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from subt_detection.datasets.labels import class_name
from subt_detection.detectors.detection import ARTIFACTS
from subt_detection.errors import InputError
from subt_detection.schema import option, read_yaml, updated
from subt_detection.settings import Settings
from subt_detection.simulation.plan import Simulation

NETWORK_NAMES = ("parta2", "votenet", "resqnet")
PRESET_NAMES = ("compact", "paper", "rover")
ALIGNING_METHODS = ("geodesic", "point_dan", "at", "at_as")
METHODS = ("only_syn", "only_real", "syn_and_real", *ALIGNING_METHODS)


@dataclass(frozen=True)
class Augmentations:
    """The ResQNet paper's, each with the share of the clouds that it is applied to."""

    gaussian_noise: float = option(0.0, "On the heightmap image.", low=0, high=1)
    salt_and_pepper: float = option(0.0, "On the heightmap image.", low=0, high=1)
    periodic_noise: float = option(0.0, "On the heightmap image.", low=0, high=1)
    sensor_noise: float = option(0.0, "On the cloud.", low=0, high=1)
    down_sampling: float = option(0.0, "Of the cloud.", low=0, high=1)
    segment_removal: float = option(0.0, "From the cloud.", low=0, high=1)


@dataclass(frozen=True)
class Training:
    seed: int = option(0, "Decides the first weights and every batch.", low=0)
    network: str = option("parta2", "What is trained.", choices=NETWORK_NAMES)
    preset: str = option("compact", "The network's size; rover is Part-A2 with a judge.", choices=PRESET_NAMES)
    classes: tuple[str, ...] = option(ARTIFACTS, "Of Part-A2 and VoteNet. `train` adds the data's own.")
    class_weights: tuple[float, ...] = option(
        (1.2, 1.2, 1.0), "How often each is drawn; further classes get the highest.", low=0.01, high=100
    )
    steps: int = option(10_000, "Optimiser steps.", low=1)
    crops: int = option(12, "Crops a step, round artifacts and at random.", low=1, high=256)
    mined_crops: int = option(4, "Further crops a step, round the network's own false alarms.", low=0, high=32)
    crop_m: float = option(3.0, "A crop's mean diameter; 16 takes whole windows, for a GPU.", low=2, high=16)
    learning_rate: float = option(0.004, "The peak, after the warm-up.", low=1e-6, high=1)
    weight_decay: float = option(0.05, "Of the weight matrices.", low=0, high=1)
    mixed_precision: bool = option(True, "Use bfloat16 products where the processor has them.")
    validations: int = option(10, "Times a run that the held-out clouds are scored.", low=1, high=1000)
    augmentations: Augmentations = Augmentations()
    judge_share: float = option(1.0, "The judge's steps, which follow, as a multiple of those.", low=0.01, high=100)
    judge_batch: int = option(64, "Close-ups a step of the judge's.", low=1, high=8192)

    method: str = option("syn_and_real", "How simulated and real clouds are used.", choices=METHODS)
    real_ratio: float = option(2.0, "Real crops for each simulated one.", low=0.01, high=100)
    unlabelled_crops: int = option(4, "Further crops a step, of unlabelled clouds.", low=1, high=64)
    level: int = option(4, "Of the encoder, whose features are aligned.", low=2, high=4)
    alpha: float = option(0.1, "The alignment's full weight.", low=0, high=1000)
    alpha_ramp: float = option(1.5, "The share of the run in which it rises from 0 to that.", low=0.001, high=10)
    critic_steps: int = option(2, "The critic's updates for each of the network's.", low=1, high=20)
    gradient_penalty: float = option(10.0, "Its weight; with 0, the critic's weights are clipped.", low=0, high=1000)

    def __post_init__(self) -> None:
        if self.preset == "rover" and self.network != "parta2":
            raise InputError(f"the preset 'rover' is for parta2; {self.network} takes compact or paper")
        if self.network == "resqnet" and self.method in ALIGNING_METHODS:
            raise InputError(f"the method '{self.method}' is for parta2 and votenet; resqnet takes syn_and_real")
        if self.crops < 2 and self.method in ALIGNING_METHODS:
            raise InputError(f"the method '{self.method}' needs at least 2 crops, a simulated one and a real one")
        if list(self.classes) != list(dict.fromkeys(filter(None, map(class_name, self.classes)))):
            raise InputError(f"classes must be distinct names, spelled like fire_extinguisher, not {self.classes}")

    @property
    def whole_windows(self) -> bool:
        return self.crop_m >= 2 * Settings.max_range_m

    @property
    def judge_steps(self) -> int:
        return math.ceil(self.steps * self.judge_share) if self.preset == "rover" else 0

    @property
    def total_steps(self) -> int:
        return self.steps + self.judge_steps

    def class_weight(self, name: str) -> float:
        return dict(zip(self.classes, self.class_weights, strict=False)).get(name, max(self.class_weights))


@dataclass(frozen=True)
class Recipe:
    simulation: Simulation = field(default_factory=Simulation)
    training: Training = Training()


def read_recipe(path: Path) -> Recipe:
    return updated(Recipe(), read_yaml(path))
