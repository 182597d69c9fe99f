"""A finding claims no more than was shown."""

import numpy as np
import pytest

import incompat
from mask_models import AREAS, CORRELATIONS, network, study
from shown_findings import add_resolutions, assert_shown, edited, take_room

ROWS = np.random.default_rng(0).normal(size=(6, 5))
LOGITS = np.random.default_rng(1).normal(size=(5, 3))


def on(inputs, scores=AREAS, **options):
    return study(network(5), ROWS[:inputs], scores, stack=True, **options)


def shown(report):
    """The terminal's text on one line, once it is known to hold the findings and to fit."""
    text = str(report)
    assert_shown(report.findings, text)
    assert max(map(len, text.splitlines())) <= 100
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scores": "deletion_auc"}, "on the probability; the methods explain the logit"),
        ({"scores": "deletion_auc", "methods": "none"}, "on the probability"),
        ({"scores": "deletion_auc:output=logit,entropy"}, "on the logit"),
        ({"scores": "deletion_auc,mu_fidelity"}, "on the probability for deletion_auc, and on the logit for the rest"),
        (
            {"scores": "deletion_auc", "metrics": "deletion_infidelity", "output": "log_odds"},
            "on the probability for deletion_auc, and on the log odds for the rest",
        ),
        ({"scores": "deletion_auc", "returns": "values"}, "on the value"),
        (
            {"scores": "sufficiency:output=logit:baseline=1"},
            "on the logit; sufficiency:output=logit:baseline=1 has its own baseline",
        ),
    ],
)
def test_the_heading_names_the_output_that_is_read(options, words):
    options = {"methods": "occlusion", "metrics": "none", "returns": "logits", "target": 0, **options}
    report = incompat.report(lambda x: x @ LOGITS, ROWS[0], progress=False, **options)
    assert report.input(0).setting == f"5 entries, baseline zero, {words}"
    assert report.findings["setting"].startswith(report.input(0).setting)


@pytest.mark.parametrize(
    ("joint_shares", "own", "certainty", "ending"),
    [
        (
            [0.9, 0.99] * 3,
            [0.1, 0.005] * 3,
            "exact",
            "not clear whether the larger part of the best method's gap is its own",
        ),
        ([0.7, 0.72] * 3, [0.1, 0.11] * 3, "exact", "most of the best method's gap is unavoidable"),
        ([0.7, 0.72] * 3, [0.1, 0.11] * 3, "found", "most of the best method's gap is not closed by the search"),
        ([0.9, 0.92] * 3, [0.3, 0.31] * 3, "found", "most of the best method's gap is its own"),
    ],
)
def test_the_headline_needs_the_intervals_to_lie_apart(joint_shares, own, certainty, ending):
    def set_gaps(entry):
        joint, gap = gaps[entry["name"]]
        for ceiling in entry["ceilings"]:
            ceiling.update(floor=0, best=1, shares={"occlusion": joint - gap})
        entry["tradeoffs"][0].update(joint_share=joint, joint_scores=[joint, joint], certainty=certainty)

    report = on(6, methods="occlusion")
    gaps = dict(zip(report.input_names, zip(joint_shares, own, strict=True), strict=True))
    assert edited(report, set_gaps).headline.endswith(ending)


@pytest.mark.parametrize("inputs", [1, 3])
def test_without_a_method_of_the_users_the_best_comes_first(inputs):
    report = on(inputs, [*AREAS, *CORRELATIONS], methods="occlusion,lime,random")
    standing = report.findings["best_standing"]
    assert standing.startswith(f"The best method, {report.findings['best_method']}, ranks ")
    gap = min(report.data["summary"]["tradeoffs"][0]["methods"], key=lambda one: one["own"]["mean"])
    assert f"is its own, and {gap['unavoidable']['mean']:.2f} is unavoidable" in standing
    text = shown(report)
    assert text.index(standing) < text.index(report.headline)
    assert sum(pair["text"] in text for pair in report.findings["tradeoffs"]) == 1


def test_one_score_gives_a_standing_too():
    report = on(1, AREAS[:1], attributions={"mine": ROWS[:1]})
    share = report.data["inputs"][0]["ceilings"][0]["shares"]["mine"]
    assert f"has a share of {share:.2f} on {AREAS[0]}" in report.findings["own_methods"][0]


@pytest.mark.parametrize("inputs", [1, 3])
def test_a_score_without_room_shows_no_share_and_no_conflict(inputs):
    whole = on(inputs, methods="occlusion,lime")
    report = edited(whole, lambda entry: take_room(entry, AREAS[0]))
    text = shown(report)
    assert f"{AREAS[0]} has no room" in text
    assert AREAS[0] not in report.findings["best_standing"]
    assert set(report.table("shares")["score"]) == {AREAS[1]}
    sliver = f"{whole.table('shares')['share'][0]:.2f}"
    cell = f"({sliver})" if inputs == 1 else f" {sliver} ("
    assert text.count(cell) < shown(whole).count(cell)
    (pair,) = report.data["summary"]["tradeoffs"]
    assert (pair["verdicts"], pair["mean"], pair["methods"], pair["frontier"]) == ({"no room": inputs}, None, [], [])
    assert "no room" in report.latex()
    assert "no room" in report.svg()


@pytest.mark.parametrize("inputs", [1, 3])
def test_the_shares_at_each_resolution(inputs):
    report = edited(on(inputs), add_resolutions)
    joint = report.data["summary"]["tradeoffs"][0]["mean"]
    heads, pair, first, _ = report.findings["resolutions"]["rows"]
    assert heads[1:] == ["1×2", "2×2", "5 features"]
    assert pair[1:] == [f"{fraction * joint:.2f}" for fraction in (0.5, 0.75, 1)]
    assert first == [AREAS[0], "0.50", "0.75", "1.00"]
    assert "with 1×2 cells" in shown(report)
    assert report.table("resolutions")["grid"][:2].tolist() == ["1x2", "2x2"]


def rescored(name, own, other):
    return {
        "name": name,
        "scores": dict(zip(AREAS, own, strict=True)),
        "other_scores": dict(zip(AREAS, other, strict=True)),
    }


@pytest.mark.parametrize(
    ("own", "other", "holds"),
    [
        ((-9, 9), (-5, 5), ["leads", "leads"]),
        ((-9, 9), (5, 5), ["exploits", "leads"]),
        ((-9, -9), (0, -5), ["level", "trails"]),
    ],
)
def test_a_best_under_another_baseline(own, other, holds):
    def change(entry):
        attributions = [rescored("best-" + "+".join(AREAS), own, other), rescored("occlusion", (0, 0), (0, 0))]
        entry["other_baseline"] = {"baseline": "blur", "attributions": attributions}

    report = edited(on(1), change)
    assert [row[-1] for row in report.findings["other_baseline"]["rows"][1:]] == holds
    assert ("has exploited" in shown(report)) == ("exploits" in holds)
    assert report.table("other_baseline")["other"].tolist() == [*other, 0, 0]


def test_a_best_is_held_against_methods_on_the_same_inputs():
    def change(entry):
        # Each method leads on one input. The best is 2 ahead on each, though its mean is behind one of theirs.
        method, level = {names[0]: ("occlusion", 0), names[1]: ("lime", 100)}[entry["name"]]
        best = rescored("best-" + "+".join(AREAS), (0, 9), (-level - 2, level + 2))
        entry["other_baseline"] = {
            "baseline": "blur",
            "attributions": [best, rescored(method, (1, 8), (-level, level))],
        }

    report = on(2, methods="occlusion,lime")
    names = report.input_names
    report = edited(report, change)
    found = report.data["summary"]["other_baseline"][1]
    assert (found["other"]["mean"], found["rival"]["mean"], found["other_lead"]["mean"]) == (52, 50, 2)
    assert "still leads the methods" in shown(report)
