"""The heat map's batches and losses."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from subt_detection.detectors.heightmap_input import HEAT_STRIDE, heightmap_input
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.heightmap import BLOCK
from subt_detection.training.networks import box_code
from subt_detection.training.networks.heat_map import HeatMap
from subt_detection.training.precision import Precision
from subt_detection.training.recipe import Training
from subt_detection.training.resqnet.views import CELL_M, View, random_views
from subt_detection.training.sources import Sources

_BODY_HEIGHTS_M = (0.08, 0.5)
_MIN_HALF_SIDE_M = 0.4  # of the heat's footprint, so that a child's covers a few cells too
_EDGE_M = 0.3  # A body whose centre is nearer than this to a crop's edge is ignored.


@dataclass(frozen=True)
class Crop:
    channels: Array  # (CHANNELS, side, side)
    heat: Array  # (side / 4, side / 4): 1 round a body's centre, falling to 0 at its outline; -1 where ignored
    boxes: Array  # (side / 4, side / 4, 7): of that body, from each cell's centre on the ground


def draw_batch(rng: Generator, sources: Sources, plan: Training, _: HeatMap) -> Crop:
    """Crops, stacked."""
    side = BLOCK * round(plan.crop_m / CELL_M / BLOCK)
    endless = (crop for view in random_views(rng, sources, plan, local_ground=True) for crop in _crops(rng, view, side))
    crops = [vars(crop).values() for crop in islice(endless, plan.crops)]
    return Crop(*(np.stack(arrays) for arrays in zip(*crops, strict=True)))


def losses(network: HeatMap, batch: Crop, precision: Precision) -> dict[str, Tensor]:
    channels, heat, boxes = (torch.from_numpy(one).to(network.output.weight.device) for one in vars(batch).values())
    with precision():
        logits, codes = network.raw(channels.contiguous(memory_format=torch.channels_last))
    judged, on_body = heat >= 0, heat > 0
    missed = functional.binary_cross_entropy_with_logits(logits[judged], heat[judged], reduction="none")
    focus = (logits[judged].sigmoid() - heat[judged]).abs()
    errors = functional.smooth_l1_loss(codes[on_body], box_code.encode(boxes[on_body]), reduction="none", beta=0.1)
    weights = heat[on_body] + 0.3
    return {"heat": (missed * focus).sum() / len(heat) / 4, "boxes": errors.sum(1) @ weights / len(heat) / 30}


def _crops(rng: Generator, view: View, side: int) -> Iterator[Crop]:
    """One round a casualty, if there is one, and one round anything of a body's height."""
    heightmap, bodies = view.heightmap, view.truth.boxes[view.truth.counted]
    channels = heightmap_input(heightmap, view.image)
    candidates = np.argwhere((heightmap.mean_m > _BODY_HEIGHTS_M[0]) & (heightmap.top_m < _BODY_HEIGHTS_M[1]))
    centres = [(rng.choice(bodies)[:2] - heightmap.corner) / CELL_M] if len(bodies) else []
    centres += [rng.choice(candidates)] if len(candidates) else []
    for centre in centres:
        first = np.clip(centre + rng.uniform(-0.7, -0.3, 2) * side, -side, view.image.shape).astype(int)
        (row, column), (top, left) = first, np.maximum(-first, 0)
        held = channels[:, row + top : row + side, column + left : column + side]
        crop = np.zeros((len(channels), side, side), np.float32)
        crop[:, top : top + held.shape[1], left : left + held.shape[2]] = held
        yield Crop(crop, *_targets(view, first, side))


def _targets(view: View, first: Array, side: int) -> tuple[Array, Array]:
    """For a crop whose first cell is at that row and column of the heightmap."""
    heightmap = view.heightmap
    cells = first[:, None, None] + HEAT_STRIDE * (np.indices((side // HEAT_STRIDE,) * 2) + 0.5)
    x, y = heightmap.corner[:, None, None] + cells * CELL_M
    rows, columns = np.clip(cells, 0, np.array(view.image.shape)[:, None, None] - 1).astype(int)
    origins = np.stack([x, y, heightmap.relief_m[rows, columns] - heightmap.sensor_height_m], axis=-1)
    heat, boxes = np.zeros(x.shape, np.float32), np.zeros((*x.shape, 7), np.float32)
    for box, counted in zip(view.truth.boxes, view.truth.counted, strict=True):
        local = ((x - box[0]) + 1j * (y - box[1])) * np.exp(-1j * box[6])
        along, across = np.maximum(box[3:5] / 2, _MIN_HALF_SIDE_M)
        outwards = np.hypot(local.real / along, local.imag / across)
        if (
            counted
            and x.min() + _EDGE_M < box[0] < x.max() - _EDGE_M
            and y.min() + _EDGE_M < box[1] < y.max() - _EDGE_M
        ):
            own = np.minimum(1.8 * (1 - outwards), 1)
            nearer = own > np.maximum(heat, 0)
            heat[nearer], boxes[nearer] = own[nearer], box
            boxes[nearer, :3] -= origins[nearer]
        else:
            heat[(outwards < 1.2) & (heat == 0)] = -1
    return heat, boxes
