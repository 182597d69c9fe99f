"""HSIC on tables of real numbers and categories, and on outputs that lie far apart."""

import numpy as np
import pytest

import incompat
from helpers import close, refusal, silence, strict_json, tool

X = np.random.default_rng(0).random((300, 3))
UNITS = np.array([1e-3, 1, 1e3])


def hsic(*words):
    return strict_json(tool("hsic", *words, "--json").stdout)


def centred(K):
    return K - K.mean(0) - K.mean(1)[:, None] + K.mean()


def rbf(values, width):
    return np.exp(-0.5 * ((values[:, None] - values) / width) ** 2)


def test_each_column_gets_a_kernel_that_fits_it_whatever_its_units():
    table = np.c_[X * UNITS, np.arange(300) % 4]
    y = 10 * X[:, 0]
    with pytest.warns(UserWarning, match="3 of the 4 inputs"):
        found = incompat.Hsic(table, y)
    assert [name for name, _ in found.kernels] == ["rbf", "rbf", "rbf", "dirac"]
    expected = []
    for column, (name, width) in zip(table.T, found.kernels, strict=True):
        if name == "rbf":
            assert width == pytest.approx(np.median(np.abs(column[:, None] - column)[np.triu_indices(300, 1)]))
        K = rbf(column, width) if name == "rbf" else (column[:, None] == column) * 1.0
        expected.append(
            np.sum((K - np.outer(K.mean(0), K.mean(0)) / K.mean()) * centred(rbf(y, found.output_width))) / 299**2
        )
    assert close(found.effects(), expected, 1e-9)
    assert found.effects()[0] > 10 * max(found.effects()[1:])
    with silence():
        assert close(incompat.Hsic(np.c_[X, table[:, 3]], y, "auto").effects(), expected, 1e-9)


def test_rare_flags_are_centred_unless_a_kernel_is_named():
    flags = (X < [0.1, 0.5, 0.8]) * 1.0
    y = flags[:, 0] + flags[:, 1] * flags[:, 2]
    with silence():
        found, expected = incompat.Hsic(flags, y), incompat.Hsic(flags, y, "dirac", centred=True)
        assert close(found.effects(), expected.effects(), 1e-9)
        assert close(found.interactions(), expected.interactions(), 1e-9)
        assert found.total([0, 1, 2]) == pytest.approx(expected.total([0, 1, 2]))
        assert found.term([0, 1, 2]) == pytest.approx(expected.term([0, 1, 2]))
    with pytest.warns(UserWarning, match="equally often"):
        incompat.Hsic(flags, y, "dirac").interactions()


def test_a_kernel_or_a_width_that_does_not_fit_gets_a_warning():
    with pytest.warns(UserWarning, match="each kernel is as wide as its own"):
        assert incompat.Hsic(X * UNITS, X[:, 0], "rbf").effects().argmax() == 0
    with pytest.warns(UserWarning, match="does not suit"):
        incompat.Hsic(X * UNITS, X[:, 0], "rbf", input_width=1)
    with pytest.warns(UserWarning, match="seldom recur"):
        incompat.Hsic(X, X[:, 0], "dirac")
    with silence():
        assert incompat.Hsic(X, X[:, 0], "rbf").kernels == [("rbf", 1)] * 3
    np.save("t.npy", np.c_[X, X[:, 0]])
    narrow = hsic("t.npy", "--kernel", "rbf", "--input-width", "1e-200")
    assert "does not suit" in narrow["warning"]
    assert np.isfinite(narrow["effects"]).all()
    assert "centred RBF" in tool("hsic", "t.npy").stderr


@pytest.mark.parametrize("header", ["id,a,b,y,fold", ""])
def test_a_column_s_number_is_its_place_in_the_file(header):
    a, b, fold = np.random.default_rng(0).integers(0, 2, (3, 200))
    np.savetxt("t.csv", rows := np.c_[np.arange(200), a, b, 3 * a, fold], "%d", ",", header=header, comments="")
    np.save("t.npy", rows)
    expected = incompat.Hsic(np.c_[a, b, fold], 3 * a)
    for path in ("t.csv", "t.npy"):
        words = [path, "--label-column", "1", "--output-column", "4"]
        found = hsic(*words, "--subset", "2,5")
        assert found["inputs"] == (["a", "b", "fold"] if header and path == "t.csv" else ["2", "3", "5"])
        assert len(found["outputs"]) == 1
        assert found["outputs"][0] not in found["inputs"]
        assert close(found["effects"], expected.effects(), 1e-12)
        assert found["subsets"][0]["total"] == pytest.approx(expected.total([0, 2]))
        assert "no column '4'" in refusal("hsic", *words, "--subset", "4")


@pytest.mark.parametrize("seed", range(4))
def test_outputs_that_span_many_widths_give_the_literal_estimator(seed):
    rng = np.random.default_rng(seed)
    masks = rng.integers(0, 2, (900, 4))
    y = [np.exp(3 * masks @ rng.normal(size=4) + 3 * rng.normal(size=900)), rng.random(900) + masks[:, 0]][seed % 2]
    found = incompat.Hsic(masks, y, output_width=[None, 0.01][seed % 2])
    M, signs = centred(rbf(y, found.output_width)) / 899**2, 2.0 * masks - 1
    assert np.linalg.matrix_rank(M) > 64
    assert close(found.effects(), np.einsum("pi,pq,qi->i", signs, M, signs) / 2, 1e-10)
    both = signs[:, 0] * signs[:, 1]
    assert found.interactions()[0, 1] == pytest.approx(both @ M @ both / 4, rel=1e-10)
    kernels = 1 + signs.T[:, :, None] * signs.T[:, None] / 2
    assert found.total([0, 1, 2]) == pytest.approx(np.sum(kernels[:3].prod(0) * M), rel=1e-9)
