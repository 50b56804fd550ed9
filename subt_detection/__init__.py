from importlib import import_module
from typing import Any

__all__ = ["Detector"]


def __getattr__(name: str) -> Any:
    """Returns `Detector` on first use, so that importing the package loads neither numba nor ONNX Runtime."""
    if name == "Detector":
        return import_module("subt_detection.offline.detector").Detector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
