"""This module starts worker processes that do not outlive a run that is killed."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from threading import Thread

import torch


def worker_pool(count: int, threads: int, prepare: Callable[[], None] | None = None) -> ProcessPoolExecutor:
    """Returns a pool whose workers have that many of torch's threads, and call `prepare` as they start."""
    return ProcessPoolExecutor(count, get_context("spawn"), _start, (threads, prepare))


def _start(threads: int, prepare: Callable[[], None] | None) -> None:
    Thread(target=_end_with_the_parent, daemon=True).start()
    torch.set_num_threads(threads)
    if prepare:
        prepare()


def _end_with_the_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)
