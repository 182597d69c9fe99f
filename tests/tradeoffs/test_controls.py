"""Cases on which a headline must show nothing, or a known answer."""

import zlib

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import incompat
from mask_models import AREAS, CORRELATIONS, ceiling, entry_of, network, study

ALL_FOUR = [*AREAS, *CORRELATIONS]


@pytest.mark.parametrize("d", [5, 11, 30, 60])
@pytest.mark.parametrize(
    "link", [lambda t: t, np.exp, lambda t: 1 / (1 + np.exp(-t))], ids=["linear", "exp", "logistic"]
)
def test_a_rising_function_of_an_additive_model_has_one_best_order(d, link):
    weights, x = np.random.default_rng(d).normal(size=d) / 2, np.ones(d)
    x[1] = 0
    pair = study(lambda z: link(z @ weights), x, AREAS, methods="none").tradeoff(*AREAS)
    assert (pair["joint_share"], pair["verdict"]) == (approx(1), "compatible")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_on_an_additive_model_every_pair_is_compatible(dtype):
    weights = np.random.default_rng(0).normal(size=20).astype(dtype)
    entry = entry_of(study(lambda z: z.astype(dtype) @ weights + 3, 20, [*ALL_FOUR, "mu_fidelity"]))
    for pair in [*entry["tradeoffs"], entry["all_scores"]]:
        assert (pair["joint_share"], pair["verdict"]) == (approx(1, abs=1e-5), "compatible")
        assert pair["methods"][0]["own"] == approx(0, abs=1e-5)


def test_an_additive_model_with_more_features_than_draws_shows_no_conflict():
    weights = np.random.default_rng(0).normal(size=400)
    pairs = [
        study(lambda z: z @ weights, 400, CORRELATIONS, methods="none", seed=seed).tradeoff(*CORRELATIONS)
        for seed in range(10)
    ]
    assert np.mean([pair["joint_share"] for pair in pairs]) > 0.99
    assert all(pair["verdict"] != "conflict" for pair in pairs)


@pytest.mark.parametrize("k", [2, 4, 7])
def test_the_correlations_agree_on_an_and(k):
    names = [f"{name}:samples=all" for name in CORRELATIONS]
    assert study(lambda z: z[:, :k].prod(1), 9, names).tradeoff(*names)["joint_share"] == approx(1)


@pytest.mark.parametrize("d", [8, 30])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_outputs_that_only_count_the_features_have_no_signal(d, dtype):
    entry = entry_of(
        study(
            lambda z: (z.astype(dtype) * dtype(0.1)).cumsum(1)[:, -1] ** 2,
            d,
            ALL_FOUR,
            metrics="deletion_infidelity,insertion_infidelity",
        )
    )
    assert entry["pairs"][0]["verdict"] == "conflict"
    assert entry["pairs"][0]["level_share"] > 0.99
    for pair in [*entry["tradeoffs"], entry["all_scores"]]:
        assert (pair["verdict"], pair["joint_share"], pair["methods"]) == ("no signal", None, [])


def test_shuffled_outputs_show_no_conflict():
    def noise(z):
        return np.array([np.random.default_rng(zlib.crc32(row.tobytes())).normal() for row in z])

    verdicts = [
        study(noise, 40, CORRELATIONS, methods="none", seed=seed).tradeoff(*CORRELATIONS)["verdict"]
        for seed in range(20)
    ]
    assert set(verdicts) <= {"no signal", "too few draws"}


def test_draws_that_all_miss_the_effect_are_too_few():
    pair = study(lambda z: z[:, :12].prod(1), 20, CORRELATIONS).tradeoff(*CORRELATIONS)
    assert (pair["verdict"], pair["joint_share"]) == ("too few draws", None)
    assert "insertion_correlation" in pair["finding"]


def test_a_model_that_ignores_its_input_has_no_signal():
    for x in (np.ones(6), np.zeros(6), np.ones(1), np.ones(30)):
        entry = entry_of(study(lambda z: np.full(len(z), 2.5), x, ALL_FOUR))
        assert {pair["verdict"] for pair in entry["tradeoffs"]} == {"no signal"}


@pytest.mark.parametrize("d", [10, 24])
def test_a_random_attribution_has_a_share_near_0(d):
    maps = {str(i): values for i, values in enumerate(np.random.default_rng(0).random((150, d)))}
    report = study(network(d), d, [*ALL_FOUR, "gini_sparseness"], methods="none", attributions=maps)
    for found in entry_of(report)["ceilings"]:
        assert abs(np.mean(list(found["shares"].values()))) < 0.1


def test_a_scores_units_and_level_change_no_share():
    model = network(9, 2)
    plain, moved = (entry_of(study(f, 9, ALL_FOUR, methods="random")) for f in (model, lambda z: 1e3 * model(z) - 77))
    for one, other in zip(plain["tradeoffs"], moved["tradeoffs"], strict=True):
        assert one["joint_share"] == approx(other["joint_share"])
        assert one["methods"][0]["shares"] == approx(other["methods"][0]["shares"])


def test_the_correlations_intervals_hold_the_enumerated_truth():
    model, names = network(12, 3), [f"{name}:samples=all" for name in CORRELATIONS]
    exact = study(model, 12, names)
    truth = [exact.tradeoff(*names)["joint_share"], ceiling(exact, names[0])["best"]]
    held = []
    for seed in range(60):
        report = study(model, 12, CORRELATIONS, methods="none", seed=seed)
        found = [report.tradeoff(*CORRELATIONS)["estimate"], ceiling(report, CORRELATIONS[0])["estimate"]]
        held.append([one["low"] <= value <= one["high"] for one, value in zip(found, truth, strict=True)])
    assert np.mean(held, 0).min() >= 0.9


def test_the_default_report_and_what_naming_changes():
    def names(**options):
        entry = entry_of(incompat.report(network(5), np.ones(5), stack=False, progress=False, **options))
        return len(entry["metrics"]), [score["name"] for score in entry["scores"]], len(entry["ceilings"])

    assert names() == (4, ["deletion_auc", "insertion_auc", *CORRELATIONS], 4)
    assert names(scores="insertion_auc") == (4, ["insertion_auc"], 1)
    assert names(scores="insertion_auc", search=0) == (4, ["insertion_auc"], 0)
    assert names(metrics="deletion_infidelity,insertion_infidelity,sensitivity,sparsity") == (4, [], 0)
    assert names(scores="none") == names(scores=[]) == (4, [], 0)
    assert names(metrics="none", scores="insertion_auc") == (0, ["insertion_auc"], 1)
