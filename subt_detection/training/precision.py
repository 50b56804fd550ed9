"""This module chooses the device that trains, and its precision."""

from collections.abc import Callable
from functools import partial

import torch

Autocast = Callable[[], torch.autocast]


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def has_bfloat16(device: str) -> bool:
    """Returns whether the device has bfloat16 in hardware. Emulated, it is far slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def autocast_for(device: str, *, bfloat16: bool) -> Autocast:
    return partial(torch.autocast, device, torch.bfloat16, enabled=bfloat16)
