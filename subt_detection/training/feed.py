"""Drawing batches ahead of the training, in a second thread or in several processes."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import numpy as np
from safetensors.torch import load, save
from torch import nn

from subt_detection.simulation.workers import worker_pool
from subt_detection.training.designs import design_of
from subt_detection.training.precision import has_bfloat16, precision_of
from subt_detection.training.recipe import Training
from subt_detection.training.sources import Sources

_given: dict[str, Any] = {}  # to a worker as it starts, as it is too large to send with every step


class Feed:
    """A batch depends only on the seed, the step, the rank and the weights that mine, however many draw."""

    def __init__(self, sources: Sources, plan: Training, rank: int, jobs: int) -> None:
        self._ahead, start = 2 * jobs, partial(_start, sources, plan, rank)
        self._workers = ThreadPoolExecutor(1, initializer=start) if jobs == 1 else worker_pool(jobs, 1, start)

    def batches(self, steps: range, miner: nn.Module) -> Iterator[tuple[int, Any]]:
        """The miner's weights are taken as they are at the first."""
        weights = save({name: tensor.contiguous() for name, tensor in miner.state_dict().items()})
        pending: deque[Future[tuple[int, Any]]] = deque()
        for step in steps:
            pending.append(self._workers.submit(_draw, step, weights))
            if len(pending) > self._ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)


def _start(sources: Sources, plan: Training, rank: int) -> None:
    _given.update(sources=sources, plan=plan, rank=rank)


def _draw(step: int, weights: bytes) -> tuple[int, Any]:
    plan = _given["plan"]
    rng, miner = np.random.default_rng([plan.seed, step, _given["rank"]]), _miner(plan, weights)
    with precision_of("cpu", halved=plan.mixed_precision and has_bfloat16("cpu"))():
        return step, design_of(plan).draw_batch(rng, _given["sources"], plan, miner)


@lru_cache(maxsize=1)
def _miner(plan: Training, weights: bytes) -> nn.Module:
    network = design_of(plan).build()
    network.load_state_dict(load(weights))
    return network.eval()
