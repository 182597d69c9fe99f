"""Our scores against Quantus's, where Quantus works: on grey images, in one batch."""

import numpy as np
import pytest
import quantus
import torch
from pytest import approx  # noqa: PT013

import incompat
from formulas import PHI, SIDE, TARGET, X, network

vars(np).setdefault("trapz", np.trapezoid)  # which Quantus still calls

MODEL = network().float()
IMAGE = (X - X.min()).astype(np.float32)  # so that Quantus's black, the image's least value, is 0 throughout
MAP = PHI.reshape(1, SIDE, SIDE)
REGION = np.zeros((1, SIDE, SIDE))
REGION[0, 1:5, 2:7] = 1
OPTIONS = {"features": "pixels", "target": TARGET, "returns": "logits", "regions": REGION[0]}


def gradients(model, inputs, targets, **_):
    leaf = torch.tensor(inputs, dtype=torch.float32, requires_grad=True)
    chosen = model(leaf)[range(len(leaf)), torch.as_tensor(targets).long().reshape(-1)]
    return torch.autograd.grad(chosen.sum(), leaf)[0].numpy()


def theirs(metric, maps=MAP[None], images=IMAGE[None], model=MODEL, **options):
    np.random.seed(0)  # noqa: NPY002 (Quantus draws from the global generator)
    given = {"x_batch": images, "y_batch": np.full(len(images), TARGET), "a_batch": maps, "explain_func": gradients}
    return metric(disable_warnings=True, **options)(
        model, **given, s_batch=REGION[None].repeat(len(images), 0), device="cpu"
    )


def ours(name, attribution=MAP):
    probe = incompat.Probe(MODEL, IMAGE, **OPTIONS)
    return probe.score(name, probe.explain(attribution) if isinstance(attribution, str) else attribution).value


@pytest.mark.parametrize(
    ("name", "metric", "options"),
    [
        ("faithfulness_estimate:inert=count", quantus.FaithfulnessEstimate, {}),
        ("faithfulness_estimate:step=4:inert=count", quantus.FaithfulnessEstimate, {"features_in_step": 4}),
        ("patch_infidelity:values=gradients", quantus.Infidelity, {}),
        ("pixel_flipping:area=steps", quantus.PixelFlipping, {"return_auc_per_sample": True}),
        ("region_perturbation:patch=2:steps=5", quantus.RegionPerturbation, {"patch_size": 2, "regions_evaluation": 5}),
        (
            "region_perturbation_least_first:patch=2:steps=5",
            quantus.RegionPerturbation,
            {"patch_size": 2, "regions_evaluation": 5, "order": "lerf"},
        ),
        (
            "monotonicity_correlation:baseline=0:inert=count",
            quantus.MonotonicityCorrelation,
            {"perturb_baseline": 0.0, "nr_samples": 1},
        ),
        ("pointing_game:ties=any", quantus.PointingGame, {}),
        ("top_k_intersection:k=10", quantus.TopKIntersection, {"k": 10}),
        ("top_k_intersection:k=10:weighted=yes", quantus.TopKIntersection, {"k": 10, "concept_influence": True}),
        ("relevance_rank", quantus.RelevanceRankAccuracy, {}),
        ("region_auc", quantus.AUC, {}),
        ("relevance_mass:sign=signed", quantus.RelevanceMassAccuracy, {}),
        ("attribution_localisation", quantus.AttributionLocalisation, {}),
        ("gini_sparseness", quantus.Sparseness, {}),
        ("entropy", quantus.Complexity, {}),
        ("effective_complexity:threshold=0.2", quantus.EffectiveComplexity, {"eps": 0.2}),
    ],
)
def test_scores_without_random_draws_are_equal(name, metric, options):
    assert ours(name) == approx(np.mean(theirs(metric, **options)), rel=1e-4)


def test_selectivity_is_the_area_under_its_curve():
    curve = np.ravel(theirs(quantus.Selectivity, patch_size=2))
    assert ours("selectivity:patch=2:area=steps") == approx(np.trapezoid(curve), rel=1e-4)


def test_road():
    # The target leads narrowly, so that it stays on top for some percentages and not for others.
    model = network().float()
    with torch.no_grad():
        logits = model(torch.tensor(IMAGE[None]))[0]
        model[-1].bias[TARGET] += logits.max() - logits[TARGET] + 0.5
    found = theirs(quantus.ROAD, model=model, noise=0.0, percentages=list(range(1, 100, 2)))
    curve = list((found if isinstance(found, dict) else found[0]).values())
    assert 0 < np.mean(curve) < 1
    assert incompat.Probe(model, IMAGE, **OPTIONS).score("road:noise=0", MAP).value == approx(np.mean(curve))


def test_focus():
    flags = (1, 0, 0, 1)
    metric = quantus.Focus(disable_warnings=True)
    found = metric(MODEL, IMAGE[None], np.array([TARGET]), MAP[None], custom_batch=[flags], device="cpu")
    assert incompat.evaluate(MODEL, IMAGE, MAP, "focus", **{**OPTIONS, "regions": flags})["focus"] == approx(found[0])


@pytest.mark.parametrize(
    ("name", "metric", "options", "spread"),
    [
        (
            "faithfulness_correlation:k=8:samples=4000",
            quantus.FaithfulnessCorrelation,
            {"subset_size": 8, "nr_runs": 4000},
            0.02,
        ),
        ("average_sensitivity:radius=0.2:samples=2000", quantus.AvgSensitivity, {"nr_samples": 2000}, 0.03),
        ("max_sensitivity:radius=0.2:samples=2000", quantus.MaxSensitivity, {"nr_samples": 2000}, 0.2),
        ("local_lipschitz:samples=2000", quantus.LocalLipschitzEstimate, {"nr_samples": 2000}, 0.25),
    ],
)
def test_sampled_scores_agree_within_their_spread(name, metric, options, spread):
    gradient = gradients(MODEL, IMAGE[None], [TARGET])
    assert ours(name, "gradient") == approx(np.mean(theirs(metric, gradient, **options)), rel=spread)


def test_random_logit():
    two_classes = network().float()
    two_classes[-1] = torch.nn.Linear(6, 2)
    found = theirs(quantus.RandomLogit, gradients(two_classes, IMAGE[None], [TARGET]), model=two_classes, num_classes=2)
    probe = incompat.Probe(two_classes, IMAGE, **OPTIONS)
    assert probe.score("random_logit:shape=flat:inert=count", probe.explain("gradient")).value == approx(
        found[0], rel=1e-4
    )


def test_scores_of_a_data_set():
    rng = np.random.default_rng(3)
    images = rng.random((20, 1, SIDE, SIDE), np.float32)
    images[:, 0, 0, 0] = 0
    maps = rng.normal(size=images.shape)
    pairs = {
        "neighbour_sufficiency:reach=0.8": (quantus.Sufficiency, {"threshold": 0.8}),
        "consistency:code=first": (quantus.Consistency, {}),
        "sensitivity_n:sums=step:step=4": (quantus.SensitivityN, {"features_in_step": 4}),
    }
    options = {**OPTIONS, "regions": None, "methods": "none", "metrics": "none", "progress": False}
    table = incompat.report(MODEL, images, attributions={"map": maps}, scores=list(pairs), **options).table("paper")
    for name, (metric, settings) in pairs.items():
        assert table[name]["map"] == approx(np.mean(theirs(metric, maps, images, **settings)), rel=1e-3), name


def test_its_metric_objects_are_scores():
    quiet = {"disable_warnings": True}
    same = {
        "gini_sparseness": quantus.Sparseness(**quiet),
        "relevance_rank": quantus.RelevanceRankAccuracy(**quiet),
        "faithfulness_estimate:inert=count": quantus.FaithfulnessEstimate(**quiet),
        "entropy": quantus.Complexity(**quiet),
    }
    robustness = quantus.AvgSensitivity(nr_samples=100, **quiet)
    scores = [*same, *same.values(), robustness, "average_sensitivity:radius=0.2:samples=100"]
    methods = ["gradient", "occlusion:patch=2"]
    options = {"methods": methods, "metrics": "none", "search": 0, "progress": False, **OPTIONS}
    table = incompat.report(MODEL, IMAGE, scores=scores, **options).table("paper").loc[methods]
    for name, metric in same.items():
        assert table[type(metric).__name__].tolist() == approx(table[name].tolist(), rel=1e-4)
        assert table[f"{type(metric).__name__}_better"].tolist() == table[f"{name}_better"].tolist()
    assert table["AvgSensitivity"].tolist() == approx(table[scores[-1]].tolist(), rel=0.15)
    with pytest.raises(incompat.InvalidInput, match="neighbour_sufficiency"):
        incompat.report(MODEL, IMAGE, scores=[quantus.Sufficiency(**quiet)], **options)


def network_on(shape):
    """The first layer mixes the last axis, so that the network takes its input in no other order."""
    torch.manual_seed(1)
    first, last = torch.nn.Linear(shape[-1], shape[-1]), torch.nn.Linear(int(np.prod(shape)), 2)
    return torch.nn.Sequential(first, torch.nn.Tanh(), torch.nn.Flatten(), last).eval(), torch.rand(shape).numpy()


@pytest.mark.parametrize(
    ("layout", "shape"),
    [
        ("tc", (9, 2)),
        ("tc", (2, 9)),
        ("tc", (4, 4)),
        ("ct", (9, 2)),
        ("hwc", (4, 5, 3)),
        ("chw", (3, 2, 2)),
        ("hw", (5, 4)),
    ],
)
def test_a_metric_object_gets_each_entry_s_value_in_any_layout(layout, shape):
    model, x = network_on(shape)
    phi = np.random.default_rng(0).normal(size=shape)
    metric = quantus.FaithfulnessEstimate(perturb_baseline=0.0, disable_warnings=True)
    (expected,) = metric(model, x[None], np.array([1]), phi[None], channel_first=True, device="cpu")
    found = incompat.evaluate(model, x, phi, [metric], layout=layout, features="entries", target=1, returns="logits")
    assert found["FaithfulnessEstimate"] == approx(expected, abs=1e-4)


@pytest.mark.parametrize(("layout", "shape", "features"), [("tc", (9, 2), "time"), ("hwc", (4, 5, 3), "pixels")])
def test_metric_objects_with_the_channels_last(layout, shape, features):
    model, x = network_on(shape)
    quiet = {"disable_warnings": True}
    ours = ["entropy", "average_sensitivity:radius=0.2:samples=150"]
    scores = [*ours, quantus.Complexity(**quiet), quantus.AvgSensitivity(nr_samples=150, **quiet)]
    options = {"layout": layout, "features": features, "returns": "logits", "metrics": "none", "search": 0}
    report = incompat.report(model, x, methods="gradient", scores=[*scores, quantus.Selectivity(**quiet)], **options)
    (method,) = report.data["inputs"][0]["methods"]
    assert method["scores"]["Complexity"] == approx(method["scores"]["entropy"], rel=1e-4)
    assert method["scores"]["AvgSensitivity"] == approx(method["scores"][ours[1]], rel=0.2)
    assert "first axis" in method["undefined"]["Selectivity"]


def test_features_that_quantus_would_merge_get_no_value():
    model, x = network_on((9, 2))
    metric = quantus.Sparseness(disable_warnings=True)
    found = incompat.evaluate(model, x, [1.0, 5.0], [metric], layout="tc", features="channels", returns="logits")
    assert found["Sparseness"] is None


def test_its_randomisation_metrics():
    options = {"methods": "gradient", "metrics": "none", "search": 0, "progress": False, **OPTIONS}
    torch.manual_seed(7)
    before = torch.get_rng_state()
    report = incompat.report(MODEL, IMAGE, scores=[quantus.MPRT(disable_warnings=True)], **options)
    assert abs(report.data["inputs"][0]["methods"][0]["scores"]["MPRT"]) < 1
    assert torch.equal(torch.get_rng_state(), before)
    with pytest.raises(incompat.InvalidInput, match="smooth_randomisation"):
        incompat.report(MODEL, IMAGE, scores=[quantus.SmoothMPRT(disable_warnings=True)], **options)
