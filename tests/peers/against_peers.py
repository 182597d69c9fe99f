"""Against Captum, Xplique and Quantus. `tools/dev peers` installs them and runs this."""

import numpy as np
import pytest
import quantus
import torch
import xplique.attributions
import xplique.metrics
import xplique.metrics.randomization

import incompat
import peers
from helpers import close, run_explain, saved, small_cnn, small_image, traced

MODEL, X, TARGET = small_cnn(), small_image(), 2


def ours(method):
    """The raw map from the live module, and from the tool."""
    live = incompat.explain(MODEL, X, method, target=TARGET).raw
    return live, run_explain(traced("model.pt", MODEL, X[None]), saved("x.npy", X), method, "--target", TARGET, "--raw")


@pytest.mark.parametrize(
    ("method", "name", "options"),
    [
        ("gradient", "Saliency", {"abs": False}),
        ("saliency", "Saliency", {}),
        ("gradient_input", "InputXGradient", {}),
        ("integrated_gradients:rule=gauss_legendre", "IntegratedGradients", {}),
        ("occlusion", "Occlusion", {"sliding_window_shapes": (3, 4, 4), "strides": (3, 4, 4)}),
        ("occlusion:patch=8:stride=3", "Occlusion", {"sliding_window_shapes": (3, 8, 8), "strides": (3, 3, 3)}),
        ("gradcam:relu=no:upsample=none", "LayerGradCam", {}),
    ],
)
def test_captum(method, name, options):
    expected = peers.captum_map(MODEL, X, TARGET, name, *[MODEL[4]] * (name == "LayerGradCam"), **options)
    for found in ours(method):
        assert close(found, expected, 1e-4)


def test_captums_infidelity_and_its_maps_as_attributions():
    from captum.attr import InputXGradient

    given = InputXGradient(MODEL).attribute(torch.tensor(X[None], requires_grad=True), target=TARGET)
    found = incompat.report(
        MODEL, X, target=TARGET, methods="gradient_input", attributions={"captum": given}, save_forms=True, out="out"
    )
    phi = found.attribution("captum")
    assert close(phi, found.attribution("gradient_input"), 1e-5)
    for metric in ("deletion_infidelity", "insertion_infidelity"):
        sets = np.unpackbits(
            np.load(f"out/forms/input/{metric}.npz")["draw_masks"], axis=1, count=49, bitorder="little"
        )
        expected = peers.captum_infidelity(MODEL, X, TARGET, phi, sets, 128, metric[0] == "i")
        assert found.data["inputs"][0]["methods"][1]["scores"][metric] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("method", "name", "count", "masks"),
    [
        ("hsic:width=median_output:divisor=p", "HsicAttributionMethod", 300, 300),
        ("sobol:variance=first", "SobolAttributionMethod", 16, 32),
    ],
)
def test_xplique_on_the_same_masks(method, name, count, masks):
    theirs = peers.Xplique(MODEL, X, TARGET, name, nb_design=count)
    expected = theirs()
    for found in ours(f"{method}:masks={saved('masks.npy', theirs.masks(masks))}"):
        assert close(found, expected, 1e-4)


@pytest.mark.parametrize(
    ("method", "name", "options"),
    [
        ("saliency:channels=max", "Saliency", {}),
        ("occlusion:patch=8:stride=4:overlaps=sum", "Occlusion", {"patch_size": 8, "patch_stride": 4}),
    ],
)
def test_xpliques_maps_of_pixels(method, name, options):
    wrapped, *arguments = peers.xplique_arguments(MODEL, X, TARGET)
    expected = np.squeeze(getattr(xplique.attributions, name)(wrapped, **options)(*arguments))
    for found in ours(method):
        assert close(found.reshape(-1, 28, 28)[0], expected, 1e-4)


@pytest.mark.parametrize(
    ("method", "name"),
    [("gradcam:upsample=bicubic", "GradCAM"), ("gradcam_pp:upsample=bicubic:reduce=mean", "GradCAMPP")],
)
def test_xpliques_gradcam_reads_the_last_convolution(method, name):
    """It needs a Keras model, which gets our model's weights."""
    from tensorflow import keras

    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 8, 4, 4), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(8 * 49, 5)
    )
    kernel, bias, dense, last_bias = (tensor.detach().numpy() for tensor in model.parameters())
    layers = [keras.layers.Conv2D(8, 4, 4), keras.layers.ReLU(), keras.layers.Flatten(), keras.layers.Dense(5)]
    result = start = keras.Input((28, 28, 3))
    for layer in layers:
        result = layer(result)
    twin = keras.Model(start, result)
    by_pixel = dense.reshape(5, 8, 49).transpose(2, 1, 0).reshape(-1, 5)
    twin.set_weights([kernel.transpose(2, 3, 1, 0), bias, by_pixel, last_bias])
    expected = getattr(xplique.attributions, name)(twin)(*peers.xplique_arguments(MODEL, X, TARGET)[1:])
    found = incompat.explain(model, X, f"{method}:layer=0", target=TARGET, returns="logits").raw
    assert close(found.reshape(-1, 28, 28)[0], expected, 1e-4)


def test_captums_sensitivity_max():
    """Its noise cannot be set, so both draw until the largest change has settled."""
    from captum.attr import Saliency
    from captum.metrics import sensitivity_max

    torch.manual_seed(0)
    model, x = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.Tanh(), torch.nn.Linear(8, 3)), torch.rand(1, 2)
    expected = sensitivity_max(Saliency(model).attribute, x, n_perturb_samples=20_000, target=TARGET, abs=False)
    probe = incompat.Probe(model, x[0], target=TARGET, returns="logits")
    found = probe.score("max_sensitivity:samples=20000", probe.explain("gradient"))
    assert found.value == pytest.approx(expected.item(), rel=0.02)


@pytest.mark.parametrize("name", ["Deletion", "Insertion"])
def test_xpliques_deletion_and_insertion(name):
    values = np.random.default_rng(1).normal(size=(28, 28)).astype("f")
    expected = getattr(xplique.metrics, name)(*peers.xplique_arguments(MODEL, X, TARGET))(values[None, :, :, None])
    score = f"{name.lower()}_auc:steps=10:output=logit:spacing=even"
    assert incompat.evaluate(MODEL, X, values, score, features="pixels", target=TARGET)[score] == pytest.approx(
        expected, rel=1e-4
    )


def test_quantus_calls_our_methods_and_agrees_on_gini_and_entropy():
    values = incompat.explain(MODEL, X, "integrated_gradients", features="pixels", target=TARGET).values
    found = incompat.evaluate(MODEL, X, values, "gini_sparseness,entropy", features="pixels")
    given = {"model": MODEL, "x_batch": X[None], "y_batch": np.array([TARGET]), "a_batch": None, "device": "cpu"}
    adapter = {"explain_func": incompat.quantus_explain, "explain_func_kwargs": {"method": "integrated_gradients"}}
    for name, metric in (("gini_sparseness", quantus.Sparseness), ("entropy", quantus.Complexity)):
        assert metric(disable_warnings=True)(**given, **adapter)[0] == pytest.approx(found[name], rel=1e-5)


@pytest.mark.parametrize("shape", [(14, 15), (8, 13)])
def test_xplique_s_random_logit(shape):
    torch.manual_seed(2)
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(shape[0] * shape[1], 2))
    model[1].weight.data[1] += 3 * model[1].weight.data[0]
    maps = model[1].weight.detach().numpy().reshape(2, *shape, 1)
    probe = incompat.Probe(model, torch.rand(1, *shape), features="pixels", target=0, returns="logits")
    found = probe.score("random_logit:window=gaussian", probe.explain("gradient")).value
    assert found == pytest.approx(float(xplique.metrics.randomization.ssim(*maps)), abs=1e-4)
