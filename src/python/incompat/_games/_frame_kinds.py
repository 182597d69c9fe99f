"""Frames are masked in pandas. Each class here turns the result back into the kind of frame that the user gave."""

import contextlib
import sys
from typing import Any

import numpy as np
import pandas as pd

from incompat._arrays import is_instance


def dense(frame: Any) -> Any:
    """The frame without pandas' sparse columns."""
    sparse = [i for i, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.SparseDtype)]
    frame = frame.copy() if sparse else frame
    for i in sparse:
        frame.isetitem(i, frame.iloc[:, i].sparse.to_dense())
    return frame


def _are_whole(values: Any) -> bool:
    return values.dtype.kind != "f" or bool((values.dropna() % 1 == 0).all())


class FrameKind:
    """A pandas frame. It also serves for a library whose frames can be read but not made."""

    is_pandas = True
    has_named_columns = True  # as an estimator sees it

    def with_own_types(self, frame: Any) -> Any:
        """The user's frame as it is masked: with any types that its conversion has lost, and dense."""
        return dense(frame)

    def from_pandas(self, frame: Any) -> Any:
        return frame

    def rows_of(self, frame: Any, rows: list[int]) -> Any:
        """These rows as the user holds them. `frame` is all the rows, with the columns that the model gets."""
        return self.from_pandas(frame.iloc[rows].copy())


class _WithSparseColumns(FrameKind):
    def __init__(self, fills: dict[Any, Any]) -> None:
        self.fills = fills  # by the column's name, the value that it does not store

    def from_pandas(self, frame: Any) -> Any:
        for i, name in enumerate(frame.columns):
            if name in self.fills:
                values, fill = np.asarray(frame.iloc[:, i]), self.fills[name]
                fill = float(fill) if values.dtype.kind == "f" else fill
                frame.isetitem(i, pd.arrays.SparseArray(values, fill_value=fill))
        return frame


class _Other(FrameKind):
    is_pandas = False

    def __init__(self, given: Any) -> None:
        self.given = given


class _Columnar(_Other):
    """polars and Arrow tell NaN from null, and have integers with nulls. pandas' usual types do neither."""

    def __init__(self, given: Any, integers: list[str], with_nan: list[str]) -> None:
        super().__init__(given)
        self.integers, self.with_nan = integers, with_nan

    def with_own_types(self, frame: Any) -> Any:
        lost = [name for name in frame.columns if str(name) in self.integers and frame[name].dtype.kind == "f"]
        return frame.astype(dict.fromkeys(lost, "Int64"))


class _Polars(_Columnar):
    def __init__(self, given: Any) -> None:
        integers = [one.name for one in given if one.dtype.is_integer()]
        super().__init__(given, integers, [one.name for one in given if one.dtype.is_float() and one.is_nan().any()])

    def from_pandas(self, frame: Any) -> Any:
        polars, types = sys.modules["polars"], self.given.schema

        def column(name: str) -> Any:
            values = polars.from_pandas(frame[name], nan_to_null=name not in self.with_nan)
            # Integers stay floats under noise, and an Enum that lacks one of the background's values stays categorical.
            if name not in self.integers or _are_whole(frame[name]):
                with contextlib.suppress(polars.exceptions.InvalidOperationError):
                    values = values.cast(types[name])
            return values.alias(name)

        return polars.DataFrame([column(name) for name in frame.columns])

    def rows_of(self, frame: Any, rows: list[int]) -> Any:
        return self.given[rows, list(frame.columns)]


class _Arrow(_Columnar):
    def __init__(self, given: Any) -> None:
        types = sys.modules["pyarrow"].types
        super().__init__(
            given,
            [one.name for one in given.schema if types.is_integer(one.type)],
            [
                one.name
                for one, values in zip(given.schema, given.columns, strict=True)
                if types.is_floating(one.type) and np.isnan(np.asarray(values.drop_null())).any()
            ],
        )

    def from_pandas(self, frame: Any) -> Any:
        arrow = sys.modules["pyarrow"]

        def column(name: Any) -> Any:
            values = arrow.array(frame[name], from_pandas=str(name) not in self.with_nan)
            values = values.combine_chunks() if isinstance(values, arrow.ChunkedArray) else values
            # Arrow refuses a cast that changes a value, such as a noisy integer.
            with contextlib.suppress(arrow.ArrowInvalid, arrow.ArrowNotImplementedError):
                values = values.cast(self.given.schema.field(str(name)).type)
            return values

        return type(self.given).from_pydict({str(name): column(name) for name in frame.columns})

    def rows_of(self, frame: Any, rows: list[int]) -> Any:
        return self.given.select([str(name) for name in frame.columns]).take(rows)


class _DataArray(_Other):
    has_named_columns = False

    def from_pandas(self, frame: Any) -> Any:
        dims = ("batch", *self.given.dims)[-2:]
        return type(self.given)(frame.to_numpy(), {dims[1]: list(frame.columns)}, dims)


class _Dataset(_Other):
    has_named_columns = False

    def from_pandas(self, frame: Any) -> Any:
        return type(self.given).from_dataframe(frame.rename_axis(next(iter(self.given.sizes))))


class _Records(_Other):
    has_named_columns = False

    def from_pandas(self, frame: Any) -> Any:
        return frame.to_records(index=False)


class _MadeFromPandas(_Other):
    def from_pandas(self, frame: Any) -> Any:
        return type(self.given).from_pandas(frame)


def kind_of(given: Any, frame: Any) -> FrameKind:
    """`frame` is what the user has given, converted to pandas."""
    if is_instance(given, "polars", "DataFrame"):
        return _Polars(given)
    if is_instance(given, "pyarrow", "Table") or is_instance(given, "pyarrow", "RecordBatch"):
        return _Arrow(given)
    if is_instance(given, "xarray", "DataArray"):
        return _DataArray(given)
    if is_instance(given, "xarray", "Dataset"):
        return _Dataset(given)
    if isinstance(given, np.ndarray):
        return _Records(given)
    if hasattr(type(given), "from_pandas"):
        return _MadeFromPandas(given)
    fills = {name: dtype.fill_value for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.SparseDtype)}
    return _WithSparseColumns(fills) if fills else FrameKind()
