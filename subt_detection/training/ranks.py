"""The processes of a run under `torchrun`. Without it there is one, and nothing here does anything."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed

Value = TypeVar("Value")
_PATIENCE = timedelta(hours=2)  # The others wait while the first validates.


@contextmanager
def joined() -> Iterator[None]:
    """Each process takes the GPU of its local rank, if the machine has any."""
    if not distributed.is_torchelastic_launched():
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo", timeout=_PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    """The first, 0, is the one that reads and writes the run's folder."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def from_the_first(make: Callable[[], Value]) -> Value:
    box = [make() if rank() == 0 else None]
    if distributed.is_initialized():
        distributed.broadcast_object_list(box)
    return box[0]  # type: ignore[return-value]


def average_gradients(weights: Iterable[Tensor]) -> None:
    """In one message. DistributedDataParallel cannot follow a gradient penalty's second backward pass."""
    if not distributed.is_initialized():
        return
    gradients = [weight.grad for weight in weights if weight.grad is not None]
    flat = torch.cat([gradient.flatten() for gradient in gradients]) / distributed.get_world_size()
    distributed.all_reduce(flat)
    for gradient, mean in zip(gradients, flat.split([one.numel() for one in gradients]), strict=True):
        gradient.copy_(mean.view(gradient.shape))
