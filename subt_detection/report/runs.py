"""This module reads saved runs, and lists the objects of one or several, each once."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from subt_detection.detectors.detection import SURVIVOR, Detection, kind_of
from subt_detection.errors import InputError, as_input_error
from subt_detection.tracking.finds import nearest_same
from subt_detection.tracking.finds_file import Record, newest_finds_file, read_finds


@dataclass(frozen=True)
class SavedFind(Detection):
    """A SavedFind is one find of one run, as its `finds.json` has it."""

    record: Record
    run_index: int
    confirmed: bool

    @classmethod
    def of(cls, record: Record, run_index: int) -> "SavedFind":
        rotation = Rotation.from_quat(record["orientation"]).as_matrix()
        centre, size = (np.array(record[name], float).reshape(3) for name in ("center", "size"))
        box = np.r_[rotation.T @ centre, size, 0]
        return cls(record["label"], float(record["score"]), box, record, run_index, record["confirmed"], tilt=rotation)

    @property
    def verdict(self) -> str | None:
        return self.record.get("verdict")

    @property
    def is_reported(self) -> bool:
        """Returns whether the team would hand it in: the operator's verdict says, or else its confirmation."""
        return self.verdict == "accepted" if self.verdict else self.confirmed

    @property
    def standing(self) -> tuple[bool, bool, bool]:
        """Returns a key that sorts the rejected last, and before them the confirmed, the demoted, then the others."""
        return self.verdict == "rejected", not self.confirmed, not self.record.get("demoted")


@dataclass(frozen=True)
class Run:
    """A Run is the record of a `finds.json`, under a name for people."""

    name: str
    record: Record
    finds: list[SavedFind]

    @classmethod
    def of(cls, name: str, record: Record, index: int = 0) -> "Run":
        """Returns the run, which has that index among those that are shown together."""
        return cls(name, record, [SavedFind.of(find, index) for find in record["finds"]])

    @property
    def id(self) -> str:
        """Returns its `run_id`. A file without one gets a digest of what it saw, which no other run shares."""
        seen = sorted([find.label, find.record["center"], find.record["first_seen"]] for find in self.finds)
        return str(self.record.get("run_id") or hashlib.sha256(json.dumps(seen).encode()).hexdigest())


def finds_files(paths: Sequence[Path]) -> list[Path]:
    """Returns the `finds.json` that each path stands for, each once."""
    files = [newest_finds_file(path) if path.is_dir() else path for path in paths]
    return list({file.resolve(): file for file in files}.values())


def read_runs(files: Sequence[Path]) -> list[Run]:
    """Returns the runs in those files, or raises an InputError if they are not in one frame."""
    runs, frames = [], {}
    for index, (file, name) in enumerate(zip(files, _names(files), strict=True)):
        record = read_finds(file)
        with as_input_error(f"{file} cannot be read as a list of finds"):
            runs.append(Run.of(name, record, index))
            if record["frame_id"]:  # A run without poses has no frame, and no finds.
                frames[record["frame_id"]] = file
    if len(frames) > 1:
        raise InputError(
            "the runs are in different frames, so their positions cannot be compared: "
            + ", ".join(f"{file} is in '{frame}'" for frame, file in frames.items())
            + ". Take each by itself, or detect again with a map_frame that all their TF trees have"
        )
    return runs


def objects_of(runs: Sequence[Run]) -> list[list[SavedFind]]:
    """Returns each object as its finds, of which no two are of one run. The first of them speaks for it."""
    if len(runs) == 1:
        return [[find] for find in runs[0].finds]
    objects: dict[int, list[SavedFind]] = {}
    for find in sorted((find for run in runs for find in run.finds), key=_precedence):
        open_to_it = (finds[0] for finds in objects.values() if all(one.run_index != find.run_index for one in finds))
        if find.verdict == "rejected":  # It was judged as its own class only.
            open_to_it = (one for one in open_to_it if kind_of(one.label) == kind_of(find.label))
        first = nearest_same(find, open_to_it, lambda one: one.verdict == "rejected") or find
        objects.setdefault(id(first), []).append(find)
    return sorted(objects.values(), key=lambda finds: (finds[0].standing, -finds[0].score))


def _precedence(find: SavedFind) -> tuple[bool, tuple[bool, bool, bool], bool, float]:
    """Returns a key by which a person never hides behind an object of the same standing and a higher score."""
    return find.verdict != "accepted", find.standing, kind_of(find.label) != SURVIVOR, -find.score


def _names(files: Sequence[Path]) -> list[str]:
    """Returns a name for each run: the end of its folder's path, from where the paths differ."""
    paths = [file.resolve() for file in files]
    folders = [path.parent for path in paths]
    if len(paths) == 1:
        return ["/".join(folders[0].parts[-2:])]
    if len(set(folders)) < len(paths):
        folders = paths
    shared = Path(os.path.commonpath([folder.parent for folder in folders]))
    return [str(folder.relative_to(shared)) for folder in folders]
