"""Rows of a data frame. They reach the model as frames with their own column types, or as arrays if it takes those."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from incompat import _core
from incompat._arrays import Floats, as_pandas, floats, is_path
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter, Call, Packed
from incompat._models._estimators import Estimator
from incompat._options import Options

from . import _columns
from ._frame_kinds import FrameKind, dense, kind_of
from ._game import Masks
from ._model_setup import Attempt, ModelSetup
from ._own_call import OwnCall, chunks_of
from ._setup import names_for
from ._tensor import TensorSetup, ways_to_call
from ._with_entries import GameWithEntries, Positions, SetupWithEntries, background_of


def _as_frame(rows: Any) -> Any:
    """Turns a Series back into a frame of one row, and infers the column types that it has lost."""
    return rows.to_frame().T.infer_objects() if isinstance(rows, pd.Series) else rows


def _has_numbered_categories(dtype: Any) -> bool:
    return isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "fiub"


def _text_of(value: Any) -> str:
    if np.ndim(value) == 0 and pd.isna(value):
        return "missing"
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value).removesuffix(" 00:00:00")


class FrameGame(GameWithEntries):
    """Each cell of a masked row is the input's own, or that of a background row."""

    def __init__(self, adapter: Adapter, entries: _core.Entries, builder: _columns.FrameBuilder) -> None:
        super().__init__(adapter, entries)
        rows = self.input_and_background()
        # A column of integers turns into floats beside a baseline such as its mean, but not while it is kept.
        self.builder, self.own_cells, self.all_cells = builder, builder.decode(rows[:1]), builder.decode(rows)

    def play(self, kept: Masks, background_rows: Positions) -> Floats:
        sources = np.where(kept.T[self.owners], 0, 1 + background_rows)
        columns = zip(sources, self.own_cells, self.all_cells, strict=True)
        frame = self.builder.frame_of([(cells if rows.any() else own).take(rows) for rows, own, cells in columns])
        with self.adapter.guarded(self.owners.shape):
            return self.adapter.run(Call([frame]), len(kept))


class FrameSetup(SetupWithEntries):
    adapter_takes_entries = True

    def __init__(self, adapter: Adapter, x: Any, options: Options) -> None:
        super().__init__(adapter, options)
        given = as_pandas(x)
        frame = _as_frame(given)
        kind = kind_of(x, frame)
        frame = kind.with_own_types(frame)
        named = [str(name) for name in frame.columns]
        if missing := [name for name in self.left_out if name not in named]:
            raise InvalidInput(f"there is no column '{missing[0]}'.", f"Use one of: {', '.join(named)}.")
        self.frame = frame.loc[:, [name not in self.left_out for name in named]]
        if self.frame.empty:
            raise InvalidInput("the table is empty.", "Give at least one row and one column.")
        self.columns = [str(name) for name in self.frame.columns]
        self.baseline, self.background = self._baseline_and_background()
        others = self.baseline if self.background is None else self.background
        if isinstance(given, pd.Series) and isinstance(others, pd.DataFrame):
            self._take_types_from(others)
        if isinstance(given, pd.Series):
            self.row_names = None if given.name is None else [str(given.name)]
        elif given is x or not isinstance(given.index, pd.RangeIndex):  # converting a frame only numbers its rows
            self.row_names = [str(name) for name in given.index]
        self._choose_call(adapter, kind)

    def _choose_call(self, adapter: Adapter, kind: FrameKind) -> None:
        """The model gets the user's own kind of frame. Arrays are quicker, so it gets those if they give the same."""
        as_arrays: list[Attempt] = [
            partial(self._as_arrays, way) for way in ways_to_call(adapter, None, np.dtype(float))
        ]
        if not adapter.takes_objects:
            self.take_first(as_arrays)
            return
        is_estimator, types = isinstance(adapter, Estimator), list(self.frame.dtypes)
        are_plain = all(dtype.kind in "fiub" for dtype in types)
        are_numbers = all(dtype.kind in "fiub" or _has_numbered_categories(dtype) for dtype in types)
        if is_estimator and (adapter.info.columns is not None or adapter.info.has_categories or not are_plain):
            as_arrays = []
        if is_estimator and not kind.has_named_columns:
            kind = FrameKind()
        as_own_kind: Attempt = partial(self._as_frames, adapter, kind.from_pandas)
        if own_calls := self._own_calls(adapter, kind):
            # A model may read a category's number as its position, and the two can agree on the inputs by chance.
            tries_arrays = are_plain and (is_estimator or kind.is_pandas)
            attempts = [*as_arrays[: int(tries_arrays)], as_own_kind]
            self.take_first([partial(self._checked, attempt, own_calls) for attempt in attempts], reported=-1)
            return
        # The model does not take the user's frame, as a function that was written for arrays may not.
        as_pandas_frames: Attempt = partial(self._as_frames, adapter, dense)
        as_frames = [as_own_kind] if kind.is_pandas else [as_pandas_frames, as_own_kind]
        self.take_first(as_arrays + as_frames if are_numbers else as_frames)

    def _own_calls(self, adapter: Adapter, kind: FrameKind) -> list[tuple[list[int], OwnCall]]:
        """The model on the user's own rows, a batch at a time; an empty list if it does not take them."""
        frame = self.frame.iloc[:, self._order_for(adapter)]

        def call_on(rows: list[int]) -> OwnCall:
            return OwnCall(adapter, lambda: Call([kind.rows_of(frame, rows)]), len(rows))

        calls = []
        for chunk in chunks_of(len(frame), adapter, self.options):
            rows = list(chunk)
            if (own := call_on(rows)).outputs is None:
                # The model may fail only on missing values, and each such row is recorded in its turn.
                rows = (chunk.start + np.flatnonzero(frame.iloc[rows].notna().all(axis=1))).tolist()
                own = call_on(rows) if 0 < len(rows) < len(chunk) else own
            if own.outputs is not None:
                calls.append((rows, own))
            elif rows and not calls:
                return []
        return calls

    def _checked(self, attempt: Attempt, own_calls: list[tuple[list[int], OwnCall]]) -> list[_core.Source]:
        sources = attempt()
        for rows, own in own_calls:
            own.require_same(
                partial(self.adapter.forward, self.table[rows].reshape(-1, *self.shape)),
                "the model on your frame",
                "It reads more than the cells' values, such as the index. Make that a column, or give a function.",
            )
        return sources

    def own_call(self, positions: range) -> Call:
        return self.adapter.call_for(self.table[positions].reshape(-1, *self.shape))

    def _baseline_and_background(self) -> tuple[Any, Any]:
        """The baseline is a word, a number or a frame. The background is a frame or None."""
        baseline, background = self.options.get("baseline", "zero"), self.options.get("background")
        if not is_path(baseline) and (isinstance(baseline, Mapping) or np.ndim(baseline) > 0):
            baseline = self._like_input(baseline, "The baseline")
            # Several rows are a background, unless there is one for each input, which Captum would pair with them.
            if len(baseline) > 1 and len(baseline) != len(self.frame) and background is None:
                self.notices.append(_core.Notice("The baseline's rows are taken as a background.", False))
                return "zero", baseline
        if is_path(background):
            raise InvalidInput("the background of a data frame is a path.", "Read it with pandas, as the input was.")
        return baseline, None if background is None else self._like_input(background, "The background")

    def _like_input(self, rows: Any, what: str) -> Any:
        rows = _as_frame(pd.Series(rows) if isinstance(rows, Mapping) else rows)
        if not isinstance(rows, pd.DataFrame):
            rows = pd.DataFrame(
                np.atleast_2d(np.array(rows.tolist() if hasattr(rows, "tolist") else rows, object))
            ).infer_objects()
            if rows.size == 1:
                rows = rows.iloc[:, [0] * len(self.columns)].set_axis(self.columns, axis=1)
        if len(rows) == 0:
            raise InvalidInput(f"{what} is empty.", "Give at least one row, or leave it out.")
        return dense(rows).iloc[:, self.in_order(np.arange(rows.shape[1]), rows.columns, 0, what)]

    def _take_types_from(self, others: Any) -> None:
        """Takes column types from the baseline or background, since a Series has one type for all its cells."""
        self.frame = self.frame.copy()
        for i, dtype in enumerate(others.dtypes):
            own = self.frame.iloc[:, i]
            if isinstance(dtype, pd.CategoricalDtype):
                if own.dropna().isin(dtype.categories).all():
                    self.frame.isetitem(i, own.astype(dtype))
            elif isinstance(dtype, np.dtype) and dtype.kind in "iu" and own.dtype.kind == "f" and (own % 1 == 0).all():
                self.frame.isetitem(i, own.astype(np.int64))
            elif own.isna().all() and (dtype.kind not in "fiub" or others.iloc[:, i].isna().all()):
                self.frame.isetitem(i, own.astype(object if dtype.kind == "f" else dtype))

    def _encode(self, as_numbers: bool) -> None:
        self.codecs = [_columns.column_for(self.frame.iloc[:, i], as_numbers) for i in range(len(self.columns))]
        self.table = _columns.encode(self.codecs, self.frame, "the table")
        self.discrete = [i for i, codec in enumerate(self.codecs) if codec.is_discrete]

    def _order_for(self, adapter: Adapter) -> list[int]:
        """The position in the input of each column that the model was fitted to."""
        if adapter.info.columns is None:
            return list(range(len(self.columns)))
        fitted = [str(name) for name in adapter.info.columns]
        order = _core.positions_by_name(fitted, self.columns)
        if order is None or len(order) != len(self.columns):
            odd = ", ".join(sorted(set(fitted) ^ set(self.columns)))
            raise InvalidInput(f"the model and the table differ in these columns: {odd}.", "See `label_column`.")
        return order

    def _as_arrays(self, adapter: Adapter) -> list[_core.Source]:
        self._encode(as_numbers=True)
        self.takes_one_array = True
        self.use(adapter.in_float64())
        reading = _core.InputOptions("plain")
        reading.one_at_a_time = self.options.get("batch") == 1
        reading.stack = True if len(self.table) > 1 else self.options.get("stack")
        arrangement = _core.arrange(self.table.shape, self.model, reading)
        return self._sources(list(arrangement.shape), arrangement.stack)

    def _as_frames(self, adapter: Adapter, finish: Callable[[Any], Any]) -> list[_core.Source]:
        self._encode(as_numbers=False)
        self.takes_one_array = False
        builder = _columns.FrameBuilder(self.codecs, self.frame.columns, self._order_for(adapter), finish)
        self.builder = builder
        # One call on a frame costs as much as a few thousand rows do, as with an estimator.
        self.use(Packed(adapter, lambda batch: Call([builder.frame_of(builder.decode(batch))]), Estimator.usual_batch))
        # The model may fail on a row only for its missing values, so complete rows are tried first.
        has_gaps = np.isnan(self.table).any(1)
        rows = self.table[np.argsort(has_gaps, kind="stable")[: min(3, self.options.get("batch") or 3)]]
        try:
            plain = self.adapter.forward(rows)
        except InvalidInput:
            if not has_gaps.any():
                raise
        else:
            self.discrete += self._integers_that_are_codes(rows, plain)
        return self._sources([len(self.columns)], is_stack=True)

    def _integers_that_are_codes(self, rows: Floats, plain: Floats) -> list[int]:
        """The integer columns that the model takes for categories. An encoder either refuses a value close to one
        that it knows, or treats the values on both sides alike, as unknown."""

        def holds_codes(column: int) -> bool:
            step = 1e-3 * (np.arange(rows.shape[1]) == column)
            try:
                below, above = self.adapter.forward(rows - step), self.adapter.forward(rows + step)
            except InvalidInput:
                return True
            jump = np.minimum(np.abs(below - plain), np.abs(above - plain))
            return bool((jump > 10 * np.abs(above - below) + 1e-5 * np.abs(plain).max()).any())

        integers = [i for i, codec in enumerate(self.codecs) if not codec.is_discrete and codec.dtype.kind in "iu"]
        return list(filter(holds_codes, integers))

    def _sources(self, shape: list[int], is_stack: bool) -> list[_core.Source]:
        table, self.shape = self.table, shape
        self.means = self.spreads = np.empty(0)
        if len(table) > 1:
            self.means = _core.means_of_columns(table) if np.isnan(table).any() else table.mean(0)
            for i in self.discrete:  # categories have no mean, so the commonest stands in
                values, counts = np.unique(table[:, i], return_counts=True)
                self.means[i] = values[counts.argmax()]
            quantities = table.copy()
            quantities[:, self.discrete] = np.nan
            self.spreads = _core.spreads_if_unlike(quantities)
        return self.sources_named(names_for(len(table), is_stack))

    def input_at(self, position: int, name: str) -> _core.Input:
        found = _core.Input(self.table[position].reshape(self.shape), name, "plain")
        found.entry_names, found.discrete = self.names or self.columns, self.discrete
        found.column_means, found.column_spreads = self.means, self.spreads
        found.shown = [_text_of(self.frame.iat[position, i]) for i in range(len(self.columns))]
        return found

    def game_at(self, position: int, given: _core.Input) -> GameWithEntries:
        return FrameGame(self.adapter, _core.entries_of(self.model, given, self.removal), self.builder)

    def _constant_row(self, value: float) -> Any:
        for name, codec in zip(self.columns, self.codecs, strict=True):
            if isinstance(codec, _columns.Codes) and not _has_numbered_categories(codec.dtype):
                kind = "dates" if codec.dtype.kind in "Mm" else "text"
                raise InvalidInput(
                    f"the column '{name}' holds {kind}, which {value:g} cannot stand in for.",
                    "Give some rows of the data as `background`, or one as `baseline`.",
                )
        return pd.DataFrame([[value] * len(self.columns)], columns=self.columns)

    def _within_categories(self, baseline: Any) -> Any:
        """Replaces a number that is no category of its column, such as a mean, by a missing value."""
        baseline = baseline.copy()
        for i, codec in enumerate(self.codecs):
            value = baseline.iat[0, i]
            if (
                _has_numbered_categories(codec.dtype)
                and isinstance(value, float)
                and value not in codec.dtype.categories
            ):
                self.warn(
                    f"{value:g} is no category of '{self.columns[i]}', so there the baseline is a missing value. "
                    "Give a row of the data as `baseline`, or some as `background`."
                )
                baseline.isetitem(i, [np.nan])
        return baseline

    def set_removal(self, options: _core.ProbeOptions) -> None:
        self.set_features(options)
        if self.background is None:
            self.require_rows_for_mean(len(self.frame))
        baseline = self.baseline
        has_codes = any(isinstance(codec, _columns.Codes) for codec in self.codecs)
        if has_codes and self.background is None and not isinstance(baseline, pd.DataFrame) and baseline != "mean":
            if is_path(baseline) and baseline != "zero":
                raise InvalidInput(
                    f"`baseline` is {baseline!r}.", 'For this table it must be a row, "mean" or a number.'
                )
            baseline = self._constant_row(0.0 if baseline == "zero" else float(baseline))
        if isinstance(baseline, pd.DataFrame):
            baseline = _columns.encode(
                self.codecs, self._within_categories(baseline) if has_codes else baseline, "the baseline"
            )
        self.set_baseline(options, baseline)
        if self.background is not None:
            options.background = background_of(_columns.encode(self.codecs, self.background, "the background"))


def setup_for_frame(adapter: Adapter, x: Any, options: Options) -> ModelSetup:
    if options.get("layout") not in ("tc", "ct"):
        return FrameSetup(adapter, x, options)
    # With a layout in time, the frame is one series, and names its channels.
    frame = as_pandas(x)
    channels = [] if frame.ndim == 1 else frame.axes[options["layout"].index("c")]
    return TensorSetup(adapter, floats(frame, "the series"), {"feature_names": list(channels), **options})
