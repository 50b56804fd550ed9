"""This module reads a survey: the true places of a site's objects, as a table that people type or spreadsheets save."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from subt_detection.datasets.labels import class_name
from subt_detection.detectors.detection import LABELS, SURVIVOR
from subt_detection.errors import InputError, as_input_error
from subt_detection.formats.text_cloud import COMMENT, axis_columns, filled_lines

_LABEL_NAMES = ("label", "class", "type", "artifact", "name")  # The first that a header has is the label's column.
_LENGTH = re.compile(r"(?i)([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?m?")
_SUM_NAMES = ("total", "sum", "mean", "average")
_UNIT_CELLS = {"", "-", "m", "(m)", "[m]", "metres", "meters"}
_ROW_NUMBER = re.compile(r"#\d+\b")
_OPEN_QUOTE = re.compile(r'(^|[,;\t|] *)"')
_GROUPED = re.compile(r"[-+]?\d{1,3}([,.' ])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?")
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
    for number, line in _records(lines[start + 1 :]):
        cells = _cells(line, delimiter)
        if cells == header or not any(cells):
            continue
        if len(cells) <= max(columns) or any(cells[len(header) :]):
            raise InputError(f"line {number} does not have the header's {len(header)} columns: {line[:80]!r}")
        label, lengths = _label(cells[columns[0]]), [cells[column] for column in columns[1:]]
        if label in _SUM_NAMES or (not label and set(lengths) <= _UNIT_CELLS):
            continue
        numbers = [match[1] for match in map(_LENGTH.fullmatch, map(_ungrouped, lengths)) if match]
        if len(numbers) < 3 or not label:
            raise InputError(f"line {number} needs a label, and x, y and z as plain numbers of metres: {line[:80]!r}")
        rows.append((number, label, numbers))
    if not rows:
        raise InputError("it lists no object below its header")
    _check_commas([(number, text) for number, _, texts in rows for text in texts], delimiter)
    return [SurveyedObject(label, [float(text.replace(",", ".")) for text in texts], at) for at, label, texts in rows]


def _records(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Yields the lines that are not comments, and joins those that a line break in a quoted cell has parted."""
    rest = iter(lines)
    for number, line in rest:
        if COMMENT.match(line.lstrip('"')) and not _ROW_NUMBER.match(line):
            continue
        record = line
        while _OPEN_QUOTE.search(record) and record.count('"') % 2:
            if not (following := next(rest, None)):
                raise InputError(f"line {number} opens a quotation that never ends")
            record += f" {following[1]}"
        yield number, record


def _label(text: str) -> str:
    """Returns the class that a cell names: "Survivor 2" and "Person" are a survivor."""
    name = class_name(re.sub(r"\d+$", "", text))
    return SURVIVOR if name == "person" else name if name in LABELS else class_name(text)


def _ungrouped(text: str) -> str:
    """Returns a number without the marks between its thousands, where they cannot be a decimal mark."""
    match = _GROUPED.fullmatch(text)
    return text.replace(match[1], "") if match and (match[2] or match[1] in " '") else text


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
