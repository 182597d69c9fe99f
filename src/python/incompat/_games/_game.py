"""The public `Game`: a function of which features are kept."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incompat import _core
from incompat._arrays import Floats, PathLike, floats, numbers
from incompat._errors import InvalidInput, argument

Masks = NDArray[np.bool_]

_KINDS_OF_OUTPUT = ("values", "logits", "probabilities", "independent_logits", "independent_probabilities")

#: A table is looked up so quickly that the call itself is the cost.
_BATCH_OF_TABLE = 8192


def _count_and_names(features: Any) -> tuple[int, list[str]]:
    with argument("features", features, "the number of features, or a list of their names"):
        if isinstance(features, str | bytes | bool | Set | Mapping):
            raise TypeError
        names = [str(name) for name in features] if isinstance(features, Iterable) else []
        count = len(names) if isinstance(features, Iterable) else operator.index(features)
    if count < 1:
        raise InvalidInput(f"`features` is {features!r}.", "A game needs at least one feature.")
    return count, names


def _table_of(values: Any, features: int) -> Floats:
    table = floats(values, "`values`").copy()
    if table.ndim not in (1, 2) or table.size == 0 or len(table) != 2 ** min(features, 63):
        raise InvalidInput(
            f"`values` has shape {table.shape}, and {features} features have "
            f"{2**features if features < 63 else f'2^{features}'} masks.",
            "Give one number for each mask, or a function of masks.",
        )
    if not np.isfinite(table).all():
        raise InvalidInput(
            f"`values` holds NaN or infinity at position {np.argwhere(~np.isfinite(table))[0, 0]}.",
            "Give a finite number for every mask.",
        )
    table.flags.writeable = False
    return table


class Game:
    """A function of which features are kept. It takes the place of `model, x` in every call, as does a list of games.

    A game says for itself what removing a feature means, so it needs no tensor and no baseline. Methods and scores that
    need gradients or noise do not apply to it. To write one as a class, override `values`, and call
    `super().__init__(features=...)`.

    Parameters
    ----------
    values : callable or array_like
        A function from a boolean array of shape (masks, features), in which True keeps a feature, to one number for
        each mask. Or the numbers of all 2**d masks, where bit i of a position keeps feature i. With one output for each
        class, a mask has a row of numbers.
    features : int or sequence of str
        The number of features, or their names.
    returns : str
        What the outputs are: "values", "logits", "probabilities", "independent_logits" or "independent_probabilities".
    labels : sequence of str, optional
        The names of the classes.
    name : str, optional
        The name of this game among a report's inputs.

    Examples
    --------
    >>> majority = incompat.Game(lambda kept: kept @ [5, 2, 2, 1] > 5, ["north", "south", "east", "west"])
    >>> incompat.explain(majority, "occlusion").values
    array([1., 0., 0., 0.])
    """

    features: int
    feature_names: list[str]

    def __init__(
        self,
        values: Callable[[Masks], Any] | Any = None,
        features: int | Iterable[str] | None = None,
        *,
        returns: str = "values",
        labels: Sequence[str] | None = None,
        name: str | None = None,
    ) -> None:
        self.features, self.feature_names = _count_and_names(features)
        if values is None and type(self).values is Game.values:
            raise InvalidInput(
                "the game has no `values`.", "Give a function of masks or a table, or override `values`."
            )
        if not isinstance(returns, str) or returns not in _KINDS_OF_OUTPUT:
            raise InvalidInput(f"`returns` is {returns!r}.", f"Use one of: {', '.join(_KINDS_OF_OUTPUT)}.")
        if isinstance(labels, str) or not isinstance(labels, Iterable | None):
            raise InvalidInput(f"`labels` is {labels!r}.", "It must be a list of names.")
        if name is not None and not (isinstance(name, str) and name):
            raise InvalidInput(f"`name` is {name!r}.", "It must be a text that is not empty.")
        self.returns, self.name = returns, name
        self.labels = None if labels is None else [str(label) for label in labels]
        self._source = values if values is None or callable(values) else _table_of(values, self.features)

    @staticmethod
    def load(path: PathLike) -> Game:
        """Reads a table of every mask's value, so that a report needs no model. The game is named after the file.

        Parameters
        ----------
        path : path
            A .npz file as shapiq's `save_values` writes it, with `values` at the rows of `coalitions`. Without
            `coalitions`, bit i of a value's position keeps feature i.
        """
        with argument("path", path, "the path of a .npz file"):
            file = Path(path)
        table = _core.read_game_table(file)
        return Game(table, len(table).bit_length() - 1, name=file.stem.encode(errors="backslashreplace").decode())

    def values(self, masks: Any) -> Any:
        """The game's outputs: one number for each mask, or one row.

        Parameters
        ----------
        masks : array_like of bool
            One mask in each row, in which True keeps a feature.
        """
        kept = numbers(masks, "`masks`")
        if kept.ndim != 2 or kept.shape[1] != self.features or (kept.dtype != bool and not np.isin(kept, (0, 1)).all()):
            raise InvalidInput(
                f"`masks` is a {kept.dtype} array of shape {kept.shape}.",
                f"Give one row of {self.features} zeros and ones for each mask.",
            )
        kept = kept.astype(bool, copy=False)
        if isinstance(self._source, np.ndarray):
            return self._source[kept @ (1 << np.arange(self.features))]
        if self._source is None:
            raise InvalidInput("the game has no `values`.", "Do not call `super().values` without a function or table.")
        return self._source(kept)

    # The package's own kinds of game tell the core more about themselves.

    def _identity_and_fingerprint(self) -> tuple[bytes, str] | None:
        """None means that they are found from the game's outputs and its code."""
        return None

    def _answer(self) -> _core.Answer | None:
        return None

    def _describe(self, info: _core.ModelInfo) -> None:
        if isinstance(self._source, np.ndarray):
            info.batch = _BATCH_OF_TABLE


def are_games(given: Any) -> bool:
    """Whether a call's first argument is a game or a list of games, and so stands for both `model` and `x`."""
    listed = given if isinstance(given, list | tuple) else [given]
    return any(isinstance(item, Game) for item in listed)
