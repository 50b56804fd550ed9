"""The error that a user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A file, message or setting cannot be used. The text says why, and is shown without a traceback."""


@contextmanager
def as_input_error(problem: str) -> Iterator[None]:
    """For calls into libraries, in which damaged bytes surface as any error at all."""
    try:
        yield
    except (InputError, ModuleNotFoundError):
        raise
    except Exception as error:
        raise InputError(f"{problem}: {str(error).strip().rstrip('.') or type(error).__name__}") from error
