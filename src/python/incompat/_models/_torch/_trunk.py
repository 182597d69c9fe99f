"""Hands the first layers of a live module to the core's kernels, without changing or copying the module.

One pass is watched below autograd, where every module, script and function comes down to the same few operators, and
the core picks a trunk from those. Afterwards the module still runs its own code for each batch, so that its head may do
anything. But the trunk's operators are skipped, and the last one gives the core's result. A module that the core can
run from end to end is not called again.

The dispatch mode that watches the operators is private to PyTorch. No public interface sees inside a script or skips an
operator, and docs/speed.md gives what it gains.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from incompat import _core
from incompat._arrays import Floats
from incompat._models._adapter import Adapter, OutputWeights, Wrapper
from incompat._models._outputs import items_in

from . import _autograd
from ._internals import OperatorMode

#: The core would keep several copies of a larger dense layer, whose work dwarfs the cost of calling the module.
_MAX_DENSE_WEIGHTS = 2**22


#: Called with an input's shape and whether gradients are wanted, it sets the module up for a pass.
Running = Callable[[tuple[int, ...], bool], AbstractContextManager[None]]


@dataclass
class _Step:
    """One operator of the trunk."""

    operator: Any
    shape: torch.Size  # of its result, without the batch
    is_in_place: bool
    others: list[torch.dtype] | None  # where it returns a tuple, the types of the rest, which nothing reads


def _numbers_in(constant: Any) -> NDArray[np.float32]:
    """Returns an empty array for anything that the core cannot take."""
    if type(constant) in (torch.Tensor, torch.nn.Parameter) and constant.is_cpu and not constant.is_sparse:
        if constant.dim() == 2 and constant.numel() > _MAX_DENSE_WEIGHTS:
            return np.empty(0, np.float32)
        # Only a scalar of another type leaves the result in float32.
        if constant.dtype == torch.float32 or (constant.dim() == 0 and not constant.is_complex()):
            return np.asarray(constant.detach().numpy(), np.float32, order="C")
    elif all(isinstance(one, int | float) for one in (constant if isinstance(constant, list | tuple) else [constant])):
        return np.array(constant, np.float32)
    return np.empty(0, np.float32)


class _Watcher(OperatorMode):
    """Reports each operator that reads the input, or anything made from it, to the core's recorder."""

    def __init__(self, x: torch.Tensor) -> None:
        super().__init__()
        self.recorder = _core.Recorder(*x.shape[1:])
        self.steps: list[_Step] = []
        # Tensors are told apart by identity, so each is held until the end.
        self.held = [x]
        self.values = {id(x): 0}
        self.by_products: dict[int, int] = {}  # such as a maximum's indices, with the value that they are made from

    def note_reads(self, anything: Any) -> None:
        if (value := self.values.get(id(anything), self.by_products.get(id(anything)))) is not None:
            self.recorder.note_outside_read(value)
        for part in anything if isinstance(anything, list) else [part for _, part in items_in(anything) or []]:
            self.note_reads(part)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        named = dict(zip((one.name for one in func._schema.arguments), args, strict=False), **(kwargs or {}))
        values = {name: self.values[id(one)] for name, one in named.items() if id(one) in self.values}
        rest = {name: one for name, one in named.items() if name not in values}
        self.note_reads(rest)
        if not values or func.namespace != "aten":
            self.note_reads(named)
            return func(*args, **(kwargs or {}))

        given = {name: one for name, one in rest.items() if one is not None and not (isinstance(one, list) and not one)}
        constants = {name: _numbers_in(one) for name, one in given.items()}
        value = self.recorder.record(func.overloadpacket.__name__, values, constants)
        result = func(*args, **(kwargs or {}))
        if value is not None:
            first, *others = result if isinstance(result, tuple) else [result]
            types_of_others = [one.dtype for one in others] if others else None
            self.steps.append(_Step(func, first.shape[1:], first is args[0], types_of_others))
            self.held += [first, *others]
            self.by_products.update(dict.fromkeys(map(id, others), min(values.values())))
            self.values[id(first)] = value
        return result


class _Skipper(OperatorMode):
    """Gives empty tensors for the trunk's operators, and `features` for its last."""

    def __init__(self, steps: Sequence[_Step], x: torch.Tensor, features: torch.Tensor, gradients: bool) -> None:
        super().__init__()
        self.steps, self.features, self.gradients = list(reversed(steps)), features, gradients
        self.stand_ins = {id(x): x}

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not self.steps or not args or id(args[0]) not in self.stand_ins:
            return func(*args, **(kwargs or {}))
        step = self.steps.pop()
        if func is not step.operator:
            raise RuntimeError("the module took another path than before")
        result = args[0] if step.is_in_place else args[0].new_empty((len(self.features), *step.shape))
        self.stand_ins[id(result)] = result
        if not self.steps:
            self.features = result.copy_(self.features).requires_grad_(self.gradients)
            torch.set_grad_enabled(self.gradients)
        return (
            result
            if step.others is None
            else (result, *(torch.empty(0, dtype=kind, device="cpu") for kind in step.others))
        )


class Head(Wrapper):
    """What follows the trunk, as a model of the trunk's result. `shape` is that of the whole module's input."""

    has_gradients = True

    def __init__(
        self, whole: Adapter, module: torch.nn.Module, running: Running, shape: tuple[int, ...], steps: list[_Step]
    ) -> None:
        super().__init__(whole)
        self.module, self.running, self.shape, self.steps = module, running, shape, steps

    def weights_on_cpu(self) -> int:
        return self.inner.weights_on_cpu()

    def _call(self, batch: Floats, gradients: bool) -> tuple[Any, torch.Tensor]:
        x = torch.empty(len(batch), *self.shape, dtype=torch.float32, device="cpu")
        torch.set_grad_enabled(False)  # until the trunk ends; `running` puts the caller's setting back
        with _Skipper(self.steps, x, torch.from_numpy(batch), gradients) as skipper:
            result = self.module(x)
        if skipper.steps:
            raise RuntimeError("the module took another path than before")
        return result, skipper.features

    def forward(self, batch: Floats) -> Floats:
        with self.running(self.shape, False):
            return self.reader.read(self._call(batch, False)[0], len(batch))

    def gradient(self, batch: Floats, weights: OutputWeights) -> Floats:
        with self.running(self.shape, True):
            result, features = self._call(batch, True)
            return _autograd.gradient(self.reader.choose(result, len(batch)), features, len(batch), weights)


def split(
    whole: Adapter, module: torch.nn.Module, running: Running, shape: tuple[int, ...]
) -> tuple[_core.Trunk, Head] | None:
    """Records one pass of an adapter's module, and returns its trunk and its head if it has a trunk."""
    x = torch.zeros(1, *shape, dtype=torch.float32, device="cpu")
    with running(shape, False), _Watcher(x) as watcher:
        result = module(x)
    scores = None if whole.detects else whole.reader.choose(result, 1)
    if scores is not None and id(scores) in watcher.values and scores.dim() == 2:
        watcher.recorder.note_result(watcher.values[id(scores)])
    watcher.note_reads(result)
    trunk = watcher.recorder.finish()
    return None if trunk is None else (trunk, Head(whole, module, running, shape, watcher.steps[: trunk.operators]))
