"""Targets as users hold them: positions, labels and one-hot rows, in lists, arrays, tensors and columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import is_frame, is_series, is_tensor, numbers
from incompat._errors import InvalidInput

IMAGENET_CLASSES = 1000


@dataclass
class OwnLabels:
    """The targets that a data set's items bring, and the names that the data set has for its numbers."""

    values: list[Any]
    classes: list[str]


def _is_one_hot(values: Any, inputs: int) -> bool:
    """Whether the targets are one-hot rows. Zeros and ones with one value for each input are classes."""
    if values.dtype.kind not in "fiub" or values.ndim == 0 or values.shape[-1] < 2 or values.size == inputs:
        return False
    return bool(np.isin(values, (0, 1)).all() and (values.sum(-1) == 1).all() and (values.ndim == 2 or inputs == 1))


def _position_named(labels: list[str], name: str) -> int | None:
    try:
        return _core.class_named(labels, name)
    except InvalidInput:
        return None


def renumbering(classes: Sequence[str], labels: list[str]) -> list[int] | None:
    """The model's position for each class of a data set; None unless both name their classes."""
    if not classes or not labels:
        return None
    own = list(range(len(classes)))
    found = [i if labels[i : i + 1] == [name] else _position_named(labels, name) for i, name in enumerate(classes)]
    if None not in found:
        return [position or 0 for position in found]
    if _core.are_numbered(labels) or _core.are_numbered(list(classes)):
        return None
    # ImageNet's thousand classes are always in the order of their ids. And if all but one fit, so does the last.
    are_imagenets = len(classes) == IMAGENET_CLASSES and all(re.fullmatch(r"n\d{8}", name) for name in classes)
    is_one_renamed = sum(position != i for i, position in enumerate(found)) == 1 and any(
        one is not None for one in found
    )
    if len(classes) == len(labels) and (are_imagenets or is_one_renamed):
        return own
    raise InvalidInput(
        f"the data set has the class '{classes[found.index(None)]}', and no one label of the model fits it.",
        "Pass `labels` in the data set's words and the model's order, or `target`; target=None takes the prediction.",
    )


def _hot_columns(target: Any, width: int, labels: list[str]) -> list[int]:
    """The class that each column of one-hot rows stands for. pandas names them as the class, or as prefix_class."""
    names = [str(name) for name in target.axes[-1]] if is_frame(target) or is_series(target) else []
    if names and all(name.isdigit() for name in names):  # a class that never occurs has no column
        return list(range(width)) if _core.are_numbered(names) else _core.classes_in(labels, names)
    prefix = names[0].partition("_")[0] + "_" if names else ""
    if all(name.startswith(prefix) for name in names) and not set(names) & set(labels):
        names = [name.removeprefix(prefix) for name in names]
    return renumbering(names, labels) or list(range(width))


def targets_in(target: Any, labels: list[str], inputs: int, of_data_set: list[int] | None = None) -> list[int]:
    """The position of each class that `target` holds; an empty list for the predicted classes.

    `of_data_set` is the result of `renumbering`, if the numbers are a data set's.
    """
    if target is None:
        return []
    if isinstance(target, OwnLabels):
        return targets_in(target.values, labels, inputs, renumbering(target.classes, labels))
    # An array of objects keeps both the names and the numbers of a mixed list.
    values = numbers(target, "`target`") if is_tensor(target) else np.array(target, object)
    if values.dtype == object and not any(isinstance(one, str) for one in values.ravel()):
        values = numbers(values.tolist(), "`target`")
    if _is_one_hot(values, inputs):
        columns = of_data_set or _hot_columns(target, values.shape[-1], labels)
        if len(columns) != values.shape[-1]:
            raise InvalidInput(f"a one-hot target has {values.shape[-1]} values for {len(columns)} classes.")
        return [columns[hot] for hot in values.argmax(-1).ravel().tolist()]

    def as_text(one: Any) -> str:
        if isinstance(one, str):
            return one if one.startswith(("label:", "position:")) else f"label:{one}"
        if of_data_set is not None and one in range(len(of_data_set)):
            return f"position:{of_data_set[int(one)]}"
        return repr(float(one)).removesuffix(".0")

    given = values.ravel().tolist()
    distinct = list(dict.fromkeys(given))
    positions = dict(zip(distinct, _core.classes_in(labels, [as_text(one) for one in distinct]), strict=True))
    return [positions[one] for one in given]
