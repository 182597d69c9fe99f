"""Editing TorchScript's graphs: to undo the mode, device and type that a trace recorded, and to read a layer's values.

PyTorch has no public interface to these graphs, so this file is the one that uses `torch._C` and a script's `_c`.
"""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from . import _jit

_RUNNING_MEAN, _TRAINING = 3, 5  # among batch_norm's arguments
_FLOAT16, _FLOAT32, _BFLOAT16 = 5, 6, 15  # as a graph numbers them
_MAX_NESTING = 32


def _nodes_in(block: Any) -> Iterator[Any]:
    for node in list(block.nodes()):
        yield node
        for inner in node.blocks():
            yield from _nodes_in(inner)


def _nodes_of(parts: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """Yields the nodes of each module's own methods, each with its graph."""
    for part in parts:
        for name in part._c._method_names():
            graph = part._c._get_method(name).graph
            yield from ((graph, node) for node in _nodes_in(graph))


def _set_input(graph: Any, node: Any, position: int, value: Any) -> None:
    constant = graph.insertConstant(value)
    constant.node().moveBefore(node)
    node.replaceInput(position, constant)


def _training_normalisations(module: Any) -> list[tuple[Any, Any]]:
    """Finds them only in PyTorch's own layers, since other code uses a batch's statistics on purpose."""
    return [
        (graph, node)
        for graph, node in _nodes_of(part for part in module.modules() if hasattr(part, "num_batches_tracked"))
        if node.kind() == "aten::batch_norm"
        and node.inputsAt(_RUNNING_MEAN).type().kind() == "TensorType"
        and node.inputsAt(_TRAINING).toIValue() is True
    ]


def in_evaluation_mode(module: Any) -> Any:
    """Returns a corrected copy if batch normalisation was traced in training mode, and else the script itself."""
    if not _training_normalisations(module):
        return module
    copy = _jit.load(io.BytesIO(_jit.to_bytes(module)))  # a deep copy would share the original's graphs
    for graph, node in _training_normalisations(copy):
        _set_input(graph, node, _TRAINING, False)
    return copy


def move_constants(module: Any, device: str) -> None:
    for graph, node in _nodes_of(module.modules()):
        if node.kind() == "aten::device" and isinstance(node.inputsAt(0).toIValue(), str):
            _set_input(graph, node, 0, device)
        elif node.kind() == "prim::Constant" and node.output().type().kind() == "DeviceObjType":
            node.s_("value", device)


def widen_to_float32(module: Any) -> None:
    module.float()
    for graph, node in _nodes_of(module.modules()):
        if not node.kind().startswith("aten::") or " dtype" not in node.schema():
            continue
        for position, argument in enumerate(torch._C.parse_schema(node.schema()).arguments):
            if argument.name == "dtype" and node.inputsAt(position).toIValue() in (_FLOAT16, _BFLOAT16):
                _set_input(graph, node, position, _FLOAT32)


def computed_in(module: Any) -> tuple[Any, list[Any]]:
    """Returns a copy of a script's graph, and the tensors that it computes, in their order."""
    internals: Any = torch._C
    graph = module.inlined_graph.copy()
    # A script that has run with the optimiser off is inlined only one level at a time.
    for _ in range(_MAX_NESTING):
        if graph.findNode("prim::CallMethod", recurse=False) is not None:
            internals._jit_pass_inline(graph)
    nodes = [node for node in graph.nodes() if node.kind() not in ("prim::GetAttr", "prim::Constant")]
    return graph, [value for node in nodes for value in node.outputs() if value.type().kind() == "TensorType"]


def path_of(value: Any) -> str:
    """Returns the path of the module that computes a value."""
    return ".".join(name for name in re.findall(r"(\w+)\(", value.node().getModuleHierarchy()) if name != "SELF")


def copy_after(graph: Any, value: Any) -> Any:
    copy = graph.insert("aten::clone", [value])
    copy.node().moveAfter(value.node())
    copy.node().inputsAt(1).node().moveBefore(copy.node())  # its default argument
    return copy


def run_with(module: Any, graph: Any, more: list[Any], x: torch.Tensor) -> Any:
    """Returns the graph's result, followed by the values in `more`."""
    internals: Any = torch._C
    for value in more:
        graph.registerOutput(value)
    graph.makeMultiOutputIntoTuple()
    return internals._create_function_from_graph("tapped", graph)(module._c, x.clone())
