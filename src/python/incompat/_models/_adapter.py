"""What every kind of model shares: the interface that the core calls."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, is_tensor
from incompat._errors import InvalidInput

from . import _metadata
from ._outputs import batch_in, boxes_in, scores_in


@dataclass
class Call:
    """The arguments of one call of a model."""

    positional: list[Any]
    named: dict[str, Any] = field(default_factory=dict)


@dataclass
class Signature:
    names: list[str]
    required: int = 1

    @classmethod
    def of(cls, function: Any) -> Signature:
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):
            return cls([])
        plain = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
        needed = [one for one in plain if one.default is one.empty and one.kind != one.KEYWORD_ONLY]
        return cls([one.name for one in plain], len(needed))


class Adapter:
    name = "model"
    device = "cpu"
    precision = "fp32"
    detects = False
    result = ""  # which of several is explained
    dtype: Any = np.float32  # of the batches that a function gets
    is_plain_function = False
    usual_batch: int | None = None
    columns: list[Any] | None = None  # of the table that it was fitted to

    # The core reads these again after the first pass.
    rounding: float | None = None  # relative, once the model has returned floats of 16 bits
    has_gradients = False
    has_layers = False
    takes_codes = False
    returns = ""

    def __init__(self) -> None:
        self.description: _metadata.Json = {}
        self.notices: list[_core.Notice] = []
        self.failures: list[Exception] = []  # the latest; copies of an adapter share the list
        self.pack: Callable[[Floats], Call] | None = None  # for a model that does not take one array
        self.has_answered = False

    def signature(self) -> Signature:
        raise NotImplementedError

    def run(self, call: Call, count: int) -> Floats:
        """The scores for arguments that hold so many inputs."""
        raise NotImplementedError

    def takes_floats(self) -> bool:
        """Whether the core may hand it a new batch in float32, which spares a pass over the same in float64."""
        return False

    def call_for(self, batch: Floats) -> Call:
        if self.pack is not None:
            return self.pack(batch)
        if np.dtype(self.dtype).kind != "f":
            _core.require_whole_numbers(batch.reshape(len(batch), -1))
        return Call([batch.astype(self.dtype, copy=False)])

    def forward(self, batch: Floats) -> Floats:
        call = self.call_for(batch)
        with self.guarded(batch.shape[1:]):
            return self.run(call, len(batch))

    def scores_from(self, result: Any, count: int) -> Any:
        """The first time, it takes note of which among several results that is."""
        scores = scores_in(result, self.result, None if self.has_answered else self.notices, count)
        self.has_answered = True
        return scores

    def batch_from(self, result: Any, count: int) -> Floats:
        """One row for each input. It takes note of a short type, which the conversion hides."""
        if self.detects and not self.result and isinstance(result, list) and len(result) == count:
            return boxes_in(result)
        return self.rows_of(self.scores_from(result, count), count)

    def rows_of(self, scores: Any, count: int) -> Floats:
        if is_tensor(scores) and scores.is_floating_point() and scores.element_size() == 2:
            self.rounding = sys.modules["torch"].finfo(scores.dtype).eps
        elif isinstance(scores, np.ndarray) and scores.dtype == np.float16:
            self.rounding = float(np.finfo(np.float16).eps)
        return batch_in(scores, count, self.detects)

    def native(self, values: Floats) -> Any:
        """One input as a batch that the model takes."""
        call = self.call_for(values[None])
        return call.named or (call.positional[0] if len(call.positional) == 1 else tuple(call.positional))

    def undisturbed(self) -> contextlib.AbstractContextManager[None]:
        """While a user's own method calls the model, it is in the state in which we explain it."""
        return contextlib.nullcontext()

    def weights(self) -> list[tuple[str, list[int]]]:
        """Each tensor's name and shape. An adapter that has any also has `values_of_weights` and `with_weights`."""
        return []

    def activations(self, batch: Floats, layer: str) -> Floats:
        return np.empty((len(batch), 0))

    def split(self, shape: list[int]) -> tuple[_core.Trunk, Any] | None:
        """The layers that the core can run, and the rest. The core checks this and `rearranged` before it uses them."""
        return None

    def rearranged(self, shape: list[int]) -> Adapter | None:
        return None

    def as_given(self) -> Any:
        """The model as a user's own function would call it; None if it is no Python object."""
        return getattr(self, "function", None)

    def fingerprint(self) -> str | None:
        """What differs between models, if that can be told without running one."""
        return None

    @contextlib.contextmanager
    def guarded(self, shape: tuple[int, ...]) -> Iterator[None]:
        try:
            yield
        except (InvalidInput, MemoryError):
            raise
        except Exception as error:
            if _core.is_out_of_memory(str(error)):
                raise
            self.failures[:] = [error]
            # TorchScript puts its traceback first, and other libraries put their advice last.
            lines = str(error).strip().splitlines() or [""]
            cause = lines[-1] if "Traceback" in str(error) else lines[0]
            failed = InvalidInput(f"the model failed on an input of shape {shape}: {type(error).__name__}: {cause}")
            failed._by_model = True
            raise failed from error


class Function(Adapter):
    """A function from a batch of NumPy inputs to one row of scores for each."""

    is_plain_function = True
    precision = "fp64"

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function
        self.name = getattr(function, "__qualname__", type(function).__name__)

    def signature(self) -> Signature:
        return Signature.of(self.function)

    def takes_floats(self) -> bool:
        return self.pack is None and self.dtype == np.float32

    def run(self, call: Call, count: int) -> Floats:
        return self.batch_from(self.function(*call.positional, **call.named), count)
