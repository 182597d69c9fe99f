"""What every kind of model shares: the interface that the core calls, and the reading of a model's result."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _core, _metadata
from ._arrays import Floats, floats, is_instance
from ._errors import InvalidInput


def scores_in(result: Any) -> Any:
    """A model's scores: the result itself, a mapping's "logits", or the first item of a tuple or mapping."""
    if isinstance(result, Mapping) and result:
        # A mapping does not declare its types, so every entry is eligible.
        keys = list(result)
        chosen = _core.output_to_explain([(key if isinstance(key, str) else "", True) for key in keys])
        return scores_in(result[keys[chosen or 0]])
    if isinstance(result, tuple | list) and result and (isinstance(result, tuple) or hasattr(result[0], "detach")):
        return scores_in(result[0])
    return result


def batch_in(result: Any, count: int, detects: bool) -> Floats:
    """One row for each input. A detector's list of boxes for each input is padded with zeros."""
    if detects and isinstance(result, list) and len(result) == count:
        found = [np.atleast_2d(floats(boxes, "a detector's result")) for boxes in result]
        padded = np.zeros((count, *np.max([boxes.shape if boxes.size else (0, 0) for boxes in found], axis=0)))
        for row, boxes in zip(padded, found, strict=True):
            if boxes.size:
                row[: len(boxes)] = boxes
        return padded
    scores = floats(scores_in(result), "the model's result")
    # A model that squeezes its output loses the batch axis when there is one input.
    lost = (scores.ndim == 1 and len(scores) != 1) or (detects and scores.ndim == 2)
    return scores[None] if scores.ndim == 0 or (count == 1 and lost) else scores


class Adapter:
    name = "model"
    device = "cpu"
    precision = "fp32"
    detects = False
    dtype: Any = np.float32  # of the batches that a function gets
    rounding: float | None = None  # relative, once the model has returned floats of 16 bits

    def __init__(self) -> None:
        self.description: _metadata.Json = {}
        self.failure: Exception | None = None

    def forward(self, batch: Floats) -> Floats:
        raise NotImplementedError

    def batch_from(self, result: Any, count: int) -> Floats:
        """As `batch_in`, and takes note of a short type, which the conversion hides."""
        scores = scores_in(result)
        if is_instance(scores, "torch", "Tensor") and scores.is_floating_point() and scores.element_size() == 2:
            self.rounding = sys.modules["torch"].finfo(scores.dtype).eps
        elif isinstance(scores, np.ndarray) and scores.dtype == np.float16:
            self.rounding = float(np.finfo(np.float16).eps)
        return batch_in(result, count, self.detects)

    def native(self, values: Floats) -> Any:
        """One input as a batch that the model takes."""
        return values[None].astype(self.dtype)

    def undisturbed(self) -> contextlib.AbstractContextManager[None]:
        """While a user's own method calls the model, it is in the state in which we explain it."""
        return contextlib.nullcontext()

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
            if "out of memory" in str(error):
                raise
            self.failure = error
            cause = (str(error).strip().splitlines() or [""])[-1]
            failed = InvalidInput(f"the model failed on an input of shape {shape}: {type(error).__name__}: {cause}")
            failed._by_model = True
            raise failed from error
