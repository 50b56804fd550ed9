"""This module reads a survey: the true places of a site's objects, as a table that people type or spreadsheets save."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from subt_detection.datasets.labels import class_name
from subt_detection.errors import InputError, as_input_error
from subt_detection.formats.text_cloud import COMMENT, axis_columns, filled_lines

_LABEL_NAMES = ("label", "class", "type", "artifact", "name")  # The first that a header has is the label's column.
_LENGTH = re.compile(r"(?i)([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?m?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class SurveyedObject:
    """A SurveyedObject is one row of a survey."""

    label: str
    position: list[float]  # x, y and z in metres, in the frame of the finds
    line: int


def read_survey(path: Path) -> list[SurveyedObject]:
    """Returns the rows below the header that names the columns label, x, y and z."""
    with as_input_error(f"{path} cannot be read"):
        try:
            return _objects(filled_lines(path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def _objects(lines: list[tuple[int, str]]) -> list[SurveyedObject]:
    start, delimiter, columns = _header(lines)
    header = _cells(lines[start][1], delimiter)
    rows = []
    for number, line in lines[start + 1 :]:
        cells = _cells(line, delimiter)
        is_comment = COMMENT.match(line.lstrip('"')) and not any(map(_LENGTH.fullmatch, cells[columns[1] :][:1]))
        if is_comment or line.startswith("# ") or cells == header or not any(cells):
            continue
        if len(cells) <= max(columns) or any(cells[len(header) :]):
            raise InputError(f"line {number} does not have the header's {len(header)} columns: {line[:80]!r}")
        label, *lengths = (cells[column] for column in columns)
        numbers = [match[1] for match in map(_LENGTH.fullmatch, lengths) if match]
        if len(numbers) < 3 or not class_name(label):
            raise InputError(f"line {number} needs a label, and x, y and z as plain numbers of metres: {line[:80]!r}")
        rows.append((number, class_name(label), numbers))
    if not rows:
        raise InputError("it lists no object below its header")
    _check_commas([(number, text) for number, _, texts in rows for text in texts], delimiter)
    return [SurveyedObject(label, [float(text.replace(",", ".")) for text in texts], at) for at, label, texts in rows]


def _header(lines: list[tuple[int, str]]) -> tuple[int, str, list[int]]:
    """Returns the header's index among the lines, its delimiter, and the columns of the label, x, y and z."""
    for index, (_, line) in enumerate(lines):
        for delimiter in ",;\t| ":
            names = [name.lower() for name in _cells(line.lstrip("#"), delimiter)]
            label = next((names.index(name) for name in _LABEL_NAMES if name in names), -1)
            if min(columns := [label, *axis_columns(names)]) >= 0:
                return index, delimiter, columns
    raise InputError("no line names the columns label, x, y and z, in metres; begin it with the line label,x,y,z")


def _cells(line: str, delimiter: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", line).replace("\N{MINUS SIGN}", "-")
    return [cell.strip().strip("\"'") for cell in next(csv.reader([plain], delimiter=delimiter, skipinitialspace=True))]


def _check_commas(numbers: list[tuple[int, str]], delimiter: str) -> None:
    """Raises an InputError if a comma in a number, each given after its line, may as well separate thousands."""
    with_comma = [(line, text) for line, text in numbers if "," in text]
    doubtful = [(line, text) for line, text in with_comma if _MAYBE_THOUSANDS.fullmatch(text)]
    is_decimal = delimiter == ";" or len(doubtful) < len(with_comma)
    if doubtful and (not is_decimal or any("." in text for _, text in numbers)):
        line, text = doubtful[0]
        raise InputError(f"line {line} has {text}, which may be thousands or a decimal; write decimals with a point")
