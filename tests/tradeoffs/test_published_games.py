"""Exact bests and joint shares on shapiq's games of real models, against a dynamic programme in NumPy."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import incompat
from helpers import ROOT

GAMES = sorted((ROOT.parent / "shared/cases/games").glob("*.npz"))


def table_in(path):
    """Returns the value of every mask, where bit i of the position keeps feature i, and the number of features."""
    stored = np.load(path)
    d = stored["coalitions"].shape[1]
    table = np.full(2**d, np.nan)
    table[stored["coalitions"] @ 2 ** np.arange(d)] = stored["values"] + stored["normalization_value"]
    return table, d


def longest_path(rewards, sizes):
    """Returns the largest sum of rewards over a chain of sets that grows from the empty set to the full one."""
    d = sizes[-1]
    best = np.full(2**d, -np.inf)
    best[0] = rewards[0]
    for size in range(1, d + 1):
        sets = np.flatnonzero(sizes == size)
        # Clearing a bit that is not set gives the set itself, which is still at minus infinity.
        best[sets] = rewards[sets] + best[sets[:, None] & ~(1 << np.arange(d))].max(1)
    return best[-1]


def exact_answer(table, d):
    """Returns the floors and bests of Deletion and Insertion, and their joint share."""
    sizes = (np.arange(2**d)[:, None] >> np.arange(d) & 1).sum(1)
    trapezoid = np.where((sizes == 0) | (sizes == d), 0.5, 1) / d
    rewards = np.array([-trapezoid * table[::-1], trapezoid * table])  # Deletion is negated, so that higher is better
    floors = (rewards / np.bincount(sizes)[sizes]).sum(1)
    bests = np.array([longest_path(one, sizes) for one in rewards])
    ranges = bests - floors
    joint_share = (longest_path((rewards / ranges[:, None]).sum(0), sizes) - (floors / ranges).sum()) / 2
    return floors * [-1, 1], bests * [-1, 1], joint_share


@pytest.mark.skipif(not GAMES, reason="shapiq's games are absent")
@pytest.mark.parametrize("path", GAMES, ids=lambda path: path.stem)
def test_the_exact_joint_share_equals_a_dynamic_programmes(path):
    table, d = table_in(path)
    floors, bests, joint_share = exact_answer(table, d)
    options = {"metrics": "none", "methods": "none", "search": "exact", "progress": False}
    entry = incompat.report(incompat.Game(table, d), scores="deletion_auc,insertion_auc", **options).data["inputs"][0]
    assert [ceiling["floor"] for ceiling in entry["ceilings"]] == approx(floors, rel=0, abs=1e-12)
    assert [ceiling["best"] for ceiling in entry["ceilings"]] == approx(bests, rel=0, abs=1e-12)
    assert entry["tradeoffs"][0]["certainty"] == "exact"
    assert entry["tradeoffs"][0]["joint_share"] == approx(joint_share, rel=0, abs=1e-10)


@pytest.mark.skipif(not GAMES, reason="shapiq's games are absent")
@pytest.mark.parametrize(
    ("passes", "models", "most"), [(2048, "distilbert resnet vit", 0.004), (256, "distilbert vit", 0.035)]
)
def test_a_search_comes_near_the_exact_joint_share(passes, models, most):
    shortfalls = []
    for path in (path for path in GAMES if path.stem.split("_")[0] in models):
        table, d = table_in(path)
        floors, bests, joint_share = exact_answer(table, d)
        for seed in range(1 if passes > 256 else 4):
            options = {"metrics": "none", "methods": "none", "search": passes, "seed": seed, "progress": False}
            result = incompat.report(incompat.Game(table, d), scores="deletion_auc,insertion_auc", **options).input(0)
            shortfalls.append(joint_share - np.mean((result.tradeoffs[0].joint_scores - floors) / (bests - floors)))
    assert min(shortfalls) > -1e-9
    assert np.mean(shortfalls) < most
