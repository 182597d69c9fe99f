"""A model and its inputs, made ready for the core. Each kind of input has a subclass, in a module of its own."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_path
from incompat._entries import Entry, takes_probe
from incompat._errors import InvalidInput
from incompat._models import _metadata, _processors
from incompat._models._adapter import Adapter, Signature
from incompat._options import Explainer, Options, functions_in, whole

from ._regions import regions_by_position
from ._targets import targets_in

#: Makes the sources, and leaves the adapter in use. It raises the model's error if the model does not take them.
Attempt = Callable[[], list[_core.Source]]

#: From a user's map for one input to an array that the core can pool.
MapReader = Callable[["Setup", Any, int], Floats]


def _explain_by_probe(
    entry: Entry, wrap_probe: Callable[[_core.Probe], Any], probe: _core.Probe, settings: dict[str, str]
) -> Floats:
    return floats(entry(wrap_probe(probe), settings), f"the result of {entry.name}")


class Setup:
    adapter: Adapter
    model: _core.Model
    sources: list[_core.Source]
    is_stream = False

    def __init__(self, options: Options) -> None:
        self.options = options
        self.notices: list[_core.Notice] = []
        self.columns: list[str] = []  # the names to which a baseline's and a map's columns are matched
        names = options.get("feature_names")
        self.names = [] if names is None else [str(name) for name in names]
        left_out = options.get("label_column", [])
        self.left_out = [str(name) for name in ([left_out] if isinstance(left_out, str | int) else left_out)]

    def warn(self, text: str) -> None:
        if all(notice.text != text for notice in self.notices):
            self.notices.append(_core.Notice(text, True))

    def use(self, adapter: Adapter) -> None:
        self.adapter, self.model = adapter, self.model_of(adapter)

    def model_of(self, adapter: Adapter) -> _core.Model:
        known = adapter.description
        steps, is_exact = _processors.steps_in(self.options.get("preprocessing"), known.get("preprocessing"))
        if not is_exact:
            self.warn(_processors.UNMATCHED)
        labels = self.options.get("labels", known.get("labels"))
        self.labels = [] if labels is None else [str(label) for label in labels]
        version = known.get("format", _metadata.FORMAT)
        return _core.model_of(
            adapter, _metadata.encode(known.get("input_shape"), steps, labels, known.get("output"), version)
        )

    def settle(self, attempts: Sequence[Attempt], telling: int = 0) -> None:
        """Takes the first way that the model does not fail on, or else raises the `telling` one's error."""
        errors = []
        for attempt in attempts:
            try:
                with self.explained():
                    self.sources = attempt()
                return
            except InvalidInput as error:
                if not error._by_model:
                    raise
                errors.append(error)
        raise errors[telling]

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        """Gives an error that the model caused the model's own traceback."""
        try:
            yield
        except InvalidInput as error:
            if error._by_model and self.adapter.failures:
                raise error from self.adapter.failures[0]
            raise
        finally:
            if hasattr(self, "adapter"):
                self.adapter.failures.clear()  # its frames would close a cycle through the core

    @cached_property
    def targets(self) -> list[int]:
        """Empty for the predicted classes, and else one for each input."""
        return targets_in(self.options.get("target"), self.labels, len(self.sources), self.warn)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {source.name: i for i, source in enumerate(self.sources)}

    @property
    def count(self) -> int | None:
        """Of the inputs; None for a stream of unknown length."""
        return len(self.sources)

    def name_at(self, position: int) -> str:
        return self.sources[position].name

    def require_order(self, what: str) -> None:
        """Refuses to pair something with the inputs by position, if they have none."""

    def own_regions(self, key: Any) -> Callable[[int], _core.Region | None] | None:
        """If the inputs bring their regions under this key."""
        return None

    def set_regions(self, run: _core.ReportOptions) -> None:
        given = self.options.get("regions")
        if given is None:
            return
        if (own := self.own_regions(given)) is not None:
            _core.set_regions(run, own)
            return
        self.require_order("`regions`")
        if is_path(given) and not (self.is_stream and Path(given).suffix == ".npy"):
            _core.set_regions(run, Path(given))
        else:
            listed = np.load(given, mmap_mode="r") if is_path(given) else given
            _core.set_regions(run, regions_by_position(listed, self.count, self.name_at))

    def probe_options(self) -> _core.ProbeOptions:
        given, options = self.options, _core.ProbeOptions()
        with self.explained():
            self.set_removal(options)
        options.output, options.returns = given.get("output", ""), given.get("returns", "")
        options.box = floats(given.get("box", []), "`box`", 1).tolist()
        options.seed = whole(given.get("seed", 0), "seed")
        options.batch = None if given.get("batch") is None else whole(given["batch"], "batch")
        return options

    def registry(self, read_map: MapReader, wrap_probe: Callable[[_core.Probe], Any]) -> _core.Registry:
        """A new registry, with the built-in entries and the user's own methods."""
        registry = _core.Registry()
        for name, explainer in functions_in(self.options.get("explainers", {})).items():
            if takes_probe(explainer):
                entry = Entry(name, explainer)
                registry.add_method(entry.name, entry.options, partial(_explain_by_probe, entry, wrap_probe))
            elif "model" in Signature.of(explainer).names[2:]:
                registry.add_model_explainer(name, partial(self._explain_on, explainer, read_map))
            else:
                registry.add_explainer(name, partial(self._explain, explainer, read_map))
        return registry

    def _explain_on(
        self, explainer: Explainer, read_map: MapReader, adapter: Any, name: str, values: Floats, target: int
    ) -> Floats:
        return self._explain(partial(explainer, model=adapter.as_given()), read_map, name, values, target)

    def _explain(self, explainer: Explainer, read_map: MapReader, name: str, values: Floats, target: int) -> Floats:
        position = self.positions[name]
        with self.adapter.undisturbed():
            return read_map(self, explainer(self.native(position, values), target), position)

    def set_features(self, options: _core.ProbeOptions) -> None:
        features = self.options.get("features", "")
        if is_path(features):
            options.features = os.fspath(features)
        else:
            options.labels = floats(features, "`features`")

    def set_baseline(self, options: _core.ProbeOptions, baseline: Any) -> None:
        if is_path(baseline):
            options.baseline = os.fspath(baseline)
        elif floats(baseline, "`baseline`").ndim == 0:
            options.baseline = repr(float(baseline))
        else:
            options.baseline_values = floats(baseline, "`baseline`")

    def in_order(self, values: Any, names: Sequence[Any], axis: int, what: str) -> Any:
        """With the named columns along `axis` in the input's order."""
        given = [str(name) for name in names]
        if not self.columns:
            return values
        if (positions := _core.positions_by_name(self.columns, given)) is not None:
            return np.take(values, positions, axis)
        absent = next((name for name in self.columns if name not in given), self.columns[0])
        if len(given) != len(self.columns):
            raise InvalidInput(f"{what} has no column '{absent}'.", "Give it the input's columns.")
        if given not in ([f"{prefix}{i}" for i in range(len(given))] for prefix in ("", "Feature ")):
            self.warn(f"{what} has no column '{absent}', so its columns are taken in their order and not by name.")
        return values

    # What a kind of input may do in its own way.

    def set_removal(self, options: _core.ProbeOptions) -> None:
        """The features, and the baseline or the background."""
        raise NotImplementedError

    def native(self, position: int, values: Floats) -> Any:
        """One input, as a user's own method gets it."""
        return self.adapter.native(values)

    def map_for(self, position: int, given: Any, what: str) -> Floats:
        return floats(given, what)

    def probe(self, position: int, options: _core.ProbeOptions) -> _core.Probe:
        return _core.Probe(self.model, self.sources[position].load(), options)

    def report(self, run: _core.ReportOptions) -> _core.Report:
        return _core.report(self.model, self.sources, run)


class SetupOfGames(Setup):
    """Each input has a model or features of its own."""

    def input_at(self, position: int, name: str) -> _core.Input:
        raise NotImplementedError

    def sources_named(self, names: list[str]) -> list[_core.Source]:
        """They refer to this weakly, since a cycle through the core would never be collected."""
        load = partial(type(self).input_at, weakref.proxy(self))
        return [_core.Source(name, partial(load, position, name)) for position, name in enumerate(names)]

    def game_of(self, position: int, given: _core.Input) -> _core.Game:
        raise NotImplementedError

    def probe(self, position: int, options: _core.ProbeOptions) -> _core.Probe:
        return _core.Probe(self.game_of(position, self.sources[position].load()), options)

    def report(self, run: _core.ReportOptions) -> _core.Report:
        return _core.report_on_games(
            lambda given: self.game_of(self.positions[given.name], given), self.model, self.sources, run
        )


def names_for(count: int, is_stack: bool, stem: str = "input") -> list[str]:
    return [f"{stem}-{i}" for i in range(count)] if is_stack else [stem]
