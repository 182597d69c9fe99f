"""Paired tests between methods, shared wins, and the counts beside means."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import spatial, stats

import incompat

ROWS = np.random.default_rng(0).normal(size=(14, 6))
WEIGHTS = np.array([0.9, -0.6, 0.4, 0.3, -0.2, 0.1])
EXACT = ROWS * WEIGHTS
NUMBERS = ["difference", "low", "high", "p", "p_holm"]


def curved(rows):
    return np.tanh(rows @ WEIGHTS) + 0.2 * rows[:, 0] * rows[:, 1]


def classes(rows):
    return np.stack([rows @ WEIGHTS, -rows @ WEIGHTS], axis=1)


def report_on(maps, scores="deletion_auc", rows=ROWS, model=curved, **more):
    options = {"methods": "none", "metrics": "none", "returns": "values", "search": 0, "stack": True, "progress": False}
    return incompat.report(model, rows, attributions=maps, scores=scores, **options | more)


def blurred(noise, seed=1):
    return EXACT + noise * np.random.default_rng(seed).normal(size=ROWS.shape)


def holm(values):
    """The least level at which Holm's steps reach each hypothesis."""
    values = np.asarray(values)
    return [min(1, max(q * np.sum(values >= q) for q in values if q <= p)) for p in values]


def test_differences_are_scipys_paired_tests_on_the_inputs_that_both_have():
    patchy = blurred(0.5, 2)
    patchy[:5] = 0  # a constant map has no correlation
    maps = {"rough": blurred(1), "exact": EXACT, "patchy": patchy, "near": blurred(0.2, 3)}
    scores = ["insertion_auc", "deletion_correlation"]
    report = report_on(maps, scores, out="run")
    table = report.table("differences")
    assert table[["score", "first", "second"]].to_numpy().tolist() == [
        [score, *pair] for score in scores for pair in itertools.combinations(maps, 2)
    ]
    values = report.table("methods").pivot_table("score", ["metric", "input"], "method")
    for row in table.itertuples():
        first, second = values.loc[row.score][[row.first, row.second]].dropna().to_numpy(float).T
        test = stats.ttest_rel(first, second)
        assert [row.difference, row.low, row.high] == approx([np.mean(first - second), *test.confidence_interval()])
        assert (row.p, row.n) == (approx(test.pvalue, rel=1e-9, abs=0), len(first))
    assert set(table["n"]) == {9, 14}
    for _, rows in table.groupby("score"):
        assert rows["p_holm"].tolist() == approx(holm(rows["p"]), rel=1e-9, abs=0)
    assert table["p_holm_all"].tolist() == approx(holm(table["p"]), rel=1e-9, abs=0)
    assert incompat.merge("run").table("differences").equals(table)
    assert "data" not in vars(report)
    assert report.table("paper").loc[list(maps), "deletion_correlation_n"].tolist() == [14, 14, 9, 14]
    assert report.table("families")["faithfulness_n"].to_dict() == {"rough": 28, "exact": 28, "patchy": 23, "near": 28}


def test_rounding_is_no_difference_and_one_input_has_no_test():
    table = report_on({"mine": EXACT, "scaled": EXACT / 3}, "deletion_correlation").table("differences")
    assert table[NUMBERS].to_numpy().tolist() == [[0, 0, 0, 1, 1]]
    one = report_on({"mine": EXACT[:1], "reversed": -EXACT[:1]}, rows=ROWS[:1]).table("differences")
    assert one[NUMBERS].isna().to_numpy().tolist() == [[False, True, True, True, True]]
    assert "p_holm" in report_on({"mine": EXACT}).table("differences").columns


def test_a_difference_without_spread_is_certain():
    rows = np.tile(ROWS[0], (3, 1))
    [row] = report_on({"mine": rows * WEIGHTS, "other": -rows * WEIGHTS}, rows=rows).table("differences").itertuples()
    assert (row.p, row.low, row.high) == (0, approx(row.difference), approx(row.difference))


def test_two_seeds_of_one_method_seldom_differ():
    """Disjoint pairs of seeds stand for runs."""
    maps = {f"seed{seed}": blurred(1, seed) for seed in range(200)}
    table = report_on(maps, "gini_sparseness").table("differences").set_index(["first", "second"])
    runs = table.loc[list(zip(list(maps)[::2], list(maps)[1::2], strict=True))]
    assert (runs["p"] < 0.05).sum() <= stats.binom.ppf(0.99, len(runs), 0.05)
    assert (table["p"] < 0.05).mean() == approx(0.05, abs=0.025)
    assert not (table["p_holm"] < 0.05).any()


def test_scores_of_the_data_set_are_tested_only_where_inputs_are_independent():
    report = report_on(
        {"mine": EXACT, "rough": blurred(2)}, ["sensitivity_n", "consistency:k=1"], model=classes, returns="logits"
    )
    table = report.table("differences")
    means = report.table("ranking").pivot_table("mean", "metric", "name").loc[table["score"]]
    assert table["difference"].tolist() == approx((means["mine"] - means["rough"]).tolist())
    assert table["p"].notna().tolist() == table["low"].notna().tolist() == [True, False]


@pytest.mark.parametrize("order", [1, -1])
def test_ties_share_their_wins_on_scores_and_metrics(order):
    maps = {"mine": EXACT, "scaled": EXACT / 3, "third": EXACT * 7, "reversed": -EXACT}
    more = {"model": lambda rows: rows @ WEIGHTS, "metrics": ["deletion_infidelity", "insertion_infidelity"]}
    report = report_on(dict(list(maps.items())[::order]), ["deletion_auc", "deletion_correlation"], **more)
    wins = report.table("ranking").pivot_table("wins", "metric", "name")[list(maps)]
    assert wins.to_numpy() == approx(np.tile([14 / 3, 14 / 3, 14 / 3, 0], (4, 1)))
    assert "(4.7)" in str(report)


def test_a_large_constant_in_the_output_makes_no_tie():
    report = report_on({"mine": EXACT, "reversed": -EXACT}, model=lambda rows: rows @ WEIGHTS + 1e7, search="exact")
    assert report.table("ranking").set_index("name")["wins"].to_dict() == {"mine": 14, "reversed": 0}


def test_shares_of_neighbours_are_those_of_all_pairs():
    rows = np.random.default_rng(2).normal(size=(70, 6))
    maps = rows * WEIGHTS
    report = report_on(
        {"mine": maps}, ["neighbour_sufficiency:reach=0.3", "consistency:k=1"], rows, classes, returns="logits"
    )
    predicted, others = classes(rows).argmax(1), ~np.eye(len(rows), dtype=bool)
    distances = spatial.distance.squareform(spatial.distance.pdist(stats.zscore(abs(maps))))
    largest = abs(maps).argmax(1)
    codes = (largest + 1) * np.sign(maps[np.arange(len(rows)), largest])
    expected = [
        np.mean((near & (predicted[:, None] == predicted)).sum(1) / np.maximum(1, near.sum(1)))
        for near in (others & (distances <= 0.3 * distances.max()), others & (codes[:, None] == codes))
    ]
    assert sorted(report.table("ranking")["mean"]) == approx(sorted(expected))


def test_one_inputs_results_need_no_other_record():
    areas, metrics = ["deletion_auc", "insertion_auc"], ["deletion_infidelity", "insertion_infidelity"]
    report = report_on({"mine": EXACT[:3]}, areas, ROWS[:3], metrics=metrics, search="exact", out="run")
    expected = report.input(1)
    for name in report.input_names[::2]:
        Path(f"run/done/{name}.json").unlink()
    assert report.tradeoff(*areas, 1)["joint_share"] == expected.tradeoff(*areas).joint_share
    assert report.pair(*metrics, 1)["index"] == expected.pair(*metrics).index
    assert report.attribution("mine", 1) == approx(EXACT[1])
