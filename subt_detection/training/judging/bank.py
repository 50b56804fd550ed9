"""The judge's examples, gathered once and kept where it trains."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from subt_detection.datasets.dataset import DataSet
from subt_detection.detectors.artifacts import JudgedDetector
from subt_detection.errors import InputError
from subt_detection.training.judging.examples import Examples, for_training
from subt_detection.training.precision import best_device
from subt_detection.training.recipe import Training
from subt_detection.training.sources import Sources

_LEAST_CLOUDS = 200  # A smaller data set is gone through again, augmented anew.
_LEAST_LOOKS_A_CLOUD = 20  # Of a larger one, a short run takes only as many as it can use.


class Bank:
    """As `Feed`, for the judge. A batch depends only on the seed, the step, the rank and the proposer."""

    def __init__(self, detector: JudgedDetector, sources: Sources, plan: Training, rank: int, jobs: int) -> None:
        self._plan, self._rank = plan, rank
        real_count = round(plan.judge_batch * sources.real_share(plan))
        counts = ((sources.synthetic, plan.judge_batch - real_count), (sources.real, real_count))
        self._shares = [(self._gathered(detector, data, count, jobs), count) for data, count in counts if count]

    def batches(self, steps: range, _: nn.Module) -> Iterator[tuple[int, Examples]]:
        for step in steps:
            rng = np.random.default_rng([self._plan.seed, step, self._rank])
            torch.manual_seed(rng.integers(2**62))  # The lesson augments the batch where it lies.
            parts = [one.at(torch.from_numpy(rng.integers(len(one.wanted), size=count))) for one, count in self._shares]
            yield step, Examples.joined(parts)

    def close(self) -> None:
        self._shares.clear()

    def _gathered(self, detector: JudgedDetector, data: DataSet, batch_count: int, jobs: int) -> Examples:
        seeds = [self._plan.seed, self._rank]
        count = min(max(len(data), _LEAST_CLOUDS), 1 + self._plan.judge_steps * batch_count // _LEAST_LOOKS_A_CLOUD)
        order = np.resize(np.random.default_rng(seeds).permutation(len(data)), count)

        def of_cloud(number: int) -> Examples:
            return for_training(np.random.default_rng([*seeds, number]), detector, data[order[number]])

        with ThreadPoolExecutor(jobs) as pool:
            parts = tqdm(pool.map(of_cloud, range(count)), "proposing", count, unit="cloud", leave=False, disable=None)
            examples = Examples.joined(parts)
        if not len(examples.wanted):
            raise InputError("the network proposes nothing in the data for the judge to learn from")
        return examples.to(best_device())
