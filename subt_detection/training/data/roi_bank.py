"""This module gathers the refiner's examples once, and keeps them on the device that trains."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from subt_detection.datasets.dataset import DataSet
from subt_detection.detectors.parta2 import RefinedDetector
from subt_detection.errors import InputError
from subt_detection.training import distributed
from subt_detection.training.data.roi_augmentation import augment_rois
from subt_detection.training.data.roi_examples import RoiExamples, training_examples
from subt_detection.training.data.sources import Sources
from subt_detection.training.precision import best_device
from subt_detection.training.recipe import Training

_MIN_CLOUDS = 200  # A smaller data set is gone through again, augmented anew.
_MIN_DRAWS_PER_CLOUD = 20  # Of a larger one, a short run takes only as many clouds as it can use.


class RoiBank:
    """A RoiBank serves the refiner's batches. Each depends only on the seed, the step, the rank and the proposer."""

    def __init__(self, detector: RefinedDetector, sources: Sources, config: Training, steps: int, jobs: int) -> None:
        self._seed, self._rank = config.seed, distributed.rank()
        self._pools: list[tuple[RoiExamples, int]] = []  # each with its rows in a batch
        real_rows = round(config.refiner_batch * sources.real_share(config))
        for data, rows in ((sources.synthetic, config.refiner_batch - real_rows), (sources.real, real_rows)):
            if rows:
                self._pools.append((self._gather(detector, data, steps * rows, jobs), rows))

    def batches(self, steps: range, module: nn.Module) -> Iterator[tuple[int, RoiExamples]]:
        """Yields each step with its batch, augmented."""
        for step in steps:
            rng = np.random.default_rng([self._seed, step, self._rank])
            torch.manual_seed(rng.integers(2**62))
            parts = [
                pool.at(torch.from_numpy(rng.integers(len(pool.proposals), size=rows))) for pool, rows in self._pools
            ]
            yield step, augment_rois(RoiExamples.concatenate(parts))

    def close(self) -> None:
        self._pools.clear()

    def _gather(self, detector: RefinedDetector, data: DataSet, draws: int, jobs: int) -> RoiExamples:
        seeds = [self._seed, self._rank]
        count = min(max(len(data), _MIN_CLOUDS), 1 + draws // _MIN_DRAWS_PER_CLOUD)
        order = np.resize(np.random.default_rng(seeds).permutation(len(data)), count)

        def of_cloud(number: int) -> RoiExamples:
            return training_examples(np.random.default_rng([*seeds, number]), detector, data[order[number]])

        with ThreadPoolExecutor(jobs) as pool:
            parts = tqdm(pool.map(of_cloud, range(count)), "proposing", count, unit="cloud", leave=False, disable=None)
            examples = RoiExamples.concatenate(parts)
        if not len(examples.proposals):
            raise InputError("the network proposes nothing in the data for the refiner to learn from")
        return examples.to(best_device())
