"""No score rewards the zeros that maps share at the baseline, or a method for being what it measures against."""

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.metrics import auc

import incompat
from formulas import MODEL, PHI, TARGET, D, X, gradient, logit, probability, without

INKED = np.flatnonzero(np.arange(D) % 8 >= 5)
SPARSE = without(np.setdiff1d(np.arange(D), INKED)).reshape(X.shape)
ROWS = np.random.default_rng(5).random((12, *X.shape))
PIXELS = {"features": "pixels", "target": TARGET, "returns": "logits"}
QUIET = {**PIXELS, "progress": False, "samples": 256, "search": 200}


def value_of(name, method, x=SPARSE, **options):
    probe = incompat.Probe(MODEL, x, **PIXELS, **options)
    return probe.score(name, probe.explain(method) if isinstance(method, str) else method).value


def noise_on_ink(seed):
    rng = np.random.default_rng(seed)

    def noise(batch, target, model):
        return rng.random(batch.shape) * (SPARSE != 0)

    return {"noise": noise}


@pytest.mark.parametrize(
    "name",
    [
        "model_randomisation",
        "model_randomisation:sign=signed",
        "smooth_randomisation:samples=1",
        "random_logit",
        "random_logit:window=gaussian",
        "random_logit:shape=flat",
        "rank_correlation:reference=integrated_gradients",
        "monotonicity_correlation:baseline=0",
    ],
)
def test_noise_gains_nothing_from_the_background(name):
    skipped, counted = (
        np.mean([value_of(name + more, "noise", explainers=noise_on_ink(seed)) for seed in range(20)])
        for more in ("", ":inert=count")
    )
    assert abs(skipped) < 0.15
    assert counted > 0.5


def test_a_method_s_own_zero_baseline_is_no_agreement_either():
    values = [value_of("model_randomisation", "noise", explainers=noise_on_ink(seed), baseline=2) for seed in range(9)]
    assert abs(np.mean(values)) < 0.15


def test_scores_are_their_formulas_on_the_features_that_differ_from_the_baseline():
    phi = PHI * (SPARSE != 0).ravel()
    drops = {
        read: np.array([read(SPARSE) - read(without([i], x=SPARSE)) for i in INKED]) for read in (logit, probability)
    }
    assert value_of("faithfulness_estimate", phi) == pytest.approx(stats.pearsonr(phi[INKED], drops[logit])[0])
    assert value_of("leave_one_out_tau", phi) == pytest.approx(stats.kendalltau(phi[INKED], drops[probability])[0])
    tau = stats.kendalltau(abs(phi[INKED]), abs(drops[logit]))[0]
    assert value_of("pairwise_rank_agreement:reference=occlusion+grid=8", phi) == pytest.approx((1 + tau) / 2)
    # The gradient has a value at the background, so a 0 there is a real disagreement.
    assert value_of("rank_correlation", phi) == pytest.approx(stats.spearmanr(abs(phi), abs(gradient(SPARSE)))[0])


@pytest.mark.parametrize("name", ["input_stability", "output_stability"])
def test_a_relative_change_is_not_divided_by_a_zero(name):
    for method in ("gradient", "gradient_input"):
        assert 1e-3 < value_of(f"{name}:samples=20:radius=0.01", method) < 1e3


def test_an_input_that_equals_the_baseline_has_no_value():
    with pytest.warns(UserWarning, match="equals the baseline"):
        assert value_of("model_randomisation", "gradient", x=0 * X) is None


@pytest.mark.parametrize("kind", ["feature", "rank", "sign", "signed_rank"])
def test_the_area_of_an_agreement_over_its_top_sets(kind):
    phi = gradient(X) * (1 + 0.3 * PHI)
    shares = [value_of(f"{kind}_agreement:fraction={k / D}", phi, X) for k in range(1, 17)]
    assert value_of(f"{kind}_agreement:sets=area", phi, X) == pytest.approx(auc(np.linspace(0, 1, 16), shares))


def twice_saliency(batch, target, model):
    leaf = batch.clone().requires_grad_()
    return 2 * torch.autograd.grad(model(leaf)[0, target], leaf)[0].abs()


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("feature_agreement", "gradient"),
        ("pairwise_rank_agreement", "saliency"),
        ("rank_correlation", twice_saliency),
        ("rank_correlation:reference=occlusion", "occlusion"),
        ("faithfulness_estimate", "occlusion:grid=8"),
        ("leave_one_out_tau", "occlusion:grid=8"),
        ("sparsity", "gradient_input"),
        ("alignment:reference=occlusion", "occlusion"),
    ],
)
def test_a_truth_keeps_its_value_and_has_no_rank(name, truth):
    label = getattr(truth, "__name__", truth)
    methods = [truth, "smoothgrad:samples=2", "random"]
    report = incompat.report(MODEL, ROWS[:3], methods=methods, scores=[name], metrics="none", **QUIET)
    assert {place["name"] for place in report.data["summary"]["methods"]} == set(methods[1:])
    entry = report.data["inputs"][0]
    assert entry["methods"][0]["scores"][name] is not None
    assert label not in [place["name"] for place in entry["rankings"][0]["places"]]
    assert f"{label} is not ranked on {name}" in " ".join(str(report).split())


def test_a_truth_is_neither_the_winner_nor_the_best_method():
    metrics = ["alignment:reference=gradient_input", "deletion_infidelity"]
    options = {"methods": "gradient_input,occlusion,random", **QUIET}
    weighed = incompat.report(MODEL, X, metrics=metrics, weights=dict(zip(metrics, (100, 1), strict=True)), **options)
    assert weighed.input(0).winner.name == "occlusion"
    scores = "rank_correlation:reference=gradient_input,feature_agreement:reference=gradient_input"
    for x in (X, ROWS[:3]):
        assert "the best method, occlusion," in " ".join(
            str(incompat.report(MODEL, x, scores=scores, metrics="none", **options)).split()
        )


def test_a_method_that_finds_the_truth_for_itself_is_ranked():
    weights = np.array([3.0, -1, 2, 0.5])
    np.save("truth.npy", weights)
    scores = ["rank_correlation:reference=truth.npy", "faithfulness_estimate"]
    options = {"methods": "kernel_shap,random", "metrics": "none", "returns": "values", "search": 0}
    report = incompat.report(lambda batch: batch @ weights, np.ones(4), scores=scores, **options)
    assert [ranking["places"][0]["name"] for ranking in report.data["inputs"][0]["rankings"]] == ["kernel_shap"] * 2
