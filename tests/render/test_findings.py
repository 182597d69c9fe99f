"""The findings that report.json holds, and the terminal's text, which shows them."""

from itertools import pairwise

import numpy as np
import pytest

import incompat
from helpers import report_in, tool
from mask_models import CORRELATIONS, study
from shown_findings import EFFECTS, STORED_RUNS, assert_shown, stored_run, with_a_rare_method


def additive(rows):
    return rows @ EFFECTS


def one_line(text):
    return " ".join(text.split())


def test_the_demo_fits_a_terminal_and_says_each_thing_once():
    printed = tool("demo", "--out", "out").stdout
    report = report_in("out")
    assert_shown(report["findings"], printed)
    assert max(map(len, printed.splitlines())) <= 100
    columns = " ".join(line for line, below in pairwise(printed.splitlines()) if below.startswith("  better is"))
    assert sorted(columns.split()) == sorted(ranking["metric"] for ranking in report["inputs"][0]["rankings"])


def test_a_method_with_values_on_few_inputs_is_not_the_best():
    report = with_a_rare_method()
    (pair,) = report.data["summary"]["tradeoffs"]
    own = {method["name"]: method["own"] for method in pair["methods"]}
    assert (own["rare"]["n"], own["rough"]["n"]) == (2, 12)
    assert own["rare"]["mean"] < 0.02 < own["rough"]["mean"]

    findings = report.data["findings"]
    assert findings["best_method"] == "rough"
    assert findings["headline"].endswith("most of the best method's gap is its own")
    assert "the best method, rough," in pair["finding"]
    assert findings["tradeoffs"][0]["methods"][-1] == "rare"
    assert "rare is not compared, since it has values on only 2 inputs of 12" in one_line(str(report))
    assert "has no rank" in findings["own_methods"][0]
    assert_shown(findings, str(report))


@pytest.mark.parametrize("inputs", [1, 5])
def test_the_terminal_starts_with_the_users_own_methods(inputs):
    def backward(batch, target):
        return -batch * EFFECTS

    # Occlusion is exact on an additive model, so it beats a rough map, which beats the effects in reverse.
    rows = 1 + 0.1 * np.random.default_rng(0).random((inputs, len(EFFECTS)))
    maps = {"rough": rows * np.sqrt(EFFECTS)}
    options = {"methods": ["occlusion", backward, "random"], "attributions": maps, "stack": True}
    report = study(additive, rows, CORRELATIONS, **options)
    both = "deletion_correlation and insertion_correlation"
    last, middle = report.data["findings"]["own_methods"]
    assert last.startswith(f"Your method, backward, ranks 3rd of 3 on {both}. It is not clearly better than a control")
    assert middle.startswith(f"Your method, rough, ranks 2nd of 3 on {both}.")
    assert [one_line(part) for part in str(report).split("\n\n")[1:3]] == [last, middle]

    gap = next(one for one in report.data["summary"]["tradeoffs"][0]["methods"] if one["name"] == "rough")
    assert f"a mean share of {np.mean([share['mean'] for share in gap['shares']]):.2f}" in middle


def test_the_negligible_gap_decides_the_headline():
    def headline(**options):
        maps = {"rough": np.sqrt(EFFECTS)}
        report = study(additive, len(EFFECTS), CORRELATIONS, methods="none", attributions=maps, **options)
        assert_shown(report.data["findings"], str(report))
        return report.data["findings"]["headline"]

    assert headline(negligible=1e-4).endswith("most of the best method's gap is its own")
    assert headline(negligible=0.5).endswith("rough is about as good as any attribution")


def test_of_many_pairs_the_first_and_the_worst_are_shown():
    scores = [f"deletion_auc:output=logit:steps={steps}" for steps in (2, 3, 4, 5, 6)]
    report = study(additive, len(EFFECTS), [*scores, *CORRELATIONS])
    findings, pairs = report.data["findings"], report.data["inputs"][0]["tradeoffs"]
    *shown, together = (statement["position"] for statement in findings["tradeoffs"])
    others = [statement["position"] for statement in findings["other_tradeoffs"]]
    assert (len(shown), shown[0], together, sorted(shown + others)) == (6, 0, None, list(range(21)))
    assert max(pairs[i]["joint_share"] for i in shown[1:]) <= min(pairs[i]["joint_share"] for i in others)
    assert max(map(len, str(report).splitlines())) <= 100


@pytest.mark.parametrize("name", STORED_RUNS)
def test_a_stored_folder_gets_findings(name):
    report = incompat.merge(stored_run(name))
    assert_shown(report.data["findings"], str(report))
    assert len(report.data["findings"]["pairs"]) >= len(report.data["summary"]["pairs"]) > 0
