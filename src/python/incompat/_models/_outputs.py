"""From whatever a model returns to one row of scores for each input."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_tensor
from incompat._errors import InvalidInput


def _items_in(result: Any, count: int | None) -> list[tuple[str, Any]] | None:
    """The named or numbered results among several; None for the scores themselves."""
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


def scores_in(
    result: Any, wanted: str = "", notices: list[_core.Notice] | None = None, count: int | None = None
) -> Any:
    """The result that `wanted` names, or else the one that the core chooses."""
    items = _items_in(result, count)
    if items is None:
        if wanted not in ("", "0"):
            raise InvalidInput(f"the model has one result, so there is none named '{wanted}'.", "Leave `result` out.")
        return result
    position, notice = _core.choose_result([(name, _is_real(value)) for name, value in items], wanted)
    if notice is not None and notices is not None:
        notices.append(notice)
    return scores_in(items[position][1], "", notices, count)


def boxes_in(result: list[Any]) -> Floats:
    """A detector's list of boxes for each input, padded with zeros."""
    found = [np.atleast_2d(floats(boxes, "a detector's result")) for boxes in result]
    padded = np.zeros((len(found), *np.max([boxes.shape if boxes.size else (0, 0) for boxes in found], axis=0)))
    for row, boxes in zip(padded, found, strict=True):
        if boxes.size:
            row[: len(boxes)] = boxes
    return padded


def batch_in(result: Any, count: int, detects: bool) -> Floats:
    scores = floats(result, "the model's result")
    # A model that squeezes its output loses the batch axis when there is one input.
    lost = (scores.ndim == 1 and len(scores) != 1) or (detects and scores.ndim == 2)
    return scores[None] if scores.ndim == 0 or (count == 1 and lost) else scores
