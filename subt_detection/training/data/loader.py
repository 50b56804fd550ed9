"""This module draws batches ahead of the training, in a second thread or in several processes."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator
from safetensors.torch import load, save
from torch import nn

from subt_detection.simulation.workers import worker_pool
from subt_detection.training import distributed
from subt_detection.training.precision import autocast_for, has_bfloat16
from subt_detection.training.recipe import Training

DrawBatch = Callable[[Generator, Any], Any]  # It is given a recent copy of the module, to mine hard negatives with.
_worker_state: dict[str, Any] = {}  # A worker gets this as it starts, as it is too large to send with every step.


class BatchLoader:
    """A BatchLoader's batch depends only on the seed, the step, the rank and the weights, however many jobs draw."""

    def __init__(self, draw: DrawBatch, build: Callable[[], nn.Module], config: Training, jobs: int) -> None:
        self._prefetch = 2 * jobs
        start = partial(_start_worker, draw=draw, build=build, config=config, rank=distributed.rank())
        self._workers = ThreadPoolExecutor(1, initializer=start) if jobs == 1 else worker_pool(jobs, 1, start)

    def batches(self, steps: range, module: nn.Module) -> Iterator[tuple[int, Any]]:
        """Yields each step with its batch. All are mined with the module's weights as they are before the first."""
        weights = save({name: tensor.contiguous() for name, tensor in module.state_dict().items()})
        pending: deque[Future[tuple[int, Any]]] = deque()
        for step in steps:
            pending.append(self._workers.submit(_draw, step, weights))
            if len(pending) > self._prefetch:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)


def _start_worker(**state: Any) -> None:
    _worker_state.update(state)


def _draw(step: int, weights: bytes) -> tuple[int, Any]:
    config = _worker_state["config"]
    rng = np.random.default_rng([config.seed, step, _worker_state["rank"]])
    module = _module_with(_worker_state["build"], weights)
    with autocast_for("cpu", bfloat16=config.mixed_precision and has_bfloat16("cpu"))():
        return step, _worker_state["draw"](rng, module)


@lru_cache(maxsize=1)
def _module_with(build: Callable[[], nn.Module], weights: bytes) -> nn.Module:
    module = build()
    module.load_state_dict(load(weights))
    return module.eval()
