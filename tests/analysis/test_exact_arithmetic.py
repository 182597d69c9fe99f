"""Badly scaled pairs of forms against rational arithmetic. Every number that goes in is exactly a double."""

from fractions import Fraction

import numpy as np
import pytest

import incompat

rational = np.vectorize(Fraction, otypes=[object])


def gain(A, b):
    """b' A^+ b, by elimination."""
    total = Fraction(0)
    for k in range(len(b)):
        if A[k, k] != 0:
            total += b[k] ** 2 / A[k, k]
            A, b = A - np.outer(A[k], A[k]) / A[k, k], b - A[k] * b[k] / A[k, k]
    return total


def exact_index(first, second):
    """The index, and the sum of the gains."""
    gains = gain(*first) + gain(*second)
    return gains - gain(first[0] + second[0], first[1] + second[1]), gains


def without_level(A, b):
    along = A.sum(0)
    return (A - np.outer(along, along) / along.sum(), b - along * b.sum() / along.sum()) if along.sum() else (A, b)


def exact_ratio(*forms):
    index, gains = exact_index(*((A / np.trace(A), b / np.trace(A)) for A, b in forms))
    return float(index / gains)


def rows_of(rng, d, kind):
    G = rng.integers(-3, 4, (rng.integers(1, d + 4), d)).astype(float)
    if kind == "units":
        G *= 2.0 ** rng.choice([-25, 0, 25], d)
    if kind == "collinear":
        G[:, 1] = G[:, 0] + 2.0**-20 * G[:, 1]
    return G, rng.integers(-4, 5, len(G)).astype(float)


def matrices_of(G, y):
    return rational(G).T @ rational(G), rational(G).T @ rational(y)


def form_from(G, y, given_as):
    if given_as == "rows":
        return incompat.Form.from_rows(G, y), len(y)
    A, b = matrices_of(G, y)
    assert (rational(A.astype(float)) == A).all()
    return incompat.Form(A.astype(float), b.astype(float), y @ y), 1


@pytest.mark.parametrize("given_as", ["matrices", "rows"])
@pytest.mark.parametrize("kind", ["units", "collinear"])
def test_the_index_is_right_or_flagged(kind, given_as):
    runs, flagged = 300, 0
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        d = rng.integers(2, 7)
        forms, exact = [], []
        for G, y in (rows_of(rng, d, kind), rows_of(rng, d, kind)):
            form, divisor = form_from(G, y, given_as)
            forms.append(form)
            exact.append([part / divisor for part in matrices_of(G, y)])
        found = incompat.incompatibility(*forms)
        index, gains = map(float, exact_index(*exact))
        assert 0 <= found.index <= forms[0].gain + forms[1].gain, seed
        flagged += not found.converged
        if found.converged and gains > 0:
            assert found.index == pytest.approx(index, abs=1e-6 * gains), seed
    assert flagged < runs / 5


@pytest.mark.parametrize("size", [1, 1e6, 1e13, 1e20, 1e-13])
@pytest.mark.parametrize("structured", [False, True])
def test_the_pattern_index_survives_one_heavy_feature(size, structured):
    diagonal = np.array([size, 1, 1])
    forms = [
        incompat.Form.structured(b, 1, diagonal=diagonal) if structured else incompat.Form(np.diag(diagonal), b, 1)
        for b in np.eye(3)[1:]
    ]
    expected = exact_ratio(*(without_level(rational(np.diag(diagonal)), rational(b)) for b in np.eye(3)[1:]))
    assert incompat.incompatibility(*forms).pattern_index == pytest.approx(expected, rel=1e-6)


def test_the_level_share_is_what_goes_with_the_level():
    for seed in range(50):
        rng = np.random.default_rng(seed)
        rows = [rows_of(rng, 5, "plain") for _ in range(2)]
        exact = [matrices_of(*one) for one in rows]
        index, _ = exact_index(*exact)
        left, _ = exact_index(*(without_level(*one) for one in exact))
        found = incompat.incompatibility(*(form_from(*one, "matrices")[0] for one in rows))
        assert found.level_share == (pytest.approx(float(1 - left / index), abs=1e-9) if index else None), seed


def test_a_report_has_the_level_share():
    names = [f"{kind}_infidelity:samples=all" for kind in ("deletion", "insertion")]
    report = incompat.report(lambda b: b.sum(1) ** 2, np.ones(6), metrics=names, methods="none", progress=False)
    assert report.data["inputs"][0]["pairs"][0]["level_share"] == pytest.approx(1)  # both optima are constant
