"""A live module's hooks, compiled parts and operators. PyTorch shows none of them through a public member."""

from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


class OperatorMode(TorchDispatchMode):
    """Sees each operator below autograd, where every module, script and function comes down to the same few."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or else the first operator would import the compiler, which takes seconds


def has_hooks(module: torch.nn.Module) -> bool:
    """Whether a hook, global or the module's own, would run in a pass."""
    has_global = any(getattr(torch.nn.modules.module, f"_global{name}", None) for name in _HOOKS)
    return has_global or any(vars(part).get(name) for part in module.modules() for name in _HOOKS)


def uncompiled(module: Any) -> Any:
    """Returns the module that `torch.compile` wrapped, or else the module itself."""
    return getattr(module, "_orig_mod", module)


def uncompiled_name(name: str) -> str:
    """Returns the path that a part or a weight has without the wrappers of `torch.compile`."""
    return name.replace("_orig_mod.", "")


def is_compiled(module: torch.nn.Module) -> bool:
    """Whether any part of the module went through `torch.compile` or its own `compile`."""
    return any(uncompiled(part) is not part or vars(part).get("_compiled_call_impl") for part in module.modules())
