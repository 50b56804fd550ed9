"""The judge: a small transformer that takes a close look at each proposal, and has the last word on it.

It sees the points and the proposed box, and no feature of the network that proposed. So it can be trained alone, in
large batches, on proposals that were gathered once.
"""

import torch
from torch import Tensor, nn

from subt_detection.detectors.close_ups import CLUMP_POINTS, CLUMPS, FOCUS_SPAN_M
from subt_detection.training.networks import box_code

_NEARNESS = (0.0, 2.0, 8.0, 32.0)  # How much each attention head prefers close clumps, by their squared distance.
_POINT_WIDTH = 32
_PLACE_FEATURES = 14


class Judge(nn.Module):
    weights: Tensor  # (2,): of its own logit and of the proposer's, in a score's logit
    offsets: Tensor  # (classes,)

    def __init__(self, width: int, depth: int, classes: int) -> None:
        super().__init__()
        self.of_points = nn.Sequential(nn.Linear(6, _POINT_WIDTH), nn.ReLU(), nn.Linear(_POINT_WIDTH, 2 * _POINT_WIDTH))
        self.of_shapes = nn.Linear(2 * _POINT_WIDTH, width)
        self.of_places = nn.Sequential(nn.Linear(_PLACE_FEATURES, width), nn.GELU(), nn.Linear(width, width))
        self.blocks = nn.ModuleList(_Block(width) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.GELU())
        self.output, self.clump_output = nn.Linear(2 * width, classes + box_code.CODE_SIZE), nn.Linear(width, classes)
        nn.init.zeros_(self.output.weight)  # Untrained, it leaves the proposer's boxes and their order as they are.
        nn.init.zeros_(self.output.bias)
        self.register_buffer("weights", torch.tensor([0.8, 0.3]))
        self.register_buffer("offsets", torch.zeros(classes))

    def forward(self, clumps: Tensor, subjects: Tensor, priors: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes (P, 7) and their scores (P, classes), for close-ups and the proposer's scores."""
        logits, codes, _ = self.opinion(clumps, subjects)
        return box_code.decode(codes), ((evidence(logits, priors) * self.weights).sum(2) + self.offsets).sigmoid()

    def opinion(self, clumps: Tensor, subjects: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Class logits, box codes, and logits (P, CLUMPS, classes) that each clump lies on the object."""
        centres, proposed, focus_m = clumps[:, :, 0], box_code.encode(subjects), focus_of(subjects)
        points = torch.cat([2 * _squashed(clumps - centres[:, :, None], 0.12), 2 * _squashed(clumps, 0.5)], 3)
        lensed = centres / (centres.square().sum(2, keepdim=True).sqrt() + focus_m[:, None])
        # As plain rows, on which ONNX Runtime fuses a product with its bias.
        shapes = self.of_points(points.reshape(-1, 6)).reshape(-1, CLUMP_POINTS, 2 * _POINT_WIDTH).amax(1)
        places = _places(centres, lensed, proposed).reshape(-1, _PLACE_FEATURES)
        features = self.of_shapes(shapes) + self.of_places(places)

        with torch.autocast(clumps.device.type, enabled=False):  # It is a difference of near equals.
            squares = lensed.square().sum(2)
            closeness = 2 * lensed @ lensed.transpose(1, 2) - squares[:, None] - squares[:, :, None]
        preference = (closeness[:, None] * closeness.new_tensor(_NEARNESS)[:, None, None]).to(features.dtype)
        for block in self.blocks:
            features = block(features, preference)

        features = self.norm(features).reshape(-1, CLUMPS, self.clump_output.in_features)
        output = self.output(self.head(torch.cat([features.mean(1), features.amax(1)], 1))).float()
        logits, changes = output[:, : -box_code.CODE_SIZE], output[:, -box_code.CODE_SIZE :]
        codes = proposed + torch.cat([changes[:, :3] * focus_m, changes[:, 3:]], 1)
        return logits, codes, self.clump_output(features).float()


def focus_of(subjects: Tensor) -> Tensor:
    """(P, 1), in metres."""
    return (subjects[:, 3:6].square().sum(1, keepdim=True).sqrt() / 2).clamp(*FOCUS_SPAN_M)


def evidence(logits: Tensor, priors: Tensor) -> Tensor:
    """(P, classes, 2): the judge's logits beside the proposer's."""
    priors = priors.clamp(0.01, 0.99)
    return torch.stack([logits, (priors / (1 - priors)).log()], 2)


def _squashed(lengths_m: Tensor, scale_m: float) -> Tensor:
    return lengths_m / (lengths_m.abs() + scale_m)


def _places(centres: Tensor, lensed: Tensor, proposed: Tensor) -> Tensor:
    """Where each clump is, in metres, behind the lens and as the sensor sees it; and what was proposed, and where."""
    range_m, height_m = proposed[:, None, :1], proposed[:, None, 2:3]
    ahead = (centres[:, :, :1] / range_m.clamp(min=0.3) + 1).clamp(min=0.1)  # in ranges
    pictured_m = torch.cat([centres[:, :, 1:2] / ahead, (centres[:, :, 2:] + height_m) / ahead - height_m], 2)
    subject = torch.cat([range_m / 3 - 1.5, height_m, proposed[:, None, 3:5] + 0.7, proposed[:, None, 5:]], 2)
    places = [2 * _squashed(centres, 0.7), 3 * lensed, 2 * _squashed(pictured_m, 0.4), subject.expand(-1, CLUMPS, -1)]
    return torch.cat(places, 2)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.ask, self.merge = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width)), nn.Linear(width, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, features: Tensor, preference: Tensor) -> Tensor:
        heads, head_width = len(_NEARNESS), self.width // len(_NEARNESS)
        queries, keys, values = self.ask(features).reshape(-1, CLUMPS, 3, heads, head_width).permute(2, 0, 3, 1, 4)
        answers = (queries @ keys.transpose(2, 3) * head_width**-0.5 + preference).softmax(3) @ values
        features = features + self.merge(answers.transpose(1, 2).reshape(-1, self.width))
        result: Tensor = features + self.think(features)
        return result
