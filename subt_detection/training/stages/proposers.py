"""This module defines the stages of Part-A2 and VoteNet, which both learn from crops of clouds."""

from typing import Any

import numpy as np
from numpy.random import Generator

from subt_detection.geometry.arrays import Array
from subt_detection.training.data.crops import Batch, draw_batch
from subt_detection.training.data.sources import Sources
from subt_detection.training.losses.parta2 import parta2_loss
from subt_detection.training.losses.targets import Targets
from subt_detection.training.losses.votenet import votenet_loss
from subt_detection.training.networks import parta2, votenet
from subt_detection.training.networks.proposal_network import ProposalNetwork
from subt_detection.training.precision import Autocast
from subt_detection.training.sim_to_real.alignment import Alignment
from subt_detection.training.sim_to_real.methods import build_alignment
from subt_detection.training.stages.base import CloudStage, Loss


class _ProposerStage(CloudStage):
    def example_inputs(self, module: ProposalNetwork) -> dict[str, Array]:
        return module.inputs([np.random.default_rng(0).uniform(-0.5, 0.5, (500, 3))], np.zeros((1, 3)))

    def draw_batch(self, sources: Sources, rng: Generator, module: ProposalNetwork) -> Batch:
        return draw_batch(rng, sources, self.config, module)

    def build_alignment(self, module: ProposalNetwork) -> Alignment | None:
        return build_alignment(self.config, module)


class PartA2Stage(_ProposerStage):
    """The PartA2Stage trains both halves of Part-A2 together."""

    max_boxes = parta2.MAX_PROPOSALS

    @property
    def preprocessing(self) -> dict[str, Any]:
        return parta2.PRESETS[self.config.preset].preprocessing

    def build(self) -> parta2.PartA2:
        return parta2.PartA2(parta2.PRESETS[self.config.preset], len(self.config.classes))

    def loss(self, module: parta2.PartA2, batch: Batch, autocast: Autocast) -> Loss:
        with autocast():
            seeds = module.predict_seeds(module.tensors(batch.inputs))
        targets = Targets.of(batch.truth, self.config.classes, seeds.positions)
        return Loss(parta2_loss(module, seeds, targets), seeds.levels)


class VoteNetStage(_ProposerStage):
    """The VoteNetStage trains the whole of VoteNet."""

    @property
    def preprocessing(self) -> dict[str, Any]:
        preset = votenet.PRESETS[self.config.preset]
        return {"voxel_m": preset.voxel_m, "layers": preset.layers}

    def build(self) -> votenet.VoteNet:
        return votenet.VoteNet(votenet.PRESETS[self.config.preset], len(self.config.classes))

    def loss(self, module: votenet.VoteNet, batch: Batch, autocast: Autocast) -> Loss:
        with autocast():
            votes = module.vote(module.tensors(batch.inputs))
            proposals = module.propose(votes)
        targets = Targets.of(batch.truth, self.config.classes, votes.seeds)
        return Loss(votenet_loss(votes, proposals, targets), votes.levels)
