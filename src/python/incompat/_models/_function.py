"""The adapter for a Python function."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from incompat import _arrays
from incompat._arrays import Floats

from ._adapter import Adapter, Call, Info, Packed, Signature
from ._outputs import ResultReader


def name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__qualname__", type(function).__name__)


class Function(Adapter):
    """A function from a batch of NumPy inputs to one row of scores for each."""

    takes_objects = True

    def __init__(self, function: Callable[..., Any], info: Info, reader: ResultReader, dtype: Any = np.float32) -> None:
        super().__init__(info, reader, dtype)
        self.function, self.takes_codes = function, np.dtype(dtype).kind != "f"

    def signature(self) -> Signature:
        return Signature.of(self.function)

    def run(self, call: Call, count: int) -> Floats:
        return self.reader.read(self.function(*call.positional, **call.named), count)

    def takes_float32(self) -> bool:
        return bool(self.dtype == np.float32)

    def in_float64(self) -> Adapter:
        return type(self)(self.function, self.info, self.reader, np.float64)

    def on_integers(self, dtype: Any) -> Adapter:
        return type(self)(self.function, self.info, self.reader, dtype)

    def on_tensors(self, like: Any) -> Adapter | None:
        if _arrays.is_of_other_library(like):
            return Packed(self, lambda batch: Call([_arrays.like(like, self.call_for(batch).positional[0])]))
        if "torch" not in sys.modules:
            return None
        from ._torch._loading import from_function

        return from_function(self.function, self.info.name, self.reader, like)

    def as_given(self) -> Any:
        return self.function
