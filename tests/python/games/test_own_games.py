"""incompat.Game in place of a model and an input."""

import itertools
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import incompat
from helpers import ROOT, silence
from incompat import Form, Game, InvalidInput

AREAS = ["deletion_auc", "insertion_auc"]
QUICK = {"scores": AREAS, "metrics": "deletion_infidelity", "methods": "occlusion", "samples": 64, "progress": False}
NAMES = list("abcde")
TABLE = np.random.default_rng(0).normal(size=32)
SHAPIQ = ROOT.parent / "shared/cases/games"


def from_table(masks):
    return TABLE[masks @ 2 ** np.arange(5)]


def shapley_values(table, d):
    """By the definition: the mean gain over all orders."""
    total = np.zeros(d)
    for order in itertools.permutations(range(d)):
        total[list(order)] += np.diff(table[np.r_[0, np.cumsum(2 ** np.array(order))]])
    return total / math.factorial(d)


def joint_share(table, d):
    """Of the two areas, by a dynamic programme over the sets of the highest features."""
    sizes = np.array([position.bit_count() for position in range(2**d)])

    def best_sum(gains):
        best = gains.copy()
        for size in range(1, d + 1):
            sets = np.flatnonzero(sizes == size)
            best[sets] += np.max([np.where(sets >> i & 1, best[sets ^ 1 << i], -np.inf) for i in range(d)], 0)
        return best[-1]

    # The two ends are the same for every order, so they cancel from a share.
    above_chance = table - (np.bincount(sizes, table) / np.bincount(sizes))[sizes]
    insertion, deletion = above_chance, -above_chance[::-1]
    return best_sum(insertion / best_sum(insertion) + deletion / best_sum(deletion)) / 2


def test_a_game_of_ten_lines_gets_a_whole_report():
    class Council(Game):
        def __init__(self):
            super().__init__(features=["north", "south", "east", "west", "isles"], name="council")

        def values(self, masks):
            return masks @ [5, 4, 3, 2, 1] >= 8

    with silence():
        report = incompat.report(Council(), out="out", progress=False)
    (entry,) = report.data["inputs"]
    assert (entry["name"], entry["feature_names"]) == ("council", ["north", "south", "east", "west", "isles"])
    table = np.array([sum(5 - i for i in range(5) if position >> i & 1) >= 8 for position in range(32)], float)
    assert report.tradeoff(*AREAS)["joint_share"] == pytest.approx(joint_share(table, 5))
    assert "isles" in Path("out/report.html").read_text()
    assert "deletion_auc" in str(report)


@pytest.mark.skipif(not SHAPIQ.exists(), reason="shapiq's games are absent")
@pytest.mark.parametrize("name", ["distilbert_1", "resnet_3", "vit_5"])
def test_exact_joint_shares_on_published_games(name):
    stored = np.load(SHAPIQ / f"{name}.npz")
    d = int(stored["n_players"])
    table = np.empty(2**d)
    table[stored["coalitions"] @ 2 ** np.arange(d)] = stored["values"] + stored["normalization_value"]
    report = incompat.report(Game(table, d), scores=AREAS, metrics="none", search="exact", progress=False)
    pair = report.tradeoff(*AREAS)
    assert (pair["joint_share"], pair["certainty"]) == (pytest.approx(joint_share(table, d), abs=1e-9), "exact")


def test_a_table_and_a_function_get_one_report_alone_and_in_a_list():
    options = {**QUICK, "methods": "random,hsic:samples=40"}
    alone = incompat.report(Game(TABLE, 5, name="it"), **options)
    listed = incompat.report([Game(TABLE[:8], 3), Game(from_table, 5, name="it")], **options)
    assert [entry["name"] for entry in listed.data["inputs"]] == ["input-0", "it"]
    assert listed.data["inputs"][1] == alone.data["inputs"][0]


def test_a_game_stands_for_two_arguments_in_every_call():
    game = Game(TABLE, NAMES)
    drops = TABLE[31] - TABLE[31 - 2 ** np.arange(5)]
    assert incompat.explain(game).values == pytest.approx(shapley_values(TABLE, 5))
    assert incompat.explain(game, "occlusion").values == pytest.approx(drops)
    assert incompat.explain([game], method="occlusion").feature_names == NAMES
    area = np.trapezoid(TABLE[[0, 1, 3, 7, 15, 31]], dx=0.2)
    ranks = [5, 4, 3, 2, 1]
    assert incompat.evaluate(game, ranks)["insertion_auc"] == pytest.approx(area)
    for found in (
        incompat.evaluate(game, ranks, "insertion_auc"),
        incompat.evaluate(game, ranks, metrics="insertion_auc"),
        incompat.evaluate(game, attribution=pd.Series(ranks, NAMES)[::-1], scores="insertion_auc"),
    ):
        assert found == {"insertion_auc": pytest.approx(area)}
    probe = incompat.Probe(game)
    assert (probe.game, probe.value, probe.base_value) == (game, TABLE[31], TABLE[0])
    assert probe.values([[0, 1, 1, 0, 0]]).tolist() == game.values([[0, 1, 1, 0, 0]]).tolist() == [TABLE[6]]


def test_classes_have_labels_and_probabilities():
    game = Game(np.c_[TABLE, np.zeros(32)], 5, returns="logits", labels=["yes", "no"])
    probe = incompat.Probe(game, target="no", output="probability")
    assert (probe.target, probe.value) == (1, pytest.approx(1 / (1 + np.exp(TABLE[31]))))


def test_own_methods_scores_metrics_and_maps():
    games = [Game(TABLE, NAMES), Game(TABLE[:8], ["c", "b", "a"])]

    def alone(game, target):
        return game.values(np.eye(game.features))

    def by_probe(probe):
        return probe.values(np.eye(probe.features))

    def distance(probe):
        return Form(np.eye(probe.features), np.ones(probe.features), probe.features)

    def width(attribution, model):
        return model.features + attribution[0]

    maps = [dict(zip(NAMES, range(5), strict=True)), {"a": 1, "b": 2, "c": 3}]
    report = incompat.report(
        games,
        methods=[alone, by_probe],
        metrics=[distance, "sparsity"],
        scores=[width, "deletion_auc", "relevance_mass"],
        attributions={"named": maps, "plain": [np.ones(5), np.arange(3)]},
        regions=[[1, 0, 0, 0, 0], [0, 0, 1]],
        progress=False,
    )
    assert report.attribution("alone", 1).tolist() == report.attribution("by_probe", 1).tolist() == [*TABLE[[1, 2, 4]]]
    assert report.attribution("named", 1).tolist() == [3, 2, 1]
    scores = {method["name"]: method["scores"] for method in report.data["inputs"][1]["methods"]}
    assert (scores["named"]["width"], scores["plain"]["distance"]) == (6, pytest.approx(2))
    assert scores["plain"]["relevance_mass"] == pytest.approx(2 / 3)


class Counting(Game):
    def __init__(self, table):
        super().__init__(features=10)
        self.table, self.masks = table, 0

    def values(self, masks):
        self.masks += len(masks)
        return self.table[masks @ 2 ** np.arange(10)]


def closure_on(table):
    return Game(lambda masks: table[masks @ 2 ** np.arange(10)], 10)


def best_area(game, **options):
    return incompat.report(game, search="exact", **{**QUICK, **options}).data["inputs"][0]["ceilings"][1]["best"]


WIDE = np.random.default_rng(1).random(1024)


def test_a_folder_resumes():
    game = Counting(WIDE)
    first = best_area(game, out="out")
    assert game.masks >= 1024
    for again in (game, Counting(WIDE.copy())):
        before = again.masks
        assert best_area(again, out="out") == first
        assert again.masks - before < 32


@pytest.mark.parametrize("make", [lambda table: Game(table, 10), Counting, closure_on])
def test_a_change_to_one_mask_is_never_missed(make):
    changed = WIDE.copy()
    changed[0b1100100111] = 50
    assert best_area(make(WIDE), out="out") < 1
    assert best_area(make(changed), out="out") == best_area(make(changed)) > 5


def test_a_change_to_the_code_is_never_missed():
    assert best_area(Game(lambda masks: 1 + (masks @ 2 ** np.arange(10) == 807) * 0.5, 10), out="out") == pytest.approx(
        1.05
    )
    assert best_area(Game(lambda masks: 1 + (masks @ 2 ** np.arange(10) == 807) * 2.0, 10), out="out") == pytest.approx(
        1.2
    )


def test_shards_merge_only_if_they_had_the_same_games():
    games = [Game(np.roll(TABLE, i), 5) for i in range(3)]
    for i in range(2):
        incompat.report(games, out=f"shard-{i}", shard=(i, 2), **QUICK)
    assert incompat.merge("shard-0", "shard-1").data["inputs"] == incompat.report(games, **QUICK).data["inputs"]
    incompat.report([*games[:2], Game(2 * np.roll(TABLE, 2), 5)], out="other", shard=(1, 2), **QUICK)
    with pytest.raises(InvalidInput, match="the inputs"):
        incompat.merge("shard-0", "other")


def test_games_and_their_results_pickle():
    for game in (Game(TABLE, NAMES), Game(from_table, NAMES)):
        report = incompat.report(pickle.loads(pickle.dumps(game)), **QUICK)
        assert pickle.loads(pickle.dumps(report)).data["inputs"] == incompat.report(game, **QUICK).data["inputs"]
    assert ">e<" in pickle.loads(pickle.dumps(incompat.explain(game))).svg()


def test_a_game_that_fails_is_one_failed_input_and_keeps_its_traceback():
    broken = Game(lambda masks: 1 / 0, 3)
    with pytest.warns(UserWarning, match="leaves out 1 that failed"):
        report = incompat.report([broken, Game(TABLE, 5)], **QUICK)
    assert "ZeroDivisionError" in report.data["failures"][0]["error"]
    with pytest.raises(InvalidInput) as caught:
        incompat.explain(broken)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_batch_limits_every_call():
    sizes = []
    incompat.report(Game(lambda masks: sizes.append(len(masks)) or from_table(masks), 5), batch=3, **QUICK)
    assert max(sizes) == 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Game(TABLE, 4), "4 features have 16 masks"),
        (lambda: Game(TABLE, 500), "2\\^500 masks"),
        (lambda: Game([0, 1, np.nan, 3], 2), "NaN or infinity at position 2"),
        (lambda: Game(TABLE), "`features` is None"),
        (lambda: Game(TABLE, "abcde"), "list of their names"),
        (lambda: Game(from_table, 0), "at least one feature"),
        (lambda: Game(features=3), "no `values`"),
        (lambda: Game(TABLE, 5, returns="scores"), "`returns`"),
        (lambda: Game(TABLE, 5).values([[0.5] * 5]), "zeros and ones"),
        (lambda: incompat.explain(Game(lambda masks: masks.sum(), 3)), r"returned shape \(\)"),
        (lambda: incompat.explain(Game(lambda masks: masks.sum(0), 3)), r"returned shape \(3,\)"),
        (lambda: incompat.explain(Game(lambda masks: np.where(masks.any(1), 1, np.nan), 3)), r"features \[\]"),
        (lambda: incompat.explain(Game(TABLE, 5), "smoothgrad"), "These methods work"),
        (lambda: incompat.explain([Game(TABLE, 5)] * 2), "one is needed"),
        (lambda: incompat.Probe(Game(TABLE, 5)).input, "no input tensor"),
        (lambda: incompat.report(Game(TABLE, 5), np.ones(5)), "both `model` and `x`"),
        (lambda: incompat.report(from_table, Game(TABLE, 5)), "both `model` and `x`"),
        (lambda: incompat.report(from_table), "there is no input"),
        (lambda: incompat.report([Game(TABLE, 5), from_table]), "holds a function"),
        (lambda: incompat.report([Game(TABLE, 5, name="a")] * 2), "two games are named 'a'"),
        (lambda: incompat.report(Game(TABLE, 5), baseline=0), "`baseline` does not apply"),
        (lambda: incompat.report(Game(TABLE, 5), background=np.ones((2, 5))), "`background` does not apply"),
        (lambda: incompat.report(Game(TABLE, 5), features="grid:2"), "`features` does not apply"),
    ],
)
def test_what_is_refused(call, cause):
    with pytest.raises(InvalidInput, match=cause):
        call()
