"""Scores and rankings where ties, steps, noise or names could mislead."""

import itertools
import warnings

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import incompat
from mask_models import AREAS, all_orders, areas_of, entry_of, network, study

PAIR = ("deletion_infidelity", "insertion_infidelity")


def places_on(report, name):
    ranking = next(one for one in entry_of(report)["rankings"] if one["metric"] == name)
    return {place["name"]: place for place in ranking["places"]}


@pytest.mark.parametrize(("d", "steps"), [(3, 2), (14, 10), (150, "auto")])
def test_a_straight_line_has_an_area_of_one_half_whatever_the_steps(d, steps):
    probe = incompat.Probe(lambda z: z.mean(1), np.ones(d))
    for name in AREAS:
        assert probe.score(f"{name}:steps={steps}", np.arange(d)).value == approx(0.5)
    even = probe.score(f"{AREAS[1]}:steps={steps}:spacing=even", np.arange(d))
    assert even.curve == approx(even.fractions)
    assert even.value == approx(np.trapezoid(even.curve) / (len(even.curve) - 1))


@pytest.mark.parametrize("values", [[0, 0, 0, 0, 0, 0], [2, 1, 1, 0, 0, 0], [0.1 + 0.2, 0.3, 0, -1, -1, 5]])
def test_a_tied_map_scores_the_mean_over_its_orders(values):
    model, x = network(6), np.array([1, 1, 1, 1, 0, 1.0])
    orders = all_orders(6)
    allowed = orders[(np.diff(np.round(values, 9)[orders]) <= 0).all(1)]
    found = incompat.evaluate(model, x, values, AREAS, stack=False)
    assert list(found.values()) == approx(areas_of(model, x, allowed).mean(0))


def test_a_large_tie_is_averaged_too():
    weights = np.arange(40.0) ** 4
    for seed in range(4):
        found = incompat.evaluate(lambda z: z @ weights / weights.sum(), np.ones(40), np.zeros(40), AREAS, seed=seed)
        assert list(found.values()) == approx([0.5, 0.5])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_sums_that_are_equal_but_for_rounding_share_a_rank(dtype):
    weights, name = np.tile([0.1, 0.2, 0.3], 4), "mu_fidelity:correlation=spearman:fraction=0.5"
    found = incompat.evaluate(lambda z: z.astype(dtype) @ weights.astype(dtype), np.ones(12), weights, name)
    assert found[name] == approx(1)


@pytest.mark.parametrize("name", ["mu_fidelity", "deletion_correlation", "infidelity"])
def test_the_gap_on_a_sampled_score_has_an_interval_that_holds(name):
    model = network(12)
    maps = dict(zip("ab", np.random.default_rng(1).normal(size=(2, 12)), strict=True))
    maps["b"] = maps["a"] + 0.3 * maps["b"]
    many = [incompat.evaluate(model, np.ones(12), maps[key], f"{name}:samples=40000").popitem()[1] for key in "ab"]
    held = []
    for seed in range(50):
        report = study(model, 12, name, methods="none", attributions=maps, seed=seed, search=0)
        leader, other = places_on(report, name).values()
        truth = (many[0] - many[1]) * (1 if leader["name"] == "a" else -1) * (-1 if name == "infidelity" else 1)
        held.append(other["behind_leader"]["low"] <= truth <= other["behind_leader"]["high"])
    assert np.mean(held) >= 0.86  # 50 runs at 95% fall below this 1 time in 300


def test_methods_with_noise_of_their_own_have_no_clear_winner():
    options = {"metrics": PAIR, "weights": dict.fromkeys(PAIR, 1)}
    report = study(network(10), 10, "none", methods="hsic,hsic:seed=1", **options)
    assert (entry_of(report)["winner"]["clear"], entry_of(report)["winner"]["noise_left_out"]) == (False, True)
    assert "own noise" in str(report)
    weights = np.arange(10.0)
    assert entry_of(study(lambda z: z @ weights, 10, "none", methods="occlusion,input_magnitude", **options))["winner"][
        "clear"
    ]


def test_on_a_score_of_the_explainer_the_control_is_drawn_anew():
    rows = 1 + np.random.default_rng(0).random((3, 8))
    report = study(network(8), rows, "average_sensitivity", methods="occlusion,random,input_magnitude", stack=True)
    places = places_on(report, "average_sensitivity")
    # Two uniform vectors lie sqrt(1/6) apart for each entry, and one has a length of sqrt(1/3).
    assert places["random"]["score"] == approx(0.5**0.5, abs=0.25)
    assert places["occlusion"]["no_better_than_control"] is False
    assert not any(row["no_better_than_control"] for row in report.data["summary"]["methods"])


def test_completeness_ranks_the_attributions_as_given():
    maps = {"half": np.full(4, 0.5), "whole": np.ones(4), "triple": np.full(4, 3.0)}
    report = study(lambda z: z.sum(1), 4, "none", metrics="completeness", methods="none", attributions=maps)
    assert {name: place["score"] for name, place in places_on(report, "completeness").items()} == approx(
        {"whole": 0, "half": 4, "triple": 64}
    )
    assert [row["name"] for row in report.data["summary"]["methods"]] == ["whole", "half", "triple"]


@pytest.mark.filterwarnings("ignore:.*seems to explain")
def test_a_map_whose_best_multiple_is_0_has_no_signal():
    weights = np.arange(1.0, 7)
    report = study(
        lambda z: (z @ weights) ** 2, 6, "none", metrics=PAIR, methods="occlusion", attributions={"minus": -weights}
    )
    real, negated = report.pair(*PAIR)["points"]
    assert (real["verdict"], negated["verdict"], negated["multiple"], negated["best"]) == (None, "no signal", 0, None)
    assert places_on(report, PAIR[0])["minus"]["verdict"] == "no signal"
    assert "no signal" in str(report)


@pytest.mark.parametrize("classes", [2, 3])
def test_maps_of_another_class_get_a_warning(classes):
    rows, labels = load_iris(return_X_y=True)
    rows, labels = (rows - rows.mean(0))[: 50 * classes], labels[: 50 * classes]
    model = LogisticRegression().fit(rows, labels).predict_proba
    chosen = rows[[-1, 0, 1]]  # the first is of the class that the maps are for, and the others are not
    maps = [incompat.explain(model, row, "kernel_shap", target=classes - 1).values for row in chosen]
    options = {"methods": "random", "attributions": {"shap": np.array(maps)}, "progress": False}
    with pytest.warns(UserWarning, match="input-1 and 1 more: 'shap' seems to explain another class"):
        assert "another class" in str(incompat.report(model, chosen, **options))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        incompat.report(model, chosen, target=classes - 1, **options)


def test_random_maps_are_seldom_taken_for_another_class():
    first, second = network(16), network(16, 1)
    maps = {str(i): values for i, values in enumerate(np.random.default_rng(0).normal(size=(100, 16)))}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        study(lambda z: np.c_[first(z), second(z)], 16, "mu_fidelity", methods="none", attributions=maps)
    assert len(caught) <= 5


def test_an_attribution_never_takes_over_a_name_of_the_reports():
    taken = ["joint", "mixture", "optimum-sparsity", "best-deletion_auc", "best-insertion_auc+deletion_auc"]
    maps = {name: np.arange(5.0) + i + 0.5 for i, name in enumerate(taken)}
    with pytest.warns(UserWarning, match="yours is named"):
        report = incompat.report(lambda z: (z @ np.arange(5.0)) ** 2, np.ones(5), attributions=maps, progress=False)
    for name, values in maps.items():
        assert (report.attribution(f"{name} (yours)") == values).all()
    for name, values in itertools.product(taken, maps.values()):
        assert not (report.attribution(name) == values).all()
