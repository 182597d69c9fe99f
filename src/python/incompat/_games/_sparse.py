"""Rows of a SciPy sparse matrix. A function or an estimator gets them as sparse rows, and a network as dense ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_frame, is_series, is_sparse
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter, Call, Packed
from incompat._options import Options

from ._game import Masks
from ._own_call import OwnCall, chunks_of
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
    adapter_takes_entries = True

    def __init__(self, adapter: Adapter, x: Any, options: Options) -> None:
        super().__init__(adapter, options)
        self.rows = rows = (x.reshape(1, -1) if x.ndim == 1 else x).tocsr()
        if 0 in rows.shape:
            raise InvalidInput("the matrix is empty.", "Give at least one row and one column.")
        self.columns = [str(name) for name in adapter.info.columns or self.names]
        self.means = np.asarray(rows.mean(0), np.float64).ravel()
        sparse_type: Callable[..., Any] = type(rows)
        self.to_sparse = to_sparse = partial(sparse_type, dtype=rows.dtype if rows.dtype.kind == "f" else np.float64)
        self.takes_one_array = not adapter.takes_objects
        self.use(adapter if self.takes_one_array else Packed(adapter, lambda batch: Call([to_sparse(batch)])))
        self.sources = self.sources_named(names_for(rows.shape[0], True))
        # The game stores floats that are not zero. Only a matrix that holds anything else can be read differently.
        if not self.takes_one_array and (rows.dtype.kind != "f" or not rows.data.all() or not rows.has_sorted_indices):
            for chunk in chunks_of(rows.shape[0], adapter, options):
                self._require_same_outputs(adapter, chunk)

    def _require_same_outputs(self, adapter: Adapter, chunk: range) -> None:
        own = OwnCall(adapter, lambda: Call([self.rows[chunk.start : chunk.stop].copy()]), len(chunk))
        own.require_same(
            lambda: adapter.run(self.own_call(chunk), len(chunk)),
            "the model on your matrix",
            "It tells a stored zero from an absent entry, or needs integers. Give floats, after `eliminate_zeros`.",
        )

    def own_call(self, positions: range) -> Call:
        rows = self.to_sparse(self.rows[positions.start : positions.stop], copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return Call([rows])

    def _without_names(self, values: Any, what: str) -> Any:
        is_named = is_frame(values) or is_series(values)
        return self.in_order(floats(values, what), values.axes[-1], -1, what) if is_named else values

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
        self.require_rows_for_mean(self.rows.shape[0])
        self.set_baseline(options, self._without_names(self.options.get("baseline", "zero"), "The baseline"))
        if (background := self._without_names(self.options.get("background"), "The background")) is not None:
            rows = background.tocsr() if is_sparse(background) else np.atleast_2d(floats(background, "`background`"))
            options.background = [_core.Source(f"row {i}", partial(_row_of, rows, i, "")) for i in range(rows.shape[0])]
