"""This module reads PCD files in all the forms that PCL does, and writes them."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from subt_detection.errors import InputError, as_damage
from subt_detection.formats.file_parts import header_lines, read_numbers
from subt_detection.formats.scan import Scan
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.poses import is_pose, pose_matrices
from subt_detection.limits import CLOUD_POINTS, check_limit

_PADDING = "_"
_USUAL_FIELD = {"type": "f", "size": "4", "count": "1"}

Field = tuple[str, "np.dtype[Any]", int]  # a name, a type and a count


def read_pcd(path: Path) -> Scan:
    with path.open("rb") as file:
        header = {words[0]: words[1:] for words in header_lines(file, "data")}
        with as_damage("its header is damaged"):
            fields, encoding = _fields(header), header["data"][0]
            count = int(header["points"][0]) if "points" in header else _width_by_height(header)
            x, y, z, qw, qx, qy, qz = map(float, header.get("viewpoint", "0000000"))
        check_limit(count, CLOUD_POINTS, "it", "points")
        names = [name for name, _, repeats in fields if repeats]
        if not set(names) >= set("xyz"):
            raise InputError(f"it lacks x, y or z; its fields are {', '.join(names)}")
        if encoding not in _READERS:
            raise InputError(f"its DATA is '{encoding}', not {', '.join(_READERS)}")
        with as_damage(f"it does not hold the {count} points that its header promises"):
            columns = _READERS[encoding](file, fields, count) if count else dict.fromkeys("xyz", np.empty(0))
    points = np.column_stack([columns[axis] for axis in "xyz"])
    pose = np.array([[x, y, z, qx, qy, qz, qw if any((qx, qy, qz)) else 1]])
    return Scan(points, pose_matrices(pose)[0]) if is_pose(pose)[0] else Scan(points)


def write_pcd(path: Path, points: Array) -> None:
    header = (
        "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
        f"WIDTH {len(points)}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(points)}\nDATA binary\n"
    )
    path.write_bytes(header.encode() + points.astype("<f4").tobytes())


def _fields(header: dict[str, list[str]]) -> list[Field]:
    """Returns the fields. Early versions call them COLUMNS, and leave out what is one float32."""
    names = header.get("fields") or header["columns"]
    types, sizes, counts = (header.get(key, [usual] * len(names)) for key, usual in _USUAL_FIELD.items())
    return [
        (name, np.dtype(f"<{kind}{size}" if int(count) else "u1"), int(count))
        for name, kind, size, count in zip(names, types, sizes, counts, strict=True)
    ]


def _width_by_height(header: dict[str, list[str]]) -> int:
    return int(header["width"][0]) * int(header.get("height", "1")[0])


def _read_text(file: BinaryIO, fields: list[Field], count: int) -> dict[str, Array]:
    numbers = read_numbers(file)
    fields = _stored_fields(fields, len(numbers) == count * sum(repeats for _, _, repeats in fields))
    rows = numbers.reshape(count, sum(repeats for _, _, repeats in fields))
    starts = np.cumsum([0, *(repeats for _, _, repeats in fields)])
    # float32 would round UTM's coordinates to half a metre, however many digits were written.
    return {name: rows[:, start] for (name, _, repeats), start in zip(fields, starts, strict=False) if repeats}


def _read_binary(file: BinaryIO, fields: list[Field], count: int) -> dict[str, Array]:
    data, step = file.read(), _point_bytes(fields)
    if data[count * step :].strip(b"\0\r\n"):  # PCL pads the file with zeros.
        raise ValueError
    return {
        name: np.ndarray(count, dtype, data, _point_bytes(fields[:index]), (step,))
        for index, (name, dtype, repeats) in enumerate(fields)
        if repeats
    }


def _read_compressed(file: BinaryIO, fields: list[Field], count: int) -> dict[str, Array]:
    """Returns the columns, which are stored one after another and packed with LZF."""
    import lzf

    packed_size, size = struct.unpack("<II", file.read(8))
    fields = _stored_fields(fields, size == count * _point_bytes(fields))
    if size != count * _point_bytes(fields):
        raise ValueError
    data = lzf.decompress(file.read(packed_size), size)
    return {
        name: np.frombuffer(data, dtype, count * repeats, count * _point_bytes(fields[:index]))[::repeats]
        for index, (name, dtype, repeats) in enumerate(fields)
        if repeats
    }


def _stored_fields(fields: list[Field], with_padding: bool) -> list[Field]:
    """Returns the fields that the data has. Outside plain binary, some writers declare padding and leave it out."""
    return [field for field in fields if with_padding or field[0] != _PADDING]


def _point_bytes(fields: list[Field]) -> int:
    return sum(dtype.itemsize * repeats for _, dtype, repeats in fields)


_READERS = {"ascii": _read_text, "binary": _read_binary, "binary_compressed": _read_compressed}
