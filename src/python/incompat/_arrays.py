"""Converts any library's arrays and frames to NumPy's and pandas', through the protocols that they offer."""

import importlib
import os
import sys
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidInput, require_packages

Floats = NDArray[np.float64]
PathLike = str | os.PathLike[str]


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether `value` is a `module.name`, without importing the module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_path(value: Any) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def is_tensor(value: Any) -> bool:
    return is_instance(value, "torch", "Tensor")


def is_frame(value: Any) -> bool:
    return is_instance(value, "pandas", "DataFrame")


def is_series(value: Any) -> bool:
    return is_instance(value, "pandas", "Series")


def is_sparse(value: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def is_array(value: Any) -> bool:
    """Whether `value` is an array or a frame of any library, and not just a number."""
    offers = any(hasattr(type(value), name) for name in ("__array__", "__dlpack__"))
    return (offers and not isinstance(value, np.generic)) or is_sparse(value) or is_table(value)


def is_table(value: Any) -> bool:
    """Whether `value` has named columns: a frame of any library, or a row whose entries have names."""
    if is_frame(value) or is_series(value):
        return True
    if is_instance(value, "xarray", "DataArray"):
        names = value.indexes.get(value.dims[-1]) if value.ndim in (1, 2) else None
        return names is not None and all(isinstance(name, str) for name in names)
    if is_instance(value, "xarray", "Dataset"):
        return len(value.sizes) == 1
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None and value.ndim == 1
    # A single column offers the same protocols as a frame does, but has one type.
    is_column = any(hasattr(type(value), name) for name in ("dtype", "type"))
    return not is_column and any(hasattr(value, name) for name in ("to_pandas", "__arrow_c_stream__", "__dataframe__"))


def as_pandas(value: Any) -> Any:
    """Another library's table as a frame or a Series, with its names and any index. All else is returned as it is."""
    if is_frame(value) or is_series(value) or not is_table(value):
        return value
    is_arrow = is_instance(value, "polars", "DataFrame") or (
        hasattr(value, "__arrow_c_stream__") and not hasattr(value, "to_pandas")
    )
    require_packages(f"a {type(value).__name__}", "pandas", *["pyarrow"] * is_arrow)
    import pandas as pd

    if isinstance(value, np.ndarray):
        return pd.DataFrame(value)
    if is_instance(value, "xarray", "Dataset"):
        return value.to_pandas()[list(value.data_vars)]
    if hasattr(value, "to_pandas"):
        return value.to_pandas()
    if is_arrow:
        return importlib.import_module("pyarrow").table(value).to_pandas()
    return pd.api.interchange.from_dataframe(value)


def index_of(given: Any) -> Any:
    """The names of a table's rows, or None if it has none. Converting a frame without an index only numbers them."""
    table = as_pandas(given)
    if not (is_frame(table) or is_series(table)):
        return None
    return None if table is not given and is_instance(table.index, "pandas", "RangeIndex") else table.index


def _as_numpy(values: Any) -> NDArray[Any]:
    if hasattr(values, "__dlpack__") and not hasattr(values, "__array__"):
        return np.from_dlpack(values)
    try:
        array = np.asarray(values)
    except TypeError:
        # An array on a GPU refuses to be copied unasked.
        if not hasattr(values, "__dlpack__"):
            raise
        return np.from_dlpack(values, device="cpu")
    # NumPy knows bfloat16 and the 8-bit floats only as another package's types.
    return array.astype(np.float32) if array.dtype.name.startswith(("bfloat", "float8")) else array


def numbers(values: Any, what: str) -> NDArray[Any]:
    """The values as a NumPy array of their own type. It copies them only if it must."""
    values = values if type(values) is np.ndarray and values.dtype.names is None else as_pandas(values)
    if is_sparse(values):
        values = values.toarray()
    elif is_tensor(values):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
        values = values.numpy()
    elif is_frame(values) and all(dtype.kind in "fiub" for dtype in values.dtypes):
        # Unlike or nullable columns would make an array of objects.
        plain = values.to_numpy()
        values = values.astype(np.float64).to_numpy() if plain.dtype == object else plain
    elif isinstance(values, list | tuple) and values and is_array(values[0]) and not isinstance(values[0], np.ndarray):
        values = [numbers(item, what) for item in values]
    if np.ma.is_masked(values):
        raise InvalidInput(f"{what} has masked values.", "Fill them first.")
    try:
        array = _as_numpy(values)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise InvalidInput(f"{what} is not an array of numbers ({error}).") from error
    if array.dtype.kind not in "fiub":
        kind = type(values).__name__ if array.ndim == 0 else f"{array.dtype} array"
        raise InvalidInput(f"{what} is a {kind}.", "Give real numbers, in an array or a tensor.")
    return array


def is_of_other_library(value: Any) -> bool:
    """Whether `value` is an array that `like` can make, and neither NumPy's nor PyTorch's."""
    if isinstance(value, np.ndarray | np.generic) or is_tensor(value):
        return False
    is_known = is_instance(value, "xarray", "DataArray") or is_instance(value, "tensorflow", "Tensor")
    return is_known or hasattr(value, "__array_namespace__")


def like(given: Any, batch: NDArray[Any]) -> Any:
    """A batch as an array of the same library as `given`, which is one input or a stack; or else as it is."""
    if is_instance(given, "xarray", "DataArray") and batch.ndim - given.ndim in (0, 1):
        dims = ("batch", *given.dims)[-batch.ndim :]
        coords = {name: values for name, values in given.coords.items() if dims[0] not in values.dims}
        return type(given)(batch, coords, dims)
    if is_frame(given) and batch.ndim == 2:
        return type(given)(batch, columns=given.columns)
    if is_sparse(given) and batch.ndim == 2:
        return type(given)(batch)
    if is_instance(given, "tensorflow", "Tensor"):
        return sys.modules["tensorflow"].constant(batch, given.dtype)
    if is_of_other_library(given) and hasattr(given, "__array_namespace__"):
        return given.__array_namespace__().asarray(batch)
    return batch


def floats(values: Any, what: str, axes: int | None = None) -> Floats:
    array = numbers(values, what)
    if axes == 1 and array.ndim != 1 and array.size == max(array.shape, default=1):
        array = array.ravel()
    if axes is not None and array.ndim != axes:
        raise InvalidInput(f"{what} has shape {array.shape}.", f"It must be a {('vector' if axes == 1 else 'matrix')}.")
    return np.asarray(array, np.float64, order="C")


def rounding_of(*given: Any) -> float:
    """The relative rounding of the coarsest float type among the arrays."""
    types = [numbers(values, "an argument").dtype for values in given]
    return max(float(np.finfo(kind if kind.kind == "f" else np.float64).eps) for kind in [*types, np.dtype(float)])
