"""The order in which a module's layers run, which need not be the one in which they were declared."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from . import _internals

#: The step at which a weight first met the input, and then that at which it was first read.
Time = tuple[int, int]


def _tensors_in(values: Iterable[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors_in(value)


def _address(tensor: torch.Tensor) -> int | None:
    """A script and a recurrent layer hold their weights in other objects, which share only the memory."""
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    return tensor.data_ptr() if is_plain and not tensor.is_nested and tensor.numel() else None


class WeightReads(_internals.OperatorMode):
    """Watches a pass on `x`, and notes when each weight, or anything computed from weights alone, meets the input."""

    def __init__(self, weights: Iterable[tuple[str, torch.Tensor]], x: torch.Tensor) -> None:
        super().__init__()
        self.names: dict[int | None, set[str]] = {}
        for name, weight in weights:
            self.names.setdefault(_address(weight), set()).add(name)
        self.names.pop(None, None)
        # Tensors are told apart by identity, so each is held until the end.
        self.from_input = {id(x): x}
        self.made_from: dict[int, tuple[torch.Tensor, set[str]]] = {}
        self.read: dict[str, int] = {}
        self.met: dict[str, int] = {}
        self.step = 0

    def _weights_in(self, tensor: torch.Tensor) -> set[str]:
        if id(tensor) in self.made_from:
            return self.made_from[id(tensor)][1]
        return self.names.get(_address(tensor), set())

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = list(_tensors_in([*args, *(kwargs or {}).values()]))
        weights = {name for one in given if id(one) not in self.from_input for name in self._weights_in(one)}
        meets_input = any(id(one) in self.from_input for one in given)
        self.step += 1
        for name in weights:
            self.read.setdefault(name, self.step)
            if meets_input:
                self.met.setdefault(name, self.step)
        result = func(*args, **(kwargs or {}))
        for one in _tensors_in([result]):
            if meets_input:
                self.from_input[id(one)] = one
            else:
                self.made_from[id(one)] = one, weights
        return result

    def in_order(self, names: Sequence[str]) -> list[str]:
        """Sorts weights by their layers, and leaves out layers that did not run, such as a head for training.

        An expert that this input passed by takes the place of one in the same list that ran.
        """

        def layer_of(name: str) -> str:
            return name.rpartition(".")[0]

        def kind_of(layer: str) -> str:
            return re.sub(r"\b\d+\b", "", layer)

        times: dict[str, Time] = {}
        for name, step in self.read.items():
            time = self.met.get(name, step), step  # the input's trail ends where a model goes through NumPy
            times[layer_of(name)] = min(time, times.get(layer_of(name), time))
        by_kind = {kind_of(layer): time for layer, time in times.items()}
        for layer in map(layer_of, names):
            if kind_of(layer).strip(".") and kind_of(layer) in by_kind:
                times.setdefault(layer, by_kind[kind_of(layer)])
        return sorted((name for name in names if layer_of(name) in times), key=lambda name: times[layer_of(name)])
