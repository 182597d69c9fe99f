"""Images, series and volumes with their axes in any order; several inputs, integers, and functions of tensors."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

import incompat
from helpers import close, run_explain, saved, silence, traced

RNG = np.random.default_rng(0)
QUICK = {"samples": 64, "search": 0, "progress": False, "returns": "values"}
SERIES, WEIGHTS = RNG.normal(size=(2, 3, 12))


def weighing(weights):
    """A function that takes only the shape of its weights."""
    return lambda batch: np.einsum("n" + "ijkl"[: weights.ndim] + "," + "ijkl"[: weights.ndim], batch, weights)


def convolution(weights):
    layer = {2: nn.Conv1d, 3: nn.Conv2d, 4: nn.Conv3d}[weights.ndim](len(weights), 1, weights.shape[1:], bias=False)
    layer.weight.data = torch.tensor(weights[None], dtype=torch.float32)
    return nn.Sequential(layer, nn.Flatten())


@pytest.mark.parametrize(
    ("features", "axes", "name"),
    [("time:4", (0, 2), "steps 9–11"), ("channels", (1, 2), "z"), ("time_and_channels:4", 2, "z, steps 9–11")],
)
def test_a_series_has_the_same_features_with_either_axis_first(features, axes, name):
    expected = (SERIES * WEIGHTS).reshape(3, 4, 3).sum(axes)
    network = convolution(WEIGHTS)
    for model, x, layout in (
        (weighing(WEIGHTS), SERIES, "ct"),
        (weighing(WEIGHTS.T), SERIES.T, "tc"),
        (weighing(WEIGHTS.T), pd.DataFrame(SERIES.T), "tc"),
        (network, SERIES, "ct"),
        (network, SERIES.T, "tc"),
    ):
        with silence():
            probe = incompat.Probe(model, x, layout=layout, features=features, feature_names="xyz")
            found = probe.explain("occlusion")
        assert close(found.values, expected, 1e-5)
        assert close(probe.pool((SERIES * WEIGHTS) if layout == "ct" else (SERIES * WEIGHTS).T), expected, 1e-12)
        assert found.feature_names[-1] == name
        assert found.svg().count("<polyline") == 3
    file, x = traced("model.pt", network, torch.ones(1, 3, 12)), saved("x.npy", SERIES.T)
    assert close(run_explain(file, x, "occlusion", "--layout", "tc", "--features", features), expected, 1e-5)


def test_the_mean_baseline_and_the_noise_follow_the_channels():
    x = SERIES.T * [1, 10, 1000]
    probe = incompat.Probe(weighing(WEIGHTS.T), x, layout="tc", baseline="mean", features="channels")
    assert close(probe.explain("occlusion").values, ((x - x.mean(0)) * WEIGHTS.T).sum(0), 1e-9)
    assert np.abs(probe.measure("sensitivity").optimum - probe.explain("occlusion").values)[0] < 1
    with pytest.raises(incompat.InvalidInput, match=r"which axis .* holds the channels"):
        incompat.Probe(weighing(WEIGHTS.T), x, baseline="mean")
    with pytest.raises(incompat.InvalidInput, match="which axis is time"):
        incompat.Probe(weighing(WEIGHTS.T), x, features="time")


@pytest.mark.parametrize("layout", ["cdhw", "dhwc"])
def test_a_volume_has_cubes_slices_and_channels(layout):
    x, weights = RNG.normal(size=(2, 2, 4, 6, 8))
    parts = (x * weights).reshape(2, 2, 2, 2, 3, 2, 4)
    given = x if layout == "cdhw" else np.moveaxis(x, 0, -1)
    for features, axes in (("grid:2", (0, 2, 4, 6)), ("time:2", (0, 2, 3, 4, 5, 6)), ("channels", (1, 2, 3, 4, 5, 6))):
        found = incompat.explain(convolution(weights), given, "occlusion", layout=layout, features=features)
        assert close(found.values, parts.sum(axes), 1e-4)
        assert ("Slices 0, 1, 2, 3" in found.svg()) == (features != "channels")


@pytest.mark.parametrize("shape", [(12,), (5, 7), (4, 5, 6)], ids=["signal", "grey image", "scan"])
def test_a_missing_channel_axis_is_added(shape):
    x, weights = RNG.normal(size=(2, *shape))
    # Unbatched, a convolution takes a batch of one that has no channel, and this head would not notice.
    model = nn.Sequential(convolution(weights[None])[0], nn.Flatten(0), nn.Unflatten(0, (-1, 1)))
    assert close(incompat.explain(model, x, "occlusion", features="entries").values, x * weights, 1e-4)


@pytest.mark.parametrize(
    ("features", "layout"), [("", "tc"), ("time", "ct"), ("entries", "tc"), ("", "dhw"), ("pixels", "dhw")]
)
def test_every_method_and_metric_runs(features, layout):
    x = RNG.normal(size=(4, 5, 6) if layout == "dhw" else (6, 6))
    methods = "saliency:channels=max,smoothgrad:samples=4,rise:samples=99,sobol,lime:samples=400,hsic:samples=99"
    model = nn.Sequential(nn.Flatten(), nn.Linear(x.size, 3), nn.Tanh(), nn.Linear(3, 1))
    report = incompat.report(
        model,
        x,
        features=features,
        layout=layout,
        methods=methods,
        metrics="smoothness,noise_infidelity",
        baseline="blur:1",
        **QUICK,
    )
    assert len(report.data["inputs"][0]["methods"]) == 6
    assert report.plot_methods().axes


def test_a_function_gets_the_layout_that_was_named_and_a_network_its_own():
    x, weights = RNG.random((2, 3, 3, 3))
    last, expected = x.transpose(1, 2, 0), (x * weights).sum(0)
    with silence():
        assert close(incompat.explain(convolution(weights), last, layout="hwc").values, expected, 1e-5)
        assert close(
            incompat.explain(weighing(weights.transpose(1, 2, 0)), last, "occlusion", layout="hwc").values,
            expected,
            1e-9,
        )
        assert close(incompat.explain(convolution(weights), x).values, expected, 1e-5)
    with pytest.raises(incompat.InvalidInput, match="channels first or last"):
        incompat.explain(weighing(weights), x, "occlusion")
    maps = incompat.quantus_explain(convolution(weights), last[None], [0], layout="hwc", returns="values")
    assert maps.shape == (1, 1, 3, 3)
    assert close(maps, expected, 1e-5)


def test_an_image_file_reaches_a_function_in_that_layout():
    pixels = RNG.integers(0, 256, (4, 5, 3), np.uint8)
    Image.fromarray(pixels).save("a.png")
    options = {"features": "pixels", "preprocessing": {}}
    for x in ("a.png", Image.open("a.png"), pixels):
        with silence():
            found = incompat.explain(lambda b: b[..., 2].sum((1, 2)), x, "occlusion", layout="hwc", **options)
        assert close(found.values, pixels[..., 2] / 255, 1e-6)
        with pytest.raises(incompat.InvalidInput, match="answers differently"):
            incompat.explain(lambda b: b[..., 2].sum((1, 2)), x, "occlusion", **options)


def test_a_model_that_takes_any_shape_must_be_told_what_the_axes_are():
    def total(batch):
        return batch.reshape(len(batch), -1).sum(1)

    with pytest.raises(incompat.InvalidInput, match="stack=True"):
        incompat.Probe(total, SERIES)
    for options in ({"stack": False}, {"layout": "ct"}):
        assert incompat.Probe(total, SERIES, **options).value == pytest.approx(SERIES.sum())
    with pytest.raises(incompat.InvalidInput, match="where it wants the channels"):
        incompat.Probe(nn.Sequential(nn.Flatten(), nn.Linear(60, 1)), np.ones((4, 5, 3)), layout="hwc", stack=False)


def test_the_mean_of_a_column_vector_is_not_the_vector():
    probe = incompat.Probe(weighing(np.ones((3, 1))), np.array([[1.0], [2], [6]]), baseline="mean")
    assert close(probe.explain("occlusion").values.ravel(), [-2, -1, 3], 1e-12)


def test_a_model_that_looks_at_its_batch_is_run_on_one_input_at_a_time():
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2, track_running_stats=False), nn.Flatten(), nn.Linear(8, 1)
    )
    x = torch.rand(1, 4, 4)
    for method in ("occlusion", "integrated_gradients"):
        with pytest.warns(UserWarning, match="depends on the rest of its batch"):
            found = incompat.explain(model, x, method, features="grid:2")
        with silence():
            assert close(found.values, incompat.explain(model, x, method, features="grid:2", batch=1).values, 1e-6)


class Words(nn.Module):
    def __init__(self, casts):
        super().__init__()
        torch.manual_seed(0)
        self.embed, self.casts = nn.Embedding(20, 1, padding_idx=0), casts

    def forward(self, ids):
        return self.embed(ids.long() if self.casts else ids).sum(1)


@pytest.mark.parametrize("casts", [False, True])
def test_token_ids(casts):
    model, ids = Words(casts), torch.tensor([[4, 9, 19]])
    table = model.embed.weight.detach().numpy()
    for given in (model, traced("model.pt", model, ids), lambda b: table[b].sum(1)):
        assert close(incompat.report(given, ids, **QUICK).attribution("occlusion"), table[ids], 1e-6)
    assert close(run_explain("model.pt", saved("x.npy", ids), "occlusion"), table[ids], 1e-6)
    with pytest.raises(incompat.InvalidInput, match=r"needs gradients.*These methods work"):
        incompat.explain(model, ids)


def test_a_function_of_tensors_gives_gradients():
    layer = nn.Linear(4, 2, bias=False)
    for x in (torch.ones(1, 4), np.ones(4)):
        assert close(incompat.explain(lambda b: layer(b)[:, 1], x, "gradient").values, layer.weight[1].detach(), 1e-6)


def test_a_gradient_that_does_not_arrive_leaves_the_black_box_methods():
    class Detached(nn.Linear):
        def forward(self, x):
            return super().forward(x.detach())

    report = incompat.report(Detached(3, 1), np.array([0.5, 1, 2]), **QUICK)
    assert [method["name"] for method in report.data["inputs"][0]["methods"]][:3] == [
        "occlusion",
        "kernel_shap",
        "hsic",
    ]


class Mixed(nn.Module):
    def forward(self, image, numbers, attention_mask=None):
        return image.sum((1, 2, 3)) + (numbers * (1 if attention_mask is None else attention_mask)).sum(1) ** 2


def test_several_inputs_each_have_their_own_features_baseline_and_map():
    image, numbers = torch.rand(2, 3, 4, 4), torch.tensor([[1.0, 2], [3, 4]])
    maps = {"captum": (image, numbers)}
    report = incompat.report(
        Mixed(), (image, numbers), features=("grid:2", ""), baseline=(0, 1), attributions=maps, **QUICK
    )
    cells = image[1].reshape(3, 2, 2, 2, 2).sum((0, 2, 4)).ravel()
    assert report.data["inputs"][1]["feature_names"][3:] == ["image[3]", "numbers[0]", "numbers[1]"]
    assert close(report.attribution("gradient_input", 1), [*cells, 28, 42], 1e-6)
    assert close(report.attribution("captum", 1), [*cells, 3, 4], 1e-6)
    named = {"numbers": numbers[:1], "image": image[:1], "attention_mask": torch.tensor([[0, 1]])}
    assert close(incompat.explain(Mixed(), named, "occlusion").values[:3], [0, 4, image[0, :, 0, 0].sum()], 1e-6)


def test_several_inputs_with_codes_and_for_functions():
    table = np.array([0.0, 10, 50])
    for kind in (np.array, torch.tensor):

        def model(codes, numbers, kind=kind):
            return kind(table)[codes].sum(1) + numbers.sum(1)

        report = incompat.report(model, (kind([[2]]), kind([[1.0, 2]])), **QUICK)
        assert close(report.attribution("occlusion"), [50, 1, 2], 1e-6)
    assert (
        len(incompat.report(lambda b: b.sum(1), (np.ones(3), np.arange(3.0)), stack=True, **QUICK).data["inputs"]) == 2
    )
