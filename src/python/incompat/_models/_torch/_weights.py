"""Copies of a module that share its tensors: with other weights, or with hooks. The module itself is never touched."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import torch

from . import _layers


def _twin_of_script(module: Any, replaced: Mapping[str, torch.Tensor]) -> Any:
    """TorchScript can only be copied whole, so the copy's tensors are then pointed back at the original's."""
    twin, originals = copy.deepcopy(module), dict(module.named_parameters())
    for name, parameter in twin.named_parameters():
        parameter.data = replaced.get(name, originals[name]).detach()
    return twin.eval()


def twin_of(module: Any, replaced: Mapping[str, torch.Tensor]) -> Any:
    """In evaluation mode, with the named parameters replaced wherever they are used."""
    by_identity = {id(old): replaced[name] for name, old in module.named_parameters() if name in replaced}

    def twin(part: Any) -> Any:
        part = getattr(part, "_orig_mod", part)  # compiled code would go on calling the original
        if isinstance(part, torch.jit.ScriptModule):
            own = {name: by_identity[id(old)] for name, old in part.named_parameters() if id(old) in by_identity}
            return _twin_of_script(part, replaced if part is module else own)
        made = object.__new__(type(part))
        vars(made).update(vars(part), training=False, _compiled_call_impl=None)
        vars(made).update(
            _parameters={name: by_identity.get(id(old), old) for name, old in part._parameters.items()},
            _modules={name: None if child is None else twin(child) for name, child in part._modules.items()},
            _forward_hooks=copy.copy(part._forward_hooks),
        )
        return made

    return twin(module)


def _results_of_script(module: Any, x: torch.Tensor, paths: set[str]) -> list[Any]:
    graph, values = _layers.computed_in(module)
    owners = [
        next((path for path in paths if f"{_layers.path_of(value)}.".startswith(f"{path}.")), None) for value in values
    ]
    last = [
        value
        for value, owner, after in zip(values, owners, [*owners[1:], None], strict=True)
        if owner not in (None, after)
    ]
    return (
        list(_layers.run_with(module, graph, [_layers.copy_after(graph, value) for value in last], x)[1:])
        if last
        else []
    )


def results_of_layers(module: Any, x: torch.Tensor, layer: str) -> list[torch.Tensor]:
    """What the named module gives for a batch, or each innermost one. Those without a batch axis are left out."""
    twin = module if isinstance(module, torch.jit.ScriptModule) else twin_of(module, {})
    parts = {
        path: part
        for path, part in twin.named_modules()
        if (path == layer if layer else path and not list(part.children()))
    }
    results: list[Any] = []
    if isinstance(twin, torch.jit.ScriptModule):
        results = _results_of_script(twin, x, set(parts))
    else:
        for part in parts.values():
            if not isinstance(part, torch.jit.ScriptModule):
                # A copy, since an operator that follows may work in place.
                part.register_forward_hook(lambda _, __, result: results.append(copy.deepcopy(result)))
        twin(x)
    firsts = [result[0] if isinstance(result, tuple) and result else result for result in results]
    return [one for one in firsts if isinstance(one, torch.Tensor) and one.dim() > 1 and len(one) == len(x)]
