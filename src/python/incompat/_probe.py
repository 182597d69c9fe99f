"""One model at one input: a method, a metric or a score at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from incompat._games._kinds import setup_for
from incompat._games._regions import regions_by_position
from incompat._games._setup import Setup
from incompat._interop._maps import one_map

from . import _core
from ._arrays import Floats, floats, numbers
from ._errors import InvalidInput, argument, warn
from ._forms import Form
from ._options import Options, whole

if TYPE_CHECKING:
    from collections.abc import Callable

    from typing_extensions import Unpack


@dataclass(frozen=True, eq=False)
class Attribution:
    """A method's result. It converts to an array of its values, and shows as a picture in a notebook."""

    method: str
    values: Floats  #: one for each feature
    raw: Floats = field(repr=False)  #: the method's own map, before pooling
    settings: dict[str, str]
    diagnostics: dict[str, float]
    interactions: Floats | None = field(repr=False)  #: from hsic, for each pair of cells
    _draw: Callable[[], str] = field(repr=False)
    feature_names: list[str] = field(default_factory=list, repr=False)  #: empty if they have none
    notices: list[str] = field(default_factory=list, repr=False)  #: on how the model and the input were read

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype)

    def svg(self) -> str:
        return self._draw()

    _repr_svg_ = svg

    def __getstate__(self) -> dict[str, Any]:
        """Drawing needs the model, which may not travel, so a pickle holds the finished picture."""
        return {**vars(self), "_draw": partial(str, self.svg())}


@dataclass(frozen=True, eq=False)
class Score:
    value: float | None
    reason: str  #: why there is no value
    higher_is_better: bool
    settings: dict[str, str] = field(repr=False)
    fractions: Floats = field(repr=False)  #: Deletion and Insertion: the share of the features moved,
    curve: Floats = field(repr=False)  #: and the output there
    ceiling: float | None = field(repr=False)  #: mu_fidelity: the most that any attribution reaches on these draws


class Probe:
    """A model at one input, as a function of its features. It remembers every mask that it has run."""

    _probe: _core.Probe
    _setup: Setup
    _is_lent: bool  # to a user's function by a call of ours, which shows the warnings itself

    def __init__(self, model: Any, x: Any, **options: Unpack[Options]) -> None:
        self._setup = setup = setup_for(model, x, options)
        self._is_lent = False
        if setup.is_stream:
            raise InvalidInput("`x` is a data set, and one input is needed.", "Loop, or use `report`.")
        if len(setup.sources) != 1 or len(setup.targets) > 1:
            count = max(len(setup.sources), len(setup.targets))
            raise InvalidInput(f"there are {count} inputs or targets, and one is needed.", "Loop, or use `report`.")
        probing = setup.probe_options()
        probing.target = setup.targets[0] if setup.targets else None
        _core.set_region(probing, regions_by_position(options.get("regions"), 1, setup.name_at)(0))
        self._told: set[str] = set()
        with self._explained():
            self._probe = setup.probe(0, probing)

    @classmethod
    def _lent(cls, setup: Setup, probe: _core.Probe) -> Probe:
        """The probe that a user's own method, metric or score is given."""
        result = cls.__new__(cls)
        result._probe, result._setup, result._is_lent = probe, setup, True
        return result

    @cached_property
    def _registry(self) -> _core.Registry:
        return registry_for(self._setup)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Around a call of the core. It gives a model's error its traceback, and passes on each new warning."""
        with nullcontext() if self._is_lent else self._setup.explained():
            yield
        if self._is_lent:
            return
        for text in [one.text for one in self._setup.notices if one.is_warning()] + self._probe.warnings():
            if text not in self._told:
                self._told.add(text)
                warn(text)

    @property
    def input(self) -> Floats:
        """In the model's input space."""
        return self._probe.input()

    @property
    def baseline(self) -> Floats:
        """What removed features become, in the input's shape. For a background it is the mean."""
        return self._probe.baseline()

    @property
    def features(self) -> int:
        return self._probe.features()

    @property
    def feature_shape(self) -> tuple[int, ...]:
        return tuple(self._probe.feature_shape())

    @property
    def feature_names(self) -> list[str]:
        """Empty if they have none."""
        return self._probe.feature_names()

    @property
    def region(self) -> Floats | None:
        """The share of each feature that lies in the input's region."""
        shares = self._probe.region()
        return shares if shares.size else None

    @property
    def target(self) -> int:
        return self._probe.target()

    @property
    def forward_passes(self) -> int:
        return self._probe.forward_passes()

    @property
    def notices(self) -> list[str]:
        own = [] if self._is_lent else self._setup.notices
        return [f"Warning: {one.text}" if one.is_warning() else one.text for one in own + self._probe.notices()]

    @property
    def rounding(self) -> float:
        """The absolute size of the rounding error in one of the values read so far."""
        with self._explained():
            return self._probe.rounding()

    def random(self, name: str) -> np.random.Generator:
        """A generator that depends only on the seed, the input and the name."""
        return np.random.default_rng(self._probe.stream(name))

    def values(self, kept: Any) -> Floats:
        """The target's output for each row of `kept`: 1 keeps a feature, and 0 moves it to the baseline."""
        with self._explained():
            return self._probe.values(floats(np.atleast_2d(numbers(kept, "the masks")), "the masks", 2))

    def pool(self, attribution: Any, how: str = "sum") -> Floats:
        """A map for each feature, pixel or entry, as one value for each feature. `how` is sum, mean or abs."""
        with self._explained():
            if self._is_lent or isinstance(attribution, Attribution):
                values = floats(attribution, "the attribution")
            else:
                values = one_map(self._setup, attribution, 0)
            with argument("pool", how, "sum, mean or abs"):
                return self._probe.pool(values, how)

    def explain(self, method: str) -> Attribution:
        """Runs a method, named with its options as in "hsic:samples=1536"."""
        probe = self._probe
        if not isinstance(method, str):
            raise InvalidInput(f"`method` is {method!r}.", "It must be a name; a function goes into `explainers`.")
        with self._explained():
            found = probe.explain(self._registry, method)
        title = probe.title(method)
        interactions = found.interactions if found.interactions.size else None
        return Attribution(
            method,
            found.values,
            found.raw,
            found.settings,
            found.diagnostics,
            interactions,
            lambda: probe.figure(found, title),
            self.feature_names,
            self.notices,
        )

    def measure(self, metric: str, samples: int = 1024) -> Form:
        """Samples a metric's form."""
        with self._explained():
            return Form._of(self._probe.measure(self._registry, metric, whole(samples, "samples")))

    def score(self, name: str, attribution: Any, *, pool: str = "sum", samples: int = 1024) -> Score:
        """A score that is not a form. A score of the explainer needs a result of `explain`, whose method it reruns.

        `samples` serves the two correlations, unless they have that option.
        """
        method = attribution.method if isinstance(attribution, Attribution) else ""
        with self._explained():
            found = self._probe.score(
                self._registry, name, self.pool(attribution, pool), method, whole(samples, "samples")
            )
        return Score(
            found.value,
            found.reason,
            found.higher_is_better,
            found.settings,
            found.fractions,
            found.curve,
            found.ceiling,
        )


def registry_for(setup: Setup) -> _core.Registry:
    """A new registry, in which the user's own methods can be named."""
    return setup.registry(one_map, partial(Probe._lent, setup))


def explain(model: Any, x: Any, method: str = "gradient_input", **options: Unpack[Options]) -> Attribution:
    """One method's attribution for one input."""
    return Probe(model, x, **options).explain(method)


def quantus_explain(model: Any, inputs: Any, targets: Any, method: str = "gradient_input", **options: Any) -> Floats:
    """Quantus's `explain_func`: one map for each input, with the channels summed. `explain_func_kwargs` may give the
    method and any shared argument. Features default to pixels, and each one's value is shared among its entries."""
    options = {name: value for name, value in options.items() if name != "device"}  # Quantus adds its own
    batch, maps = numbers(inputs, "the inputs"), []
    for x, target in zip(batch, numbers(targets, "the targets").ravel(), strict=True):
        given: Any = {"features": "pixels" if x.ndim == 3 else "entries", "stack": False, **options, "target": target}
        probe = Probe(model, x, **given)
        maps.append(probe._probe.without_channels(probe.explain(method).values))
    return np.stack(maps)
