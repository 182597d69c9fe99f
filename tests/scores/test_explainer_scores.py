"""Scores that run the method again, against their formulas; and the work that they share."""

import copy
import threading

import numpy as np
import pytest
import torch
from scipy import stats
from skimage.metrics import structural_similarity
from torch import nn

import incompat
from formulas import MODEL, SIDE, TARGET, D, X, draws_of, gradient, logits, network, ours, probability, probe
from helpers import run_report, saved, small_cnn, small_image, traced

OWN = gradient(X)
norm = np.linalg.norm


def near(expected):
    return pytest.approx(expected, rel=1e-8)


def scaled(values):
    return values / abs(values).max()


def changes_at(inputs):
    return np.array([gradient(x) - OWN for x in inputs])


def test_stability_and_lipschitz():
    value, inputs = draws_of("average_stability", "gradient")
    assert inputs.shape == (20, D)
    assert -0.1 < (inputs - X.ravel()).min() < -0.09
    assert value == near(norm(changes_at(inputs), axis=1).mean())
    value, inputs = draws_of("local_lipschitz:samples=30", "gradient")
    assert (inputs - X.ravel()).std() == pytest.approx(0.1, rel=0.1)
    assert value == near(max(norm(scaled(gradient(x)) - scaled(OWN)) / norm(x - X.ravel()) for x in inputs))


def hidden(x):
    results = [torch.tensor(x.reshape(1, 1, SIDE, SIDE))]
    with torch.no_grad():
        for layer in MODEL:
            results.append(layer(results[-1]))
    return [one.numpy().ravel() for one in results[1:]]


@pytest.mark.parametrize(
    ("name", "view", "is_relative"),
    [
        ("input_stability", np.ravel, True),
        ("output_stability", lambda x: logits(x)[0], False),
        ("representation_stability", lambda x: np.concatenate(hidden(x)), True),
        ("representation_stability:layer=3", lambda x: hidden(x)[3], True),
    ],
)
def test_relative_stability_leaves_out_copies_that_change_class(name, view, is_relative):
    name += ":samples=30:radius=0.6"
    _, inputs = draws_of("input_stability:samples=30:radius=0.6", "gradient")
    alike = inputs[logits(inputs).argmax(1) == logits(X).argmax()]
    assert 0 < len(alike) < len(inputs) == 30
    moved, shifted = changes_at(alike), np.array([view(x) - view(X) for x in alike])
    assert ours(name, "gradient") == near(
        max(norm(moved / OWN, axis=1) / norm(shifted / (view(X) if is_relative else 1), axis=1))
    )
    assert ours(name + ":division=norms", "gradient") == near(
        max(norm(moved, axis=1) / norm(OWN) / (norm(shifted, axis=1) / norm(view(X))))
    )


@pytest.mark.parametrize("slides", [True, False])
def test_continuity(slides):
    def slid(values, shift):
        return np.pad(values.reshape(SIDE, SIDE), ((0, 0), (SIDE, SIDE)))[:, SIDE - shift : 2 * SIDE - shift].ravel()

    own = abs(scaled(OWN))
    ratios = [
        abs(abs(scaled(gradient(slid(X, shift)))) - (slid(own, shift) if slides else own)).sum()
        / norm(slid(X, shift) - X.ravel())
        for shift in (-8, -5, -2, 1, 4)
    ]
    assert ours(f"continuity:samples=5:map={'slides' if slides else 'stays'}", "gradient") == near(max(ratios))


def test_adcc_and_arcc():
    mask = (abs(OWN) - abs(OWN).min()) / np.ptp(abs(OWN))
    masked = mask * X.ravel()
    parts = [(1 + stats.pearsonr(mask, abs(gradient(masked)))[0]) / 2, 1 - mask.mean()]
    assert ours("adcc", "gradient") == near(stats.hmean([*parts, min(1, probability(masked) / probability(X))]))
    road = ours("road_combined:percent=20+40+60+80", mask)
    assert ours("arcc", "gradient") == near(stats.hmean([*parts, np.clip(2 * road, 0, 1)]))


class Copies:
    """A method that is handed each model, and keeps it."""

    def __init__(self):
        self.models, self.inputs = [], []

    def __call__(self, batch, target, model):
        self.models.append(model)
        self.inputs.append(batch.numpy().copy())
        return gradient(batch.numpy(), model, target)


def on_copies(name):
    method = Copies()
    return ours(name, "mine", explainers={"mine": method}), method


def changed_layers(model):
    return [i for i in (0, 3, 5) if not torch.equal(model[i].weight, MODEL[i].weight)]


def rank_correlation(one, other):
    return stats.spearmanr(abs(one), abs(other))[0]


def test_model_randomisation():
    before = copy.deepcopy(MODEL.state_dict())
    value, method = on_copies("model_randomisation")
    models = method.models[1:]
    assert [changed_layers(model) for model in models] == [[5], [3, 5], [0, 3, 5]]
    assert torch.equal(models[0][5].weight, models[2][5].weight)
    assert 0.97 / 12 < models[2][3].weight.abs().max() < 1 / 12  # as a new layer of 144 inputs starts
    assert value == near(np.mean([rank_correlation(OWN, gradient(X, model)) for model in models]))
    assert value == near(ours("model_randomisation", "gradient"))
    assert all(torch.equal(weights, before[name]) for name, weights in MODEL.state_dict().items())

    value, method = on_copies("model_randomisation:order=bottom_up:fraction=0.7:steps=last:sign=signed")
    assert [changed_layers(model) for model in method.models] == [[], [0, 3]]
    assert value == near(stats.spearmanr(OWN, gradient(X, method.models[1]))[0])
    weights = on_copies("model_randomisation:steps=last:weights=unit")[1].models[1][3].weight
    assert 0 <= weights.min() < 0.01 < 0.99 < weights.max() < 1


def test_smooth_and_efficient_randomisation():
    value, method = on_copies("smooth_randomisation:samples=4")
    maps = (
        np.array([gradient(x, model) for x, model in zip(method.inputs, method.models, strict=True)])[1:]
        .reshape(4, 4, D)
        .mean(1)
    )
    assert [changed_layers(model) for model in method.models[1::4]] == [[], [0], [0, 3], [0, 3, 5]]
    assert [np.array_equal(x[0], X) for x in method.inputs[1:5]] == [False, False, False, True]
    assert value == near(np.mean([rank_correlation(maps[0], other) for other in maps[1:]]))

    value, method = on_copies("efficient_randomisation")
    before, after = (stats.entropy(np.histogram(gradient(X, model), 100)[0]) for model in method.models)
    assert changed_layers(method.models[1]) == [0, 3, 5]
    assert value == near(after / before - 1)


def test_a_map_that_ignores_the_model_fails_the_test_and_chance_does_not():
    assert ours("model_randomisation", "input_magnitude") == near(1)
    assert abs(ours("model_randomisation", "random")) < 0.3


def test_no_score_is_made_up_where_the_new_weights_cannot_be_reached():
    at_input = probe(explainers={"closed": lambda batch, target: gradient(batch.numpy())})
    assert "a model of its own" in at_input.score("model_randomisation", at_input.explain("closed")).reason
    assert "fixed map" in at_input.score("model_randomisation", OWN).reason

    bound = nn.Sequential(network())
    bound.forward = bound[0].forward  # as some libraries wrap a module
    at_input = probe(bound)
    with pytest.warns(UserWarning, match="gives the same outputs"):
        assert at_input.score("model_randomisation", at_input.explain("gradient")).value is None


def test_random_logit():
    own, other = scaled(OWN), scaled(gradient(X, target=2))
    span = np.ptp([own, other])
    planes = own.reshape(SIDE, SIDE), other.reshape(SIDE, SIDE)
    assert ours("random_logit:class=2", "gradient") == near(structural_similarity(*planes, data_range=span))
    assert ours("random_logit:class=2:shape=flat", "gradient") == near(
        structural_similarity(own, other, data_range=span)
    )
    gaussian = structural_similarity(own, other, data_range=span, gaussian_weights=True, use_sample_covariance=False)
    assert ours("random_logit:class=2:shape=flat:window=gaussian:scale=each", "gradient") == near(gaussian)
    unscaled = OWN.reshape(SIDE, SIDE), gradient(X, target=2).reshape(SIDE, SIDE)
    assert ours("random_logit:class=2:scale=none", "gradient") == near(
        structural_similarity(*unscaled, data_range=np.ptp(unscaled))
    )
    drawn = {probe(seed=seed).score("random_logit", OWN).settings["class"] for seed in range(12)}
    assert drawn == {"0", "2"}


def test_input_invariance():
    assert [ours("input_invariance", method) for method in ("gradient", "gradient_input")] == [1, 0]
    padded = incompat.Probe(small_cnn(), small_image(), returns="logits")
    with pytest.warns(UserWarning, match="pads with zeros"):
        assert padded.score("input_invariance", padded.explain("gradient")).value is None


def test_a_live_module_a_script_and_the_tool_agree():
    names = "model_randomisation,efficient_randomisation,representation_stability:samples=5:division=norms,random_logit"
    model, x = small_cnn(), small_image()
    path = traced("model.pt", model, x[None])
    words = "--scores", names, "--metrics", "none", "--methods", "saliency,gradcam", "--returns", "logits"
    by_tool = run_report(path, saved("x.npy", x), "out", *words)["inputs"][0]["methods"]
    assert all(value is not None for value in by_tool[0]["scores"].values())
    incompat.explain(torch.jit.script(small_cnn(1)), x, "gradcam")  # which shares its graphs with the script below
    for given in (model, path, torch.jit.script(model), nn.Sequential(torch.jit.script(model[:5]), model[5:])):
        found = incompat.report(given, x, scores=names, metrics="none", methods="saliency", returns="logits").data[
            "inputs"
        ][0]
        if isinstance(given, nn.Sequential) and given is not model:  # its layers have other names, and so other draws
            assert found["methods"][0]["scores"]["model_randomisation"] < 0.9
        else:
            assert found["methods"][0]["scores"] == pytest.approx(by_tool[0]["scores"], rel=1e-3)


def passes(scores, methods, model=MODEL, x=X):
    options = {"metrics": "none", "search": 0, "features": "pixels", "target": TARGET, "returns": "logits"}
    return incompat.report(model, x, scores=scores, methods=methods, **options).data["inputs"][0]["forward_passes"]


def test_scores_and_methods_share_copies_masks_and_models():
    three = "gradient,saliency,gradient_input"
    alone = passes("average_sensitivity:samples=50:radius=0.2", "gradient")
    together = [
        f"{name}:samples=50:radius=0.2"
        for name in ("average_sensitivity", "max_sensitivity", "local_lipschitz:noise=uniform")
    ]
    assert passes(together, three) == alone
    assert passes("model_randomisation,efficient_randomisation", three) == passes("model_randomisation", "gradient")
    for shared in (
        "faithfulness_correlation",
        "faithfulness_estimate,leave_one_out_tau,non_sensitivity",
        "patch_infidelity",
        "infidelity",
    ):
        assert passes(shared, three) == passes(shared.split(",")[0], "gradient")
    assert passes("pixel_flipping,deletion_auc,comprehensiveness", "gradient") == passes("deletion_auc", "gradient")

    method = Copies()
    passes("model_randomisation", {"mine": method}, x=np.stack([X, 2 * X, 3 * X]))
    assert len({id(model) for model in method.models}) == 1 + 3


def test_a_module_in_training_that_others_use_is_not_disturbed():
    model, wrong = small_cnn().train(), []
    x = torch.tensor(small_image()[None])
    frozen = copy.deepcopy(model[0])
    stop = threading.Event()

    def watch():
        while not stop.wait(0.001):
            wrong.extend([True] * (not torch.equal(model[0](x), frozen(x))))

    watcher = threading.Thread(target=watch)
    watcher.start()
    incompat.report(
        model,
        x,
        scores="model_randomisation,representation_stability:samples=4",
        metrics="none",
        methods="saliency",
        returns="logits",
    )
    stop.set()
    watcher.join()
    assert not wrong
    assert all(part.training and not part._forward_hooks for part in model.modules())
    assert model[1].num_batches_tracked == 0
