"""Copies of a module that share its tensors: with other weights, or with hooks. The module itself is never touched."""

import copy
from collections.abc import Mapping
from typing import Any

import torch

from . import _internals, _scripts


def _copy_of_script(module: Any, replaced: Mapping[str, torch.Tensor]) -> Any:
    """TorchScript can only be copied whole, so the copy's tensors are then pointed back at the original's."""
    copied, originals = copy.deepcopy(module), dict(module.named_parameters())
    for name, parameter in copied.named_parameters():
        parameter.data = replaced.get(name, originals[name]).detach()
    return copied.eval()


def _copy_of_one(module: Any) -> Any:
    """Returns an uncompiled copy with its own tables of parameters, children and hooks, which shares all else.

    A deep copy fails on many modules, and `torch.func.functional_call` changes the original while it runs.
    """
    state, made = torch.nn.Module.__getstate__(module), object.__new__(type(module))
    tables = {name: copy.copy(state[name]) for name in vars(torch.nn.Module()) if name in state}
    vars(made).update(state | tables, training=False)
    return made


def copy_with(module: Any, replaced: Mapping[str, torch.nn.Parameter]) -> Any:
    """Returns a copy in evaluation mode, with the named parameters replaced wherever they are used."""
    by_identity = {id(old): replaced[name] for name, old in module.named_parameters() if name in replaced}

    def copy_of(part: Any) -> Any:
        part = _internals.uncompiled(part)  # compiled code would go on calling the original
        if isinstance(part, torch.jit.ScriptModule):
            own = {name: by_identity[id(old)] for name, old in part.named_parameters() if id(old) in by_identity}
            return _copy_of_script(part, replaced if part is module else own)
        made = _copy_of_one(part)
        for name, old in part.named_parameters(recurse=False, remove_duplicate=False):
            if id(old) in by_identity:
                made.register_parameter(name, by_identity[id(old)])
        for name, child in part.named_modules(remove_duplicate=False):  # `named_children` skips a repeated child
            if name and "." not in name:
                made.add_module(name, copy_of(child))
        return made

    return copy_of(module)


def _results_of_script(module: Any, x: torch.Tensor, paths: set[str]) -> list[Any]:
    graph, values = _scripts.computed_in(module)
    owners = [
        next((path for path in paths if f"{_scripts.path_of(value)}.".startswith(f"{path}.")), None) for value in values
    ]
    last = [
        value
        for value, owner, after in zip(values, owners, [*owners[1:], None], strict=True)
        if owner not in (None, after)
    ]
    copies = [_scripts.copy_after(graph, value) for value in last]
    return list(_scripts.run_with(module, graph, copies, x)[1:]) if copies else []


def results_of_layers(module: Any, x: torch.Tensor, layer: str) -> list[torch.Tensor]:
    """Returns the results of the named module, or of each innermost one, if they have a batch axis."""
    copied = module if isinstance(module, torch.jit.ScriptModule) else copy_with(module, {})
    parts = {
        path: part
        for path, part in copied.named_modules()
        if (path == layer if layer else path and not list(part.children()))
    }
    results: list[Any] = []
    if isinstance(copied, torch.jit.ScriptModule):
        results = _results_of_script(copied, x, set(parts))
    else:
        for part in parts.values():
            if not isinstance(part, torch.jit.ScriptModule):
                # The result is copied, since an operator that follows may work in place.
                part.register_forward_hook(lambda _, __, result: results.append(copy.deepcopy(result)))
        copied(x)
    firsts = [result[0] if isinstance(result, tuple) and result else result for result in results]
    return [one for one in firsts if isinstance(one, torch.Tensor) and one.dim() > 1 and len(one) == len(x)]
