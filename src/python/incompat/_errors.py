"""The one exception for bad input, which the core raises too; and warnings."""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from . import _core


class InvalidInput(ValueError):
    """Something that was given cannot be used. The message is `cause` and then `remedy`, which may be empty."""

    __module__ = "incompat"
    _by_model = False  # whether the model itself raised an error

    def __init__(self, cause: Any = "", remedy: Any = "") -> None:
        self.cause, self.remedy = str(cause), str(remedy)
        super().__init__(f"{cause} {remedy}" if remedy else cause)


_core.set_error_type(InvalidInput)


class MissingPackage(InvalidInput, ModuleNotFoundError):
    """It is caught as either."""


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
def argument(name: str, value: Any, wanted: str) -> Iterator[None]:
    """Around the passing of one argument to the core, whose own error for a wrong type would not name it."""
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
