"""A small run of the benchmark on the intervals."""

import numpy as np
import pytest

import incompat
import trained
from intervals import Pairwise, is_too_low, simulate


def test_the_closed_forms_equal_enumeration():
    model = Pairwise(8)
    for name in ("deletion", "insertion"):
        enumerated = incompat.Probe(model, np.ones(8)).measure(f"{name}_infidelity:samples=all")
        exact = model.form(name == "deletion")
        assert exact.b == pytest.approx(enumerated.b)
        assert exact.minimum == pytest.approx(enumerated.minimum)


@pytest.mark.parametrize(("d", "draws", "runs"), [(12, 240, 200), (49, 245, 100), (2000, 800, 60)])
def test_intervals_hold_the_truth(d, draws, runs):
    result = simulate(d, draws, runs)
    assert result["false conflicts"] <= 0.07
    for name in ["index", "relative index"] + ["minimum"] * (draws != 5 * d):
        coverage, bias = result[name]
        assert not is_too_low(coverage, runs), name
        assert abs(bias) < 3, name


@pytest.fixture(scope="module")
def cases():
    return trained.cases()


def test_the_tables_of_trained_models_equal_enumeration(cases):
    probe = cases["boosted trees, logit"][0].probe(0)
    for name in ("deletion", "insertion"):
        enumerated = probe.measure(f"{name}_infidelity:samples=all")
        assert trained.Table(probe).form(name == "deletion").b == pytest.approx(enumerated.b)


@pytest.mark.parametrize("name", ["CNN, logit", "CNN, probability", "boosted trees, probability"])
def test_sensitivity_s_intervals_hold_the_truth_or_are_withheld(cases, name):
    runs = 100
    found = trained.coverage_of_sensitivity(cases[name][0], runs)
    assert not any(is_too_low(coverage, runs) for coverage in found.values()), found
    assert ("minimum" in found) == (name == "CNN, logit")
    assert ("index" in found) == name.startswith("CNN")
    probe = cases[name][0].probe(0)
    withheld = probe.measure("sensitivity").minimum_estimate is None
    assert withheld == any("has no interval" in notice for notice in probe.notices)
