"""This module writes a file so that a crash leaves the old one or the new one, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from subt_detection.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft.{path.name}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # Or a power loss could leave the new name on an empty file.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_new(folder: Path) -> None:
    if folder.exists():
        raise InputError(f"{folder} exists already; give a new folder")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a folder to fill, which becomes `path` if the block ends well. Nothing is ever written over."""
    check_new(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft.", dir=path.parent) as parent:
        (draft := Path(parent, path.name)).mkdir()
        yield draft
        draft.rename(path)
