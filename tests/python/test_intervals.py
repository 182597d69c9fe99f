"""A small run of the benchmark on the intervals."""

import numpy as np
import pytest

import incompat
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
