"""This module defines VoteNet (Qi et al., 2019): seeds vote for their object's centre, and clusters propose boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from subt_detection.detectors.point_input import SEED_LEVEL, Layer, down_sample, point_input
from subt_detection.geometry.arrays import Array
from subt_detection.training.networks import binned_boxes
from subt_detection.training.networks.layers import RaggedLinear, dense, rows_at
from subt_detection.training.networks.proposal_network import EncoderLevel, ProposalNetwork
from subt_detection.training.networks.set_abstraction import FeaturePropagation, SetAbstraction, from_sight, to_sight

_CLUSTER_M = 0.3
_CLUSTER_VOTES = 16
_SPARE_CLUSTERS = 16  # An object may fill a nearly empty cube.
_CANDIDATE_GAP_M = 0.7


@dataclass(frozen=True)
class Preset:
    voxel_m: float
    layers: tuple[Layer, ...]
    pair_widths: tuple[tuple[int, ...], ...]  # of each layer
    blocks: int  # after each layer's pooling
    seed_width: int
    cluster_widths: tuple[int, ...]
    seeds_per_cluster: int
    scored_seeds: bool  # Clusters form round the votes of the seeds that score best, or else of the farthest seeds.


PRESETS = {
    "compact": Preset(
        voxel_m=0.035,
        layers=(
            Layer(8000, 0.08, 0.13, 12),
            Layer(4000, 0.14, 0.27, 12),
            Layer(1000, 0.28, 0.55, 12),
            Layer(250, 0.5, 1.1, 12),
        ),
        pair_widths=((32, 48), (64, 96), (96, 160), (128, 192)),
        blocks=2,
        seed_width=128,
        cluster_widths=(128, 128),
        seeds_per_cluster=8,
        scored_seeds=True,
    ),
    "paper": Preset(
        voxel_m=0.01,
        layers=(Layer(2048, 0, 0.2, 64), Layer(1024, 0, 0.4, 32), Layer(512, 0, 0.8, 16), Layer(256, 0, 1.2, 16)),
        pair_widths=((64, 64, 128), (128, 128, 256), (128, 128, 256), (128, 128, 256)),
        blocks=0,
        seed_width=256,
        cluster_widths=(128, 128, 128),
        seeds_per_cluster=4,
        scored_seeds=False,
    ),
}


@dataclass(frozen=True)
class Votes:
    seeds: Tensor  # (S, 3)
    bearings: Tensor  # (S, 2), from the sensor
    logits: Tensor | None  # (S, classes), where seeds are scored
    positions: Tensor  # (S, 3)
    features: Tensor  # (S, width)
    priorities: Tensor  # (S,), to lead a cluster
    levels: list[EncoderLevel]


@dataclass(frozen=True)
class Proposals:
    leaders: Tensor  # (P,): the seed whose vote each cluster formed round
    objectness: Tensor  # (P, 2): logits of "no object" and "object"
    centres: Tensor  # (P, 3)
    shapes: Tensor  # (P, binned_boxes.SIZE), with headings from the line of sight
    logits: Tensor  # (P, classes)


class VoteNet(ProposalNetwork):
    def __init__(self, preset: Preset, classes: int) -> None:
        super().__init__()
        self.preset, self.widths = preset, tuple(widths[-1] for widths in preset.pair_widths)
        width, cluster_width = preset.seed_width, preset.cluster_widths[-1]
        shapes = zip((2, *self.widths), preset.pair_widths, strict=False)
        self.encoder = nn.ModuleList(SetAbstraction(*shape, preset.blocks) for shape in shapes)
        shapes_up = zip(self.widths[SEED_LEVEL - 1 :], (width, self.widths[-1]), strict=False)
        self.decoder = nn.ModuleList(FeaturePropagation(*shape, width) for shape in shapes_up)
        self.voting = nn.Sequential(dense(width, width), dense(width, width))
        self.vote_output, self.vote_change = RaggedLinear(width, 3), RaggedLinear(width, width)
        self.seed_output = RaggedLinear(width, classes) if preset.scored_seeds else None
        self.clustering = SetAbstraction(width, preset.cluster_widths, 0)
        self.head = nn.Sequential(dense(cluster_width, cluster_width), dense(cluster_width, cluster_width))
        self._parts = [2, 3, binned_boxes.SIZE, classes]
        self.output = RaggedLinear(cluster_width, sum(self._parts))
        with torch.no_grad():
            for layer in filter(None, (self.vote_output, self.seed_output, self.output)):
                layer.weight *= 0.1
                layer.bias.fill_(-4 if layer is self.seed_output else 0)  # Foreground is rare.

    def inputs(self, clouds: Sequence[Array], sensors: Array) -> dict[str, Array]:
        return point_input([down_sample(cloud, self.preset.voxel_m) for cloud in clouds], sensors, self.preset.layers)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Returns boxes (P, 7) and their scores (P, classes)."""
        votes = self.vote(inputs)
        proposals = self.propose(votes)
        scores = proposals.objectness.softmax(1)[:, 1:] * proposals.logits.softmax(1)
        if votes.logits is not None:
            scores = (scores * votes.logits[proposals.leaders].sigmoid()).sqrt()
        return binned_boxes.decode(proposals.centres, proposals.shapes, votes.bearings[proposals.leaders]), scores

    def candidates(self, inputs: Sequence[Tensor]) -> Tensor:
        boxes, scores = self(*inputs)
        boxes = boxes[scores.amax(1).argsort(descending=True)]
        crowded = (_squared_gaps(boxes[:, :3], boxes[:, :3]) < _CANDIDATE_GAP_M**2).tril(-1).any(1)
        return boxes[~crowded]

    def vote(self, inputs: Sequence[Tensor]) -> Votes:
        positions, sightlines, *tables, seed_ranks = inputs
        pairs = list(zip(tables[::2], tables[1::2], strict=True))
        levels, level_bearings = self._encode(positions, sightlines, pairs[: len(self.encoder)])
        features, finer = levels[-1].features, levels[SEED_LEVEL - 1 : -1]
        for propagation, level, nearest in reversed(list(zip(self.decoder, finer, pairs[len(levels) :], strict=True))):
            features = propagation(level.features, features, *nearest)

        seeds, bearings, hidden = finer[0].positions, level_bearings[SEED_LEVEL - 1], self.voting(features)
        positions = seeds + from_sight(self.vote_output(hidden).float(), bearings)
        logits = self.seed_output(hidden).float() if self.seed_output else None
        priorities = -seed_ranks if logits is None else logits.amax(1)
        return Votes(seeds, bearings, logits, positions, features + self.vote_change(hidden), priorities, levels)

    def _encode(
        self, positions: Tensor, sightlines: Tensor, groupings: Sequence[tuple[Tensor, Tensor]]
    ) -> tuple[list[EncoderLevel], list[Tensor]]:
        """Returns each level, and its points' bearings."""
        levels, bearings = [EncoderLevel(positions, sightlines[:, 2:])], [sightlines[:, :2]]
        for abstraction, layer, (centres, groups) in zip(self.encoder, self.preset.layers, groupings, strict=True):
            below, own = levels[-1], levels[-1].positions.index_select(0, centres)
            bearings.append(bearings[-1].index_select(0, centres))
            offsets = to_sight(rows_at(below.positions, groups) - own[:, None], bearings[-1][:, None])
            levels.append(EncoderLevel(own, abstraction(below.features, groups, offsets / layer.radius_m)))
        return levels[1:], bearings[1:]

    def propose(self, votes: Votes) -> Proposals:
        with torch.no_grad():
            count = votes.priorities.shape[0] // self.preset.seeds_per_cluster + _SPARE_CLUSTERS
            leaders = votes.priorities.argsort(descending=True)[:count]
            gaps = _squared_gaps(votes.positions[leaders], votes.positions)
            gaps = nn.functional.pad(gaps, (0, _CLUSTER_VOTES), value=9)  # A cube may have fewer votes than that.
            gaps, nearest = gaps.topk(_CLUSTER_VOTES, largest=False)
            groups = torch.where(gaps < _CLUSTER_M**2, nearest, leaders[:, None])
        centres, bearings = votes.positions[leaders], votes.bearings[leaders]
        offsets = to_sight(rows_at(votes.positions, groups) - centres[:, None], bearings[:, None]) / _CLUSTER_M
        output = self.output(self.head(self.clustering(votes.features, groups, offsets))).float()
        objectness, shifts, shapes, logits = output.split(self._parts, 1)
        return Proposals(leaders, objectness, centres + from_sight(shifts, bearings), shapes, logits)


def _squared_gaps(first: Tensor, second: Tensor) -> Tensor:
    x, y, z = ((first[:, axis, None] - second[:, axis]).square() for axis in range(3))
    return x + y + z
