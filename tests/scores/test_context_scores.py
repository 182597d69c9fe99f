"""top_k_drop, lds and context_cite, on games whose every value is known."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import differential_evolution
from scipy.stats import rankdata, spearmanr
from sklearn.linear_model import Lasso

import incompat


def all_masks(features):
    return (np.arange(2**features)[:, None] >> np.arange(features) & 1).astype(bool)


def like_an_answer(features, seed):
    """Log-probabilities with one strong source, another that can stand in for it, and weak pairs."""
    rng, kept = np.random.default_rng(seed), all_masks(features)
    pairs = np.einsum("ni,ij,nj->n", kept, np.triu(rng.normal(0, 0.3, (features, features)), 1), kept)
    log_odds = 3 * (kept[:, 0] | kept[:, 1]) + kept[:, 0] + kept @ rng.normal(0, 0.5, features) + pairs - 3
    return -np.logaddexp(0, -log_odds)


def study(table, scores, **options):
    game = incompat.Game(table, len(table).bit_length() - 1)
    options = {"methods": "occlusion,context_cite,random", "metrics": "none", "progress": False} | options
    return incompat.report(game, scores=scores, **options).input(0)


def drop_of(table, removed):
    return table[-1] - table[len(table) - 1 - sum(1 << int(i) for i in removed)]


@pytest.mark.parametrize("seed", range(4))
def test_the_scores_are_their_definitions(seed):
    table, phi = like_an_answer(7, seed), np.random.default_rng(seed).normal(size=7).round(1 + 9 * (seed % 2))
    found = incompat.evaluate(incompat.Game(table, 7), phi, ["lds", "top_k_drop", "top_k_drop:k=3", "top_k_drop:k=9"])
    assert found["lds"] == pytest.approx(spearmanr((all_masks(7) @ phi).round(11), table).statistic, abs=1e-12)
    assert found["top_k_drop:k=9"] == pytest.approx(table[-1] - table[0])
    if len(set(phi)) == 7:
        assert found["top_k_drop"] == pytest.approx(drop_of(table, [phi.argmax()]))
        assert found["top_k_drop:k=3"] == pytest.approx(drop_of(table, np.argsort(-phi)[:3]))


def test_lds_takes_masks_that_no_method_has_seen():
    seen, weights = [], np.random.default_rng(0).normal(size=40)
    probe = incompat.Probe(incompat.Game(lambda kept: seen.extend(kept) or np.tanh(kept @ weights / 4), 40))
    seen.clear()
    phi = probe.explain("context_cite").values
    of_method = {mask.tobytes() for mask in seen if 0 < mask.sum() < 40}
    seen.clear()
    found = probe.score("lds:samples=500", phi).value
    kept = np.array(seen)
    assert (len(of_method), len(kept)) == (64, 500)
    assert of_method.isdisjoint(mask.tobytes() for mask in kept)
    assert kept.mean() == pytest.approx(0.5, abs=0.02)
    assert found == pytest.approx(spearmanr(kept @ phi, kept @ weights).statistic, abs=1e-9)


@pytest.mark.parametrize("k", [1, 3])
def test_the_floor_and_best_of_the_drop_are_those_by_enumeration(k):
    table = like_an_answer(8, 1)
    drops = [drop_of(table, removed) for removed in combinations(range(8), k)]
    ceiling = study(table, f"top_k_drop:k={k}").ceiling(f"top_k_drop:k={k}")
    assert (ceiling.floor, ceiling.best) == pytest.approx((np.mean(drops), max(drops)))
    assert ceiling.certainty == "exact"


def evolved(merit, features, seed):
    """The highest merit that a general optimiser finds. `merit` takes one attribution in each column."""
    options = {"popsize": 20, "maxiter": 250, "tol": 0, "polish": False, "updating": "deferred", "vectorized": True}
    return -differential_evolution(lambda phis: -merit(phis), [(-1, 1)] * features, seed=seed, **options).fun


def lds_of(table, phis):
    ranks = rankdata(np.c_[table, all_masks(len(phis)) @ phis], axis=0)
    ranks = (ranks - ranks.mean(0)) / ranks.std(0)
    return ranks[:, 0] @ ranks[:, 1:] / len(ranks)


@pytest.mark.parametrize(("features", "seed"), [(5, 0), (6, 1), (7, 2), (8, 3)])
def test_the_best_lds_and_its_trade_off_hold_against_a_general_optimiser(features, seed):
    table = like_an_answer(features, seed)
    result = study(table, "lds,top_k_drop:k=2")
    lds, drop = result.ceiling("lds"), result.ceiling("top_k_drop:k=2")
    assert (lds.floor, lds.certainty) == (0, "found")
    assert lds.best == pytest.approx(spearmanr((all_masks(features) @ lds.attribution).round(12), table).statistic)
    assert lds.best >= evolved(lambda phis: lds_of(table, phis), features, seed) - 1e-3

    def joint_share(phis):
        drops = np.array([drop_of(table, top) for top in np.argsort(-phis, axis=0)[:2].T])
        return (lds_of(table, phis) / lds.best + (drops - drop.floor) / (drop.best - drop.floor)) / 2

    assert result.tradeoff("lds", "top_k_drop:k=2").joint_share >= evolved(joint_share, features, seed) - 1e-3


def test_a_monotone_function_of_a_sum_has_no_conflict():
    table = -np.logaddexp(0, 1 - all_masks(7) @ np.random.default_rng(0).normal(size=7))
    result = study(table, "lds,top_k_drop:k=2")
    assert result.ceiling("lds").best == pytest.approx(1, abs=1e-4)
    assert result.tradeoff("lds", "top_k_drop:k=2").verdict == "compatible"


@pytest.mark.parametrize("features", [6, 30])
def test_where_one_source_alone_matters_the_best_lds_is_one(features):
    game = incompat.Game(lambda kept: 4.0 * kept[:, 2] - 5, features)
    result = incompat.report(game, scores="lds", methods="random", metrics="none", progress=False).input(0)
    assert result.ceiling("lds").best == pytest.approx(1)


def test_noise_on_drawn_masks_has_no_best_lds():
    tables = (np.random.default_rng(seed).normal(size=2**14) for seed in range(10))
    assert sum(study(table, "lds").ceiling("lds").has_signal for table in tables) <= 1


@pytest.mark.parametrize(("features", "masks"), [(8, 64), (12, 32), (100, 64)])
@pytest.mark.parametrize("scale", ["none", "standard"])
def test_context_cite_is_scikit_learns_lasso(features, masks, scale):
    rng = np.random.default_rng(features)
    weights, kept = rng.normal(size=features) ** 3 / 4, rng.random((masks, features)) < 0.5
    np.save("masks.npy", kept)

    def log_odds(kept):
        return kept @ weights - 2 * kept[:, 0] * kept[:, 1] - weights.sum() / 2

    game = incompat.Game(lambda kept: -np.logaddexp(0, -log_odds(kept)), features)
    found = incompat.explain(game, f"context_cite:masks=masks.npy:outputs=log_probabilities:scale={scale}").values
    spreads = kept.std(0) if scale == "standard" else 1
    expected = Lasso(alpha=0.01, tol=1e-14, max_iter=10**6).fit(kept / spreads, log_odds(kept)).coef_ / spreads
    assert found == pytest.approx(expected, abs=1e-6)


def test_context_cite_refuses_outputs_that_are_no_log_probabilities():
    with pytest.raises(incompat.InvalidInput, match="no log-probability"):
        incompat.explain(incompat.Game(np.arange(8.0), 3), "context_cite:outputs=log_probabilities")
