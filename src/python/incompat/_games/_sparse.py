"""Rows of a SciPy sparse matrix, which reach a function as such."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import floats, is_sparse
from incompat._models._adapter import Adapter, Call, Function
from incompat._options import Options

from ._model_setup import ModelSetup
from ._setup import names_for


def _row_of(rows: Any, position: int, name: str) -> _core.Input:
    return _core.Input(floats(rows[[position]], "a row").ravel(), name, "plain")


class SparseSetup(ModelSetup):
    def __init__(self, adapter: Adapter, x: Any, options: Options) -> None:
        super().__init__(adapter, options)
        rows = (x.reshape(1, -1) if x.ndim == 1 else x).tocsr()
        self.columns = self.names
        if isinstance(adapter, Function):
            dtype = rows.dtype if rows.dtype.kind == "f" else np.float64
            adapter.pack = lambda batch: Call([type(rows)(batch, dtype=dtype)])
        self.use(adapter)
        means, names = np.asarray(rows.mean(0), np.float64).ravel(), self.names

        def load(position: int, name: str) -> _core.Input:
            found = _row_of(rows, position, name)
            sizes = np.abs(np.nan_to_num(found.values()))
            # Only stored entries get noise, so that a noisy row is as sparse as the input.
            found.entry_names, found.column_means, found.column_spreads = names, means, (sizes > 0) * sizes.max()
            return found

        self.sources = [
            _core.Source(name, partial(load, i, name)) for i, name in enumerate(names_for(rows.shape[0], True))
        ]

    def set_removal(self, options: _core.ProbeOptions) -> None:
        self.set_features(options)
        self.set_baseline(options, self.options.get("baseline", "zero"))
        if (background := self.options.get("background")) is not None:
            rows = background.tocsr() if is_sparse(background) else np.atleast_2d(floats(background, "`background`"))
            options.background = [_core.Source(f"row {i}", partial(_row_of, rows, i, "")) for i in range(rows.shape[0])]
