"""Cloud files. A reader's library is imported when it is needed: a rover may not have it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array


def cloud_files(folder: Path) -> list[Path]:
    """In its subfolders too, in order. Hidden files, such as those that macOS leaves, are no clouds."""
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in _READERS)


def read_cloud(path: Path) -> Array:
    """The x, y, z (N, 3) of every point in the file, missing returns too."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path} is neither a bag nor a cloud file ({', '.join(_READERS)})")
    try:
        return reader(path)
    except (ValueError, KeyError, IndexError, EOFError, RuntimeError) as error:
        raise InputError(f"{path} cannot be read as {path.suffix}: {error}") from error


def write_pcd(path: Path, points: Array) -> None:
    from pypcd4 import Encoding, PointCloud

    PointCloud.from_xyz_points(points).save(path, Encoding.BINARY)


def _npy(path: Path) -> Array:
    array = np.load(path)
    if array.dtype.names:
        array = np.stack([array[axis] for axis in "xyz"], axis=-1)
    if array.ndim < 2 or not 3 <= array.shape[-1] <= 16 or array.dtype.kind not in "fiu":
        raise ValueError(f"expected a row of x, y, z for each point, not {array.dtype} of shape {array.shape}")
    return np.asarray(array.reshape(-1, array.shape[-1])[:, :3])


def _kitti(path: Path) -> Array:
    if path.stat().st_size % 16:
        raise ValueError("its size is no multiple of 16 bytes, as rows of float32 x, y, z, intensity would be")
    return np.fromfile(path, "<f4").reshape(-1, 4)[:, :3]


def _pcd(path: Path) -> Array:
    from pypcd4 import PointCloud

    cloud = PointCloud.from_path(path)
    return _whole(np.column_stack([cloud.pc_data[axis] for axis in "xyz"]), cloud.metadata.points)


def _ply(path: Path) -> Array:
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file:
        loaded = load_ply(file, skip_materials=True)
    points = np.asarray(loaded.get("vertices", np.empty((0, 3))))
    return _whole(points, loaded["metadata"]["_ply_raw"]["vertex"]["length"])


def _whole(points: Array, promised: int) -> Array:
    if points.shape != (promised, 3) or points.dtype == object:
        raise ValueError(f"it does not hold the {promised} points that its header promises")
    return points


_READERS: dict[str, Callable[[Path], Array]] = {".npy": _npy, ".pcd": _pcd, ".ply": _ply, ".bin": _kitti}
