"""This module defines the error that a user can mend."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


class InputError(Exception):
    """An InputError says why a file, message or setting cannot be used. It is shown without a traceback."""


@contextmanager
def as_input_error(problem: str) -> Iterator[None]:
    """Turns any error of a call into a library into an InputError, as damaged bytes may surface as any at all."""
    try:
        yield
    except (InputError, ModuleNotFoundError):
        raise
    except Exception as error:
        raise InputError(f"{problem}: {str(error).strip().rstrip('.') or type(error).__name__}") from error


@contextmanager
def as_damage(problem: str) -> Iterator[None]:
    """Turns any error of a parser of bytes into an InputError, without the parser's words, which would help nobody."""
    try:
        yield
    except (InputError, ModuleNotFoundError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # EINVAL is a seek out of a file.
            raise InputError(f"{problem}: {error.strerror}") from error
        raise InputError(problem) from error


def until_failure(items: Iterable[Item], failures: list[str]) -> Iterator[Item]:
    """Yields the items until they end or raise InputError, whose text is added to `failures`."""
    try:
        yield from items
    except InputError as error:
        failures.append(str(error))
