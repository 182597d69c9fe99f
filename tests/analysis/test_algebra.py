"""Forms and HSIC against SciPy and the papers."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.sparse

import incompat
from incompat import Form


def random_form(rng, d):
    G, y = rng.normal(size=(3 * d, d)), rng.normal(size=3 * d)
    return Form(G.T @ G, G.T @ y, y @ y)


@pytest.mark.parametrize("seed", range(10))
def test_each_mode_is_the_papers_term(seed):
    rng = np.random.default_rng(seed)
    first, second = random_form(rng, 12), random_form(rng, 12)
    values, vectors = scipy.linalg.eigh(first.A, second.A)
    terms = (vectors.T @ first.b - values * (vectors.T @ second.b)) ** 2 / (values * (1 + values))
    pair = incompat.incompatibility(first, second)
    assert [mode.eigenvalue for mode in pair.modes] == pytest.approx(values, rel=1e-10)
    assert [mode.contribution for mode in pair.modes] == pytest.approx(terms, rel=1e-8)
    assert pair.modes[3].beta1 == pytest.approx(pair.mode_vector(3) @ first.b)


@pytest.mark.parametrize("seed", range(10))
def test_the_mixture_is_scipys(seed):
    rng = np.random.default_rng(seed)
    form, members = random_form(rng, 9), rng.normal(size=(5, 9))
    best = scipy.optimize.minimize(
        lambda shares: form(shares @ members),
        np.full(5, 0.2),
        jac=lambda shares: 2 * members @ (form.A @ (shares @ members) - form.b),
        bounds=[(0, 1)] * 5,
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        options={"ftol": 1e-12},
    )
    shares = form.best_mixture(members)
    assert shares == pytest.approx(best.x, abs=1e-6)
    assert form(shares @ members) <= min(map(form, members))


def test_sparse_and_matrix_free_forms_equal_dense_ones():
    chain = scipy.sparse.diags([-1.0, 3, -1], [-1, 0, 1], (700, 700))
    b = np.random.default_rng(0).normal(size=700)
    expected = np.linalg.solve(chain.toarray(), b)
    for form in (Form.structured(b, sparse=chain), Form.structured(b, product=lambda x: chain @ x)):
        assert form.optimum == pytest.approx(expected, abs=1e-10)
    assert (2 * Form.structured(b, diagonal=np.ones(700), columns=b) + form).dimension == 700


def test_errors_arrive_as_exceptions():
    with pytest.raises(ValueError, match="indefinite"):
        Form([[1, 2], [2, 1]], [0, 0])
    with pytest.raises(ZeroDivisionError):
        Form.structured([1.0, 2], product=lambda x: 1 / 0)
    with pytest.raises(incompat.InvalidInput, match=r"nothing\.npz"):
        Form.load("nothing.npz")


@pytest.mark.filterwarnings("ignore:A plain RBF")
def test_the_hsic_papers_tables():
    rows = []
    for seed in range(20):
        x = np.random.default_rng(seed).uniform(0, 2, (10_000, 3))
        y = (x[:, 0] < 1) & ((x[:, 1] > 1) != (x[:, 2] > 1))
        rbf = incompat.Hsic(x, y, "rbf", output_width=0.5)
        effects, plain = rbf.effects(), rbf.interactions()
        split = incompat.Hsic(x / 2, y, "sobolev", output_width=0.5).interactions()
        i, j = np.triu_indices(3, 1)
        rows.append([*effects, *(plain[i, j] + effects[i] + effects[j]), *plain[i, j], *split[i, j]])
    exact = np.array([1.733e-2, 0, 0, 1.324e-2, 1.324e-2, 2.779e-3, -4.09e-3, -4.09e-3, 2.779e-3, 0, 0, 7.506e-4])
    paper = np.array([1.79e-2, 0, 0, 1.36e-2, 1.36e-2, 2.92e-3, -4.35e-3, -4.30e-3, 2.91e-3, 0, 0, 7.85e-4])
    found, zero = np.mean(rows, 0), exact == 0
    assert found[~zero] == pytest.approx(exact[~zero], rel=0.03)
    assert found[~zero] == pytest.approx(paper[~zero], rel=0.1)
    assert np.abs(found[zero]).max() < 1e-4
