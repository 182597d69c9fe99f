"""Whatever rests on too few draws that count says so."""

import pickle

import numpy as np
import pytest

import incompat
from helpers import DIGIT_MODEL, DIGITS

PAIR = ("deletion_infidelity", "insertion_infidelity")


def all_of(count):
    return lambda batch: batch[:, :count].prod(1)


def saturating(batch):
    return np.tanh(batch @ np.linspace(0.1, 0.6, batch.shape[1]))


@pytest.mark.parametrize("metric", ["insertion_infidelity", "insertion_infidelity:matrix=exact"])
def test_draws_without_any_effect_rule_nothing_out(metric):
    for seed in range(10):
        probe = incompat.Probe(all_of(8), np.ones(14), seed=seed)
        form = probe.measure(metric)
        form.save("form.npz")
        for copy in (form, pickle.loads(pickle.dumps(form)), incompat.Form.load("form.npz")):
            assert incompat.incompatibility(copy, probe.measure("sparsity")).verdict == "too few draws"


def test_the_report_says_why():
    report = incompat.report(all_of(8), np.ones(14), metrics=[PAIR[1], "sparsity"], methods="none", progress=False)
    assert "Too few draws count" in report.data["inputs"][0]["pairs"][0]["finding"]


def test_a_constant_model_has_no_conflict():
    probe = incompat.Probe(lambda batch: np.full(len(batch), 0.3), np.ones(6))
    assert incompat.incompatibility(*map(probe.measure, PAIR)).verdict == "none detected"


@pytest.mark.parametrize("options", ["p=0.00001", "p=0.002", "p=0.00001:matrix=exact", "p=0.999", "p=0.999999"])
def test_masks_that_are_nearly_all_empty_or_full(options):
    for seed in range(5):
        probe = incompat.Probe(saturating, np.ones(6), seed=seed)
        found = incompat.incompatibility(*(probe.measure(f"{name}:{options}") for name in PAIR))
        assert found.verdict == "too few draws"


def test_own_rows_that_are_nearly_all_zero():
    rows = np.zeros((1000, 4))
    rows[:4] = np.eye(4)
    form = incompat.Form.from_rows(rows, rows.sum(1))
    assert incompat.incompatibility(form, form).underdetermined


@pytest.mark.parametrize(
    "method",
    [
        "lime:samples=7:lasso=0.1",
        "hsic:samples=12",
        "sobol:n=2",
        "rise:samples=12",
        "rise:p=0.00001",
    ],
)
def test_a_method_with_too_few_masks_warns(method):
    with pytest.warns(UserWarning, match="too few"):
        incompat.explain(lambda batch: batch @ np.arange(1.0, 7), np.ones(6), method)


@pytest.mark.parametrize(
    "method", ["kernel_shap:samples=12", "kernel_shap:samples=12:constraint=no", "lime:samples=7", "lime:width=0.001"]
)
def test_a_regression_with_too_few_masks_is_refused(method):
    with pytest.raises(incompat.InvalidInput, match="too few"):
        incompat.explain(lambda batch: batch @ np.arange(1.0, 7), np.ones(6), method)


def test_kernel_shap_is_right_or_refused():
    weights, refusals = np.arange(1.0, 7), []
    for seed in range(100):
        try:
            found = incompat.explain(lambda batch: batch @ weights, np.ones(6), "kernel_shap:samples=18", seed=seed)
            assert found.values == pytest.approx(weights)
        except incompat.InvalidInput as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < 50
    assert all("too few different masks" in refusal for refusal in refusals)


@pytest.mark.parametrize("method", ["lime", "kernel_shap"])
def test_a_regression_that_never_sees_the_output_move_is_refused(method):
    with pytest.raises(incompat.InvalidInput, match="too few"):
        incompat.explain(all_of(24), np.ones(24), method)


@pytest.mark.parametrize("method", ["hsic", "rise"])
def test_a_method_that_never_sees_the_output_move_warns(method):
    with pytest.warns(UserWarning, match="too few"):
        incompat.explain(all_of(24), np.ones(24), method)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["lime", "hsic", "rise", "sobol", "kernel_shap", "occlusion"])
@pytest.mark.parametrize("d", [1, 2, 20])
def test_the_defaults_are_enough(method, d):
    incompat.explain(saturating, np.ones(d), method)


def test_a_ratio_whose_gain_is_lost_in_noise_is_undefined():
    def by_count(batch):  # its optima are constant, so they have no pattern
        return batch.sum(1) ** 2

    for seed in range(5):
        report = incompat.report(by_count, np.ones(49), metrics=PAIR, methods="none", samples=48, seed=seed)
        (pair,) = report.data["inputs"][0]["pairs"]
        assert pair["estimate"] is not None
        assert pair["pattern_estimate"] is None
        assert "pattern index undefined" in pair["finding"]
        assert report.data["summary"]["pairs"][0]["pattern_index"]["mean"] is None


def test_no_ratio_of_few_draws_is_held_at_a_bound():
    for seed in range(10):
        probe = incompat.Probe(DIGIT_MODEL, DIGITS[3], seed=seed)
        found = incompat.incompatibility(*(probe.measure(name, 48) for name in PAIR))
        for ratio in filter(None, (found.relative_estimate, found.pattern_estimate)):
            assert ratio.value > -1
            assert ratio.low > 0 or ratio.high < 1


@pytest.mark.parametrize("level", [-10, 200, 1e6])
@pytest.mark.parametrize(("shape", "method"), [((6,), "rise"), ((1, 14, 14), "rise:samples=500")])
def test_a_level_only_shifts_rise(shape, method, level):
    def rise(added):
        return incompat.explain(lambda b: b.reshape(len(b), -1)[:, 0] + added, np.ones(shape), method).values

    assert rise(level) - level == pytest.approx(rise(0), abs=1e-8)
    assert rise(level).argmax() == 0


def test_rise_follows_its_formulas():
    masks = []

    def model(batch):
        masks.extend(batch)
        return batch @ np.arange(30.0) + 50

    probe = incompat.Probe(model, np.ones(30))
    ours = probe.explain("rise:samples=200:p=0.4").values
    m = np.array(masks[-200:])
    f = m @ np.arange(30.0) + 50
    assert ours == pytest.approx(f.mean() + (f - f.mean()) @ m / (200 * 0.4))
    assert probe.explain("rise:samples=200:p=0.4:centre=no").values == pytest.approx(f @ m / (200 * 0.4))
    assert probe.explain("rise:samples=200:p=0.4:divide=observed").values == pytest.approx(f @ m / m.sum(0))
