"""What `scores` may hold beside names: functions, Quantus's metrics, and values that were computed elsewhere."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from incompat._games._game import are_games
from incompat._games._join import with_names
from incompat._games._model_setup import ModelSetup
from incompat._games._setup import Setup
from incompat._interop import _quantus

from . import _core
from ._arrays import Floats, floats, is_path, is_table
from ._errors import InvalidInput, warn
from ._options import Options, with_shared_parameters
from ._own_functions import parameters_of
from ._probe import Attribution, Probe, Score

if TYPE_CHECKING:
    from typing_extensions import Unpack

Outcome = tuple[float | None, str]  # a value, or why there is none
Scorer = Callable[[Probe, Floats, str], Outcome]  # the text names the attribution's method

_USUAL_METRICS = ("deletion_auc", "insertion_auc", "mu_fidelity")


@dataclass
class Named:
    """One item of `scores`. A built-in one has only its name."""

    name: str
    source: Any = None
    direction: str | None = None

    @property
    def higher_is_better(self) -> bool:
        if self.direction is not None:
            return self.direction == "higher"
        if _quantus.is_metric(self.source):
            return _quantus.higher_is_better(self.source)
        return bool(getattr(self.source, "higher_is_better", True))


def _has_direction(item: Any) -> bool:
    is_pair = isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], str)
    return is_pair and item[1] in ("higher", "lower") and not isinstance(item[0], str)


def _named(name: str | None, item: Any) -> Named:
    source, direction = item if _has_direction(item) else (item, None)
    if name is None:
        name = getattr(source, "__name__", type(source).__name__).strip("<>")
    if not (callable(source) or isinstance(source, Mapping) or is_table(source)):
        raise InvalidInput(
            f"the score '{name}' is {source!r}.", "Give a function, or {method: one value for each input}."
        )
    return Named(str(name), source, direction)


def scores_in(items: Any, what: str = "scores") -> Iterator[Named]:
    if is_path(items):
        yield from map(Named, _core.names_in(os.fspath(items)))
    elif isinstance(items, Mapping):
        yield from (_named(name, item) for name, item in items.items())
    elif callable(items) or (_has_direction(items) and callable(items[0])):
        yield _named(None, items)
    elif not isinstance(items, Iterable) or (hasattr(items, "shape") and not all(map(is_path, items))):
        raise InvalidInput(f"`{what}` holds {items!r}, which is no name or function.", "Pass maps as `attributions`.")
    else:
        for item in items:
            yield from scores_in(item, what)


def _roles_of(score: Named) -> list[str]:
    """What each of a function's required parameters is given: the attribution, probe, model, x or target."""
    required = [one for one in parameters_of(score.source) if one.default is one.empty]
    names = [one.name for one in required if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
    if len(names) <= 1:
        return ["attribution"]
    others = [name for name in names if name not in ("probe", "model", "x", "target")]
    if len(others) == 1:
        return ["attribution" if name in others else name for name in names]
    if len(names) == 2:
        return ["probe", "attribution"]
    raise InvalidInput(
        f"the score '{score.name}' takes {', '.join(names)}.",
        "It gets the attribution, and by name any of probe, model, x and target.",
    )


def _outcome_of(score: Named, roles: list[str], setup: Setup, probe: Probe, values: Floats, _method: str) -> Outcome:
    makers: dict[str, Callable[[], Any]] = {
        "attribution": lambda: values,
        "probe": lambda: probe,
        "model": lambda: setup.adapter.as_given() if isinstance(setup, ModelSetup) else probe.game,
        "x": lambda: probe.input if probe.game is None else probe.game,
        "target": lambda: probe.target,
    }
    with setup.undisturbed():
        found = score.source(*(makers[role]() for role in roles))
    if isinstance(found, Score):
        return found.value, found.reason
    if found is None:
        return None, "the function returned None"
    numbers = floats(found, f"the result of the score '{score.name}'")
    if numbers.size != 1:
        raise InvalidInput(f"the score '{score.name}' returned shape {numbers.shape}.", "Return one number, or None.")
    return numbers.item(), ""


def _function_for(score: Named, setup: Setup) -> Scorer:
    if _quantus.is_metric(score.source):
        return _quantus.scorer(score.source, setup)
    return partial(_outcome_of, score, _roles_of(score), setup)


def _on_core(function: Scorer, setup: Setup, probe: _core.Probe, values: Floats, method: str) -> Outcome:
    return function(Probe._lent(setup, probe), values, method)


def _values_of(score: Named, setup: Setup) -> dict[str, Floats]:
    """Each method's values, in the inputs' order."""
    table, names = (score.source, None) if isinstance(score.source, Mapping) else with_names(score.source)

    def column(method: Any, given: Any) -> Floats:
        what = f"the score '{score.name}' of {method}"
        values, own_names = with_names(given) if isinstance(table, Mapping) else (given, names)
        listed = [np.nan if one is None else one for one in values] if isinstance(values, list | tuple) else values
        if own_names is None:
            setup.require_order(what)
            return floats(listed, what, 1)
        return floats(listed, what, 1)[setup.rows_in_order(own_names, what)]

    return {str(method): column(method, values) for method, values in table.items()}


def add_scores(run: _core.ReportOptions, scores: Sequence[Named], setup: Setup) -> None:
    own = [score for score in scores if score.source is not None]
    for score in own:
        if sum(other.name == score.name for other in scores) > 1:
            raise InvalidInput(
                f"two scores are named '{score.name}'.", 'Name each, as in scores={"first": f, "second": g}.'
            )
        if not callable(score.source):
            _core.add_given_score(run, score.name, score.higher_is_better, _values_of(score, setup))
            continue
        traits = _quantus.traits_of(score.source) if _quantus.is_metric(score.source) else (False, 0.0, "other")
        run.registry.add_score(
            score.name, partial(_on_core, _function_for(score, setup), setup), score.higher_is_better, *traits
        )
    run.scores = [score.name for score in scores] or ["none"]


@with_shared_parameters
def evaluate(
    model: Any,
    x: Any = None,
    attribution: Any = None,
    metrics: Any = _USUAL_METRICS,
    *,
    scores: Any = None,
    samples: int = 1024,
    pool: str = "sum",
    **options: Unpack[Options],
) -> dict[str, float | None]:
    """One attribution's value on each score or quadratic metric.

    Parameters
    ----------
    {model and x}
    attribution : array_like, Attribution or another library's result
        The map to judge, with a value for each feature, pixel or entry.
    metrics : str or sequence
        What to compute: names of metrics and scores, paths of forms, functions, or Quantus's metrics.
    scores : str or sequence, optional
        Takes the place of `metrics`, and may hold the same.
    samples : int
        The draws for each sampled metric, and for the two correlations.
    pool : str
        How a finer map becomes one value for each feature: "sum", "mean" or "abs".
    {options}

    Returns
    -------
    dict
        The values by name. One that is undefined is None, with a warning.

    Examples
    --------
    >>> incompat.evaluate(model, x, attribution, ["deletion_auc", "sparsity"])
    >>> incompat.evaluate(game, [0.5, 0.1, 0.2], "deletion_auc")
    """
    if are_games(model) and x is not None and metrics is _USUAL_METRICS:
        # A game stands for two arguments, so those after it are one place early.
        x, attribution, metrics = None, x, metrics if attribution is None else attribution
    elif are_games(model) and attribution is None:
        x, attribution = None, x
    probe = Probe(model, x, **options)
    if attribution is None:
        raise InvalidInput("there is no attribution to evaluate.", "Give one value for each feature.")
    results: dict[str, float | None] = {}
    for item in list(scores_in(metrics, "metrics") if scores is None else scores_in(scores)):
        if item.source is not None:
            if not callable(item.source):
                raise InvalidInput(f"the score '{item.name}' is a table of values.", "Pass it to `report`.")
            method = attribution.method if isinstance(attribution, Attribution) else ""
            value, reason = _function_for(item, probe._setup)(probe, probe.pool(attribution, pool), method)
        elif _core.is_score(item.name):
            score = probe.score(item.name, attribution, pool=pool, samples=samples)
            value, reason = score.value, score.reason
        else:
            value, reason = probe.measure(item.name, samples)(probe.pool(attribution, pool)), ""
        results[item.name] = value
        if value is None:
            warn(f"{item.name} is undefined: {reason}")
    return results
