"""This module reads a user's own sensor from a YAML file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from subt_detection.errors import InputError
from subt_detection.schema import option, read_yaml, updated

SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class UserLidar:
    elevations_deg: tuple[float, ...] = option((0.0,), "Of each beam, up from the horizon.", low=-90, high=90)
    columns: int = option(1800, "Firings per turn.", low=32, high=8192)


@dataclass(frozen=True)
class UserCamera:
    field_of_view_deg: float = option(60.0, "Across.", low=20, high=140)
    columns: int = option(320, "Pixels across.", low=32, high=1280)
    rows: int = option(240, "Pixels down.", low=32, high=1024)


@cache
def read_sensor(path: str) -> UserLidar | UserCamera:
    values = read_yaml(Path(path))
    try:
        for key, kind in (("elevations_deg", UserLidar), ("field_of_view_deg", UserCamera)):
            if isinstance(values, dict) and key in values:
                return updated(kind(), values)
        raise InputError("a LiDAR needs elevations_deg, and a camera field_of_view_deg")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
