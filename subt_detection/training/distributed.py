"""This module joins the processes of a run under `torchrun`. Without it there is one, and nothing is exchanged."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

Value = TypeVar("Value")
_TIMEOUT = timedelta(hours=2)  # The others wait while the first validates.


@contextmanager
def process_group() -> Iterator[None]:
    """Joins the other processes for a while. Each takes the GPU of its local rank, if the machine has any."""
    if not dist.is_torchelastic_launched():
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if torch.cuda.is_available() else "gloo", timeout=_TIMEOUT)
    try:
        yield
    finally:
        dist.destroy_process_group()


def rank() -> int:
    """Returns this process's number. Rank 0 is the one that reads and writes the run's folder."""
    return dist.get_rank() if dist.is_initialized() else 0


def from_rank_zero(make: Callable[[], Value]) -> Value:
    """Returns, in every process, what `make` returns in rank 0."""
    objects = [make() if rank() == 0 else None]
    if dist.is_initialized():
        dist.broadcast_object_list(objects)
    return objects[0]  # type: ignore[return-value]


def average_gradients(weights: Iterable[Tensor]) -> None:
    """Averages the gradients over the processes, in one message.

    DistributedDataParallel cannot follow a gradient penalty's second backward pass.
    """
    if not dist.is_initialized():
        return
    gradients = [weight.grad for weight in weights if weight.grad is not None]
    flat = torch.cat([gradient.flatten() for gradient in gradients]) / dist.get_world_size()
    dist.all_reduce(flat)
    for gradient, mean in zip(gradients, flat.split([gradient.numel() for gradient in gradients]), strict=True):
        gradient.copy_(mean.view(gradient.shape))
