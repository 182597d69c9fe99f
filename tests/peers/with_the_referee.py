"""Each model of a wide table is explained as its user calls it, or is refused. The usual ones are not refused."""

import pytest

import incompat
from referee import estimators, image_models, text_models

CASES = text_models.CASES | image_models.CASES | estimators.CASES


@pytest.mark.parametrize("name", CASES)
def test_a_model_is_right_or_refused(name):
    case = CASES[name]()
    try:
        probe = incompat.Probe(case.model, case.x, **case.options)
        found = probe.target, probe.value
    except incompat.InvalidInput:
        if case.is_usual:
            raise
        return
    assert found == (case.target, pytest.approx(case.value, rel=1e-4, abs=1e-6))
    if case.masked is not None:
        kept, expected = case.masked
        assert probe.values(kept)[0] == pytest.approx(expected, rel=1e-4, abs=1e-6)
