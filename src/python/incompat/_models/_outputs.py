"""From whatever a model returns to one row of scores for each input."""

import dataclasses
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_tensor
from incompat._errors import InvalidInput


def items_in(result: Any, count: int | None = None) -> list[tuple[str, Any]] | None:
    """Returns the name, which may be empty, and the value of each of several results; or None if there is only one."""
    if isinstance(result, Mapping):
        return [(key if isinstance(key, str) else "", value) for key, value in result.items()]
    if dataclasses.is_dataclass(result):
        return [(field.name, getattr(result, field.name)) for field in dataclasses.fields(result)]
    if isinstance(result, tuple):
        return list(zip(getattr(result, "_fields", [""] * len(result)), result, strict=True))
    if not isinstance(result, list) or not result:
        return None
    # A list of NumPy arrays may also be one row for each input.
    are_batches = all(isinstance(item, np.ndarray) and item.ndim == 2 and len(item) == count for item in result)
    return [("", item) for item in result] if is_tensor(result[0]) or are_batches else None


def _is_real(value: Any) -> bool:
    if is_tensor(value):
        return bool(value.is_floating_point())
    return (
        value.dtype.kind == "f" if isinstance(value, np.ndarray) else isinstance(value, Mapping | tuple | list | float)
    )


def _candidates_among(items: list[tuple[str, Any]], classes: int) -> list[tuple[str, bool]]:
    """Returns each result's name, and whether it could be the scores. One row with a number for each class could."""
    real = [(name, _is_real(value)) for name, value in items]
    if any(name == "logits" for name, _ in items):
        return real
    shapes = [tuple(getattr(value, "shape", ()))[1:] for _, value in items]
    # One output may stand for two classes.
    fit = [shape == (classes,) or (classes <= 2 and shape in ((), (1,))) for shape in shapes]
    narrowed = [(name, is_real and fits) for (name, is_real), fits in zip(real, fit, strict=True)]
    return narrowed if classes and any(is_real for _, is_real in narrowed) else real


def scores_in(
    result: Any, wanted: str = "", notices: list[_core.Notice] | None = None, count: int | None = None, classes: int = 0
) -> Any:
    """Returns the result that `wanted` names, or else the one that the core chooses. `classes` is 0 if unknown."""
    items = items_in(result, count)
    if items is None:
        if wanted not in ("", "0"):
            raise InvalidInput(f"the model has one result, so there is none named '{wanted}'.", "Leave `result` out.")
        return result
    position, notice = _core.choose_result(_candidates_among(items, classes), wanted)
    if notice is not None and notices is not None:
        notices.append(notice)
    return scores_in(items[position][1], "", notices, count, classes)


def _padded_boxes(result: list[Any]) -> Floats:
    """Stacks a detector's list of boxes for each input, padded with zeros."""
    found = [np.atleast_2d(floats(boxes, "a detector's result")) for boxes in result]
    padded = np.zeros((len(found), *np.max([boxes.shape if boxes.size else (0, 0) for boxes in found], axis=0)))
    for row, boxes in zip(padded, found, strict=True):
        if boxes.size:
            row[: len(boxes)] = boxes
    return padded


@dataclasses.dataclass
class ResultReader:
    """Reads one model's results, and remembers what they have shown about it."""

    notices: list[_core.Notice]  # where it says which of several results it chose
    wanted: str = ""  # the name or the position of the result to explain
    detects: bool = False
    rounding: float | None = None
    returns: str = ""
    has_chosen: bool = False
    classes: int = 0  # the number of labels, by which the scores are known among several results

    def choose(self, result: Any, count: int | None) -> Any:
        """Returns the scores among several results, unconverted."""
        scores = scores_in(result, self.wanted, None if self.has_chosen else self.notices, count, self.classes)
        self.has_chosen = True
        return scores

    def convert(self, scores: Any, count: int) -> Floats:
        """Returns the scores in float64, with a batch axis."""
        if is_tensor(scores) and scores.is_floating_point() and scores.element_size() == 2:
            self.rounding = sys.modules["torch"].finfo(scores.dtype).eps
        elif isinstance(scores, np.ndarray) and scores.dtype == np.float16:
            self.rounding = float(np.finfo(np.float16).eps)
        rows = floats(scores, "the model's result")
        # A model that squeezes its output loses the batch axis when there is one input.
        is_squeezed = (rows.ndim == 1 and len(rows) != 1) or (self.detects and rows.ndim == 2)
        return rows[None] if rows.ndim == 0 or (count == 1 and is_squeezed) else rows

    def read(self, result: Any, count: int) -> Floats:
        """Returns one row for each of `count` inputs."""
        if self.detects and not self.wanted and isinstance(result, list) and len(result) == count:
            return _padded_boxes(result)
        return self.convert(self.choose(result, count), count)
