"""This module draws the heat-map network's batches: square crops of heightmaps, with their targets."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.random import Generator

from subt_detection.detectors.heightmap_input import HEAT_STRIDE, heightmap_input
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.heightmap import BLOCK
from subt_detection.training.data.heightmaps import CELL_M, HeightmapSample, random_heightmaps
from subt_detection.training.data.sources import Sources
from subt_detection.training.recipe import Training

_BODY_HEIGHTS_M = (0.08, 0.5)
_MIN_HALF_SIDE_M = 0.4  # of the heat's footprint, so that a child's covers a few cells too
_EDGE_M = 0.3  # A body whose centre is nearer than this to a crop's edge is ignored.


@dataclass(frozen=True)
class HeatMapCrop:
    """A HeatMapCrop holds the input and targets of one crop or, stacked, of a batch."""

    channels: Array  # (CHANNELS, side, side)
    heat: Array  # (side / 4, side / 4): 1 round a body's centre, falling to 0 at its outline; -1 where ignored
    boxes: Array  # (side / 4, side / 4, 7): of that body, from each cell's centre on the ground


def draw_crops(rng: Generator, sources: Sources, config: Training) -> HeatMapCrop:
    """Returns a batch of crops, stacked."""
    side = BLOCK * round(config.crop_m / CELL_M / BLOCK)
    samples = random_heightmaps(rng, sources, config, local_ground=True)
    endless = (crop for sample in samples for crop in _crops(rng, sample, side))
    crops = list(islice(endless, config.crops))
    return HeatMapCrop(
        np.stack([crop.channels for crop in crops]),
        np.stack([crop.heat for crop in crops]),
        np.stack([crop.boxes for crop in crops]),
    )


def _crops(rng: Generator, sample: HeightmapSample, side: int) -> Iterator[HeatMapCrop]:
    """Yields a crop round a casualty, if there is one, and a crop round anything of a body's height."""
    heightmap, bodies = sample.heightmap, sample.truth.boxes[sample.truth.counted]
    channels = heightmap_input(heightmap, sample.image)
    candidates = np.argwhere((heightmap.mean_m > _BODY_HEIGHTS_M[0]) & (heightmap.top_m < _BODY_HEIGHTS_M[1]))
    centres = [(rng.choice(bodies)[:2] - heightmap.corner) / CELL_M] if len(bodies) else []
    centres += [rng.choice(candidates)] if len(candidates) else []
    for centre in centres:
        first = np.clip(centre + rng.uniform(-0.7, -0.3, 2) * side, -side, sample.image.shape).astype(int)
        (row, column), (top, left) = first, np.maximum(-first, 0)
        held = channels[:, row + top : row + side, column + left : column + side]
        crop = np.zeros((len(channels), side, side), np.float32)
        crop[:, top : top + held.shape[1], left : left + held.shape[2]] = held
        yield HeatMapCrop(crop, *_targets(sample, first, side))


def _targets(sample: HeightmapSample, first: Array, side: int) -> tuple[Array, Array]:
    """Returns the target heat and boxes of a crop whose first cell is at that row and column of the heightmap."""
    heightmap = sample.heightmap
    cells = first[:, None, None] + HEAT_STRIDE * (np.indices((side // HEAT_STRIDE,) * 2) + 0.5)
    x, y = heightmap.corner[:, None, None] + cells * CELL_M
    rows, columns = np.clip(cells, 0, np.array(sample.image.shape)[:, None, None] - 1).astype(int)
    origins = np.stack([x, y, heightmap.relief_m[rows, columns] - heightmap.sensor_height_m], axis=-1)
    heat, boxes = np.zeros(x.shape, np.float32), np.zeros((*x.shape, 7), np.float32)
    for box, counted in zip(sample.truth.boxes, sample.truth.counted, strict=True):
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
