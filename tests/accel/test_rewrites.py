"""A model gives its own answers however it is run: by the core's kernels, with channels last, or as it was given."""

import copy
import warnings

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import incompat
from helpers import Function, close, saved, tool, traced
from incompat._models._torch import _trunk

SIDE, CELL = 24, 4
OPTIONS = {"features": f"grid:{SIDE // CELL}", "target": 1, "returns": "logits"}
FLAGS = [word for name, value in OPTIONS.items() for word in (f"--{name}", value)]
PATH = "integrated_gradients:steps=8:rule=gauss_legendre"


def convolution(inputs, outputs, size=3, stride=1, **more):
    normalisation = nn.BatchNorm2d(outputs)
    for tensor in (normalisation.running_var, normalisation.running_mean, normalisation.weight, normalisation.bias):
        tensor.data.uniform_(0.2, 1)
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, **more), normalisation)


class Blocks(nn.Module):
    """Every operator that the core runs, in place and not."""

    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.tensor([0.4, 0.5, 0.6]).view(3, 1, 1))
        self.stem = nn.Sequential(convolution(3, 32, 5), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, ceil_mode=True))
        self.branch = nn.Sequential(convolution(32, 64, bias=False), nn.ReLU(), convolution(64, 32))
        self.inverted = nn.Sequential(convolution(32, 20, 1), nn.ReLU6(True), convolution(20, 20, 3, 2, groups=20))
        self.last = nn.Linear(20 * 9, 3)

    def forward(self, x):
        x = self.stem((x - self.mean) / 0.25)
        y = self.branch(x)
        y += x
        y = functional.avg_pool2d(self.inverted(y.relu_()), 2)
        return self.last(torch.tanh(y).view(y.size(0), -1))


class Odd(nn.Module):
    """Models on which some rewrite goes wrong."""

    def __init__(self, way):
        super().__init__()
        self.way = way
        self.first, self.second = (nn.Conv2d(count, 32, 3, padding=1, bias=False) for count in (3, 32))
        self.last = nn.Linear(32, 3)
        if way.startswith("compares"):  # so that a flat region is not one of zeros
            self.first.bias = nn.Parameter(torch.rand(32))

    def forward(self, x):
        if self.way == "writes through a view":
            x = x.clone()
            x.view(x.shape[0], -1).clamp_(0.2, 0.6)
        if self.way == "strides":
            x = x.as_strided((x.shape[0], 3, 12, 12), (3 * SIDE * SIDE, SIDE * SIDE, 2 * SIDE, 2))
        if self.way == "unbatched":
            return self.last(self.second(self.first(x)[0]).mean((1, 2))[None].expand(x.shape[0], -1))
        y = self.second(self.first(x).relu())
        if self.way == "normalises zeros":
            y = functional.normalize(y)
        if self.way == "normalises pooled zeros":
            return self.last(functional.normalize(y.relu().mean((2, 3))))
        if self.way == "compares neighbours":
            y = functional.normalize(y[..., 1:] - y[..., :-1])
        if self.way == "compares tiles":
            return self.last(functional.normalize((y[:, :, 8:20, 4:12] - y[:, :, 8:20, 12:20]).abs().mean((2, 3))))
        if self.way == "own statistics":
            zeros = torch.zeros(32 * 2)
            y = functional.batch_norm(y.reshape(-1, 64, SIDE // 2, SIDE), zeros, zeros + 1, training=True).view(y.shape)
        return self.last(y.relu().mean((2, 3)))


def made(kind, *arguments):
    torch.manual_seed(0)
    return kind(*arguments).eval()


def image():
    x = torch.rand(3, SIDE, SIDE, generator=torch.Generator().manual_seed(0))
    x[:, 9:, 6:] = 0
    x[:, 10::4, 9::4] = 0.5  # so that no cell is inert
    return x


def masked_copies(x, kept):
    cells = torch.tensor(kept.copy()).view(-1, 1, SIDE // CELL, SIDE // CELL)
    return x * cells.repeat_interleave(CELL, 2).repeat_interleave(CELL, 3)


def drops(model, x):
    masked = masked_copies(x, ~np.eye((SIDE // CELL) ** 2, dtype=bool))
    with torch.no_grad():
        return model(x[None].clone())[0, 1] - torch.cat([model(one[None]) for one in masked])[:, 1]


def masked_outputs(model, x, kept):
    with torch.no_grad():
        return model(masked_copies(x, kept))[:, 1]


def along_path(model, x):
    nodes, weights = torch.tensor(np.array(np.polynomial.legendre.leggauss(8), "f"))
    points = ((nodes.view(-1, 1, 1, 1) + 1) / 2 * x).requires_grad_()
    gradient = torch.autograd.grad(model(points)[:, 1] @ weights / 2, points)[0].sum(0)
    return (gradient * x).view(3, -1, CELL, SIDE // CELL, CELL).sum((0, 2, 4))


def by_tool(model, x, method, *more):
    words = ["--model", model, "--input", saved("x.npy", x), "--method", method, "--out", "map.npy", *FLAGS, *more]
    notices = tool("explain", *words).stderr
    return np.load("map.npy"), notices


@pytest.fixture
def through_trunk(monkeypatch):
    """The number of inputs whose first layers the core ran, without gradients and with."""
    counts, call = [0, 0], _trunk.Head._call

    def counting(self, batch, gradients):
        counts[gradients] += len(batch)
        return call(self, batch, gradients)

    monkeypatch.setattr(_trunk.Head, "_call", counting)
    return counts


@pytest.mark.parametrize("form", ["live", "training", "function", "traced", "scripted"])
def test_the_core_runs_a_modules_trunk(form, through_trunk):
    model, x = made(Blocks), image()
    before = copy.deepcopy(model.state_dict())
    given = {
        "live": lambda: model,
        "training": lambda: copy.deepcopy(model).train(),
        "function": lambda: Function(lambda batch: 1 * model(batch)),
        "traced": lambda: torch.jit.trace(model, x[None]),
        "scripted": lambda: torch.jit.script(model),
    }[form]()
    probe = incompat.Probe(given, x, **OPTIONS)
    assert close(probe.explain("occlusion").values, drops(model, x), 1e-4)
    assert close(probe.explain(PATH).values, along_path(model, x), 1e-4)
    assert through_trunk[0] >= 36
    assert through_trunk[1] >= 8
    assert not probe.notices
    assert all(torch.equal(tensor, before[name]) for name, tensor in model.state_dict().items())
    assert all(weights.grad is None for weights in model.parameters())


@pytest.mark.parametrize("scripted", [False, True])
def test_the_tool_runs_a_graphs_trunk(scripted):
    model, x = made(Blocks), image()
    (torch.jit.script(model) if scripted else torch.jit.trace(model, x[None])).save("model.pt")
    for method, expected in (("occlusion", drops(model, x)), (PATH, along_path(model, x))):
        found, notices = by_tool("model.pt", x, method)
        assert close(found, expected, 1e-4)
        assert "quicker" not in notices


class Classifier(nn.Module):
    """Ways from the last feature map to the result."""

    def __init__(self, way):
        super().__init__()
        self.way, self.calls = way, 0
        self.maps = nn.Sequential(
            convolution(3, 10, 5, 2), nn.ReLU(), nn.Conv2d(10, 14, 3, 2, 1, dilation=(1, 2)), nn.ReLU()
        )
        self.flat = nn.Sequential(
            nn.Linear(14 * 6 * 5, 21), nn.BatchNorm1d(21), nn.ReLU(), nn.Dropout(), nn.Linear(21, 3, False)
        )
        self.pooled = nn.Linear(14, 3)

    def forward(self, x):
        self.calls += 1
        y = self.maps(x)
        ways = {
            "flat": lambda: self.flat(y.flatten(1)),
            "named": lambda: {"logits": self.flat(y.view(-1, 14 * 6 * 5)), "maps": y},
            "pooled": lambda: self.pooled(functional.adaptive_avg_pool2d(y, 1).view(len(y), -1)),
            "mean": lambda: self.pooled(y.mean((2, 3))) / 2,
            "curved": lambda: self.flat(y.flatten(1)).tanh(),
            "branching": lambda: self.flat(y.flatten(1)) * (2 if y.sum() > 0 else 3),
            "across": lambda: self.pooled(y.mean(3).mean(2)),
        }
        return ways[self.way]()


@pytest.mark.parametrize("way", ["flat", "named", "pooled", "mean", "curved", "branching", "across"])
def test_the_core_runs_a_plain_classifier_from_end_to_end(way):
    model, x = made(Classifier, way), image()
    logits = (lambda batch: model(batch)["logits"]) if way == "named" else model
    probe = incompat.Probe(model, x, **OPTIONS)
    assert close(probe.explain("occlusion").values, drops(logits, x), 1e-4)
    assert close(probe.explain(PATH).values, along_path(logits, x), 1e-4)
    assert "quicker" not in str(probe.notices)
    model.calls = 0
    probe.explain("smoothgrad")
    assert (model.calls == 0) == (way in ("flat", "named", "pooled", "mean"))


def test_many_masks_on_shared_activations_equal_the_model(through_trunk):
    model, x = made(Blocks), image()
    kept = np.random.default_rng(0).random((700, 9)) < 0.5
    found = incompat.Probe(model, x, **{**OPTIONS, "features": "grid:3"}).values(kept)
    pixels = torch.tensor(kept).view(-1, 1, 3, 3).repeat_interleave(8, 2).repeat_interleave(8, 3)
    with torch.no_grad():
        assert close(found, model(x * pixels)[:, 1], 1e-5)
    assert through_trunk[0] > 300


@pytest.mark.parametrize("batch", [1, 2, 7, 64])
def test_a_chain_of_masks_equals_the_model(batch, through_trunk):
    model, x = made(Blocks), image()
    kept = np.tri(36, dtype=bool)[:-1, np.random.default_rng(batch).permutation(36)]
    found = incompat.Probe(model, x, batch=batch, **OPTIONS).values(kept)
    assert close(found, masked_outputs(model, x, kept), 1e-5)
    assert through_trunk[0] >= len(kept)


@pytest.mark.parametrize("way", ["normalises zeros", "normalises pooled zeros"])
@pytest.mark.parametrize("batch", [2, 3, 8])
def test_exact_zeros_stay_exact_along_a_chain(way, batch):
    """One cell alone gets through the first ReLU, and the chain removes it midway."""
    model = made(Odd, way)
    model.first.weight.data.abs_()
    for cell in range(0, 36, 5):
        x = -image() - 0.1
        x.view(3, 6, CELL, 6, CELL)[:, cell // 6, :, cell % 6] *= -20
        kept = np.roll(~np.tri(18, 36, dtype=bool), cell - 9, axis=1)
        probe = incompat.Probe(model, x, batch=batch, **OPTIONS)
        assert close(probe.values(kept), masked_outputs(model, x, kept), 1e-4)
        assert "own convolutions" not in str(probe.notices)


@pytest.mark.parametrize(("batch", "gradients_before"), [(2, 0), (3, 0), (5, 0), (None, 0), (None, 1), (None, 3)])
def test_a_model_that_would_magnify_the_rounding_of_a_repeated_pixel_runs_without_repeats(batch, gradients_before):
    """Whole passes give equal tiles equal results. After a like mask, one would hold that mask's rounding.

    Gradients that come first, a few at a time, have the rewrite checked at another batch size than the masks'.
    """
    model, x = made(Odd, "compares tiles"), image()
    probe = incompat.Probe(model, x, batch=batch, **OPTIONS)
    for seed in range(8 if gradients_before else 0):
        probe.explain(f"smoothgrad:samples={gradients_before}:seed={seed}")
    kept = np.tri(36, dtype=bool)[17::-1]
    assert close(probe.values(kept), masked_outputs(model, x, kept), 1e-5)
    assert "own convolutions" in str(probe.notices)


@pytest.mark.parametrize(
    "way",
    ["normalises zeros", "compares neighbours", "writes through a view", "strides", "unbatched", "own statistics"],
)
def test_an_odd_model_gets_its_own_answers(way):
    model, x = made(Odd, way), image()
    one_by_one = way in ("unbatched", "own statistics")  # their answers depend on the rest of the batch
    expected = drops(model, x)
    probe = incompat.Probe(model, x, **OPTIONS, **({"batch": 1} if one_by_one else {}))
    assert close(probe.explain("occlusion").values, expected, 1e-4)
    found, notices = by_tool(
        traced("model.pt", model, x[None]), x, "occlusion", *(["--batch", 1] if one_by_one else [])
    )
    assert close(found, expected, 1e-4)
    if way == "compares neighbours":  # only Winograd's sums break ties, so those ran
        assert "own convolutions" in notices
        assert "own convolutions" in str(probe.notices)


def test_a_rewrite_is_checked_at_each_input():
    model, x = made(Odd, "compares neighbours"), image()
    # With this baseline, only the second input has a flat region.
    rough = saved("baseline.npy", torch.rand(x.shape, generator=torch.Generator().manual_seed(1)))
    options = {**OPTIONS, "baseline": rough, "methods": "occlusion", "metrics": "completeness", "scores": "none"}
    x[:, 9:, 6:] = 0
    both = torch.stack([torch.rand(x.shape, generator=torch.Generator().manual_seed(2)), x])
    inputs = incompat.report(model, both, progress=False, **options).data["inputs"]
    assert ["own convolutions" in str(entry["notices"]) for entry in inputs] == [False, True]


def test_a_gradient_of_the_models_own_is_kept():
    class Guided(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return x.relu()

        @staticmethod
        def backward(context, gradient):
            return gradient.relu() * (context.saved_tensors[0] > 0)

    model, x = made(Blocks), image()
    model.branch[1] = Function(Guided.apply)
    probe = incompat.Probe(model, x, **OPTIONS)
    assert close(probe.explain(PATH).values, along_path(model, x), 1e-4)
    assert "same gradients" in str(probe.notices)


def test_a_hook_sees_true_values(through_trunk):
    model, x, seen = made(Blocks), image(), []
    model.stem.register_forward_hook(lambda _, __, result: seen.append(result))
    incompat.explain(model, x, "occlusion", **OPTIONS)
    assert sum(map(len, seen)) >= 36
    assert all(result.min() >= 0 and result.max() > 0 for result in seen)
    assert through_trunk == [0, 0]


def test_a_file_traced_while_training_gives_the_answers_of_evaluation():
    model, x = made(Blocks).train(), image()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        script = torch.jit.trace(model, torch.stack([x, 1 - x]), check_trace=False)
    script.save("model.pt")
    expected, code = drops(model.eval(), x), str(script.inlined_graph)
    for given in ("model.pt", script):
        probe = incompat.Probe(given, x, **OPTIONS)
        assert close(probe.explain("occlusion").values, expected, 1e-4)
        assert "traced in training mode" in str(probe.notices)
    assert str(script.inlined_graph) == code
    found, notices = by_tool("model.pt", x, "occlusion")
    assert close(found, expected, 1e-4)
    assert "traced in training mode" in notices
