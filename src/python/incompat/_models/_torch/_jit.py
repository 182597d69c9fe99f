"""Loading, saving and tracing TorchScript, without its warnings of deprecation.

PyTorch 2.16 has no public `load` or `trace`, so those come from the private modules that define them.
"""

import importlib
from typing import Any

from incompat._errors import InvalidInput

from . import _shared_state


def _call(module: str, name: str, *positional: Any, **named: Any) -> Any:
    try:
        function = getattr(importlib.import_module(f"torch.jit.{module}"), name)
    except (ImportError, AttributeError) as error:
        raise InvalidInput(
            "this PyTorch has no TorchScript.", "Use a live module or a .pt2 file, or run: pip install 'torch<2.17'"
        ) from error
    with _shared_state.ignoring_warnings():
        return function(*positional, **named)


def load(file: Any, device: str | None = None, extras: dict[str, str] | None = None) -> Any:
    return _call("_serialization", "load", file, device, extras)


def to_bytes(module: Any, extras: dict[str, str] | None = None) -> bytes:
    with _shared_state.ignoring_warnings():
        return bytes(module.save_to_buffer(_extra_files=extras or {}))


def trace(module: Any, example: Any, strict: bool = True) -> Any:
    return _call("_trace", "trace", module, example, check_trace=False, strict=strict)
