"""The bests and joint shares of scores other than the two areas, against every order and general optimisers."""

import itertools

import numpy as np
import pytest
import scipy.optimize
from pytest import approx  # noqa: PT013

import incompat
from mask_models import all_orders, ceiling, network, study

IMAGE = np.random.default_rng(0).uniform(0.2, 1, (1, 2, 3))
REGION = np.array([[1, 0, 0], [0, 1, 0]])
OPTIONS = {"features": "pixels", "regions": REGION, "returns": "logits", "target": 0, "layout": "chw"}


def model(batch):
    flat = batch.reshape(len(batch), -1)
    return np.stack([network(6, 1)(flat), network(6, 2)(flat)], 1)


RANKINGS = [
    "deletion_auc",
    "pixel_flipping:step=2",
    "region_perturbation:patch=1:steps=3",
    "region_perturbation_least_first:patch=1:steps=3",
    "irof:segments=off",
    "road:output=probability",
    "road_least_first:output=probability",
    "road_combined",
    "comprehensiveness",
    "sufficiency",
    "prediction_gap_important:fraction=0.5",
    "prediction_gap_unimportant:fraction=0.5",
    "pointing_game",
    "top_k_intersection:k=3",
    "relevance_rank",
    "region_auc",
    "region_f1:k=3",
]


@pytest.fixture(scope="module")
def of_every_order():
    probe = incompat.Probe(model, IMAGE, **OPTIONS)
    maps = 6.0 - all_orders(6).argsort(1)
    return {name: np.array([probe.score(name, one).value for one in maps]) for name in RANKINGS}


@pytest.fixture(scope="module")
def report():
    return study(model, IMAGE, RANKINGS, **OPTIONS)


def shares_in(values, bounds):
    best = values.max() if bounds["higher_is_better"] else values.min()
    return (values - values.mean()) / (best - values.mean())


@pytest.mark.parametrize("name", RANKINGS)
def test_floors_and_bests_equal_those_over_all_orders(name, report, of_every_order):
    found, values = ceiling(report, name), of_every_order[name]
    best = values.max() if found["higher_is_better"] else values.min()
    assert (found["floor"], found["best"], found["certainty"]) == (approx(values.mean()), approx(best), "exact")
    assert incompat.evaluate(model, IMAGE, report.attribution(f"best-{name}"), name, **OPTIONS)[name] == approx(best)


def test_joint_shares_equal_those_over_all_orders(report, of_every_order):
    for pair in itertools.combinations(RANKINGS, 2):
        found = report.tradeoff(*pair)
        of_orders = np.mean([shares_in(of_every_order[name], ceiling(report, name)) for name in pair], 0).max()
        # A score of the sizes reads another order than one of the values, so the two together can do better.
        if sum("prediction_gap" in name for name in pair) == 1:
            assert found["certainty"] == "found"
            reached = incompat.evaluate(model, IMAGE, report.attribution(found["attribution"]["name"]), pair, **OPTIONS)
            bounds = [ceiling(report, name) for name in pair]
            shares = [(reached[one["score"]] - one["floor"]) / (one["best"] - one["floor"]) for one in bounds]
            assert found["joint_share"] == approx(np.mean(shares))
        else:
            assert (found["joint_share"], found["certainty"]) == (approx(of_orders), "exact"), pair


@pytest.mark.parametrize("name", ["faithfulness_correlation:k=2", "faithfulness_estimate"])
def test_no_optimiser_beats_a_correlations_best(name):
    probe = incompat.Probe(model, IMAGE, **OPTIONS)
    start = np.arange(6.0)
    best = -scipy.optimize.minimize(lambda values: -probe.score(name, values).value, start, tol=1e-9).fun
    found = study(model, IMAGE, [name, "deletion_auc"], **OPTIONS)
    assert (ceiling(found, name)["floor"], ceiling(found, name)["best"]) == (0, approx(best, abs=1e-5))
    assert 0.5 <= found.tradeoff(name, "deletion_auc")["joint_share"] <= 1
