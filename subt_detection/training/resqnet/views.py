"""A data set's heightmaps, augmented."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.sample import GroundTruth, Sample
from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.ground import Ground, NoGroundError, find_ground
from subt_detection.geometry.heightmap import Heightmap, project
from subt_detection.geometry.points import within_cylinder
from subt_detection.settings import Settings
from subt_detection.training.recipe import Training
from subt_detection.training.resqnet.augmentation import OF_CLOUDS, OF_IMAGES, moved
from subt_detection.training.sources import Sources

CELL_M = 0.04
_CROP = Settings.rgbd_max_range_m, Settings.min_height_m, Settings.max_height_m
_MOST_CLOUDS_A_CROP = 100


@dataclass(frozen=True)
class View:
    heightmap: Heightmap
    image: Array
    truth: GroundTruth  # in the heightmap's frame


def random_views(rng: Generator, sources: Sources, plan: Training, *, local_ground: bool) -> Iterator[View]:
    """Ends with an error, should a batch draw on and on without filling."""
    shares = asdict(plan.augmentations)
    for _ in range(_MOST_CLOUDS_A_CROP * plan.crops):
        data, names = sources.either(rng, plan), [name for name, share in shares.items() if rng.random() < share]
        if view := augmented_view(rng, data, int(rng.integers(len(data))), names, local_ground=local_ground):
            yield view
    raise InputError(
        "the data set gives too little to train ResQNet on: it needs level clouds, z up, with the ground in view, "
        "that show casualties and other things"
    )


def augmented_view(
    rng: Generator, data: DataSet, index: int, names: Collection[str], *, local_ground: bool
) -> View | None:
    """With the named augmentations, and always mirrored, rotated, scaled and shifted. None without ground in view."""
    if (ground := _ground(data, index)) is None:
        return None
    sample = data[index]
    points = within_cylinder(sample.points, np.zeros(3), *_CROP)
    for name, augment in OF_CLOUDS.items():
        points = augment(rng, points) if name in names and len(points) else points
    if not len(points):
        return None
    sample, height_m = moved(rng, Sample.labelled(points, sample.truth.boxes, sample.truth.labels), ground)
    heightmap = project(sample.points, height_m, CELL_M, local_ground=local_ground)
    image = heightmap.image()
    for name, augment in OF_IMAGES.items():
        image = augment(rng, image) if name in names else image
    return View(heightmap, image, sample.truth)


@lru_cache(maxsize=100_000)
def _ground(data: DataSet, index: int) -> Ground | None:
    """Kept, as finding it takes as long as all the rest."""
    try:
        return find_ground(within_cylinder(data[index].points, np.zeros(3), *_CROP), level=True)
    except NoGroundError:
        return None
