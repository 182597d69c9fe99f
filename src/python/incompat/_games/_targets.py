"""Targets as users hold them: positions, labels and one-hot rows, in lists, arrays, tensors and columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import is_tensor, numbers
from incompat._errors import InvalidInput
from incompat._options import whole


def _is_one_hot(values: Any, inputs: int) -> bool:
    """Whether the targets are one-hot rows. Zeros and ones with one value for each input are classes."""
    if values.dtype.kind not in "fiub" or values.ndim == 0 or values.shape[-1] < 2 or values.size == inputs:
        return False
    return bool(np.isin(values, (0, 1)).all() and (values.sum(-1) == 1).all() and (values.ndim == 2 or inputs == 1))


def targets_in(target: Any, labels: list[str], inputs: int, warn: Callable[[str], None]) -> list[int]:
    """One class for each input, by its position; an empty list for the predicted classes."""
    if target is None:
        return []
    # An array of objects keeps both the names and the numbers of a mixed list.
    values = numbers(target, "`target`") if is_tensor(target) else np.array(target, object)
    if values.dtype == object and not any(isinstance(one, str) for one in values.ravel()):
        values = numbers(values.tolist(), "`target`")
    if _is_one_hot(values, inputs):
        values = values.argmax(-1)

    doubts = []

    def position_of(one: Any) -> int:
        if isinstance(one, str):
            return _core.class_named(labels, one)
        if not float(one).is_integer() or abs(one) >= 2**63:
            raise InvalidInput(f"`target` is {one!r}.", "It must be a whole number that is not negative, or a label.")
        position, doubt = _core.class_numbered(labels, int(one))
        doubts.append(doubt)
        return whole(position, "target")

    given = values.ravel().tolist()
    positions = {one: position_of(one) for one in dict.fromkeys(given)}
    if any(doubts):
        warn(next(filter(None, doubts)))
    return [positions[one] for one in given] * (inputs if len(given) == 1 else 1)
