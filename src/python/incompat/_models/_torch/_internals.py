"""The questions about a live module that PyTorch answers only through private members."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any

import torch

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def has_hooks(module: torch.nn.Module) -> bool:
    """Whether a hook, global or the module's own, would run in a pass."""
    has_global = any(getattr(torch.nn.modules.module, f"_global{name}", None) for name in _HOOKS)
    return has_global or any(vars(part).get(name) for part in module.modules() for name in _HOOKS)


def uncompiled(module: Any) -> Any:
    """Returns the module that `torch.compile` wrapped, or else the module itself."""
    return getattr(module, "_orig_mod", module)


def is_compiled(module: torch.nn.Module) -> bool:
    """Whether any part of the module went through `torch.compile` or its own `compile`."""
    return any(uncompiled(part) is not part or vars(part).get("_compiled_call_impl") for part in module.modules())


def shallow_copy(module: Any, replaced: Mapping[int, torch.Tensor], copy_child: Callable[[Any], Any]) -> Any:
    """Returns an uncompiled copy in evaluation mode, which shares all parameters but those whose ids are `replaced`.

    A deep copy fails on many modules, and `torch.func.functional_call` changes the original while it runs.
    """
    made = object.__new__(type(module))
    vars(made).update(
        vars(module),
        training=False,
        _compiled_call_impl=None,
        _parameters={name: replaced.get(id(old), old) for name, old in module._parameters.items()},
        _modules={name: None if child is None else copy_child(child) for name, child in module._modules.items()},
        _forward_hooks=copy.copy(module._forward_hooks),
    )
    return made
