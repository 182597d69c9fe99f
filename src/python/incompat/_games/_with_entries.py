"""Games that play their own masks on a model, and also declare the real numbers behind their features.

Such a game builds the model's own arguments from each mask: a frame, a shorter sentence, a tuple of tensors. Its
entries are the numbers that gradients and noise need, such as a sentence's embeddings or a row's numeric columns. A
value that is no quantity has a fixed code there and is marked as discrete, so it gets no noise and is never blended.

A new kind of input takes two classes: a `GameWithEntries` that plays masks, and a `SetupWithEntries` that makes one
such game for each input.
"""

import weakref
from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incompat import _core
from incompat._arrays import Floats
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter, Call

from ._game import Game, Masks
from ._model_setup import ModelSetup

Positions = NDArray[np.int64]


def background_of(rows: Floats) -> list[_core.Source]:
    return [_core.Source(f"row {i}", partial(_core.Input, row, "", "plain")) for i, row in enumerate(rows)]


class GameWithEntries(Game, ABC):
    def __init__(self, adapter: Adapter, entries: _core.Entries) -> None:
        """`entries` is the same game as a function of real numbers, and must agree with `play` on every mask."""
        super().__init__(features=entries.feature_names() or entries.features())
        self.adapter, self.entries = adapter, entries
        self.owners = np.array(entries.owners())  # the feature of each entry
        self.background_size = entries.background_size()  # 1 for a baseline

    def input_and_background(self) -> Floats:
        """The input's entries in row 0, followed by the background's rows, or by the baseline."""
        return np.vstack([self.entries.values(), self.entries.background()])

    def in_core(self) -> _core.Game:
        return _core.with_entries(_core.PythonGame(self, self.background_size), self.entries)

    @abstractmethod
    def play(self, kept: Masks, background_rows: Positions) -> Floats:
        """The model's outputs for each mask, whose removed features come from the background row beside it."""

    def values(self, masks: Any) -> Floats:
        """The model's outputs for each mask, averaged over the background."""
        kept, count = np.asarray(masks, bool), self.background_size
        return np.asarray(sum(self.play(kept, np.full(len(kept), i)) for i in range(count))) / count


class SetupWithEntries(ModelSetup):
    takes_one_array = False  # True where the model turns out to take the entries themselves, and so needs no such game
    adapter_takes_entries = False  # whether the adapter in use makes the model's arguments from rows of entries

    @abstractmethod
    def input_at(self, position: int, name: str) -> _core.Input:
        """The entries of one input."""

    @abstractmethod
    def game_at(self, position: int, given: _core.Input) -> GameWithEntries: ...

    def require_rows_for_mean(self, count: int) -> None:
        baseline = self.options.get("baseline")
        if count == 1 and isinstance(baseline, str) and baseline == "mean":
            raise InvalidInput(
                "the mean of one row is that row itself, so removing a feature would change nothing.",
                "Give the data's means as `baseline`, or some rows as `background`.",
            )

    def own_call(self, positions: range) -> Call | None:
        return None

    def outputs_at(self, position: int, values: Floats | None = None) -> Floats:
        if self.adapter_takes_entries:
            return super().outputs_at(position, values)
        game = self.game_at(position, self.sources[position].load())
        return game.play(np.ones((1, game.entries.features()), bool), np.zeros(1, np.int64)).ravel()

    @cached_property
    def removal(self) -> _core.Removal:
        """The features and the baseline or background, parsed once for all inputs."""
        return _core.Removal(self.probe_options())

    def sources_named(self, names: list[str]) -> list[_core.Source]:
        # The reference is weak, because a cycle through the core would never be collected.
        load = partial(type(self).input_at, weakref.proxy(self))
        return [_core.Source(name, partial(load, position, name)) for position, name in enumerate(names)]

    def _core_game(self, given: _core.Input) -> _core.Game:
        return self.game_at(self.positions[given.name], given).in_core()

    def probe(self, position: int, options: _core.ProbeOptions) -> _core.Probe:
        if self.takes_one_array:
            return super().probe(position, options)
        return _core.Probe(self._core_game(self.sources[position].load()), options)

    def report(self, run: _core.ReportOptions) -> _core.Report:
        if self.takes_one_array:
            return super().report(run)
        self.record_removal(run)
        return _core.report_on_games(self._core_game, _core.info_of(self.model), self.sources, run)

    def record_removal(self, run: _core.ReportOptions) -> None:
        """Tells the run folder about the background, and about the files that it must not overwrite."""
        run.analysis.files_read = [*run.analysis.files_read, *(file for file in self.removal.files() if file.name)]
        if run.probe.background:
            run.recorded = {**run.recorded, "background": self.removal.background_fingerprint()}
