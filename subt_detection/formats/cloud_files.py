"""This module finds cloud files, and reads each by its suffix."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from subt_detection.errors import InputError, as_damage
from subt_detection.formats.float_rows import read_float_rows
from subt_detection.formats.pcd import read_pcd
from subt_detection.formats.ply import read_ply
from subt_detection.formats.scan import Scan
from subt_detection.formats.text_cloud import read_text_cloud
from subt_detection.geometry.arrays import Array
from subt_detection.limits import CLOUD_POINTS, check_limit

_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".xyz", ".pts", ".asc")


def cloud_files(folder: Path) -> list[Path]:
    """Returns the clouds in a folder and its subfolders, in order. Hidden files, such as macOS leaves, are none.

    Text counts only where there is no other cloud: beside those, it is labels or notes.
    """
    files = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in _READERS)
    return [path for path in files if path.suffix.lower() not in _TEXT_SUFFIXES] or files


def read_scan(path: Path) -> Scan:
    """Returns a cloud file's points, with what it says of its sensor."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir():
        raise InputError(f"{path} is a folder that holds no bag; give cloud files one by one, as in {path / '*.pcd'}")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path} is neither a bag nor a cloud file ({', '.join(_READERS)})")
    try:
        with as_damage("its content cannot be made out"):
            return reader(path)
    except InputError as error:
        raise InputError(f"{path} cannot be read as {path.suffix}: {error}") from error


def read_cloud(path: Path) -> Array:
    """Returns x, y and z (N, 3) of every point in the file's own coordinates, missing returns too."""
    return read_scan(path).points


def _read_npy(path: Path) -> Array:
    with as_damage("it is cut short, or is no array of numbers that numpy saved"):
        array = np.lib.format.open_memmap(path, "r")
    return xyz_rows(array)


def xyz_rows(array: Array) -> Array:
    """Returns the points (N, 3) of an array whose last axis starts with x, y and z, or that has fields so named."""
    check_limit(int(np.prod(array.shape if array.dtype.names else array.shape[:-1])), CLOUD_POINTS, "it", "points")
    names = {name.lower(): name for name in array.dtype.names or ()}
    rows = np.stack([array[names[axis]] for axis in "xyz"], axis=-1) if names.keys() >= set("xyz") else array
    if rows.ndim < 2 or not 3 <= rows.shape[-1] <= 16 or rows.dtype.kind not in "fiu":
        raise InputError(f"expected a row of x, y, z for each point, not {rows.dtype} of shape {rows.shape}")
    return np.array(rows[..., :3]).reshape(-1, 3)


_READERS: dict[str, Callable[[Path], Scan]] = {
    ".npy": lambda path: Scan(_read_npy(path)),
    ".pcd": read_pcd,
    ".ply": read_ply,
    ".bin": lambda path: Scan(read_float_rows(path)),
    **dict.fromkeys(_TEXT_SUFFIXES, lambda path: Scan(read_text_cloud(path))),
}
