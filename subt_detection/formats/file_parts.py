"""This module reads what PCD and PLY files have in common: a header of lines, and numbers as text."""

import warnings
from typing import BinaryIO

import numpy as np

from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array

_MAX_HEADER_LINES, _MAX_LINE_BYTES = 10_000, 10_000


def header_lines(file: BinaryIO, last_keyword: str) -> list[list[str]]:
    """Returns the words of each line in lower case, up to the line that starts with that keyword."""
    lines = []
    for _ in range(_MAX_HEADER_LINES):
        if words := file.readline(_MAX_LINE_BYTES).decode("utf-8-sig", "replace").lower().split():
            lines.append(words)
            if words[0] == last_keyword:
                return lines
    raise InputError(f"it has no header that ends with a line '{last_keyword}'" if lines else "it is empty")


def read_numbers(file: BinaryIO) -> Array:
    """Returns all the numbers in the rest of the file, however blanks and line ends separate them."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # numpy 1 only warns of text that is no number, and stops there.
        return np.fromstring(file.read(), sep=" ")
