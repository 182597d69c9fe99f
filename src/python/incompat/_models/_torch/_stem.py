"""Gradients at the input, with a quicker last step.

On a CPU, PyTorch pads a first convolution's few channels to a whole vector before it runs that backwards, which can
take almost half of a small network's gradient. Its plain kernel, a matrix product, gives the same values several times
as fast.
"""

from __future__ import annotations

from typing import Any

import torch

_MOST_CHANNELS = 4
_LEAST_SIDE_FOR_COLOUR = 5  # with a smaller kernel on several channels, the usual way is as quick

_graph: Any = torch.autograd.graph
_IS_AVAILABLE = hasattr(_graph, "GradientEdge") and hasattr(torch.ops.aten, "_slow_conv2d_backward")


def _is_thin_convolution(node: Any) -> bool:
    if node.name() != "ConvolutionBackward0" or node._saved_groups != 1 or node._saved_transposed:
        return False
    weight = node._saved_weight
    if weight.dim() != 4 or node._saved_dilation != (1, 1) or weight.dtype not in (torch.float32, torch.float64):
        return False
    _, channels, side, _ = weight.shape
    return bool(channels == 1 or (channels <= _MOST_CHANNELS and side >= _LEAST_SIDE_FOR_COLOUR))


def _stem_between(scores: torch.Tensor, leaf: torch.Tensor) -> Any:
    """The one thin convolution through which every path from the scores to the leaf goes, or None."""
    stems, seen, unvisited = [], set(), [scores.grad_fn]
    while unvisited:
        node = unvisited.pop()
        if node is None or node in seen:
            continue
        seen.add(node)
        if getattr(node, "variable", None) is leaf:
            return None
        if not _is_thin_convolution(node):
            unvisited += [before for before, _ in node.next_functions]
            continue
        stems.append(node)
        # A computed weight or bias may depend on the leaf too.
        unvisited += [before for before, _ in node.next_functions[1:]]
    return stems[0] if len(stems) == 1 else None


def gradient_at(source: torch.Tensor, scores: torch.Tensor, seed: torch.Tensor) -> torch.Tensor:
    stem = _stem_between(scores, source) if _IS_AVAILABLE and source.is_leaf and source.is_cpu else None
    if stem is None:
        return torch.autograd.grad(scores, source, seed)[0]
    entering, weight = stem._saved_input, stem._saved_weight.detach().contiguous()
    above = torch.autograd.grad(scores, [_graph.GradientEdge(stem, 0)], seed)[0]
    only_the_input = [True, False, False]
    below = torch.ops.aten._slow_conv2d_backward.output_mask(
        above.contiguous(),
        entering.new_empty(entering.shape),  # read for its shape and its layout alone
        weight,
        weight.shape[2:],
        stem._saved_stride,
        stem._saved_padding,
        only_the_input,
    )[0]
    return torch.autograd.grad(entering, source, below)[0]
