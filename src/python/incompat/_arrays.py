"""Converts arrays, tensors and sparse matrices to the arrays that the core takes."""

import os
import sys
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidInput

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


def numbers(values: Any, what: str) -> NDArray[Any]:
    """The values as a NumPy array of their own type. It copies them only if it must."""
    if is_sparse(values):
        values = values.toarray()
    if is_tensor(values):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
        values = values.numpy()
    if np.ma.is_masked(values):
        raise InvalidInput(f"{what} has masked values.", "Fill them first.")
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidInput(f"{what} is not an array of numbers ({error}).") from error
    if array.dtype.kind not in "fiub":
        kind = type(values).__name__ if array.ndim == 0 else f"{array.dtype} array"
        raise InvalidInput(f"{what} is a {kind}.", "Give real numbers, in an array or a tensor.")
    return array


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
