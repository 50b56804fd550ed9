"""This module reads the vertices of PLY files, and the viewpoint that PCL stores with them."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from subt_detection.errors import InputError, as_damage
from subt_detection.formats.file_parts import header_lines, read_numbers
from subt_detection.formats.scan import Scan
from subt_detection.geometry.arrays import Array
from subt_detection.limits import CLOUD_POINTS, check_limit

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPE_ALIASES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_CAMERA_POSE = [[f"{row}_axis{column}" for column in "xyz"] + [f"view_p{row}"] for row in "xyz"]


@dataclass
class _Element:
    """An _Element is a table that the header declares."""

    name: str
    count: int
    # Each has a name, and the type of its value, or for a list the types of its length and of its items.
    properties: list[tuple[str, list[str]]] = field(default_factory=list)


def read_ply(path: Path) -> Scan:
    with path.open("rb") as file:
        header = header_lines(file, "end_header")
        with as_damage("its header is damaged"):
            encoding = next(words[1] for words in header if words[0] == "format")
            elements = _elements(header, encoding)
        vertices = next((element for element in elements if element.name == "vertex"), _Element("vertex", 0))
        check_limit(vertices.count, CLOUD_POINTS, "it", "points")
        if not {name for name, _ in vertices.properties} >= set("xyz"):
            raise InputError("it has no vertices with x, y and z")
        with as_damage(f"it does not hold the {vertices.count} points that its header promises"):
            tables = _tables(read_numbers(file).tobytes() if encoding == "ascii" else file.read(), elements)
            points = np.column_stack([tables["vertex"][axis] for axis in "xyz"])
    viewpoint = np.eye(4)
    with suppress(KeyError, IndexError):
        stated = np.array([[tables["camera"][name][0] for name in row] for row in _CAMERA_POSE])
        viewpoint[:3, 3] = np.nan_to_num(stated[:, 3])
        if np.allclose(stated[:, :3] @ stated[:, :3].T, np.eye(3), atol=1e-3):
            viewpoint[:3, :3] = stated[:, :3]
    from_camera = any(words[0] == "comment" and "realsense" in words for words in header)
    return Scan(points, viewpoint, "rgbd" if from_camera else None)


def _elements(header: list[list[str]], encoding: str) -> list[_Element]:
    """Returns the elements. Text is read as a run of float64, so there every property is of that type."""
    elements: list[_Element] = []
    for keyword, *words in header:
        if keyword == "element":
            elements.append(_Element(words[0], int(words[1])))
        elif keyword == "property":
            names = words[1:3] if words[0] == "list" else words[:1]
            types = [np.dtype("f8" if encoding == "ascii" else _TYPE_ALIASES.get(name, name)) for name in names]
            elements[-1].properties.append((words[-1], [_BYTE_ORDERS[encoding] + one.str[1:] for one in types]))
    return elements


def _tables(data: bytes, elements: list[_Element]) -> dict[str, dict[str, Array]]:
    """Returns each element's columns, as far as they can be read: faces of mixed sizes cannot, and are not needed."""
    tables, start = {}, 0
    with suppress(ValueError, TypeError):
        for element in elements:
            tables[element.name], start = _table(data, start, element)
    return tables


def _table(data: bytes, start: int, element: _Element) -> tuple[dict[str, Array], int]:
    """Returns views of an element's columns, and where it ends. A list must be of one length throughout."""
    if not element.count:
        return {name: np.empty(0) for name, _ in element.properties}, start
    offsets, step = [], 0
    for _, (first, *item) in element.properties:
        offsets.append(start + step)
        length = int(np.frombuffer(data, first, 1, start + step)[0]) if item else 0
        step += np.dtype(first).itemsize + (length * np.dtype(item[0]).itemsize if item else 0)
    columns = {}
    for (name, (first, *item)), offset in zip(element.properties, offsets, strict=True):
        columns[name] = np.ndarray(element.count, first, data, offset, (step,))
        if item and np.ptp(columns[name]):
            raise ValueError
    return columns, start + element.count * step
