"""This module defines the error that a user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager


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
        from_system = f": {error.strerror}" if isinstance(error, OSError) and error.filename else ""
        raise InputError(problem + from_system) from error
