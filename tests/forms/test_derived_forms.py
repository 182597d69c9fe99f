"""Forms keep their draws through sums, multiples, restrictions, streams and files."""

import pickle

import numpy as np
import pytest

import derived
import incompat
from helpers import close, refusal, strict_json, tool
from incompat import Form
from intervals import is_too_low


def rows(seed, draws=200, d=5):
    rng = np.random.default_rng(seed)
    G = rng.normal(size=(draws, d))
    return G, G @ rng.normal(size=d) + np.sin(3 * G[:, 0]) + rng.normal(size=draws)


def numbers_of(pair):
    estimates = (pair.estimate, pair.relative_estimate, pair.joint_estimate)
    return [number for one in estimates for number in (one.value, one.low, one.high)]


OTHER = Form.from_rows(*rows(99))


@pytest.mark.parametrize("operation", derived.OPERATIONS)
def test_intervals_hold_the_truth_and_one_metric_does_not_conflict_with_itself(operation):
    runs = 100
    found = derived.simulate(operation, 80, runs)
    assert len(found) == 6
    for name, share in found.items():
        assert share <= 0.05 if name.startswith("false") else not is_too_low(share, runs), found


def test_each_operation_equals_the_same_on_the_rows():
    (G, y), (H, z) = rows(0), rows(1)
    form, second = Form.from_rows(G, y), Form.from_rows(H, z)
    basis, offset = np.random.default_rng(2).normal(size=(5, 5)), np.arange(5.0)
    cases = [
        (1.0 * form, form),
        (form + form, Form.from_rows(2**0.5 * G, 2**0.5 * y)),
        (sum([form, 4 * second]), Form.from_rows(np.stack([G, 2 * H], 1), np.stack([y, 2 * z], 1))),
        (form.restricted(basis, offset=offset), Form.from_rows(G @ basis, y - G @ offset)),
        (Form.from_batches(zip(np.array_split(G, 7), np.array_split(y, 7), strict=True)), form),
    ]
    for found, expected in cases:
        found.save("form.npz")
        for one in (found, Form.load("form.npz"), pickle.loads(pickle.dumps(found))):
            assert one.draws == 200
            assert close([one.c, one.minimum, *one.optimum], [expected.c, expected.minimum, *expected.optimum], 1e-9)
            pairs = incompat.incompatibility(one, OTHER), incompat.incompatibility(expected, OTHER)
            assert close(*map(numbers_of, pairs), 1e-8)


def test_a_stream_takes_weights_and_groups_and_knows_when_it_has_too_few_draws():
    G, y = rows(3, draws=3000)
    weights, groups = np.random.default_rng(0).random(3000), np.arange(3000) // 7
    batches = zip(*(np.array_split(part, 4) for part in (G, y, weights, groups)), strict=True)
    forms = Form.from_batches(batches), Form.from_rows(G, y, weights, groups=groups)
    assert close(*(numbers_of(incompat.incompatibility(form, OTHER)) for form in forms), 1e-9)
    Form.from_batches([(G[:21], y[:21])]).save("few.npz")
    assert incompat.incompatibility(Form.load("few.npz"), OTHER).underdetermined


def test_forms_that_share_draws_stay_paired():
    G, y = rows(4)
    shift = np.arange(5.0) / 100
    first, second = Form.from_rows(G, y), Form.from_rows(G, y + G @ shift)
    pair = incompat.incompatibility(2 * first, second + second)
    truth = shift @ shift  # their noise is the same, and cancels
    assert truth / 2 < pair.estimate.low < truth < pair.estimate.high < 2 * truth


def test_what_is_known_against_a_term_holds_for_the_sum():
    G, y = rows(5)
    few, single = Form.from_rows(G[:12], y[:12]), Form.from_rows(G, y, groups=np.zeros(200))
    for doubtful in (few, single):
        assert incompat.incompatibility(OTHER + doubtful, OTHER).verdict == "too few draws"
    assert not incompat.incompatibility(few.restricted(np.eye(5, 2)), OTHER.restricted(np.eye(5, 2))).underdetermined
    assert (0 * few + Form(np.eye(5), np.ones(5))).draws == 0


@pytest.mark.parametrize("d", [30, 600])
def test_forms_with_a_known_matrix_keep_their_draws_too(d):
    probe = incompat.Probe(lambda x: x @ np.linspace(0, 1, d) + x[:, 0] * x[:, 1], np.ones(d), returns="values")
    first, second = (probe.measure(f"deletion_infidelity:seed={seed}", 100) for seed in (0, 1))
    (0.5 * first + 0.5 * first).save("first.npz")
    found, expected = (incompat.incompatibility(form, second) for form in (Form.load("first.npz"), first))
    assert close(numbers_of(found), numbers_of(expected), 1e-7)
    assert found.verdict == expected.verdict != "conflict"


def test_a_long_sum_is_saved_flat_and_an_edited_file_is_refused():
    total = sum(Form.from_rows(*rows(seed, 40)) for seed in range(150))
    total.save("total.npz")
    assert close(Form.load("total.npz").optimum, total.optimum, 1e-12)
    arrays = dict(np.load("total.npz"))
    assert arrays["format"] == 2
    np.savez("edited.npz", **arrays | {"b": 2 * arrays["b"]})
    with pytest.raises(incompat.InvalidInput, match="do not agree"):
        Form.load("edited.npz")
    OTHER.save("plain.npz")
    assert np.load("plain.npz")["format"] == 1


def test_the_tool_combines_files():
    (G, y), (H, z) = rows(0), rows(1)
    np.savez("a.npz", G=G, y=y)
    np.savez("b.npz", G=H, y=z)
    np.save("basis.npy", basis := np.eye(5, 3))
    np.save("offset.npy", offset := np.ones(5))
    words = ["combine", "a.npz", "b.npz", "--times", "1,4", "--basis", "basis.npy", "--offset", "offset.npy", "--out"]
    assert "200 draws" in tool(*words, "c.npz").stdout
    stacked, targets = np.vstack([G, 2 * H]), np.r_[y, 2 * z]
    assert close(Form.load("c.npz").optimum, np.linalg.lstsq(stacked @ basis, targets - stacked @ offset)[0], 1e-10)
    assert strict_json(tool("analyze", "c.npz", "c.npz", "--json").stdout)["inputs"][0]["pairs"][0]["estimate"]
    assert "names one of the forms" in refusal(*words, "a.npz")
    assert "3 weights for 2 forms" in refusal("combine", "a.npz", "b.npz", "--times", "1,2,3", "--out", "c.npz")


@pytest.mark.parametrize("seed", range(5))
def test_an_offset_shifts_dense_and_structured_forms_alike(seed):
    rng = np.random.default_rng(seed)
    diagonal, columns, b = rng.random(6), rng.normal(size=(6, 2)), rng.normal(size=6)
    A, basis, offset = np.diag(diagonal) + columns @ columns.T, rng.normal(size=(6, 3)), rng.normal(size=6)
    for form in (Form(A, b, 50), Form.structured(b, 50, diagonal=diagonal, columns=columns)):
        small = form.restricted(basis, offset=offset)
        assert close(small.A, basis.T @ A @ basis, 1e-12)
        assert close(small.b, basis.T @ (b - A @ offset), 1e-12)
        assert small.c == pytest.approx(offset @ A @ offset - 2 * b @ offset + 50)
    with pytest.raises(incompat.InvalidInput, match="the offset has 2 values"):
        form.restricted(basis, offset=[1, 2])
