"""TorchScript's three calls, without their warnings of deprecation.

They come from the modules that define them, since PyTorch 2.16 no longer lists them in `torch.jit`.
"""

from __future__ import annotations

import importlib
from typing import Any

from incompat._errors import InvalidInput

from . import _sharing


def _call(module: str, name: str, *positional: Any, **named: Any) -> Any:
    try:
        function = getattr(importlib.import_module(f"torch.jit.{module}"), name)
    except (ImportError, AttributeError) as error:
        raise InvalidInput(
            "this PyTorch has no TorchScript.", "Use a live module or a .pt2 file, or run: pip install 'torch<2.17'"
        ) from error
    with _sharing.ignoring(Warning):
        return function(*positional, **named)


def load(file: Any, device: str | None = None, extras: dict[str, str] | None = None) -> Any:
    return _call("_serialization", "load", file, device, extras)


def save(module: Any, file: Any, extras: dict[str, str] | None = None) -> None:
    _call("_serialization", "save", module, file, extras)


def trace(module: Any, example: Any, strict: bool = True) -> Any:
    return _call("_trace", "trace", module, example, check_trace=False, strict=strict)
