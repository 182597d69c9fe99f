"""The least set of scores, on cases whose answer is known."""

import itertools

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import incompat
from mask_models import AREAS, network
from shown_findings import edited, take_room

D = 6
ROWS = np.random.default_rng(0).uniform(0.5, 1.5, (30, D))
WEIGHTS = np.array([3, -2, 1, 0.5, -0.2, 2])


def additive(rows):
    return rows @ WEIGHTS


def graded(rows=ROWS):
    """Maps that are further and further from the additive model's contributions."""
    rng = np.random.default_rng(1)
    exact = rows * WEIGHTS
    return {"exact": exact, "blurred": exact + 2 * rng.normal(size=rows.shape), "reversed": -exact, "flat": rows}


def report_on(scores, model=additive, rows=ROWS, maps=None):
    maps = graded(rows) if maps is None else maps
    options = {"methods": "none", "metrics": "none", "stack": True, "progress": False}
    return incompat.report(model, rows, attributions=maps, scores=scores, **options)


def evidence(report, score, other):
    return next(one for one in report.least_set["evidence"] if (one["score"], one["other"]) == (score, other))


def test_a_score_and_a_multiple_of_it_plus_a_constant_need_one():
    def fit(probe, attribution):
        return -np.abs(attribution - probe.input * WEIGHTS).sum()

    found = report_on({"fit": fit, "scaled": lambda probe, attribution: 3 * fit(probe, attribution) + 7}).least_set
    assert len(found["scores"]) == 1
    assert {*found["scores"], *found["covers"][found["scores"][0]]} == {"fit", "scaled"}


def test_deletion_and_insertion_on_an_additive_model_need_one():
    report = report_on(AREAS)
    assert len(report.least_set["scores"]) == 1
    found = evidence(report, *AREAS)
    assert (found["agreement"]["value"], found["transfer"]["value"]) == (approx(1), approx(1))


def test_deletion_and_gini_need_both_even_where_the_methods_agree():
    cubed = {name: np.sign(values) * np.abs(values) ** (4 - i) for i, (name, values) in enumerate(graded().items())}
    for maps in (graded(), cubed):
        assert len(report_on([AREAS[0], "gini_sparseness"], maps=maps).least_set["scores"]) == 2


def test_two_scores_of_noise_need_both():
    rng, both = np.random.default_rng(2), 0
    for _ in range(100):
        noise = {score: {name: rng.normal(size=10) for name in graded()} for score in ("one", "other")}
        found = report_on(noise, rows=ROWS[:10]).least_set
        both += len(found["scores"]) == 2
    assert both >= 95
    assert found["without_best"] == ["one", "other"]
    assert "agreement alone" in found["finding"]


@pytest.mark.parametrize(("inputs", "methods"), [(9, 4), (30, 3)])
def test_too_little_gives_no_set_and_says_why(inputs, methods):
    maps = dict(itertools.islice(graded(ROWS[:inputs]).items(), methods))
    found = report_on(AREAS, rows=ROWS[:inputs], maps=maps).least_set
    assert found["scores"] == []
    assert f"at least 4 methods and 10 inputs, and the report has {methods} and {inputs}" in found["finding"]


def test_agreement_and_transfer_equal_their_formulas():
    model, rows = network(D, 3), ROWS[:12]
    report = report_on(AREAS, model, rows)
    means = report.table("paper").loc[list(graded())]
    first, second = -means[AREAS[0]].to_numpy(), means[AREAS[1]].to_numpy()
    gaps = second[:, None] - second
    agreement = (np.sign(first[:, None] - first) * gaps).sum() / np.abs(gaps).sum()

    kept = offered = 0
    for position, (row, entry) in enumerate(zip(rows, report.data["inputs"], strict=True)):
        tuned = report.attribution(f"best-{AREAS[0]}", position)
        bounds = entry["ceilings"][1]
        kept += incompat.evaluate(model, row, tuned, AREAS[1], stack=False)[AREAS[1]] - bounds["floor"]
        offered += bounds["best"] - bounds["floor"]
    found = evidence(report, *AREAS)
    assert (found["agreement"]["value"], found["transfer"]["value"]) == (approx(agreement), approx(kept / offered))
    assert found["transfer"]["low"] < found["transfer"]["value"] < found["transfer"]["high"] < 1


def test_covering_is_not_symmetric_and_direction_counts():
    levels = {"fine": [0, 1, 1.01, 1.02], "coarse": [0, 1, 1, 1], "loss": [5, 3, 2.98, 2.96], "other": [1, 0, 3, 2]}
    scores = {name: {m: [v] * 30 for m, v in zip(graded(), values, strict=True)} for name, values in levels.items()}
    scores["loss"] = (scores["loss"], "lower")
    report = report_on(scores)
    assert evidence(report, "fine", "loss")["agreement"]["value"] == approx(1)
    assert evidence(report, "fine", "coarse")["agreement"]["value"] == approx(1)
    assert evidence(report, "coarse", "fine")["agreement"]["value"] == approx(3.03 / 3.07)
    assert len(report.least_set["scores"]) == 2
    assert "other" in report.least_set["scores"]


@pytest.mark.parametrize("passes", [0, 2048], ids=["without bests", "with bests"])
def test_a_score_that_never_has_a_signal_is_not_asked_for(passes):
    options = {"methods": "none", "metrics": "none", "stack": True, "progress": False, "search": passes}
    scores = [*AREAS, "gini_sparseness"]
    found = incompat.report(
        lambda x: np.ones(len(x)), ROWS[:10], attributions=graded(ROWS[:10]), scores=scores, **options
    )
    assert (found.least_set["scores"], found.least_set["without_room"]) == (["gini_sparseness"], list(AREAS))


def test_a_score_that_never_has_room_is_not_asked_for():
    report = edited(report_on(AREAS, network(D), ROWS[:10]), lambda entry: take_room(entry, AREAS[0]))
    assert (report.least_set["scores"], report.least_set["without_room"]) == ([AREAS[1]], [AREAS[0]])


def test_among_equals_the_cheaper_is_taken():
    dear = "pixel_flipping:output=logit"
    for scores in ([dear, AREAS[0] + ":steps=3"], [AREAS[0] + ":steps=3", dear]):
        assert report_on(scores).least_set["by_agreement"]["scores"] == [AREAS[0] + ":steps=3"]
