"""`compare` on two runs: its numbers against SciPy's, what it finds and does not, and what it refuses."""

import html
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

import incompat
from helpers import refusal, strict_json, tool

WEIGHTS = np.array([3.0, 2.0, 1.0, 0.5, -1.0, 0.2])
ROWS = np.random.default_rng(0).normal(1, 0.5, (24, 6))
SCORES = ["deletion_auc", "insertion_auc"]


def additive(x):
    return x @ WEIGHTS + 0.3 * x[:, 0] * x[:, 1]


def tangled(x):
    return x @ WEIGHTS[::-1] + 4 * np.maximum(x[:, 3], x[:, 4]) * x[:, 5]


def fixed_maps(rows):
    return {"forward": rows * WEIGHTS, "backward": rows * WEIGHTS[::-1]}


def run(model=additive, rows=ROWS, **more):
    defaults = {
        "methods": ["occlusion", "random"],
        "scores": SCORES,
        "metrics": [],
        "other_baseline": "none",
        "progress": False,
    }
    return incompat.report(model, rows, **defaults | more)


@pytest.fixture(scope="module")
def runs():
    return [run(model, attributions=fixed_maps(ROWS)) for model in (additive, tangled)]


def values_of(report, read):
    return np.array([read(report.input(i)) for i in range(len(report.input_names))])


def change_of(comparison, quantity, score, method=None):
    (row,) = (one for one in comparison.changes if (one.quantity, one.score, one.method) == (quantity, score, method))
    return row


@pytest.mark.parametrize(
    ("quantity", "method", "read"),
    [
        ("score", "random", lambda result: result.method("random").score("deletion_auc").value),
        ("floor", None, lambda result: result.ceiling("deletion_auc").floor),
        ("best", None, lambda result: result.ceiling("deletion_auc").best),
    ],
)
def test_a_mean_gets_a_paired_t_test(runs, quantity, method, read):
    first, second = (values_of(report, read) for report in runs)
    expected = stats.ttest_rel(second, first)
    row = change_of(incompat.compare(*runs), quantity, "deletion_auc", method)
    assert (row.first, row.second, row.p) == pytest.approx((first.mean(), second.mean(), expected.pvalue), rel=1e-6)
    assert (row.low, row.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_a_share_is_a_ratio_of_means_with_paired_resamples(runs):
    def parts(result):
        ceiling = result.ceiling("insertion_auc")
        return result.method("forward").score("insertion_auc").value - ceiling.floor, ceiling.best - ceiling.floor

    def change(rise, span, later_rise, later_span, axis=-1):
        return later_rise.sum(axis) / later_span.sum(axis) - rise.sum(axis) / span.sum(axis)

    columns = [column for report in runs for column in values_of(report, parts).T]
    error = stats.bootstrap(columns, change, paired=True, method="basic", rng=0).standard_error
    row = change_of(incompat.compare(*runs), "share", "insertion_auc", "forward")
    assert row.change == pytest.approx(change(*columns))
    assert row.high - row.change == pytest.approx(stats.t.ppf(0.975, 23) * error * np.sqrt(24 / 23), rel=0.1)


def test_joint_shares_are_the_reports_own_and_p_is_corrected_over_all(runs):
    comparison = incompat.compare(*runs)
    row = change_of(comparison, "joint_share", "+".join(SCORES))
    own = [report.data["summary"]["tradeoffs"][0]["joint_share"]["mean"] for report in runs]
    assert [row.first, row.second] == pytest.approx(own)
    table = comparison.table().sort_values("p")
    holm = np.minimum(1, np.maximum.accumulate(table["p"].to_numpy() * np.arange(len(table), 0, -1)))
    assert table["p_holm"].to_numpy() == pytest.approx(holm)
    assert f"{table['clear'].sum()} of {len(table)} numbers" in comparison.headline


def test_a_planted_reversal_is_found(runs):
    comparison = incompat.compare(*runs)
    clear = {(swap.score, swap.ahead_in_first, swap.ahead_in_second) for swap in comparison.swaps if swap.clear}
    assert {(score, "forward", "backward") for score in SCORES} <= clear
    assert [order.verdict for order in comparison.orders] == ["reverses", "reverses"]
    share = change_of(comparison, "share", "deletion_auc", "forward")
    assert share.clear
    assert share.high < 0


def test_another_seed_shows_no_change():
    methods = ["occlusion", "kernel_shap:samples=40", "random"]
    seeded = [
        run(tangled, methods=methods, scores=[*SCORES, "deletion_correlation"], samples=64, seed=i) for i in range(12)
    ]
    comparisons = [incompat.compare(*seeded[i : i + 2]) for i in range(0, 12, 2)]
    assert all(any(row.change != 0 for row in comparison.changes) for comparison in comparisons)
    # At a level of 5%, two false findings in six have a chance of 3%.
    assert sum("no clear change" not in comparison.headline for comparison in comparisons) <= 1
    assert not any(swap.clear for comparison in comparisons for swap in comparison.swaps)
    assert "seed (0, then 1)" in str(comparisons[0])


def test_one_input_has_no_interval_and_a_searched_best_is_marked():
    wide = np.linspace(1, 2, 24)[None]
    first, second = (run(lambda x: (x**2).sum(1) ** 2, wide, search=256, baseline=value) for value in (0, 0.5))
    comparison = incompat.compare(first, second)
    assert "no interval over inputs" in comparison.headline
    assert comparison.table()[["low", "high", "p", "p_holm"]].isna().all(axis=None)
    assert {row.quantity for row in comparison.changes if row.found} == {"best", "share", "joint_share"}
    assert "best (found)" in comparison.html()


def test_what_only_one_run_has_is_named(runs):
    comparison = incompat.compare(runs[0], run(baseline="mean", methods=["occlusion"], scores=SCORES[:1]))
    assert set(comparison.data["first"]["own_methods"]) == {"random", "forward", "backward"}
    assert "Only the first run has these scores: insertion_auc" in str(comparison)
    assert "baseline" in [setting["name"] for setting in comparison.data["settings"]]
    assert comparison.table("swaps").empty


@pytest.mark.parametrize(
    ("model", "rows", "cause"),
    [
        (additive, ROWS[:4], "only the first has 2 inputs"),
        (additive, ROWS[6:12], "has other values"),
        (tangled, ROWS[[0, 1, 2, 9, 4, 5]], "'input-3' has other values"),
        (tangled, ROWS[5::-1], "is the first run's"),
    ],
)
def test_other_inputs_are_refused(model, rows, cause):
    with pytest.raises(incompat.InvalidInput, match=cause):
        incompat.compare(run(rows=ROWS[:6]), run(model, rows))


def test_another_model_may_prepare_its_inputs_otherwise():
    comparison = incompat.compare(run(rows=ROWS[:6]), run(tangled, 2 * ROWS[:6]))
    assert "paired by name alone" in " ".join(str(comparison).split())


def test_names_stay_text_and_other_peoples_files_stay():
    name = "<b>mine"
    report = run(rows=ROWS[:4], attributions={name: ROWS[:4]})
    comparison = incompat.compare(report, report)
    assert {(row.change, row.p) for row in comparison.changes} == {(0, 1)}
    assert name not in comparison.html()
    assert name in html.unescape(comparison.html())
    for _ in range(2):
        comparison.save("out")
    Path("out/comparison.html").write_text("mine")
    with pytest.raises(incompat.InvalidInput, match="left alone"):
        comparison.save("out")
    assert Path("out/comparison.html").read_text() == "mine"


def test_the_command_compares_folders_and_notes_other_targets():
    torch.manual_seed(0)
    torch.jit.script(torch.nn.Linear(6, 2).eval()).save("model.pt")
    np.save("rows.npy", ROWS[:5].astype(np.float32))
    words = ("report", "--model", "model.pt", "--input", "rows.npy", "--stack", "yes", "--methods", "occlusion,random")
    for target in "01":
        tool(*words, "--scores", "deletion_auc", "--target", target, "--out", target)
    printed = strict_json(tool("compare", "0", "1", "--out", "both", "--json").stdout)
    assert printed == strict_json(Path("both/comparison.json").read_text()) == incompat.compare("0", "1").data
    assert len(printed["other_targets"]) == 5
    assert "different targets on 5 of 5 inputs" in tool("compare", "0", "1").stdout
    assert "two run folders" in refusal("compare", "0")
