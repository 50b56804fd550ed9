"""This module encodes and decodes `windows.json`: where `extract` took each window, and which boxes it wrote there."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subt_detection.datasets.labels import Labels
from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array

RECORD_FILE = "windows.json"
_FORMAT = 1


@dataclass(frozen=True)
class WindowRecord:
    """A WindowRecord says when and where one window was taken."""

    stamp_s: float
    pose: Array  # (4, 4): of its points in the bag's frame
    find_indices: list[int]  # the finds that its label file was written with


@dataclass(frozen=True)
class ExtractRecord:
    """An ExtractRecord holds a folder's labels as `extract` wrote them, before any correction."""

    range_m: float
    finds: Labels  # in the bag's frame
    windows: dict[str, WindowRecord]  # by name; those without a pose are left out

    def write(self, path: Path) -> None:
        finds = [{"box": box.tolist(), "label": name} for box, name in self.finds]
        windows = {
            name: {"stamp_s": window.stamp_s, "pose": window.pose.tolist(), "finds": window.find_indices}
            for name, window in self.windows.items()
        }
        path.write_text(json.dumps({"format": _FORMAT, "range_m": self.range_m, "finds": finds, "windows": windows}))

    @classmethod
    def read(cls, path: Path) -> "ExtractRecord":
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] != _FORMAT:
                raise InputError(f"{path} has format {fields['format']}, and this release reads {_FORMAT}")
            finds = Labels.of([(find["box"], find["label"]) for find in fields["finds"]])
            windows = {
                name: WindowRecord(window["stamp_s"], np.array(window["pose"]), window["finds"])
                for name, window in fields["windows"].items()
            }
            return cls(fields["range_m"], finds, windows)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not as 'extract' wrote it: {error}") from error
