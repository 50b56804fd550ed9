"""This module reads points as delimited text, as scripts, spreadsheets, CloudCompare and VeloView save them."""

import csv
import re
from pathlib import Path

import numpy as np

from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array
from subt_detection.limits import CLOUD_POINTS, check_limit

_NUMBER = re.compile(r"(?i)\s*[-+]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)\s*")
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|//|%|sep=)")  # A spreadsheet's #DIV/0! is a bad cell.
# x, X (m), pos_x, field.x or Points:0; but not normal_x.
_AXIS_NAME = r"((point|points|pos|position|coord|field)[\W_]*)?{0}([\W_]+(m|metres|meters)\W*)?|points\w*:{1}"


def read_text_cloud(path: Path) -> Array:
    """Returns the columns that a header calls x, y and z, or else the first three."""
    with path.open("rb") as file:  # Counting is far quicker than parsing, and takes no memory.
        line_count = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
    check_limit(line_count, CLOUD_POINTS, "it", "points")
    lines = filled_lines(path)
    start = next((index for index, (_, line) in enumerate(lines) if _is_row(line)), len(lines))
    header, rows = lines[:start], [row for row in lines[start:] if not COMMENT.match(row[1])]
    if not rows:
        _columns(header, 3)  # This refuses prose.
        return np.empty((0, 3))

    delimiter, count = _delimiter(rows[0][1]), len(_cells(rows[0][1]))
    columns = _columns(header, len(_cells(rows[0][1].rstrip(",;\t| "))))
    points = np.empty((len(rows), 3))
    for index, (number, line) in enumerate(rows):
        try:
            cells = _split(line, delimiter)
            if len(cells) != count and len(_split(line.rstrip(",;\t| "), delimiter)) != count:
                raise ValueError
            points[index] = [float(cells[column].strip(" \"'").replace(",", ".") or "nan") for column in columns]
        except (ValueError, IndexError):
            raise InputError(f"line {number} does not have x, y and z among {count} columns: {line[:80]!r}") from None
    return points


def filled_lines(path: Path) -> list[tuple[int, str]]:
    """Returns the lines that have anything in their cells, each after its number."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("it is not UTF-8 text; if it is UTF-16, save it as UTF-8")
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(" \t,;")]


def axis_columns(names: list[str]) -> list[int]:
    """Returns the columns that names in lower case call x, y and z, in metres, with -1 for one that they lack."""
    patterns = [_AXIS_NAME.format(axis, index) for index, axis in enumerate("xyz")]
    return [next((at for at, name in enumerate(names) if re.fullmatch(one, name)), -1) for one in patterns]


def _split(line: str, delimiter: str | None) -> list[str]:
    """Returns a line's cells, less a comment at its end. With no delimiter, blanks separate them."""
    if delimiter and '"' in line:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return line.partition(" #")[0].split(delimiter)


def _delimiter(line: str) -> str | None:
    """Returns the delimiter that gives the most numbers. Where it is no comma, a comma is a decimal point."""
    present = [mark for mark in ";\t|," if mark in line.strip()]
    return max([*present, None], key=lambda mark: sum(bool(_NUMBER.fullmatch(cell)) for cell in _split(line, mark)))


def _cells(line: str) -> list[str]:
    return [cell.strip(" \"'") for cell in _split(line, _delimiter(line))]


def _is_row(line: str) -> bool:
    return not COMMENT.match(line) and len(cells := _cells(line)) > 1 and any(map(_NUMBER.fullmatch, cells))


def _columns(header: list[tuple[int, str]], count: int) -> list[int]:
    """Returns the columns of x, y and z. A comment need not name them, nor the count that starts a .pts file."""
    for number, line in reversed(header):
        names = _cells(re.sub(r" ?[(\[]m[)\]]", "", line.lstrip("#/% ").lower()))
        columns = axis_columns(names)
        if COMMENT.match(line) or line.strip().isdigit():
            if min(columns) >= 0 and max(columns) < count:
                return columns
        elif min(columns) < 0:
            raise InputError(f"line {number} names no columns x, y and z, in metres: {line[:80]!r}")
        elif len(names) < count:
            raise InputError(f"line {number} names fewer than the {count} columns, so which are x, y and z is unclear")
        else:
            return columns
    return [0, 1, 2]
