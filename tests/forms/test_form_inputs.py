"""Every way of giving a form agrees with the dense one, or names why it cannot."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import incompat
from helpers import close
from incompat import Form


def loaded(**arrays):
    np.savez("form.npz", **arrays)
    return Form.load("form.npz")


@pytest.mark.parametrize("ridge", [0, 1e-6, 1e-12, 2.0**-50, 1e-30, 1e-200])
@pytest.mark.parametrize(("d", "k"), [(3, 1), (40, 3), (2000, 20)])
def test_a_small_ridge_leaves_the_gain_as_it_was(ridge, d, k):
    rng = np.random.default_rng(0)
    G, y = rng.normal(size=(d, k)), rng.normal(size=k)
    form = Form.structured(G @ y, y @ y, diagonal=np.full(d, ridge), columns=G)
    small = G.T @ G

    def gain(at):
        return y @ small @ np.linalg.solve(small + at * np.eye(k), y)

    assert form.gain == pytest.approx(gain(ridge), rel=1e-8)
    size = Form.structured(np.zeros(d), diagonal=np.ones(d))
    assert incompat.incompatibility(form, size).index == pytest.approx(gain(ridge) - gain(ridge + 1), rel=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_each_kind_of_part_agrees_with_the_dense_form_in_any_units(seed):
    rng = np.random.default_rng(seed)
    units, G = 10 ** rng.uniform(-seed / 2, seed / 2, 6), rng.normal(size=(6, 2))
    diagonal, z = rng.uniform(0.1, 1, 6), rng.normal(size=6)
    plain = np.diag(diagonal) + G @ G.T
    A, b = plain * np.outer(units, units), units * z
    ways = [
        {"diagonal": diagonal * units**2, "columns": G * units[:, None]},
        {"sparse": scipy.sparse.csr_matrix(A)},
        {"product": lambda x: A @ x},
    ]
    for parts in ways:
        assert Form.structured(b, 100, **parts).gain == pytest.approx(z @ np.linalg.solve(plain, z), rel=1e-6)


@pytest.mark.parametrize("d", [4, 700])
@pytest.mark.parametrize("wrong", [lambda true: 50 * true, np.ones_like, lambda true: np.r_[true[:1], 2, true[2:]]])
def test_a_wrong_product_diagonal_is_found_anew(d, wrong):
    true = np.linspace(1, 3, d)
    true[1] = 40
    other = Form.structured(np.cos(np.arange(d)), 1e4, diagonal=np.ones(d))
    given = Form.structured(np.ones(d), 1e4, product=lambda x: true * x, product_diagonal=wrong(true))
    pairs = (incompat.incompatibility(form, other) for form in (given, Form(np.diag(true), np.ones(d), 1e4)))
    assert close(*(pair.relative_index for pair in pairs), 1e-6)


def test_a_wrong_diagonal_of_a_huge_product_is_refused():
    with pytest.raises(incompat.InvalidInput, match="product_diagonal is not the diagonal"):
        Form.structured(np.ones(20_000), product=lambda x: 3 * x, product_diagonal=np.ones(20_000))


@pytest.mark.parametrize("ridge", [0, 1e-12, 1e-3])
@pytest.mark.parametrize("d", [30, 1000])
def test_columns_in_float32_keep_their_rounding(d, ridge):
    rng = np.random.default_rng(0)
    G, y = rng.normal(size=(d, 4)).astype("f"), rng.normal(size=4).astype("f")
    small = G.T.astype(float) @ G
    gain = y @ small @ np.linalg.solve(small + ridge * np.eye(4), y)
    form = Form.structured(G @ y, y @ y, columns=G, diagonal=np.full(d, ridge))
    form.save("saved.npz")
    for one in (form, Form.load("saved.npz"), loaded(A_columns=G, A_diagonal=np.full(d, ridge), b=G @ y, c=y @ y)):
        assert one.gain == pytest.approx(gain, rel=1e-5)


def test_arrays_as_other_programs_save_them():
    rng = np.random.default_rng(0)
    for name in ("w", "weights", "sample_weight"):
        assert loaded(G=np.ones((2, 1)), y=[0.0, 1], **{name: [1, 9]}).optimum == pytest.approx([0.9])
    U = rng.normal(size=(3, 2))
    assert close(loaded(A_diagonal=np.ones(3), A_columns=U.T, b=[1, 0, 0], c=1).A, np.eye(3) + U @ U.T, 1e-14)
    assert close(Form.structured([1, 0, 0], diagonal=np.ones(3), columns=U.T).A, np.eye(3) + U @ U.T, 1e-14)
    G = rng.normal(size=(30, 2, 3))
    y = G @ [1.0, 2, 3]
    for make in (lambda G, y: loaded(G=G, y=y), Form.from_rows):
        for targets in (y, y.T, y.ravel(), np.asfortranarray(y)):
            assert make(G, targets).optimum == pytest.approx([1, 2, 3])
        with pytest.raises(incompat.InvalidInput, match=r"y has shape \(6, 10\)"):
            make(G, y.reshape(6, 10))
        with pytest.raises(incompat.InvalidInput, match="one draw in each row of G"):
            make(G[:, 0].T, y[:, 0])


def test_groups_with_fractions_are_labels_like_any_others():
    rng = np.random.default_rng(0)
    G, y, groups = rng.normal(size=(100, 2)), rng.normal(size=100), np.arange(100) // 5
    whole, parts = (Form.from_rows(G, y, groups=labels).minimum_estimate for labels in (groups, groups / 100))
    assert (parts.low, parts.high) == (whole.low, whole.high)


def test_a_file_of_another_kind_is_named_as_that():
    scipy.io.savemat("form.mat", {"A": np.eye(2), "b": [1, 0], "c": 1})
    Path("form.csv").write_text("x,z,y\n1,0,1\n0,1,2\n")
    for path, cause in (("form.mat", "MATLAB"), ("form.csv", "a table")):
        with pytest.raises(incompat.InvalidInput, match=f"{cause}.*numpy.savez"):
            Form.load(path)


def test_axes_of_length_one_are_taken_as_in_a_file():
    A, b, c = np.diag([2.0, 1]), np.array([[[2.0, 3]]]), np.array([[11.0]])
    for form in (Form(A, b, c), loaded(A=A, b=b, c=c), Form.structured(b, c, columns=np.sqrt(A)[..., None])):
        assert form([1, 1]) == pytest.approx(4)
    with pytest.raises(incompat.InvalidInput, match="one number"):
        Form(A, b, [1, 2])
