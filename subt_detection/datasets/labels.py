"""This module spells class names, and reads and writes label files as in OpenPCDet.

Such a file has a line for each box: `x y z length width height yaw label`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array

DONT_CARE = "dont_care"  # KITTI's label for a box in which a detection is neither right nor wrong
_SPELLINGS = {
    "dontcare": DONT_CARE,
    "back_pack": "backpack",
    **dict.fromkeys(("fire_ext", "fireext", "fireextinguisher", "extinguisher"), "fire_extinguisher"),
}
_LARGEST_M = 20  # More is in another unit.


@dataclass(frozen=True)
class Labels:
    """Labels are one cloud's boxes, each with its class name."""

    boxes: Array  # (N, 7)
    names: list[str]

    @classmethod
    def of(cls, rows: Sequence[tuple[Array, str]]) -> "Labels":
        return cls(np.array([box for box, _ in rows]).reshape(-1, 7), [name for _, name in rows])

    def __iter__(self) -> Iterator[tuple[Array, str]]:
        return zip(self.boxes, self.names, strict=True)


def class_name(text: str) -> str:
    """Returns the name as this package spells it: "Fire Ext." is fire_extinguisher."""
    name = "_".join(re.findall(r"[^\W_]+", text.lower()))
    return _SPELLINGS.get(name, name)


def checked_label(box: Array, text: str, classes: Sequence[str], where: str) -> tuple[Array, str]:
    """Returns the box and its class name, or raises an InputError that names `where`, the file and line."""
    if not np.isfinite(box).all() or not ((box[3:6] > 0) & (box[3:6] < _LARGEST_M)).all():
        raise InputError(f"{where}: a box needs finite numbers, and sizes from 0 to {_LARGEST_M} m, not {box.tolist()}")
    if class_name(text) not in (*classes, DONT_CARE):
        raise InputError(
            f"{where}: unknown label {text!r}; the labels are {', '.join(classes)}, "
            "and a class of your own goes in the data set's classes.txt"
        )
    return box, class_name(text)


def read_labels(path: Path, classes: Sequence[str]) -> Labels:
    rows = []
    for number, line in _lines(path):
        words = line.split()
        try:
            *box, _ = *map(float, words[:7]), words[7]
        except (ValueError, IndexError):
            raise InputError(f"{path}:{number}: expected 'x y z length width height yaw label', not {line!r}") from None
        rows.append(checked_label(np.array(box), " ".join(words[7:]), classes, f"{path}:{number}"))
    return Labels.of(rows)


def write_labels(path: Path, labels: Labels) -> None:
    lines = (f"{' '.join(f'{value:.3f}' for value in box)} {name}\n" for box, name in labels)
    path.write_text("".join(lines), encoding="utf-8")


def read_class_list(path: Path) -> list[str]:
    """Returns the classes in a file that has a name on each line."""
    return [name for _, line in _lines(path) if (name := class_name(line))]


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yields the lines with their numbers, less comments and blank ones."""
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), start=1):
        if content := line.partition("#")[0].strip():
            yield number, content
