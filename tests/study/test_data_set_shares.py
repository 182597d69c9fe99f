"""Shares over a data set, against ratios of means that are worked from the definitions."""

import numpy as np
import pytest
import scipy.stats
from pytest import approx  # noqa: PT013

from mask_models import AREAS, CORRELATIONS, all_orders, areas_of, network, study
from shown_findings import add_resolutions, edited, take_room

D = 5
MODEL = network(D, 1)
ROWS = np.random.default_rng(0).normal(size=(30, D)) * np.geomspace(0.1, 3, 30)[:, None]


def by_definition(rows):
    """For each input: the floor, the best, the joint best and the rows' own order, each on both areas."""
    found = []
    for row in rows:
        areas = areas_of(MODEL, row, all_orders(D))
        floor, best = areas.mean(0), np.array([areas[:, 0].min(), areas[:, 1].max()])
        joint = areas[((areas - floor) / (best - floor)).mean(1).argmax()]
        found.append([floor, best, joint, areas_of(MODEL, row, np.argsort(-row)[None])[0]])
    return np.array(found).transpose(1, 0, 2)


def on(rows, scores=AREAS, model=MODEL, **options):
    return study(model, rows, scores, stack=True, methods="none", attributions={"mine": rows}, **options)


def assert_follows_from_the_table(report, score):
    means = report.table("paper")[score]
    share = report.table("shares").set_index(["score", "method"]).loc[(score, "mine"), "share"]
    assert share == approx((means["mine"] - means["floor"]) / (means["best"] - means["floor"]))
    return share


def test_shares_and_gaps_are_ratios_of_means():
    floor, best, joint, mine = by_definition(ROWS)
    joint_shares, shares = ((one - floor).mean(0) / (best - floor).mean(0) for one in (joint, mine))
    report = on(ROWS)
    assert [assert_follows_from_the_table(report, score) for score in AREAS] == approx(shares)
    (pair,) = report.data["summary"]["tradeoffs"]
    (gap,) = pair["methods"]
    assert (pair["joint_shares"], pair["mean"]) == (approx(joint_shares), approx(joint_shares.mean()))
    assert [share["mean"] for share in gap["shares"]] == approx(shares)
    assert (gap["own"]["mean"], gap["unavoidable"]["mean"]) == approx((pair["mean"] - shares.mean(), 1 - pair["mean"]))
    assert gap["shares"][0]["median"] == approx(np.median(((mine - floor) / (best - floor))[:, 0]))
    assert [pair["frontier"][0]["second"], pair["frontier"][-1]["first"]] == approx([1, 1])
    assert max(point["first"] + point["second"] for point in pair["frontier"]) >= 2 * pair["mean"] - 1e-12

    plain = scipy.stats.bootstrap(
        ((mine - floor)[:, 0], (best - floor)[:, 0]),
        lambda rise, span, axis: rise.sum(axis) / span.sum(axis),
        paired=True,
        method="percentile",
        rng=0,
    ).confidence_interval
    width = plain.high - plain.low
    assert (gap["shares"][0]["low"], gap["shares"][0]["high"]) == approx(plain, abs=0.12 * width)
    assert on(ROWS).data["summary"]["tradeoffs"] == [pair]


def test_a_folder_without_joint_scores_gives_the_same():
    def forget(entry):
        del entry["tradeoffs"][0]["joint_scores"]

    report = on(ROWS[::5])
    old, new = (one.data["summary"]["tradeoffs"][0] for one in (edited(report, forget), report))
    assert old["joint_shares"] == approx(new["joint_shares"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("scores", [AREAS, CORRELATIONS])
def test_a_flat_input_leaves_the_table_and_the_shares_in_step(scores):
    # The model is constant where the last feature is 0, so the first input is flat.
    rows = ROWS[::5].copy()
    rows[0, -1] = 0
    report = on(rows, scores, lambda x: 3 + MODEL(x) * (x[:, -1] != 0))
    shares = [assert_follows_from_the_table(report, score) for score in scores]
    summary = report.data["summary"]
    assert [share["mean"] for share in summary["tradeoffs"][0]["methods"][0]["shares"]] == approx(shares)
    assert summary["ceilings"][0]["best"]["n"] == (6 if scores == AREAS else 5)


def test_inputs_without_room_count_in_the_means_but_not_in_the_distribution():
    report = on(ROWS[::5])
    first = report.input_names[0]
    some = edited(report, lambda entry: entry["name"] == first and take_room(entry, AREAS[0]))
    before, after = (one.data["summary"]["tradeoffs"][0] for one in (report, some))
    assert (after["mean"], after["n"], after["verdicts"]["no room"]) == (approx(before["mean"]), 6, 1)
    assert after["median"] == approx(report.table("tradeoffs")["joint_share"][1:].median())
    assert some.data["summary"]["ceilings"][0]["without_room"] == 1


def test_an_input_without_a_joint_best_is_left_out_of_the_pair_and_said_to_be():
    def withhold(entry):
        if entry["name"] == report.input_names[0]:
            blank = {"joint_share": None, "estimate": None, "joint_scores": [], "frontier": [], "methods": []}
            entry["tradeoffs"][0].update(blank, verdict="too few draws")

    report = on(ROWS[10::4], CORRELATIONS)
    fewer = edited(report, withhold)
    assert fewer.data["summary"]["ceilings"] == report.data["summary"]["ceilings"]
    assert "over the 4 of 5 inputs with a joint best" in fewer.findings["own_methods"][0]


def test_a_method_that_passes_the_joint_bests_has_no_negative_gap():
    def spoil(entry):
        entry["tradeoffs"][0]["joint_scores"] = [one["floor"] for one in entry["ceilings"]]

    (pair,) = edited(study(MODEL, ROWS[::5], AREAS, stack=True), spoil).data["summary"]["tradeoffs"]
    occlusion = pair["methods"][0]
    assert (occlusion["name"], occlusion["own"]["mean"]) == ("occlusion", 0)
    assert pair["mean"] == approx(np.mean([share["mean"] for share in occlusion["shares"]]))


def test_resolutions_are_ratios_of_means_too():
    report = on(ROWS[::15])
    spans = np.array([one["ceilings"][0]["best"] - one["ceilings"][0]["floor"] for one in report.data["inputs"]])
    coarsest = dict(zip(report.input_names, (0.1, 0.6), strict=True))
    found = edited(report, lambda entry: add_resolutions(entry, (coarsest[entry["name"]], 0.75, 1)))
    levels = found.data["summary"]["ceilings"][0]["resolutions"]
    assert [level["share"]["mean"] for level in levels] == approx([spans @ [0.1, 0.6] / spans.sum(), 0.75, 1])
