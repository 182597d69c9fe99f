"""Copies of a module that share its tensors: with other weights, or with hooks. The module itself is never touched."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from incompat._arrays import floats

from . import _internals, _modes, _scripts


def bytes_of(tensor: torch.Tensor) -> Iterator[bytes]:
    """Yields the values of a tensor of any layout and type, for a hash."""
    if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
        return
    tensor = tensor.detach()
    if tensor.is_nested:
        pieces = list(tensor.unbind())
    elif tensor.is_quantized:
        pieces = [tensor.dequantize()]
    elif tensor.is_mkldnn:
        pieces = [tensor.to_dense()]
    elif tensor.layout != torch.strided:
        sparse = tensor.to_sparse().coalesce()  # a graph's adjacency may not fit in memory when it is dense
        pieces = [sparse.indices(), sparse.values()]
    else:
        pieces = [tensor]
    for piece in pieces:
        yield floats(torch.view_as_real(piece.resolve_conj()) if piece.is_complex() else piece, "a weight").tobytes()


def _copy_of_script(module: Any, replaced: Mapping[str, torch.Tensor]) -> Any:
    """TorchScript can only be copied whole, so the copy's tensors are then pointed back at the original's."""
    copied, originals = copy.deepcopy(module), dict(module.named_parameters())
    for name, parameter in copied.named_parameters():
        parameter.data = replaced.get(name, originals[name]).detach()
    return copied.eval()


def _copy_of_one(module: Any) -> Any:
    """Returns an uncompiled copy with its own tables of parameters, children, hooks and caches, which shares all else.

    A deep copy fails on many modules, and `torch.func.functional_call` changes the original while it runs.
    """
    state, made = torch.nn.Module.__getstate__(module), object.__new__(type(module))
    tables = {name: copy.copy(state[name]) for name in vars(torch.nn.Module()) if name in state}
    caches = {name: dict(cache) for name, cache in _modes.caches_of(module).items()}
    vars(made).update(state | tables | caches)
    return made


def copy_with(module: Any, replaced: Mapping[str, torch.nn.Parameter]) -> Any:
    """Returns a copy in evaluation mode, with the named parameters replaced wherever they are used."""
    by_identity: dict[int, Any] = {
        id(old): replaced[name] for name, old in module.named_parameters() if name in replaced
    }
    owners = _modes.switchable(list(module.modules()))
    for old in {id(one): one for part in owners for one in _modes.tensors_at_stake(part)}.values():
        values = by_identity.get(id(old), old).detach().clone()
        by_identity[id(old)] = (
            torch.nn.Parameter(values, old.requires_grad) if isinstance(old, torch.nn.Parameter) else values
        )

    def copy_of(part: Any) -> Any:
        part = _internals.uncompiled(part)  # compiled code would go on calling the original
        if isinstance(part, torch.jit.ScriptModule):
            own = {name: by_identity[id(old)] for name, old in part.named_parameters() if id(old) in by_identity}
            return _copy_of_script(part, replaced if part is module else own)
        made = _copy_of_one(part)
        for name, old in part.named_parameters(recurse=False, remove_duplicate=False):
            if id(old) in by_identity:
                made.register_parameter(name, by_identity[id(old)])
        for name, old in part.named_buffers(recurse=False, remove_duplicate=False):
            if id(old) in by_identity:
                setattr(made, name, by_identity[id(old)])
        for name, child in part.named_modules(remove_duplicate=False):  # `named_children` skips a repeated child
            if name and "." not in name:
                made.add_module(name, copy_of(child))
        return made

    copied = copy_of(module)
    # A method that was set on one instance belongs to the original, and would switch that.
    if owners and not any({"train", "eval"} & vars(part).keys() for part in owners):
        copied.train()  # which drops whatever a part has derived from the old weights
        copied.eval()
    else:
        for part in copied.modules():
            if getattr(part, "training", False):
                part.training = False
    return copied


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
    copied = _scripts.with_paths(module) if isinstance(module, torch.jit.ScriptModule) else copy_with(module, {})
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
