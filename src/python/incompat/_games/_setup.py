"""The inputs of a call, made ready for the core. Each kind of input has a subclass, in a module of its own."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_path
from incompat._errors import InvalidInput
from incompat._options import Explainer, Options, whole

from ._regions import regions_by_position
from ._targets import targets_in

#: Turns a user's map for the input at a position into an array that the core can pool.
MapReader = Callable[["Setup", Any, int], Floats]


def names_for(count: int, is_stack: bool, stem: str = "input") -> list[str]:
    return [f"{stem}-{i}" for i in range(count)] if is_stack else [stem]


class Setup(ABC):
    sources: list[_core.Source]
    labels: list[str]  # of the classes
    is_stream = False
    row_names: list[str] | None = None  # the index of a frame's rows, to which other indexed things are joined
    inputs_differ = False  # whether each input has its own features, so that their maps do not form one array

    def __init__(self, options: Options, failures: list[Exception]) -> None:
        """`failures` is the list in which the model or the game leaves the last exception that it raised."""
        self.options, self.failures = options, failures
        self.encoding = options.get("encoding", "")
        self.notices: list[_core.Notice] = []

    @abstractmethod
    def probe(self, position: int, options: _core.ProbeOptions) -> _core.Probe: ...

    @abstractmethod
    def report(self, run: _core.ReportOptions) -> _core.Report: ...

    @abstractmethod
    def columns_at(self, position: int) -> list[str]:
        """The names to which the columns of a map or a baseline are matched; empty if there are none."""

    @abstractmethod
    def add_explainer(self, registry: _core.Registry, name: str, explainer: Explainer, read_map: MapReader) -> None:
        """Registers a user's method that takes an input and a target."""

    def undisturbed(self) -> contextlib.AbstractContextManager[None]:
        """Keeps the model in the state in which it is explained, while a user's function runs."""
        return contextlib.nullcontext()

    def take_fingerprint(self) -> None:  # noqa: B027
        """Hashes the model's weights, if it has any. That takes time, so it is done only for a run folder."""

    def map_for(self, position: int, given: Any, what: str) -> Floats:
        """A user's map for one input, as an array that the core can pool."""
        return floats(given, what)

    def warn(self, text: str) -> None:
        if all(notice.text != text for notice in self.notices):
            self.notices.append(_core.Notice(text, True))

    @contextlib.contextmanager
    def with_tracebacks(self) -> Iterator[None]:
        """Chains the model's own exception to the error that it caused, since the core passes on only the message."""
        try:
            yield
        except InvalidInput as error:
            if error._by_model and self.failures:
                raise error from self.failures[0]
            raise
        finally:
            self.failures.clear()  # a traceback's frames would close a reference cycle through the core

    @cached_property
    def targets(self) -> list[int]:
        """One class for each input, or an empty list for the predicted classes."""
        return targets_in(self.options.get("target"), self.labels, len(self.sources), self.warn)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {source.name: i for i, source in enumerate(self.sources)}

    @cached_property
    def count(self) -> int | None:
        """The number of inputs; None for a stream of unknown length."""
        return len(self.sources)

    def name_at(self, position: int) -> str:
        return self.sources[position].name

    def require_order(self, what: str) -> None:  # noqa: B027
        """Refuses to pair something with the inputs by position if they come in a random order, as a loader's may."""

    def rows_in_order(self, names: Sequence[Any], what: str) -> list[int]:
        """For each input, the position of its row among things that have this index. Refuses where that is in doubt."""
        given, wanted = [str(name) for name in names], self.row_names or [source.name for source in self.sources]
        if given == wanted or (len(given) == len(wanted) and not set(given) & set(wanted)):
            return list(range(len(wanted)))
        positions = _core.positions_by_name(wanted, given)
        if positions is None:
            raise InvalidInput(f"{what} has no row for some input.", "Give it the inputs' index.")
        return positions

    def set_regions(self, run: _core.ReportOptions) -> None:
        given = self.options.get("regions")
        if given is None:
            return
        self.require_order("`regions`")
        if is_path(given) and not (self.is_stream and Path(given).suffix == ".npy"):
            _core.set_regions(run, Path(given), self.encoding)
        else:
            listed = np.load(given, mmap_mode="r") if is_path(given) else given
            _core.set_regions(run, regions_by_position(listed, self.count, self.name_at, self.encoding))

    def probe_options(self) -> _core.ProbeOptions:
        given, options = self.options, _core.ProbeOptions()
        options.output, options.returns = given.get("output", ""), given.get("returns", "")
        options.encoding = self.encoding
        options.box = floats(given.get("box", []), "`box`", 1).tolist()
        options.seed = whole(given.get("seed", 0), "seed")
        options.batch = None if given.get("batch") is None else whole(given["batch"], "batch")
        return options

    def in_order(self, values: Any, names: Sequence[Any], axis: int, what: str, position: int = 0) -> Any:
        """Puts the named columns along `axis` into the order of the input's columns."""
        given, columns = [str(name) for name in names], self.columns_at(position)
        if not columns:
            return values
        if (positions := _core.positions_by_name(columns, given)) is not None:
            return np.take(values, positions, axis)
        absent = next((name for name in columns if name not in given), columns[0])
        if len(given) != len(columns):
            raise InvalidInput(f"{what} has no column '{absent}'.", "Give it the input's columns.")
        if given not in ([f"{prefix}{i}" for i in range(len(given))] for prefix in ("", "Feature ")):
            self.warn(f"{what} has no column '{absent}', so its columns are taken in their order and not by name.")
        return values
