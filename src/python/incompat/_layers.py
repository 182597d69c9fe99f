"""Finding Grad-CAM's layer in a live module or in TorchScript, by the same rule as the tool."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ._arrays import InvalidInput


class _Maps:
    """The feature maps among a pass's results, as (position, module path).

    Attention also has four axes, so a map must have the height and width of what a convolution or a pooling made.
    """

    def __init__(self) -> None:
        self.sizes: set[tuple[int, ...]] = set()
        self.found: list[tuple[int, str]] = []

    def see(self, position: int, operation: str, path: str, result: Any) -> None:
        if not isinstance(result, torch.Tensor) or result.dim() != 4 or not result.requires_grad:
            return
        size = tuple(result.shape[2:])
        if re.search("conv|pool|upsample|interpolate|prim::If|prim::Loop", operation):
            self.sizes.add(size)
        if size != (1, 1) and size in self.sizes:
            self.found.append((position, path or operation))

    def choose(self, layer: str) -> tuple[int, str]:
        if not self.found:
            raise InvalidInput("the model has no spatial feature map. Use a method other than Grad-CAM.")
        if not layer:
            return self.found[-1]
        inside = [at for at, path in self.found if f"{path}.".startswith((f"{layer}.", f"model.{layer}."))]
        if not inside:
            names = ", ".join(dict.fromkeys(path for _, path in self.found))
            raise InvalidInput(f"the model has no spatial layer '{layer}'. Name one of these, or its holder: {names}.")
        return inside[-1], layer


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


def _tap_live(module: torch.nn.Module, x: torch.Tensor, layer: str) -> tuple[str, Any, torch.Tensor]:
    maps, paths = _Maps(), [""]

    def survey(position: int, operation: str, result: Any) -> Any:
        maps.see(position, operation, paths[-1], result)
        return result

    def leave(*_: Any) -> None:
        paths.pop()

    batch = x.clone()
    with contextlib.ExitStack() as hooks:
        for path, part in module.named_modules():
            if not isinstance(part, torch.jit.ScriptModule):
                hooks.enter_context(part.register_forward_pre_hook(lambda *_, path=path: paths.append(path)))
                hooks.enter_context(part.register_forward_hook(leave))
        with _Watch(survey):
            module(batch)
    chosen, name = maps.choose(layer)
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

    maps = _Maps()
    graph, values = computed()
    for position, (value, result) in enumerate(zip(values, run(graph, values)[1:], strict=True)):
        path = ".".join(name for name in re.findall(r"(\w+)\(", value.node().getModuleHierarchy()) if name != "SELF")
        maps.see(position, value.node().kind(), path, result)
    chosen, name = maps.choose(layer)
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
