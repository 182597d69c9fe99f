"""Quantus's metric objects as scores. Quantus is never imported here."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from incompat._arrays import Floats, is_instance
from incompat._errors import InvalidInput
from incompat._games._model_setup import ModelSetup
from incompat._games._setup import Setup
from incompat._probe import Probe, quantus_explain

_FAMILIES = {"AXIOMATIC": "axioms"}
_OF_DATA_SET = {
    "Sufficiency": "neighbour_sufficiency",
    "BatchSufficiency": "neighbour_sufficiency",
    "Consistency": "consistency",
    "SensitivityN": "sensitivity_n",
}
_PASSED_ON = ("features", "baseline", "background", "output", "returns", "result", "seed", "explainers")

# A Quantus metric's calls of the model cannot be counted. At this assumed cost, the search tries it on a few blends of
# maps, and not on hundreds.
_USUAL_PASSES = 128.0


def is_metric(value: Any) -> bool:
    return is_instance(value, "quantus.metrics.base", "Metric")


def higher_is_better(metric: Any) -> bool:
    if type(metric).__name__ == "RegionPerturbation":  # it gives drops, and labels them as it would outputs
        return bool(metric.order.lower() == "morf")
    return bool(metric.score_direction.name == "HIGHER")


def traits_of(metric: Any) -> tuple[bool, float, str]:
    """Whether the metric runs the method again, about how many passes it takes, and its family."""
    kind = metric.evaluation_category.name
    is_of_explainer = kind in ("ROBUSTNESS", "RANDOMISATION") or type(metric).__name__ == "InputInvariance"
    return (
        is_of_explainer,
        0.0 if kind in ("COMPLEXITY", "LOCALISATION") else _USUAL_PASSES,
        _FAMILIES.get(kind, kind.lower()),
    )


@contextlib.contextmanager
def _seeded(probe: Probe) -> Iterator[None]:
    """Seeds NumPy's global generator, which Quantus uses, so that all methods and all runs get the same draws."""
    generator: Any = np.random
    state = generator.get_state()
    generator.seed(probe.random("quantus").integers(2**32))
    try:
        yield
    finally:
        generator.set_state(state)


def _mean_of(result: Any) -> float:
    """One number from a metric's result: the mean over a curve's points, ROAD's percentages or randomised layers."""
    if isinstance(result, Mapping):
        result = [value for key, value in result.items() if key != "original"]
    if isinstance(result, list | tuple) and result:
        return float(np.mean([_mean_of(part) for part in result]))
    return float(np.mean(np.asarray(result, float)))


def _arguments_for(setup: ModelSetup, probe: Probe, values: Floats, method: str) -> dict[str, Any]:
    shared: dict[str, Any] = {name: value for name, value in setup.options.items() if name in _PASSED_ON}
    module = setup.adapter.as_given()
    is_double = setup.adapter.as_torch() is not None and np.dtype(setup.adapter.dtype).itemsize == 8
    found = {
        "model": module if is_instance(module, "torch.nn", "Module") else None,
        "x_batch": probe.input[None].astype(np.float64 if is_double else np.float32),
        "y_batch": np.array([probe.target]),
        "a_batch": probe._probe.without_channels(values)[None],
        "device": setup.adapter.info.device,
        "explain_func": quantus_explain,
        "explain_func_kwargs": {"features": "", **shared, "method": method},
    }
    if probe.region is not None:
        inside = probe._probe.without_channels(probe.region * probe._probe.feature_sizes())
        found["s_batch"] = (2 * inside >= probe.input.size / inside.size)[None].astype(float)
    return found


def _score(metric: Any, setup: ModelSetup, probe: Probe, values: Floats, method: str) -> tuple[float | None, str]:
    if traits_of(metric)[0] and not method:
        return None, "a fixed map cannot be computed again"
    if metric.evaluation_category.name == "LOCALISATION" and probe.region is None:
        return None, "the input has no region; pass `regions`"
    # Quantus's metric keeps every result that it has given, so the user's own is left alone.
    fresh = copy.copy(metric)
    fresh.evaluation_scores, fresh.all_evaluation_scores = [], []
    arguments = _arguments_for(setup, probe, values, method)
    if type(metric).__name__ == "Focus":
        return None, "Quantus's Focus needs its own flags; use focus, with `regions`"
    try:
        with _seeded(probe), setup.adapter.undisturbed():
            return _mean_of(fresh(**arguments)), ""
    except (AssertionError, ValueError, IndexError, AttributeError, TypeError, RuntimeError) as error:
        cause = f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[0]}"
        setup.warn(f"Quantus's {type(metric).__name__} failed on some maps, which have no value: {cause}")
        return None, f"Quantus raised {cause}"


def scorer(metric: Any, setup: Setup) -> Callable[[Probe, Floats, str], tuple[float | None, str]]:
    name = type(metric).__name__
    if not isinstance(setup, ModelSetup):
        raise InvalidInput(f"Quantus's {name} needs a model and a tensor, and a game has neither.", "Use our scores.")
    if name in _OF_DATA_SET:
        raise InvalidInput(
            f"Quantus's {name} compares the inputs of a batch, and a report takes one at a time.",
            f'Use "{_OF_DATA_SET[name]}".',
        )
    return partial(_score, metric, setup)
