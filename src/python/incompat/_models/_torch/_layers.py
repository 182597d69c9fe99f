"""Finding Grad-CAM's layer in a live module or in TorchScript, by the same rule as the tool."""

import contextlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from incompat import _core
from incompat._errors import InvalidInput

from . import _internals, _jit, _scripts

Tapped = tuple[_core.ChosenLayer, Any, torch.Tensor]


@dataclass
class Choice:
    """Where a layer lies among the operations of one pass."""

    position: int
    layer: _core.ChosenLayer
    operations: list[str]


class _Candidates:
    """The results of one pass that could be feature maps. The core chooses among them."""

    def __init__(self) -> None:
        self.positions: list[int] = []
        self.results: list[tuple[str, str, list[int]]] = []

    def see(self, position: int, operation: str, path: str, result: Any) -> None:
        if isinstance(result, torch.Tensor) and result.requires_grad and not result.is_nested:
            self.positions.append(position)
            self.results.append((operation, path, list(result.shape)))

    def choose(self, layer: str, x: torch.Tensor) -> tuple[int, _core.ChosenLayer]:
        chosen = _core.choose_layer(self.results, layer, list(x.shape[1:]))
        return self.positions[chosen.position], chosen


class _Interceptor(TorchFunctionMode):
    """Passes each result of a torch function through `visit`. With `forces_grad`, nothing turns autograd off."""

    def __init__(self, visit: Callable[[int, str, Any], Any], forces_grad: bool) -> None:
        self.visit, self.forces_grad, self.count = visit, forces_grad, 0
        self.operations: list[str] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if self.forces_grad and name == "detach":
            return args[0]
        with torch.enable_grad() if self.forces_grad else contextlib.nullcontext():
            result = func(*args, **(kwargs or {}))
            self.count += 1
            self.operations.append(name)
            if name == "multi_head_attention_forward":  # it returns the weights too
                return self.visit(self.count, name, result[0]), result[1]
            return self.visit(self.count, name, result) if isinstance(result, torch.Tensor) else result


def _running_path(paths: dict[int, str]) -> str:
    """Returns the path of the innermost module that this thread is calling, given each module's path by its id.

    It is read from the call stack. Hooks would change a module that other threads may be running or copying, and
    their mere presence turns off PyTorch's fused transformer layers.
    """
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code is torch.nn.Module.__call__.__code__ and id(frame.f_locals["self"]) in paths:
            return paths[id(frame.f_locals["self"])]
        frame = frame.f_back
    return ""


def _choose_live(module: torch.nn.Module, x: torch.Tensor, layer: str, forces_grad: bool) -> Choice:
    candidates = _Candidates()
    paths = {id(part): path for path, part in module.named_modules()}

    def note(position: int, operation: str, result: Any) -> Any:
        candidates.see(position, operation, _running_path(paths), result)
        return result

    batch = x.clone()
    with _Interceptor(note, forces_grad) as interceptor:
        module(batch)
    wanted, chosen = candidates.choose(layer, x)
    return Choice(wanted, chosen, interceptor.operations)


def _tap_live(module: torch.nn.Module, x: torch.Tensor, choice: Choice, forces_grad: bool) -> Tapped | None:
    """Returns None if this pass took another path through the module than the one on which the layer was chosen."""
    wanted, chosen = choice.position, choice.layer
    tapped: list[torch.Tensor] = []

    def keep(position: int, _: str, result: Any) -> Any:
        if position != wanted:
            return result
        tapped.append(result)
        # What follows works on a copy, so that an in-place operator cannot overwrite the tapped values.
        return result.clone()

    batch = x.clone()
    with _Interceptor(keep, forces_grad) as interceptor:
        result = module(batch)
    return (chosen, result, tapped[0]) if interceptor.operations == choice.operations else None


def _tap_script(module: Any, x: torch.Tensor, layer: str) -> Tapped:
    candidates = _Candidates()
    graph, values = _scripts.computed_in(module)
    results = _scripts.run_with(module, graph, values, x)[1:]
    for position, (value, result) in enumerate(zip(values, results, strict=True)):
        candidates.see(position, value.node().kind(), _scripts.path_of(value), result)
    wanted, chosen = candidates.choose(layer, x)
    graph, values = _scripts.computed_in(module)
    copy = _scripts.copy_after(graph, values[wanted])
    values[wanted].replaceAllUsesAfterNodeWith(copy.node(), copy)
    result, tapped = _scripts.run_with(module, graph, [values[wanted]], x)
    return chosen, result, tapped


def _traced(module: torch.nn.Module, x: torch.Tensor) -> Any:
    """Returns None if the module cannot be traced."""
    try:
        return _jit.trace(module, x.detach().clone(), strict=False)
    except (RuntimeError, InvalidInput):
        return None


def tap(module: torch.nn.Module, x: torch.Tensor, layer: str, forces_grad: bool, known: dict[Any, Choice]) -> Tapped:
    """Runs the module, and returns the layer, the result and the layer's values. `known` saves a second pass."""
    if isinstance(module, torch.jit.ScriptModule):
        return _tap_script(_scripts.with_paths(module), x, layer)
    # Scripted and compiled parts hide their operators. So the module is traced if it has scripts, and runs uncompiled.
    with torch.compiler.set_stance("force_eager") if _internals.is_compiled(module) else contextlib.nullcontext():
        has_scripts = any(isinstance(part, torch.jit.ScriptModule) for part in module.modules())
        traced = _traced(module, x) if has_scripts else None
        if traced is not None:
            return _tap_script(traced, x, layer)
        key = (layer, tuple(x.shape))
        if key in known and (found := _tap_live(module, x, known[key], forces_grad)) is not None:
            return found
        # A first pass may set something up, so the path is recorded twice before giving up.
        for _ in range(2):
            known[key] = _choose_live(module, x, layer, forces_grad)
            if (found := _tap_live(module, x, known[key], forces_grad)) is not None:
                return found
    raise InvalidInput("the model takes another way on each pass, so it has no steady layer.", "Use another method.")
