"""This module writes and reads `scene.npz`: the path, the keyframes, the coverage, each find's points and picture."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from subt_detection.errors import as_damage
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import UP
from subt_detection.tracking.coverage import SUBMAP, Coverage
from subt_detection.tracking.keyframes import KEYFRAME, Keyframes
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.robot_path import PATH_SAMPLE, RobotPath

SCENE_FILE = "scene.npz"
_FORMAT = 1
_FIND_PREFIX = "find_"
_PICTURE_PREFIX = "picture_"
# The columns of the tables: each one's name in the code, and its name on disk.
_PATH_COLUMNS = {
    "time_s": "stamp_s",
    "until_s": "until_s",
    "pose": "row",
    "map_from_odom": "placement",
    "after_gap": "broken",
}
_KEYFRAME_COLUMNS = {"time_s": "stamp_s", "sensor_position": "origin", "centroid": "middle", "points": "points"}
_SUBMAP_COLUMNS = {"time_s": "stamp_s", "pose": "pose", "map_from_odom": "map_from_odom"}


@dataclass(frozen=True)
class SavedScene:
    """A SavedScene is the part of a mission that the report draws."""

    path: RobotPath = field(default_factory=RobotPath)
    keyframes: Keyframes = field(default_factory=Keyframes)
    find_points: dict[int, Array] = field(default_factory=dict)  # by id, from each find's centre
    find_pictures: dict[int, bytes] = field(default_factory=dict)  # JPEG files, by id
    coverage: Coverage = field(default_factory=Coverage)

    @classmethod
    def of(cls, mission: Mission) -> "SavedScene":
        """Returns a copy, which another thread may write while the mission goes on."""
        points = {find.id: find.points for find in mission.finds.ranked()}
        pictures = {find.id: find.picture.jpeg for find in mission.finds.ranked() if find.picture}
        path, coverage = RobotPath(mission.path.samples.copy()), Coverage(mission.coverage.submaps.copy())
        return cls(path, Keyframes(mission.keyframes.frames), points, pictures, coverage)

    def write(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            "format": _FORMAT,
            "track": _encode_table(self.path.samples, _PATH_COLUMNS),
            "stations": _encode_table(self.keyframes.frames, _KEYFRAME_COLUMNS),
            "ups": self.keyframes.frames["up"],
            "submaps": _encode_table(self.coverage.submaps, _SUBMAP_COLUMNS),
            "submap_cells": np.frombuffer(zlib.compress(self.coverage.submaps["cells"].tobytes(), 1), np.uint8),
            **{f"{_FIND_PREFIX}{number}": points.astype(np.float16) for number, points in self.find_points.items()},
            **{f"{_PICTURE_PREFIX}{number}": np.frombuffer(jpeg, "u1") for number, jpeg in self.find_pictures.items()},
        }
        np.savez(path, **arrays)

    @classmethod
    def read(cls, path: Path) -> "SavedScene":
        """Returns the scene in a file, or an empty one if there is no such file."""
        if not path.exists():
            return cls()
        with as_damage(f"{path} is damaged"), np.load(path) as arrays:
            names = [name for name in arrays if name.startswith(_FIND_PREFIX)]
            pictures = [name for name in arrays if name.startswith(_PICTURE_PREFIX)]
            keyframes = _decode_table(arrays["stations"], _KEYFRAME_COLUMNS, KEYFRAME)
            keyframes["up"] = arrays.get("ups", UP)
            return cls(
                RobotPath(_decode_table(arrays["track"], _PATH_COLUMNS, PATH_SAMPLE)),
                Keyframes(keyframes),
                {int(name.removeprefix(_FIND_PREFIX)): arrays[name].astype(np.float32) for name in names},
                {int(name.removeprefix(_PICTURE_PREFIX)): arrays[name].tobytes() for name in pictures},
                _decode_coverage(arrays["submaps"], arrays["submap_cells"]) if "submaps" in arrays else Coverage(),
            )


def _decode_coverage(stored: Array, compressed_cells: Array) -> Coverage:
    submaps = _decode_table(stored, _SUBMAP_COLUMNS, SUBMAP)
    cells = np.frombuffer(zlib.decompress(compressed_cells.tobytes()), np.uint8)
    submaps["cells"] = cells.reshape(submaps["cells"].shape)
    return Coverage(submaps)


def _encode_table(table: Array, columns: Mapping[str, str]) -> Array:
    stored = np.empty(len(table), [(on_disk, table.dtype[name]) for name, on_disk in columns.items()])
    for name, on_disk in columns.items():
        stored[on_disk] = table[name]
    return stored


def _decode_table(stored: Array, columns: Mapping[str, str], dtype: "np.dtype[Any]") -> Array:
    table = np.zeros(len(stored), dtype)
    for name, on_disk in columns.items():
        table[name] = stored[on_disk]
    return table
