"""What a trace fixes in its graph that belongs to the moment of tracing: the mode, the device and the type."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

import torch

from . import _jit

_RUNNING_MEAN, _TRAINING = 3, 5  # among batch_norm's arguments
_FLOAT16, _FLOAT32, _BFLOAT16 = 5, 6, 15  # as a graph numbers them


def _nodes_in(block: Any) -> Iterator[Any]:
    for node in list(block.nodes()):
        yield node
        for inner in node.blocks():
            yield from _nodes_in(inner)


def _own_nodes(part: Any) -> Iterator[tuple[Any, Any]]:
    """Of one module's own methods, each with its graph."""
    for name in part._c._method_names():
        graph = part._c._get_method(name).graph
        yield from ((graph, node) for node in _nodes_in(graph))


def _set_input(graph: Any, node: Any, position: int, value: Any) -> None:
    constant = graph.insertConstant(value)
    constant.node().moveBefore(node)
    node.replaceInput(position, constant)


def _training_normalisations(module: Any) -> list[tuple[Any, Any]]:
    """Elsewhere than in PyTorch's own layers, a batch's statistics are used on purpose."""
    return [
        (graph, node)
        for part in module.modules()
        if hasattr(part, "num_batches_tracked")
        for graph, node in _own_nodes(part)
        if node.kind() == "aten::batch_norm"
        and node.inputsAt(_RUNNING_MEAN).type().kind() == "TensorType"
        and node.inputsAt(_TRAINING).toIValue() is True
    ]


def in_evaluation_mode(module: Any) -> Any:
    """The script itself; or a mended copy, if its batch normalisation was traced while it trained."""
    if not _training_normalisations(module):
        return module
    with io.BytesIO() as file:  # no other copy has graphs of its own
        _jit.save(module, file)
        file.seek(0)
        copy = _jit.load(file)
    for graph, node in _training_normalisations(copy):
        _set_input(graph, node, _TRAINING, False)
    return copy


def move_constants(module: Any, device: str) -> None:
    for part in module.modules():
        for graph, node in _own_nodes(part):
            if node.kind() == "aten::device" and isinstance(node.inputsAt(0).toIValue(), str):
                _set_input(graph, node, 0, device)
            elif node.kind() == "prim::Constant" and node.output().type().kind() == "DeviceObjType":
                node.s_("value", device)


def widen_short_floats(module: Any) -> None:
    module.float()
    for part in module.modules():
        for graph, node in _own_nodes(part):
            if not node.kind().startswith("aten::") or " dtype" not in node.schema():
                continue
            for position, argument in enumerate(torch._C.parse_schema(node.schema()).arguments):
                if argument.name == "dtype" and node.inputsAt(position).toIValue() in (_FLOAT16, _BFLOAT16):
                    _set_input(graph, node, position, _FLOAT32)
