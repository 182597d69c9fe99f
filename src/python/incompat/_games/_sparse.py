"""Rows of a SciPy sparse matrix. A function or an estimator gets them as sparse rows, and a network as dense ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_sparse
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter, Call, Packed
from incompat._options import Options

from ._game import Masks
from ._setup import names_for
from ._with_entries import GameWithEntries, Positions, SetupWithEntries


def _row_of(rows: Any, position: int, name: str) -> _core.Input:
    return _core.Input(floats(rows[[position]], "a row").ravel(), name, "plain")


class SparseGame(GameWithEntries):
    """It looks only at the columns where the input or the background is not zero."""

    def __init__(self, adapter: Adapter, entries: _core.Entries, to_sparse: Callable[..., Any]) -> None:
        super().__init__(adapter, entries)
        rows = self.input_and_background()
        self.stored = np.flatnonzero((rows != 0).any(0))
        self.rows, self.to_sparse = rows[:, self.stored], to_sparse

    def play(self, kept: Masks, background_rows: Positions) -> Floats:
        narrow = self.to_sparse(
            np.where(kept[:, self.owners[self.stored]], self.rows[0], self.rows[1 + background_rows])
        )
        columns = self.stored[narrow.indices].astype(narrow.indices.dtype)
        rows = self.to_sparse((narrow.data, columns, narrow.indptr), shape=(len(kept), len(self.owners)))
        with self.adapter.guarded(self.owners.shape):
            return self.adapter.run(Call([rows]), len(kept))


class SparseSetup(SetupWithEntries):
    def __init__(self, adapter: Adapter, x: Any, options: Options) -> None:
        super().__init__(adapter, options)
        self.rows = rows = (x.reshape(1, -1) if x.ndim == 1 else x).tocsr()
        if 0 in rows.shape:
            raise InvalidInput("the matrix is empty.", "Give at least one row and one column.")
        self.columns, self.means = self.names, np.asarray(rows.mean(0), np.float64).ravel()
        sparse_type: Callable[..., Any] = type(rows)
        self.to_sparse = to_sparse = partial(sparse_type, dtype=rows.dtype if rows.dtype.kind == "f" else np.float64)
        self.takes_one_array = not adapter.takes_objects
        self.use(adapter if self.takes_one_array else Packed(adapter, lambda batch: Call([to_sparse(batch)])))
        self.sources = self.sources_named(names_for(rows.shape[0], True))

    def input_at(self, position: int, name: str) -> _core.Input:
        found = _row_of(self.rows, position, name)
        sizes = np.abs(np.nan_to_num(found.values()))
        found.entry_names, found.column_means = self.names, self.means
        # Only stored entries get noise, so that a noisy row is as sparse as the input.
        found.column_spreads = (sizes > 0) * sizes.max()
        return found

    def game_at(self, position: int, given: _core.Input) -> GameWithEntries:
        return SparseGame(self.adapter, _core.entries_of(self.model, given, self.removal), self.to_sparse)

    def set_removal(self, options: _core.ProbeOptions) -> None:
        self.set_features(options)
        self.set_baseline(options, self.options.get("baseline", "zero"))
        if (background := self.options.get("background")) is not None:
            rows = background.tocsr() if is_sparse(background) else np.atleast_2d(floats(background, "`background`"))
            options.background = [_core.Source(f"row {i}", partial(_row_of, rows, i, "")) for i in range(rows.shape[0])]
