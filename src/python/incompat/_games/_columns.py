"""The entries of a data frame's rows: one number for each cell, and the way back to the column's own type.

A quantity is its own entry. Any other value has a code, which never gets noise and so can always be decoded.
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from incompat._arrays import Floats
from incompat._errors import InvalidInput


class Numbers:
    """A column of quantities or of truth values. A missing one is NaN."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.is_discrete = dtype.kind == "b" or isinstance(dtype, pd.CategoricalDtype)

    def encode(self, values: Any, what: str) -> Floats:
        try:
            return np.asarray(values.astype(object).to_numpy(np.float64, na_value=np.nan))
        except (TypeError, ValueError) as error:
            raise InvalidInput(
                f"the column '{values.name}' of {what} holds text ({error}), where the model takes numbers.",
                "Encode it, or leave that column out with `label_column`.",
            ) from error

    def decode(self, numbers: Floats) -> Any:
        """An array of the column's own type, or of floats if that cannot hold the numbers, as with noisy integers."""
        plain = getattr(self.dtype, "numpy_dtype", self.dtype)
        if plain.kind != "f":
            present = numbers if plain is self.dtype else numbers[~np.isnan(numbers)]
            if np.isnan(present).any() or (present.astype(plain) != present).any():
                return numbers.copy()
        return numbers.astype(plain) if plain is self.dtype else pd.array(numbers, "Float64").astype(self.dtype)


def _code_of(value: Any) -> float:
    """A value's code is a hash of it alone, so that a row's random draws do not depend on the other rows."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return float(int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=6).digest(), "little"))


class Codes:
    """A column of text, categories, dates or anything else. It knows only the values that it has encoded."""

    is_discrete = True

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.known: dict[float, Any] = {}

    def _as_own_type(self, values: Any) -> Any:
        if isinstance(self.dtype, pd.CategoricalDtype):
            # New categories come last, since a model may use the categories' positions.
            new = [one for one in values.dropna().unique() if one not in self.dtype.categories]
            if new:
                self.dtype = pd.CategoricalDtype([*self.dtype.categories, *new], self.dtype.ordered)
            values = values.astype(object)
        return values.astype(self.dtype)

    def encode(self, values: Any, what: str) -> Floats:
        try:
            items = self._as_own_type(values).tolist()
        except (TypeError, ValueError) as error:
            raise InvalidInput(
                f"the column '{values.name}' of {what} is not {self.dtype}, as the input's is ({error})."
            ) from error
        codes = np.array([_code_of(item) for item in items])
        self.known.update(zip(codes.tolist(), items, strict=True))
        self.codes = np.array(sorted(self.known))
        self.values = pd.Series([self.known[code] for code in self.codes], dtype=object).astype(self.dtype).array
        return codes

    def decode(self, numbers: Floats) -> Any:
        return self.values[self.codes.searchsorted(numbers)]


Column = Numbers | Codes


def column_for(values: Any, as_numbers: bool) -> Column:
    is_exact = values.dtype.kind in "fb" or (values.dtype.kind in "iu" and not (values.abs() > 2**53).any())
    return Numbers(values.dtype) if as_numbers or is_exact else Codes(values.dtype)


def encode(columns: Sequence[Column], frame: Any, what: str) -> Floats:
    return np.stack([column.encode(frame.iloc[:, i], what) for i, column in enumerate(columns)], 1)


class FrameBuilder:
    """Makes the frames that a model takes, with its columns in its order."""

    def __init__(
        self, columns: Sequence[Column], names: Any, order: Sequence[int], finish: Callable[[Any], Any]
    ) -> None:
        """`order` has the position among `columns` and `names` of each of the model's columns. `finish` turns a pandas
        frame into the kind that the model gets."""
        self.columns, self.names, self.order, self.finish = columns, names[order], order, finish

    def decode(self, rows: Floats) -> list[Any]:
        """One array for each of the input's columns."""
        return [
            column.decode(values) for column, values in zip(self.columns, np.ascontiguousarray(rows.T), strict=True)
        ]

    def frame_of(self, arrays: Sequence[Any]) -> Any:
        # pandas would turn a bare array of objects into a column of text.
        typed = {
            str(i): pd.Series(arrays[i], dtype=object) if self.columns[i].dtype == object else arrays[i]
            for i in self.order
        }
        frame = pd.DataFrame(typed, pd.RangeIndex(len(arrays[0])), copy=False)
        frame.columns = self.names  # not as the dict's keys, because two columns may have one name
        return self.finish(frame)
