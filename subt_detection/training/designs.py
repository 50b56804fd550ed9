"""Every network that a recipe can name, with all that training and export need to know of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from subt_detection.detectors.contours import PATCH_PX
from subt_detection.detectors.detection import CASUALTY
from subt_detection.detectors.heightmap_input import CHANNELS
from subt_detection.geometry.arrays import Array
from subt_detection.settings import Sensor
from subt_detection.training import crop_batches
from subt_detection.training.crop_batches import Batch
from subt_detection.training.networks import parta2, parta2_loss, votenet, votenet_loss
from subt_detection.training.networks.backbone import Backbone, Encoding
from subt_detection.training.networks.heat_map import HeatMap
from subt_detection.training.networks.lenet import LeNet
from subt_detection.training.networks.targets import Targets
from subt_detection.training.precision import Precision
from subt_detection.training.recipe import Training
from subt_detection.training.resqnet import heat_training, lenet_training
from subt_detection.training.resqnet.views import CELL_M
from subt_detection.training.sources import Sources

Lesson = tuple[dict[str, Tensor], Sequence[Encoding]]  # a batch's losses, and the encoder's levels to align


@dataclass(frozen=True)
class Design:
    kind: str  # as in `detectors.kinds`
    sensor: Sensor
    classes: tuple[str, ...]
    preprocessing: dict[str, Any]
    build: Callable[[], nn.Module]
    draw_batch: Callable[[Generator, Sources, Training, Any], Any]  # with a recent copy of the network, to mine
    lesson: Callable[[Any, Any, Precision], Lesson]  # of the network on such a batch
    example_inputs: Callable[[], dict[str, Array]]
    outputs: tuple[str, ...] = ("boxes", "scores")
    free_input_axes: tuple[int, ...] = (0,)
    free_output_axes: tuple[int, ...] = (0,)


@cache
def design_of(plan: Training) -> Design:
    if plan.network == "parta2":
        return _of_backbone(plan, partial(parta2.PartA2, parta2.PRESETS[plan.preset]), _parta2_lesson)
    if plan.network == "votenet":
        return _of_backbone(plan, partial(votenet.VoteNet, votenet.PRESETS[plan.preset]), _votenet_lesson)
    return _RESQNETS[plan.preset]


def _of_backbone(plan: Training, build: Callable[[int], Backbone], lesson: Callable[..., Lesson]) -> Design:
    with torch.device("meta"):
        shell = build(len(plan.classes))
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (500, 3))
    return Design(
        "parta2_judged" if plan.judge_steps else plan.network,
        "lidar",
        plan.classes,
        shell.preprocessing,
        partial(build, len(plan.classes)),
        crop_batches.draw_batch,
        partial(lesson, plan.classes),
        lambda: shell.inputs([points], np.zeros((1, 3))),
    )


def _parta2_lesson(classes: Sequence[str], network: parta2.PartA2, batch: Batch, precision: Precision) -> Lesson:
    with precision():
        seeds = network.first_stage(network.tensors(batch.inputs))
    return parta2_loss.losses(network, seeds, Targets.of(batch.truth, classes, seeds.positions)), seeds.levels


def _votenet_lesson(classes: Sequence[str], network: votenet.VoteNet, batch: Batch, precision: Precision) -> Lesson:
    with precision():
        votes = network.vote(network.tensors(batch.inputs))
        proposals = network.propose(votes)
    return votenet_loss.losses(votes, proposals, Targets.of(batch.truth, classes, votes.seeds)), votes.levels


_RESQNETS = {
    "compact": Design(
        "resqnet_heat_map",
        "rgbd",
        (CASUALTY,),
        {"cell_m": CELL_M, "local_ground": True},
        HeatMap,
        heat_training.draw_batch,
        lambda *arguments: (heat_training.losses(*arguments), ()),
        lambda: {"heightmap": np.zeros((1, CHANNELS, 32, 48), np.float32)},
        free_input_axes=(2, 3),
        free_output_axes=(1, 2),
    ),
    "paper": Design(
        "resqnet_lenet",
        "rgbd",
        (CASUALTY,),
        {"cell_m": CELL_M, "local_ground": False},
        LeNet,
        lenet_training.draw_batch,
        lambda *arguments: (lenet_training.losses(*arguments), ()),
        lambda: {"patches": np.zeros((2, 1, PATCH_PX, PATCH_PX), np.float32)},
        outputs=("scores",),
    ),
}
