"""Cloud files. A reader's library is imported when it is needed: a rover may not have it."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from subt_detection.errors import InputError, as_input_error
from subt_detection.formats.text_cloud import read_text_cloud
from subt_detection.geometry.arrays import Array
from subt_detection.limits import CLOUD_POINTS, check_limit

_HEADER_BYTES = 1 << 16


def cloud_files(folder: Path) -> list[Path]:
    """In its subfolders too, in order. Hidden files, such as those that macOS leaves, are no clouds.

    Text counts only where there is no other cloud: beside those, it is labels or notes.
    """
    files = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in _READERS)
    return [path for path in files if _READERS[path.suffix.lower()] is not read_text_cloud] or files


def read_cloud(path: Path) -> Array:
    """The x, y, z (N, 3) of every point in the file, missing returns too."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path} is neither a bag nor a cloud file ({', '.join(_READERS)})")
    with as_input_error(f"{path} cannot be read as {path.suffix}"):
        return reader(path)


def write_pcd(path: Path, points: Array) -> None:
    from pypcd4 import Encoding, PointCloud

    PointCloud.from_xyz_points(points).save(path, Encoding.BINARY)


def _npy(path: Path) -> Array:
    array = np.lib.format.open_memmap(path, "r")
    check_limit(int(np.prod(array.shape if array.dtype.names else array.shape[:-1])), CLOUD_POINTS, str(path), "points")
    rows = np.stack([array[axis] for axis in "xyz"], axis=-1) if array.dtype.names else array
    if rows.ndim < 2 or not 3 <= rows.shape[-1] <= 16 or rows.dtype.kind not in "fiu":
        raise ValueError(f"expected a row of x, y, z for each point, not {rows.dtype} of shape {rows.shape}")
    return np.array(rows[..., :3]).reshape(-1, 3)


def _kitti(path: Path) -> Array:
    count, rest = divmod(path.stat().st_size, 16)
    check_limit(count, CLOUD_POINTS, str(path), "points")
    if rest:
        raise ValueError("its size is no multiple of 16 bytes, as rows of float32 x, y, z, intensity would be")
    return np.fromfile(path, "<f4").reshape(-1, 4)[:, :3]


def _pcd(path: Path) -> Array:
    from pypcd4 import PointCloud

    promised, rows = _promised(path, b"POINTS"), PointCloud.from_path(path).pc_data
    return _whole(np.column_stack([rows[axis] for axis in "xyz"]), promised)


def _ply(path: Path) -> Array:
    from trimesh.exchange.ply import load_ply

    promised = _promised(path, b"element vertex")
    with path.open("rb") as file:
        loaded = load_ply(file, skip_materials=True, fix_texture=False)
    return _whole(np.asarray(loaded.get("vertices", np.empty((0, 3)))), promised)


def _promised(path: Path, keyword: bytes) -> int:
    """The count of points in a file's header."""
    with path.open("rb") as file:
        found = re.search(rb"^[ \t]*%s\s+(\d{1,18})" % keyword, file.read(_HEADER_BYTES), re.MULTILINE)
    if not found:
        raise ValueError(f"its header has no line '{keyword.decode()}'")
    check_limit(int(found[1]), CLOUD_POINTS, str(path), "points")
    return int(found[1])


def _whole(points: Array, promised: int) -> Array:
    if points.shape != (promised, 3) or points.dtype == object:
        raise ValueError(f"it does not hold the {promised} points that its header promises")
    return points


_READERS: dict[str, Callable[[Path], Array]] = {
    ".npy": _npy,
    ".pcd": _pcd,
    ".ply": _ply,
    ".bin": _kitti,
    **dict.fromkeys((".txt", ".csv", ".tsv", ".xyz", ".pts", ".asc"), read_text_cloud),
}
