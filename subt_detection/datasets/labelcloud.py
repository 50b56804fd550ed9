"""This module reads and writes labelCloud's folder.

It has `pointclouds/NAME.pcd`, `labels/NAME.json`, and the classes in `labels/_classes.json`.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from subt_detection.datasets.labels import Labels, checked_label, class_name
from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import enclosing
from subt_detection.palette import hex_colour

CLASSES_FILE = "labels/_classes.json"
_ANGLES_FILE = "angles.txt"
_UNITS = {"centroid_abs": "degrees", "centroid_rel": "radians"}  # from 0 to 360, and from -pi to pi
_GROUPS = {"centroid": ("x", "y", "z"), "dimensions": ("length", "width", "height"), "rotations": ("x", "y", "z")}
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


@dataclass(frozen=True)
class _Object:
    where: str
    name: str
    box: Array  # (7,)
    angles: Array  # (3,): about x, y and z, in a unit that its file does not give; the box is still to be turned


def read_classes(folder: Path) -> list[str]:
    """Returns the folder's classes, less labelCloud's name for a box whose class was never set."""
    try:
        names = [class_name(one["name"]) for one in _settings(folder).get("classes", [])]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / CLASSES_FILE}: each of the classes needs a name") from error
    return [name for name in names if name not in ("", "unassigned")]


def read_label_files(folder: Path, paths: Sequence[Path], classes: Sequence[str]) -> list[Labels]:
    """Returns the labels of each file. A tilted box gives the upright one round it.

    The files are read together, as one file's angles may settle the unit of all.
    """
    files = [list(_objects(path, classes)) for path in paths]
    degrees = _unit(folder, [one for objects in files for one in objects]) == "degrees"
    return [Labels.of([(_upright(one, degrees=degrees), one.name) for one in objects]) for objects in files]


def write_classes(folder: Path, classes: Sequence[str]) -> None:
    listed = [{"name": name, "id": i, "color": hex_colour(name)} for i, name in enumerate(classes)]
    settings = {"classes": listed, "default": 0, "type": "object_detection", "format": "centroid_abs"}
    (folder / CLASSES_FILE).write_text(json.dumps(settings, indent="\t"))


def write_label_file(path: Path, cloud: Path, labels: Labels) -> None:
    objects = []
    for box, name in labels:
        values = np.reshape([*box[:6], 0, 0, np.degrees(box[6]) % 360], (3, 3)).round(4).tolist()
        groups = zip(_GROUPS.items(), values, strict=True)
        objects.append({"name": name} | {group: dict(zip(keys, row, strict=True)) for (group, keys), row in groups})
    header = {"folder": cloud.parent.name, "filename": cloud.name, "path": f"{cloud.parent.name}/{cloud.name}"}
    path.write_text(json.dumps(header | {"objects": objects}, indent="\t"))


def _objects(path: Path, classes: Sequence[str]) -> Iterator[_Object]:
    text, document = _parsed(path)
    if not isinstance(document.get("objects"), list):
        raise InputError(f'{path}:1: expected labelCloud\'s list of "objects"')
    position = text.find('"objects"')
    for fields in document["objects"]:
        position = text.find("{", position) if isinstance(fields, dict) else position
        where = f"{path}:{text.count(chr(10), 0, position) + 1}"
        try:
            one = _object(where, fields)
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError(
                f"{where}: a box needs a name and numbers for its {', '.join(_GROUPS)}: {error}"
            ) from error
        _, name = checked_label(np.append(one.box, one.angles), one.name, classes, where)
        yield replace(one, name=name)
        _, position = json.JSONDecoder().raw_decode(text, position)


def _object(where: str, fields: dict[str, Any]) -> _Object:
    if "vertices" in fields:
        corners = np.array(fields["vertices"], float).reshape(8, 3)
        along = corners[3] - corners[0]
        return _Object(where, str(fields["name"]), enclosing(corners, np.arctan2(along[1], along[0])), np.zeros(3))
    centre, size, angles = np.array([[float(fields[group][key]) for key in keys] for group, keys in _GROUPS.items()])
    return _Object(where, str(fields["name"]), np.array([*centre, *size, 0]), angles)


def _upright(one: _Object, *, degrees: bool) -> Array:
    if not one.angles.any():
        return one.box
    angles = np.radians(one.angles) if degrees else one.angles
    return enclosing(Rotation.from_euler("xyz", angles).apply(_CORNERS * one.box[3:6]) + one.box[:3], angles[2])


def _unit(folder: Path, objects: Sequence[_Object]) -> str:
    """Returns the unit of the angles: as the user says; else as labelCloud's settings say; else as the values show."""
    unit, source = _UNITS.get(str(_settings(folder).get("format"))), folder / CLASSES_FILE
    if (folder / _ANGLES_FILE).exists():
        source = folder / _ANGLES_FILE
        unit = class_name(source.read_text(encoding="utf-8-sig", errors="replace"))
        if unit not in _UNITS.values():
            raise InputError(f"{source} must hold the word 'degrees' or 'radians'")
    large = next((one for one in objects if abs(one.angles).max() > 2 * np.pi + 0.01), None)
    if large and unit == "radians":
        raise InputError(f"{large.where}: the rotation looks like degrees, but {source} says radians")
    angles = np.array([one.angles for one in objects])
    if unit or large or not angles.any():
        return unit or "degrees"
    if angles.min() < 0 and abs(angles).max() < np.pi + 0.01:
        return "radians"
    raise InputError(
        f"the rotations in {folder / 'labels'} may be degrees or radians; write which in {folder / _ANGLES_FILE}"
    )


def _settings(folder: Path) -> dict[str, Any]:
    return _parsed(folder / CLASSES_FILE)[1] if (folder / CLASSES_FILE).exists() else {}


def _parsed(path: Path) -> tuple[str, dict[str, Any]]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: this is not valid JSON: {error.msg}") from error
    if not isinstance(document, dict):
        raise InputError(f"{path}:1: expected a JSON object, as labelCloud writes")
    return text, document
