"""Joint shares, sets of forms, and the paper's own terms."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.linalg

import incompat
from helpers import close, strict_json, tool
from incompat import Form


def random_parts(rng, d, rank):
    G = rng.normal(size=(rank, d))
    y = rng.normal(size=rank)
    return G.T @ G, G.T @ y, y @ y


def joint_share_of(parts):
    gains = [b @ np.linalg.pinv(A, 1e-12) @ b for A, b, _ in parts]
    A, b = (sum(part[k] / gain for part, gain in zip(parts, gains, strict=True)) for k in (0, 1))
    return b @ np.linalg.pinv(A, 1e-12) @ b / len(parts)


def asking(row, target):
    row = np.array(row, float)
    return Form(np.outer(row, row), target * row, target**2)


@pytest.mark.parametrize("seed", range(25))
def test_no_change_of_variables_and_no_multiple_moves_a_joint_share(seed):
    rng = np.random.default_rng(seed)
    d = rng.integers(2, 8)
    parts = [random_parts(rng, d, rng.integers(1, 2 * d)) for _ in range(3)]
    change = (np.linalg.qr(rng.normal(size=(d, d)))[0] * rng.uniform(0.2, 5, d)) * 10 ** rng.uniform(-3, 3, d)
    forms = [Form(*part) for part in parts]
    moved = [10 ** rng.uniform(-6, 6) * form.restricted(change) for form in forms]
    for some in (forms, moved):
        assert incompat.incompatibility(*some[:2]).joint_share == pytest.approx(joint_share_of(parts[:2]), abs=1e-8)
        assert incompat.set_index(some).joint_share == pytest.approx(joint_share_of(parts), abs=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_nor_the_interval_of_a_sampled_one(seed):
    rng = np.random.default_rng(seed)
    forms = [Form.from_rows(G, G @ rng.normal(size=4) + rng.normal(size=200)) for G in rng.normal(size=(2, 200, 4))]
    change = rng.normal(size=(4, 4)) * [1e-3, 1, 10, 1e3]
    moved = [factor * form.restricted(change) for factor, form in zip((1e5, 1e-4), forms, strict=True)]
    first, second = (incompat.incompatibility(*some).joint_estimate for some in (forms, moved))
    assert (second.value, second.low, second.high) == pytest.approx((first.value, first.low, first.high), abs=1e-7)


@pytest.mark.parametrize("unused", [1, 1e3, 1e30])
def test_opposite_optima_conflict_whatever_else_the_trace_holds(unused):
    np.savez("p.npz", A=np.diag([1.0, 0]), b=[1.0, 0], c=1)
    np.savez("q.npz", A=np.diag([1.0, unused]), b=[-1.0, 0], c=1)
    (pair,) = strict_json(tool("analyze", "p.npz", "q.npz", "--json").stdout)["inputs"][0]["pairs"]
    assert (pair["verdict"], pair["index"]) == ("conflict", pytest.approx(2))
    assert pair["joint_share"] == pytest.approx(0, abs=1e-12)


def test_a_slight_conflict_is_negligible_and_a_form_without_gain_has_no_share():
    first = Form(np.eye(2), [1, 0])
    slight = incompat.incompatibility(first, Form(np.eye(2), [1, 0.1]))
    assert slight.verdict == "negligible conflict"
    assert 0.98 < slight.joint_share < 1
    assert incompat.incompatibility(first, Form(np.eye(2), [0, 0])).joint_share is None


def test_shuffled_targets_have_no_joint_share():
    rng = np.random.default_rng(0)
    pairs = [[Form.from_rows(rng.normal(size=(200, 6)), rng.normal(size=200)) for _ in "ab"] for _ in range(40)]
    assert all(incompat.incompatibility(*pair).joint_share is None for pair in pairs)


def test_three_forms_that_are_compatible_in_pairs_conflict_together():
    forms = {"x": asking([1, 0], 1), "y": asking([0, 1], 1), "sum": asking([1, 1], 5)}
    report = incompat.analyze(forms)
    entry = report.data["inputs"][0]
    assert [pair["verdict"] for pair in entry["pairs"]] == ["none detected"] * 3
    found = entry["set"]
    assert (found["verdict"], found["estimate"], found["conflicting"]) == ("conflict", None, [["x", "y", "sum"]])
    assert found["parts"] == pytest.approx({"x": 1, "y": 1, "sum": 1})  # at (2, 2)
    assert entry["set_index"] == pytest.approx(3)
    assert found["joint_share"] == pytest.approx(1 - 9 / 27 / 3)  # the gap of 3, over weights of 1, 1 and 1/25
    assert "no smaller set of them conflicts" in " ".join(str(report).split())
    index = pickle.loads(pickle.dumps(incompat.set_index(forms)))
    assert (index, index.verdict, index.conflicting) == (pytest.approx(3), "conflict", [("x", "y", "sum")])


@pytest.mark.parametrize("seed", range(10))
def test_the_smallest_subsets_are_those_found_by_trying_all(seed):
    rng = np.random.default_rng(seed)
    asked = [row for row in rng.integers(0, 2, (6, 3)) if row.any()]
    targets = 10.0 ** np.arange(len(asked)) * rng.choice([-1, 1], len(asked))
    index = incompat.set_index(
        [asking(row, target) for row, target in zip(asked, targets, strict=True)], negligible=1e-12
    )
    rank = np.linalg.matrix_rank
    unsolvable = [
        set(subset)
        for size in range(2, len(asked) + 1)
        for subset in map(list, itertools.combinations(range(len(asked)), size))
        if rank(np.c_[np.array(asked), targets][subset]) > rank(np.array(asked)[subset])
    ]
    smallest = [subset for subset in unsolvable if not any(other < subset for other in unsolvable)]
    assert [set(subset) for subset in index.conflicting] == smallest
    assert sum(index.parts.values()) == pytest.approx(index)


def test_three_samples_of_one_metric_have_a_positive_index_and_no_conflict():
    rng = np.random.default_rng(0)
    index = incompat.set_index(Form.from_rows(G, G.sum(1) + rng.normal(size=80)) for G in rng.normal(size=(3, 80, 8)))
    assert index > 0.1
    assert (index.verdict, index.conflicting) == ("none detected", [])
    assert index.estimate.low < 0 < index.estimate.high
    assert sum(index.corrected_parts.values()) == pytest.approx(index.estimate.value)


def test_the_theorem_holds_as_printed_on_one_feature():
    (mode,) = incompat.incompatibility(Form([[3]], [3], 3), Form([[1]], [0], 0)).modes
    assert (mode.eigenvalue, abs(mode.paper_beta1), mode.paper_beta2) == pytest.approx((3, 3, 0))
    assert mode.contribution == pytest.approx(0.75)


@pytest.mark.parametrize(("d", "factor"), [(6, 1), (6, 1e12), (600, 1), (600, 1e-9)])
def test_the_paper_s_vectors_and_terms_equal_scipy_s(d, factor):
    rng = np.random.default_rng(d)
    (A1, b1, c1), (A2, b2, c2) = random_parts(rng, d, 4 * d), random_parts(rng, d, 4 * d)
    A1, b1, c1 = factor * A1, factor * b1, factor * c1
    values, vectors = scipy.linalg.eigh(A1, A2)
    forms = {"first": Form(A1, b1, c1), "second": Form(A2, b2, c2)}
    report = incompat.analyze(forms, save_modes=True)
    report.save("out")
    saved = incompat.merge("out").pair("first", "second")
    signs = np.sign(np.sum(saved["paper_vectors"] * vectors.T, axis=1))
    assert close(signs[:, None] * saved["paper_vectors"], vectors.T, 1e-7)
    assert close(signs * [mode["paper_beta1"] for mode in saved["modes"]], b1 @ vectors, 1e-7)
    assert close(signs * [mode["paper_beta2"] for mode in saved["modes"]], b2 @ vectors, 1e-7)
    assert close(saved["mode_vectors"] @ (A1 + A2) @ saved["mode_vectors"].T, np.eye(d), 1e-9)
    terms = (b1 @ vectors - values * (b2 @ vectors)) ** 2 / (values * (1 + values))
    assert close([mode["contribution"] for mode in saved["modes"]], terms, 1e-7)
    assert saved["feature_map"].sum() == pytest.approx(terms.sum())
    assert close(report.attribution("joint"), np.linalg.solve(A1 + A2, b1 + b2), 1e-9)
    pair = incompat.incompatibility(*forms.values())
    assert close(pair.paper_vectors(), saved["paper_vectors"], 1e-12)
    assert close(sum(band.picture for band in pair.bands), np.linalg.solve(A1, b1) - np.linalg.solve(A2, b2), 1e-9)


def test_a_singular_second_form_has_none_of_the_paper_s_terms():
    pair = incompat.incompatibility(Form(np.eye(2), [1, 1]), asking([1, 1], 5))
    assert [mode.paper_beta1 for mode in pair.modes] == [None, None]
    with pytest.raises(incompat.InvalidInput, match="definite"):
        pair.paper_vectors()


def test_bands_have_intervals_that_hold_the_truth():
    """Two features on which the first metric cares 16 times as much, and three on which both care alike."""
    rng, sizes, gap = np.random.default_rng(0), np.array([4, 4, 1, 1, 1]), np.array([1, 0.5, 1, 1, 0.5])
    terms = gap**2 * sizes**2 / (1 + sizes**2)
    held = []
    for _ in range(100):
        G, H = rng.normal(size=(400, 5)) * sizes, rng.normal(size=(400, 5))
        forms = {"p": Form.from_rows(G, G @ gap + rng.normal(size=400)), "q": Form.from_rows(H, rng.normal(size=400))}
        estimates = incompat.incompatibility(*forms.values()).band_estimates
        if len(estimates) == 2:
            held += [
                one.low <= truth <= one.high
                for one, truth in zip(estimates, (terms[2:].sum(), terms[:2].sum()), strict=True)
            ]
    assert len(held) > 150
    assert np.mean(held) >= 0.9
    assert str(incompat.analyze(forms)).count("Band of") >= 2
