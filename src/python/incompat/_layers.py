"""Finding Grad-CAM's layer in a live module or in TorchScript, by the same rule as the tool."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from . import _core


class _Survey:
    """The results of one pass that could be feature maps. The core chooses among them."""

    def __init__(self) -> None:
        self.positions: list[int] = []
        self.results: list[tuple[str, str, list[int]]] = []

    def see(self, position: int, operation: str, path: str, result: Any) -> None:
        if isinstance(result, torch.Tensor) and result.requires_grad and not result.is_nested:
            self.positions.append(position)
            self.results.append((operation, path, list(result.shape)))

    def choose(self, layer: str) -> tuple[int, str]:
        chosen, name = _core.choose_layer(self.results, layer)
        return self.positions[chosen], name


class _Watch(TorchFunctionMode):
    """Passes each result of a torch function through `visit`."""

    def __init__(self, visit: Callable[[int, str, Any], Any]) -> None:
        self.visit, self.count = visit, 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not isinstance(result, torch.Tensor):
            return result
        self.count += 1
        return self.visit(self.count, getattr(func, "__name__", ""), result)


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


def _tap_live(module: torch.nn.Module, x: torch.Tensor, layer: str) -> tuple[str, Any, torch.Tensor]:
    survey = _Survey()
    paths = {id(part): path for path, part in module.named_modules()}

    def note(position: int, operation: str, result: Any) -> Any:
        survey.see(position, operation, _running_path(paths), result)
        return result

    batch = x.clone()
    with _Watch(note):
        module(batch)
    chosen, name = survey.choose(layer)
    tapped: list[torch.Tensor] = []

    def keep(position: int, _: str, result: Any) -> Any:
        if position != chosen:
            return result
        tapped.append(result)
        # What follows works on a copy, so that an in-place operator cannot overwrite the tapped values.
        return result.clone()

    batch = x.clone()
    with _Watch(keep):
        result = module(batch)
    return name, result, tapped[0]


def _tap_script(module: Any, x: torch.Tensor, layer: str) -> tuple[str, Any, torch.Tensor]:
    internals: Any = torch._C

    def computed() -> tuple[Any, list[Any]]:
        graph = module.inlined_graph.copy()
        nodes = [node for node in graph.nodes() if node.kind() not in ("prim::GetAttr", "prim::Constant")]
        return graph, [value for node in nodes for value in node.outputs() if value.type().kind() == "TensorType"]

    def run(graph: Any, more: list[Any]) -> Any:
        for value in more:
            graph.registerOutput(value)
        graph.makeMultiOutputIntoTuple()
        return internals._create_function_from_graph("tapped", graph)(module._c, x.clone())

    survey = _Survey()
    graph, values = computed()
    for position, (value, result) in enumerate(zip(values, run(graph, values)[1:], strict=True)):
        path = ".".join(name for name in re.findall(r"(\w+)\(", value.node().getModuleHierarchy()) if name != "SELF")
        survey.see(position, value.node().kind(), path, result)
    chosen, name = survey.choose(layer)
    graph, values = computed()
    copy = graph.insert("aten::clone", [values[chosen]])
    copy.node().moveAfter(values[chosen].node())
    copy.node().inputsAt(1).node().moveBefore(copy.node())  # its default argument
    values[chosen].replaceAllUsesAfterNodeWith(copy.node(), copy)
    result, tapped = run(graph, [values[chosen]])
    return name, result, tapped


def tap(module: torch.nn.Module, x: torch.Tensor, layer: str) -> tuple[str, Any, torch.Tensor]:
    """Runs the module, and returns the layer's name, the module's result and the layer's values."""
    return (_tap_script if isinstance(module, torch.jit.ScriptModule) else _tap_live)(module, x, layer)
