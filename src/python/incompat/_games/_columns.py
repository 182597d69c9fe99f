"""A data frame's rows as numbers for the core, and back.

The core only moves values between rows, unless they are quantities. So anything else can travel as a code.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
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
        """In the column's own type, unless that cannot hold the numbers, as when noise was added to integers."""
        plain = getattr(self.dtype, "numpy_dtype", self.dtype)
        if plain.kind != "f":
            present = numbers if plain is self.dtype else numbers[~np.isnan(numbers)]
            if np.isnan(present).any() or (present.astype(plain) != present).any():
                return numbers.copy()
        return numbers.astype(plain) if plain is self.dtype else pd.array(numbers, "Float64").astype(self.dtype)


def _code_of(value: Any) -> float:
    """A function of the value alone, so that a row's draws do not depend on the other rows."""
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
            # New categories come last, since a model may go by their numbers.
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
        values = self.values[self.codes.searchsorted(numbers)]
        return pd.Series(values, dtype=object) if self.dtype == object else values  # which pandas would read as text


Column = Numbers | Codes


def column_for(values: Any, as_numbers: bool) -> Column:
    is_exact = values.dtype.kind in "fb" or (values.dtype.kind in "iu" and not (values.abs() > 2**53).any())
    return Numbers(values.dtype) if as_numbers or is_exact else Codes(values.dtype)


def encode(columns: Sequence[Column], frame: Any, what: str) -> Floats:
    return np.stack([column.encode(frame.iloc[:, i], what) for i, column in enumerate(columns)], 1)


def decode(columns: Sequence[Column], names: Any, order: Sequence[int], batch: Floats) -> Any:
    """A frame with the columns at these positions."""
    by_column = np.ascontiguousarray(batch.T)
    frame = pd.DataFrame(
        {str(i): columns[i].decode(by_column[i]) for i in order}, pd.RangeIndex(len(batch)), copy=False
    )
    frame.columns = names  # only now, since two may be the same
    return frame
