"""The one exception for bad input, which the core raises too; and warnings."""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from . import _core


class InvalidInput(ValueError):
    """Something that was given cannot be used. The message is the cause, and then the remedy.

    Parameters
    ----------
    cause, remedy : str
        What is wrong, and what to do about it. The remedy may be empty.
    """

    __module__ = "incompat"
    _by_model = False  # whether the model itself raised an error

    def __init__(self, cause: Any = "", remedy: Any = "") -> None:
        self.cause, self.remedy = str(cause), str(remedy)
        super().__init__(f"{cause} {remedy}" if remedy else cause)


_core.set_error_type(InvalidInput)


class MissingPackage(InvalidInput, ModuleNotFoundError):
    """An optional package is not installed. A caller may catch this as either of its bases."""


def first_line(error: Exception) -> str:
    """The first line of an error's message, or the name of its type if it has none."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


def require_packages(purpose: str, *modules: str) -> None:
    """Refuses to go on without optional packages, and gives the one line that installs all that are missing."""
    missing = [name for name in modules if name not in sys.modules and importlib.util.find_spec(name) is None]
    if missing:
        packages = [{"PIL": "pillow"}.get(name, name) for name in missing]
        raise MissingPackage(f"{purpose} needs {' and '.join(packages)}.", f"Run: pip install {' '.join(packages)}")


def warn(text: str) -> None:
    """A warning that points to the user's own line, however deep in the package it arose."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] in (
        __package__,
        "contextlib",
        "functools",
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, stacklevel=level)


@contextlib.contextmanager
def blaming_model(failures: list[Exception], describe: Callable[[Exception], str]) -> Iterator[None]:
    """Turns an exception of a model or a game into an InvalidInput, and leaves the exception in `failures`."""
    try:
        yield
    except (InvalidInput, MemoryError):
        raise
    except Exception as error:
        if _core.is_out_of_memory(str(error)):
            raise
        failures[:] = [error]
        failed = InvalidInput(describe(error))
        failed._by_model = True
        raise failed from error


@contextlib.contextmanager
def argument(name: str, value: Any, wanted: str) -> Iterator[None]:
    """Names the argument that is being passed to the core, whose own error for a wrong type would not."""
    try:
        yield
    except InvalidInput:
        raise
    except (TypeError, ValueError, AttributeError) as error:
        raise InvalidInput(f"`{name}` is {value!r}.", f"It must be {wanted}.") from error


def assign(target: Any, name: str, value: Any, wanted: str) -> None:
    """Sets the core's option that has the argument's name."""
    with argument(name, value, wanted):
        setattr(target, name, value)
