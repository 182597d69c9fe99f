"""Finding Grad-CAM's layer in a live module or in TorchScript, by the same rule as the tool."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from incompat import _core
from incompat._errors import InvalidInput

from . import _jit

Tapped = tuple[_core.ChosenLayer, Any, torch.Tensor]

_MOST_NESTING = 32


@dataclass
class Choice:
    """Where a layer lies among the operations of one pass."""

    place: int
    layer: _core.ChosenLayer
    operations: list[str]


class _Survey:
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


class _Watch(TorchFunctionMode):
    """Passes each result of a torch function through `visit`. With `thaw`, no part can turn autograd off."""

    def __init__(self, visit: Callable[[int, str, Any], Any], thaw: bool) -> None:
        self.visit, self.thaw, self.count = visit, thaw, 0
        self.operations: list[str] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if self.thaw and name == "detach":
            return args[0]
        with torch.enable_grad() if self.thaw else contextlib.nullcontext():
            result = func(*args, **(kwargs or {}))
            self.count += 1
            self.operations.append(name)
            if name == "multi_head_attention_forward":  # it returns the weights too
                return self.visit(self.count, name, result[0]), result[1]
            return self.visit(self.count, name, result) if isinstance(result, torch.Tensor) else result


def _running_path(paths: dict[int, str]) -> str:
    """The path of the innermost module that this thread is calling, given each module's path by its id.

    It is read from the call stack. Hooks would change a module that other threads may be running or copying, and
    their mere presence turns off PyTorch's fused transformer layers.
    """
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code is torch.nn.Module._call_impl.__code__ and id(frame.f_locals["self"]) in paths:
            return paths[id(frame.f_locals["self"])]
        frame = frame.f_back
    return ""


def _choose_live(module: torch.nn.Module, x: torch.Tensor, layer: str, thaw: bool) -> Choice:
    survey = _Survey()
    paths = {id(part): path for path, part in module.named_modules()}

    def note(position: int, operation: str, result: Any) -> Any:
        survey.see(position, operation, _running_path(paths), result)
        return result

    batch = x.clone()
    with _Watch(note, thaw) as watch:
        module(batch)
    place, chosen = survey.choose(layer, x)
    return Choice(place, chosen, watch.operations)


def _tap_live(module: torch.nn.Module, x: torch.Tensor, choice: Choice, thaw: bool) -> Tapped | None:
    """None if this pass took another way through the module than the one on which the layer was chosen."""
    place, chosen = choice.place, choice.layer
    tapped: list[torch.Tensor] = []

    def keep(position: int, _: str, result: Any) -> Any:
        if position != place:
            return result
        tapped.append(result)
        # What follows works on a copy, so that an in-place operator cannot overwrite the tapped values.
        return result.clone()

    batch = x.clone()
    with _Watch(keep, thaw) as watch:
        result = module(batch)
    return (chosen, result, tapped[0]) if watch.operations == choice.operations else None


def computed_in(module: Any) -> tuple[Any, list[Any]]:
    """A copy of a script's graph, and the tensors that it computes, in their order."""
    internals: Any = torch._C
    graph = module.inlined_graph.copy()
    # A script that has run with the optimiser off is inlined only one level at a time.
    for _ in range(_MOST_NESTING):
        if graph.findNode("prim::CallMethod", recurse=False) is not None:
            internals._jit_pass_inline(graph)
    nodes = [node for node in graph.nodes() if node.kind() not in ("prim::GetAttr", "prim::Constant")]
    return graph, [value for node in nodes for value in node.outputs() if value.type().kind() == "TensorType"]


def path_of(value: Any) -> str:
    """Of the module that computes a value."""
    return ".".join(name for name in re.findall(r"(\w+)\(", value.node().getModuleHierarchy()) if name != "SELF")


def copy_after(graph: Any, value: Any) -> Any:
    copy = graph.insert("aten::clone", [value])
    copy.node().moveAfter(value.node())
    copy.node().inputsAt(1).node().moveBefore(copy.node())  # its default argument
    return copy


def run_with(module: Any, graph: Any, more: list[Any], x: torch.Tensor) -> Any:
    """The graph's result, and then these values."""
    internals: Any = torch._C
    for value in more:
        graph.registerOutput(value)
    graph.makeMultiOutputIntoTuple()
    return internals._create_function_from_graph("tapped", graph)(module._c, x.clone())


def _tap_script(module: Any, x: torch.Tensor, layer: str) -> Tapped:
    survey = _Survey()
    graph, values = computed_in(module)
    for position, (value, result) in enumerate(zip(values, run_with(module, graph, values, x)[1:], strict=True)):
        survey.see(position, value.node().kind(), path_of(value), result)
    place, chosen = survey.choose(layer, x)
    graph, values = computed_in(module)
    copy = copy_after(graph, values[place])
    values[place].replaceAllUsesAfterNodeWith(copy.node(), copy)
    result, tapped = run_with(module, graph, [values[place]], x)
    return chosen, result, tapped


def _traced(module: torch.nn.Module, x: torch.Tensor) -> Any:
    """None if it cannot be traced."""
    try:
        return _jit.trace(module, x.detach().clone(), strict=False)
    except (RuntimeError, InvalidInput):
        return None


def tap(module: torch.nn.Module, x: torch.Tensor, layer: str, thaw: bool, known: dict[Any, Choice]) -> Tapped:
    """Runs the module, and returns the layer, the result and the layer's values. `known` saves a second pass."""
    if isinstance(module, torch.jit.ScriptModule):
        return _tap_script(module, x, layer)
    # Nothing can watch a scripted or a compiled part run. A trace takes in the first, and the second runs as written.
    is_compiled = any(
        hasattr(part, "_orig_mod") or part._compiled_call_impl
        for part in module.modules()
        if not isinstance(part, torch.jit.ScriptModule)
    )
    with torch.compiler.set_stance("force_eager") if is_compiled else contextlib.nullcontext():
        has_scripts = any(isinstance(part, torch.jit.ScriptModule) for part in module.modules())
        traced = _traced(module, x) if has_scripts else None
        if traced is not None:
            return _tap_script(traced, x, layer)
        key = (layer, tuple(x.shape))
        if key in known and (found := _tap_live(module, x, known[key], thaw)) is not None:
            return found
        # A first pass may set something up, so the way is noted twice before it is given up.
        for _ in range(2):
            known[key] = _choose_live(module, x, layer, thaw)
            if (found := _tap_live(module, x, known[key], thaw)) is not None:
                return found
    raise InvalidInput("the model takes another way on each pass, so it has no steady layer.", "Use another method.")
