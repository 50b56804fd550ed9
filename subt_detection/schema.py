"""This module reads frozen dataclasses from YAML mappings, and checks every key and value."""

import difflib
import math
import re
from collections.abc import Mapping
from dataclasses import Field, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import yaml

from subt_detection.errors import InputError

Record = TypeVar("Record")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def option(
    default: Any,
    doc: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    choices: Any = (),
    live: bool = False,
    key: str = "",
) -> Any:
    """Returns a dataclass field with its description and limits, which hold for each item of a list.

    If it is `live`, a running node may change it. `key` is its name in files, where that is not the field's own.
    """
    metadata = {"doc": doc, "low": low, "high": high, "choices": tuple(choices), "live": live, "key": key}
    return field(default=default, metadata=metadata)


def updated(record: Record, values: Any) -> Record:
    """Returns a copy of the dataclass with the values of a mapping. A nested dataclass takes a nested mapping."""
    assert is_dataclass(record)
    assert not isinstance(record, type)
    if not isinstance(values, Mapping):
        raise InputError(f"expected lines of 'name: value', not {values!r}")
    known = {_key(one): one for one in fields(record)}
    kinds = get_type_hints(type(record))
    changes = {}
    for name, value in values.items():
        if name not in known:
            guesses = difflib.get_close_matches(str(name), known, n=1)
            hint = f"did you mean '{guesses[0]}'?" if guesses else f"the names are {', '.join(known)}"
            raise InputError(f"unknown setting '{name}'; {hint}")
        one = known[name]
        if one.default == () and value in ([], ()):
            changes[one.name] = ()
        elif is_dataclass(kinds[one.name]):
            changes[one.name] = updated(getattr(record, one.name), value)
        else:
            changes[one.name] = _checked(name, value, kinds[one.name], one.metadata)
    return replace(record, **changes)


def as_mapping(record: Any) -> dict[str, Any]:
    """Returns the values of a dataclass under their keys in a file. `updated` is its inverse."""
    values = {_key(one): getattr(record, one.name) for one in fields(record)}
    return {key: as_mapping(value) if is_dataclass(value) else value for key, value in values.items()}


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error


class _Loader(yaml.SafeLoader):
    """This loader refuses a key that is given twice, of which YAML would quietly keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} gives '{key.value}' a second time")
        return super().construct_mapping(node, deep)


# As in YAML 1.2 and in ROS, 1e-3 is a number.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^[-+]?[\d.]*\d[eE][-+]?\d+$"), "-+.0123456789")


def _key(one: "Field[Any]") -> str:
    return str(one.metadata.get("key") or one.name)


def _checked(name: str, value: Any, kind: Any, limits: Mapping[str, Any]) -> Any:
    if get_origin(kind) is tuple:
        item_kinds = get_args(kind)
        items = list(value) if isinstance(value, list | tuple) else [value]
        if not items or (item_kinds[-1] is not Ellipsis and len(items) != len(item_kinds)):
            count = "at least one value" if item_kinds[-1] is Ellipsis else f"{len(item_kinds)} values"
            raise InputError(f"{name} needs {count}, not {value!r}")
        return tuple(_checked(name, item, item_kinds[0], limits) for item in items)
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        raise InputError(f"{name} must be {_KINDS[kind]}, not {value!r}")
    if kind in (int, float) and not (math.isfinite(value) and limits["low"] <= value <= limits["high"]):
        raise InputError(f"{name} must be from {limits['low']:g} to {limits['high']:g}, not {value}")
    if limits["choices"] and value not in limits["choices"]:
        raise InputError(f"{name} must be one of {', '.join(limits['choices'])}, not {value!r}")
    return value
