"""The rounding of a model's outputs is not taken for signal, and exact outputs are not taken for rounding."""

import pickle
from itertools import combinations

import numpy as np
import pytest
import torch

import incompat

METRICS = ["deletion_infidelity", "insertion_infidelity", "noise_infidelity", "completeness", "shapley"]
TYPES = [torch.float32, torch.float16, torch.bfloat16]
BLACK_BOX = [
    "occlusion",
    "occlusion:patch=2",
    "lime",
    "kernel_shap",
    "kernel_shap:samples=100",
    "hsic",
    "sobol",
    "rise",
]
D = 8
WEIGHTS = np.random.default_rng(0).normal(size=D)
X = np.random.default_rng(1).uniform(0.5, 1.5, D)


def linear_module(kind, level):
    module = torch.nn.Linear(D, 1)
    module.weight.data, module.bias.data = torch.tensor(WEIGHTS[None]).float(), torch.tensor([float(level)])
    return module.to(kind)


def hidden_type(module):
    """A plain function that computes as the module does, and returns doubles."""
    return lambda batch: module(torch.tensor(batch).to(module.weight.dtype)).detach().double().numpy()


def pair_on(model, x, more=""):
    probe = incompat.Probe(model, x)
    return incompat.incompatibility(*(probe.measure(name + more) for name in METRICS[:2]))


@pytest.mark.parametrize("wrap", [lambda module: module, hidden_type], ids=["module", "function"])
@pytest.mark.parametrize("level", [0, 7, 100, 200, 1500])
@pytest.mark.parametrize("kind", TYPES, ids=str)
def test_a_linear_model_has_no_conflict(kind, level, wrap):
    model = wrap(linear_module(kind, level))
    probe = incompat.Probe(model, X)
    forms = {name: probe.measure(name) for name in METRICS}
    for first, second in combinations(METRICS, 2):
        found = incompat.incompatibility(forms[first], forms[second])
        assert found.verdict == "none detected" or (found.underdetermined and level == 1500), (first, second)
    enumerated = pair_on(model, X, ":samples=all")
    assert enumerated.verdict == "none detected"
    assert enumerated.level_share is None


@pytest.mark.parametrize(("kind", "level"), [(np.float32, 1e4), (np.float32, 1e7), (np.float64, 1e13)])
def test_a_large_level_makes_no_conflict(kind, level):
    def model(batch):
        return batch.astype(kind) @ (4 * WEIGHTS).astype(kind) + kind(level)

    report = incompat.report(model, X, metrics=METRICS[:2], methods="none", progress=False)
    (pair,) = report.data["inputs"][0]["pairs"]
    assert pair["verdict"] == "none detected"
    assert "rounding" in pair["finding"]
    assert pair["estimate"]["low"] <= 0


def test_a_linear_model_under_autocast_has_no_conflict():
    probe = incompat.Probe(linear_module(torch.float32, 3), X, precision="bf16")
    assert incompat.incompatibility(*map(probe.measure, METRICS[:2])).verdict == "none detected"


@pytest.mark.parametrize(("kind", "bits"), [(torch.float32, 24), (torch.float16, 11), (torch.bfloat16, 8)])
def test_the_rounding_is_about_the_last_place(kind, bits):
    probe = incompat.Probe(hidden_type(linear_module(kind, 100)), X)
    probe.measure("deletion_infidelity")
    last_place = 2.0 ** (7 - bits)  # from 64 to 128
    assert last_place / 2 <= probe.rounding <= 2 * last_place


@pytest.mark.parametrize(("kind", "level"), [(torch.float32, 1e4), (torch.float16, 50), (torch.bfloat16, 1)])
def test_an_interaction_shows_through_rounding(kind, level):
    def model(batch):
        return (torch.tensor(batch @ WEIGHTS + 2 * batch[:, 0] * batch[:, 1]) + level).to(kind)

    assert pair_on(model, np.ones(D)).verdict in ("conflict", "negligible conflict")


@pytest.mark.parametrize(
    "model",
    [
        lambda b: (b[:, :2] > 0.5).all(1),
        lambda b: (b[:, :2] > 0.5).all(1).astype(np.float16),
        lambda b: (b[:, :2] > 0.5).all(1) + 200,
        lambda b: (b > 0.5) @ [1, 2, 4, 8, 16, 32, 64, 127] + (b[:, :2] > 0.5).all(1),
        lambda b: b[:, 0] * b[:, 1] + b.sum(1) + 200,
        lambda b: b[:, 0] * b[:, 1] / 2 + 100,
        lambda b: b[:, 0] * b[:, 1] * 4 + 1000,
        lambda b: b[:, 0] * b[:, 1] + 10_000_000,
        lambda b: b[:, 0] * b[:, 1] * 1e-8 + b @ WEIGHTS,
    ],
)
def test_exact_outputs_keep_their_least_interaction(model):
    assert pair_on(model, np.ones(D), ":samples=all").verdict in ("conflict", "negligible conflict")
    assert incompat.explain(model, np.ones(D), "occlusion").values[0] != 0


@pytest.mark.parametrize("method", BLACK_BOX)
@pytest.mark.parametrize("kind", [np.float64, np.float32, np.float16])
def test_a_model_that_only_rounds_has_a_flat_attribution(kind, method):
    def shares(batch):
        parts = (batch.astype(kind) * np.abs(WEIGHTS).astype(kind) + kind(0.3)).T
        return sum(parts / sum(parts)).astype(float)

    probe = incompat.Probe(shares, X)
    assert np.ptp(probe.values(np.random.default_rng(2).integers(2, size=(200, D)))) > 0
    assert np.ptp(probe.explain(method).values) == 0


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("unit", [1, np.pi])
def test_what_is_left_when_large_terms_cancel_is_rounding(kind, unit):
    def model(batch):
        terms = batch.astype(kind) * (10 * WEIGHTS).astype(kind)
        return unit * ((terms.sum(1) + kind(0.3)) - terms[:, ::-1].cumsum(1)[:, -1]).astype(float)

    probe = incompat.Probe(model, X)
    assert [np.ptp(probe.explain(method).values) for method in BLACK_BOX] == [0] * len(BLACK_BOX)
    assert pair_on(model, X).verdict == "none detected"


def test_hsic_does_not_narrow_its_kernel_to_the_rounding():
    def exact(batch):
        return 100.0 + batch[:, :3].prod(1)

    def rounded(batch):
        noise = (batch[:, 3:] @ WEIGHTS[3:]).astype(np.float32)
        return (exact(batch).astype(np.float32) + 40 * noise) - 40 * noise

    found, expected = (incompat.explain(model, np.ones(D), "hsic").values for model in (rounded, exact))
    assert found == pytest.approx(expected, rel=1e-3)


def test_the_rounding_travels_with_a_form():
    probe = incompat.Probe(linear_module(torch.bfloat16, 7), X)
    first, second = (probe.measure(f"{name}:samples=all") for name in METRICS[:2])

    def saved(form):
        form.save("form.npz")
        return incompat.Form.load("form.npz")

    for change in (
        saved,
        lambda f: pickle.loads(pickle.dumps(f)),
        lambda f: 1e6 * f,
        lambda f: f.restricted(np.eye(D)),
    ):
        assert incompat.incompatibility(change(first), change(second)).verdict == "none detected"
    bare = [incompat.Form(form.A, form.b, form.c) for form in (first, second)]
    assert incompat.incompatibility(*bare).verdict != "none detected"
    assert incompat.incompatibility(*(form.with_rounding(probe.rounding) for form in bare)).verdict == "none detected"
