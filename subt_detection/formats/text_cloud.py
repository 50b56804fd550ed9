"""Points as delimited text, as scripts, spreadsheets, CloudCompare and VeloView save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from subt_detection.geometry.arrays import Array
from subt_detection.limits import CLOUD_POINTS, check_limit

_LONGEST_LINE = 100_000
_NUMBER = r"(?i)[-+]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)"
_MOST_HEADER_LINES = 1000
_COMMENT = ("#", "//", "%", "sep=")
# x, X (m), pos_x, field.x or Points:0; but not normal_x.
_AXIS_NAME = r"((point|points|pos|position|coord|field)[\W_]*)?{0}([\W_]+(m|metres|meters)\W*)?|points\w*:{1}"


def read_text_cloud(path: Path) -> Array:
    """The columns that a header calls x, y and z; without a header, the first three. Raises ValueError."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = _numbered(iter(lambda: file.readline(_LONGEST_LINE), ""))
        heads = []
        for number, line in islice(lines, _MOST_HEADER_LINES):
            if _is_row(line):
                break
            heads.append((number, line))
        else:
            if heads and not _columns(heads[-1][1]):
                raise ValueError(f"it has no line of x, y, z, and starts with {heads[0][1][:40]!r}")
            return np.empty((0, 3))
        columns, count = _chosen_columns(heads, len(_cells(line.rstrip(",;\t| ")))), len(_cells(line))
        if path.stat().st_size > len("0 0 0\n") * CLOUD_POINTS:  # Counting is far quicker than parsing.
            check_limit(_line_count(path) - number + 1, CLOUD_POINTS, str(path), "points")
        rows = chain([(number, line)], (row for row in lines if not row[1].startswith(_COMMENT)))
        return np.fromiter(_coordinates(rows, _separator(line), columns, count), float).reshape(-1, 3)


def _numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Less blank lines, which a spreadsheet fills with separators."""
    for number, line in enumerate(lines, start=1):
        if "\0" in line:
            raise ValueError("it is not UTF-8 text; if it is UTF-16, save it as UTF-8")
        if line.strip(" \t\n,;"):
            yield number, line.strip(" \n")


def _line_count(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def _separator(line: str) -> str | None:
    """The one that gives the most numbers, with None for blanks. Where it is no comma, a comma is a decimal point."""
    present = [mark for mark in ";\t|," if mark in line.strip()]
    return max([*present, None], key=lambda mark: _numbers(_split(line, mark)))


def _split(line: str, separator: str | None) -> list[str]:
    if separator and '"' in line:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def _cells(line: str) -> list[str]:
    return [cell.strip(" \"'") for cell in _split(line, _separator(line))]


def _numbers(cells: list[str]) -> int:
    return sum(bool(re.fullmatch(_NUMBER, cell.strip())) for cell in cells)


def _is_row(line: str) -> bool:
    return not line.startswith(_COMMENT) and len(cells := _cells(line)) > 1 and _numbers(cells) > 0


def _columns(header: str) -> list[int]:
    names = _cells(re.sub(r" ?[(\[]m[)\]]", "", header.lstrip("#/% ").lower()))
    patterns = [_AXIS_NAME.format(axis, index) for index, axis in enumerate("xyz")]
    found = [next((at for at, name in enumerate(names) if re.fullmatch(one, name)), -1) for one in patterns]
    return [] if -1 in found else found


def _chosen_columns(heads: list[tuple[int, str]], count: int) -> list[int]:
    """A comment need not name them, nor the count of points that starts a .pts file."""
    for number, line in reversed(heads):
        columns, comment = _columns(line), line.startswith(_COMMENT)
        if columns and not comment and len(_cells(line)) < count:
            raise ValueError(f"line {number} names fewer than the {count} columns, so which are x, y and z is unclear")
        if columns and (max(columns) < count or not comment):
            return columns
        if not comment and not line.isdigit():
            raise ValueError(f"line {number} names no columns x, y and z, in metres: {line[:80]!r}")
    return [0, 1, 2]


def _coordinates(
    rows: Iterable[tuple[int, str]], separator: str | None, columns: list[int], count: int
) -> Iterator[float]:
    for number, line in rows:
        cells = _split(line, separator)
        try:
            if (
                len(cells) != count
                and len(cells := _split(line.partition("#")[0].rstrip(",;\t| "), separator)) != count
            ):
                raise IndexError
            for column in columns:
                yield float(cells[column].partition(" #")[0].strip(" \"'").replace(",", ".") or "nan")
        except (ValueError, IndexError):
            raise ValueError(f"line {number} does not have x, y and z among {count} columns: {line[:80]!r}") from None
