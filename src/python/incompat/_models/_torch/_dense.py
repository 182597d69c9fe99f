"""Runs a live module's large dense layers in oneDNN, which comes with PyTorch, without changing the module.

They are four fifths of a transformer's pass. PyTorch gives them to a BLAS, which rearranges the weights for every batch
and may not use the processor's widest vectors. Here the weights are rearranged once.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from incompat import _core

from ._trunk import can_be_watched

#: With fewer or smaller layers, following each of the module's calls costs more than it saves.
_LEAST_LAYERS = 4
_LEAST_WEIGHTS = 2**16

#: Rearranged weights are a second copy. Layers past this limit are read where they lie, which is a little slower.
_MOST_BYTES = 200 * 2**20


def blas_is_at_its_best() -> bool:
    """MKL is near the peak of Intel's own processors, where oneDNN is slower unless the batch is large."""
    mkl: Any = torch.backends.mkl
    return bool(mkl.is_available()) and _core.is_intel_processor()


def _is_available() -> bool:
    has_operators = all(hasattr(torch.ops.mkldnn, name) for name in ("_linear_pointwise", "_reorder_linear_weight"))
    return has_operators and bool(torch.backends.mkldnn.enabled) and "AVX" in torch.backends.cpu.get_cpu_capability()


def _holds_plain_floats(value: Any, kind: type[torch.Tensor]) -> bool:
    """A subclass, such as a quantised tensor, may mean something else by the same call."""
    if type(value) is not kind:
        return False
    return value.dtype == torch.float32 and value.is_cpu and value.layout == torch.strided and not value.is_nested


def _product(rows: torch.Tensor, packed: torch.Tensor, bias: torch.Tensor | None) -> Any:
    return torch.ops.mkldnn._linear_pointwise(rows, packed, bias, "none", [], "")


class _Product(torch.autograd.Function):
    """oneDNN's operator has no gradient. Only the one at the layer's input is ever asked for."""

    @staticmethod
    def forward(context: Any, rows: torch.Tensor, weight: torch.Tensor, packed: torch.Tensor, bias: Any) -> Any:
        context.weight = weight
        return _product(rows, packed, bias)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> Any:
        return _product(gradient, context.weight.t(), None), None, None, None


class DenseLayers(TorchFunctionMode):
    """While it is entered, this thread's calls of `linear` on these weights go to oneDNN."""

    def __init__(self, weights: Iterable[torch.Tensor]) -> None:
        super().__init__()
        self.weights = {id(weight): weight for weight in weights}
        self.packed: dict[int, torch.Tensor] = {}
        self.bytes_left = _MOST_BYTES

    @classmethod
    def among(cls, parts: list[torch.nn.Module]) -> DenseLayers | None:
        """None where nothing would be gained."""
        if blas_is_at_its_best():
            return None
        weights = [part._parameters.get("weight") for part in parts if isinstance(part, torch.nn.Linear)]
        plain = [weight for weight in weights if weight is not None and _holds_plain_floats(weight, torch.nn.Parameter)]
        large = [weight for weight in plain if weight.numel() >= _LEAST_WEIGHTS]
        return cls(large) if len(large) >= _LEAST_LAYERS and _is_available() and can_be_watched(parts) else None

    def _packed(self, weight: torch.Tensor) -> torch.Tensor:
        if id(weight) not in self.packed:
            packed = weight.detach()
            if weight.nbytes <= self.bytes_left:
                self.bytes_left -= weight.nbytes
                packed = torch.ops.mkldnn._reorder_linear_weight(packed, None)
            self.packed[id(weight)] = packed
        return self.packed[id(weight)]

    def _suits(self, x: Any, weight: Any, bias: Any = None) -> bool:
        if id(weight) not in self.weights or not _holds_plain_floats(x, torch.Tensor) or x.numel() == 0:
            return False
        # A bias that is computed may depend on the input, and a module may ask for short floats itself.
        has_fixed_bias = bias is None or _holds_plain_floats(bias, torch.nn.Parameter)
        return has_fixed_bias and not torch._C._is_any_autocast_enabled()

    def _linear(self, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> Any:
        rows = x.reshape(-1, x.shape[-1])
        result = _Product.apply(rows, weight.detach(), self._packed(weight), None if bias is None else bias.detach())
        return result.view(*x.shape[:-1], -1)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.linear and not kwargs and self._suits(*args):
            return self._linear(*args)
        return func(*args, **(kwargs or {}))
