"""What a GPU needs, as far as a CPU can show it."""

import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import incompat
from helpers import Function, close, run_explain, saved, small_cnn, small_image, traced
from incompat._models._torch import _loading, _placement, _scripts


class Recurrent(nn.Module):
    """A trace names the device and the type of its first state."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.cells = nn.LSTM(3, 4, batch_first=True)

    def forward(self, x):
        return self.cells(x)[0][:, -1]


X = np.random.default_rng(0).random((5, 3), np.float32)
SERIES = {"layout": "tc", "features": "entries", "target": 0, "returns": "values"}
FLAGS = [word for name, value in SERIES.items() for word in (f"--{name}", value)]


def gradient_of(model):
    x = torch.tensor(X[None], requires_grad=True)
    return torch.autograd.grad(model(x)[0, 0], x)[0]


def both_gradients(file):
    return run_explain(file, saved("x.npy", X), "gradient", "--raw", *FLAGS), incompat.explain(
        file, X, "gradient", **SERIES
    ).raw


def test_a_file_traced_on_another_device_runs_on_this_one():
    traced("cpu.pt", Recurrent(), X[None])
    with zipfile.ZipFile("cpu.pt") as source, zipfile.ZipFile("cuda.pt", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'torch.device("cpu")', b'torch.device("cuda:1")'))
    assert b"cuda:1" in Path("cuda.pt").read_bytes()
    for found in both_gradients("cuda.pt"):
        assert close(found, gradient_of(Recurrent()), 1e-5)


def test_a_traces_constants_follow_it_to_a_device():
    script = torch.jit.load(traced("model.pt", Function(lambda x: x + torch.arange(3)), X[None]), "meta")
    _scripts.move_constants(script, "meta")
    assert script(torch.empty(2, 5, 3, device="meta")).is_meta


def test_a_file_traced_in_short_floats_runs_in_float32():
    traced("model.pt", Recurrent().bfloat16(), torch.tensor(X[None]).bfloat16())
    for found in both_gradients("model.pt"):
        assert close(found, gradient_of(Recurrent().bfloat16().float()), 1e-5)


def test_one_buffer_in_float64_does_not_make_a_float64_model():
    model = Recurrent()
    model.register_buffer("table", torch.ones(3, dtype=torch.float64))
    for found in both_gradients(traced("model.pt", model, X[None])):
        assert close(found, gradient_of(model), 1e-5)


def test_a_recurrent_layer_gets_its_gradient_without_cudnn():
    class LikeCudnn(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.by_cudnn = torch.backends.cudnn.enabled
            return 2 * x

        @staticmethod
        def backward(context, gradient):
            if context.by_cudnn:
                raise RuntimeError("cudnn RNN backward can only be called in training mode")
            return 2 * gradient

    model = nn.Sequential(Recurrent(), Function(LikeCudnn.apply))
    assert close(incompat.explain(model, X[None], "gradient", **SERIES).raw, 2 * gradient_of(Recurrent()), 1e-6)
    assert torch.backends.cudnn.enabled


class Cramped(nn.Module):
    def __init__(self, message):
        super().__init__()
        self.message = message

    def forward(self, x):
        if x.shape[0] > 3:
            raise RuntimeError(self.message)
        return (x * torch.arange(20)).sum(1, keepdim=True)


@pytest.mark.parametrize("message", ["CUDA out of memory", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED"])
@pytest.mark.parametrize("method", ["occlusion", "integrated_gradients", "smoothgrad"])
def test_a_batch_that_runs_out_of_memory_is_halved(message, method):
    torch.jit.script(Cramped(message)).save("model.pt")
    expected = pytest.approx(np.arange(20), rel=1e-5)
    assert run_explain("model.pt", saved("x.npy", np.ones(20)), method) == expected
    assert incompat.explain(Cramped(message), np.ones(20), method).values == expected


def test_a_functions_batch_is_halved_too():
    def model(x):
        return Cramped("out of memory")(torch.tensor(x)).numpy()

    assert incompat.explain(model, np.ones(20), "occlusion").values == pytest.approx(np.arange(20))


METHODS = ["occlusion", "rise:samples=20", "gradient", "integrated_gradients", "gradcam", "smoothgrad:samples=3"]


@pytest.mark.parametrize("kind", ["module", "pooling module", "function", "script", "program"])
def test_the_default_device_does_not_move_our_tensors(kind):
    """A tensor that is made on the meta device has no values, so it fails wherever it is used."""
    module, x = small_cnn(), small_image()
    if kind == "pooling module":
        module.insert(3, nn.MaxPool2d(3, 1, 1))
    model = (lambda batch: module(batch)) if kind == "function" else module
    if kind == "script":
        model = traced("model.pt", module, x[None])
    elif kind == "program":
        free = ({0: torch.export.Dim("batch")},)
        torch.export.save(
            torch.export.export(module, (torch.tensor(x).expand(2, -1, -1, -1),), None, dynamic_shapes=free),
            model := "model.pt2",
        )

    def results():
        probe = incompat.Probe(model, x, target=1, returns="logits")
        maps = [probe.explain(method).values for method in METHODS if (kind, method) != ("function", "gradcam")]
        return [*maps, probe.measure("deletion_infidelity", 40).b]

    with torch.device("meta"):
        found = results()
    np.testing.assert_equal(found, results())


def test_the_default_device_does_not_move_other_weights():
    model = small_cnn()

    def table():
        options = {"methods": "gradient", "scores": "model_randomisation", "metrics": "sparsity", "search": 0}
        return incompat.report(model, small_image(), progress=False, **options).data["inputs"][0]["methods"][0][
            "scores"
        ]

    with torch.device("meta"):
        found = table()
    assert found["model_randomisation"] is not None
    assert found == table()


def test_a_function_of_tensors_may_return_an_array_that_it_reuses():
    weights, buffer = torch.arange(6.0), np.empty((2, 1), np.float32)

    def model(batch):
        buffer[: len(batch), 0] = batch.mv(weights).detach().numpy()
        return buffer[: len(batch)]

    found = incompat.Probe(model, torch.ones(6), target=0, returns="values", batch=2).values(np.eye(6))
    assert found == pytest.approx(np.arange(6))


class Awkward(nn.Module):
    """Has tied weights, a weight that autograd computed, a plain tensor, a trace and a program that name the CPU."""

    def __init__(self):
        super().__init__()
        shift, example = Function(lambda x: x + torch.arange(3)), torch.tensor(X[None])
        self.first, self.second, self.normed = nn.Linear(3, 3), nn.Linear(3, 3), nn.Linear(3, 3)
        self.second.weight, self.offset, self.doubled = self.first.weight, torch.ones(3), 2 * self.normed.weight
        self.script, self.program = torch.jit.trace(shift, example), torch.export.export(shift, (example,)).module()
        self.recurrent = Recurrent()

    def forward(self, x):
        x = self.second(self.first(x + self.offset)) @ self.doubled
        return self.recurrent(self.program(self.script(x)))


def test_a_module_is_copied_to_another_device_and_left_where_it_was():
    model, x = Awkward(), torch.tensor(X[None])
    expected = model(x)
    with torch.inference_mode():
        copied = _placement.copy_on(model, torch.device("meta"))
    assert copied(x.to("meta")).is_meta
    assert all(one.is_meta and not one.is_inference() for one in copied.parameters())
    assert copied.second.weight is copied.first.weight
    assert torch.equal(model(x), expected)
    assert torch.equal(_placement.copy_on(model, torch.device("cpu"))(x), expected)


@pytest.fixture
def pretended_gpu(monkeypatch):
    """The device "cuda" becomes the CPU, so that a copy can be run."""
    monkeypatch.setattr(_loading, "device_for", lambda runtime: "cpu")


def test_a_copy_runs_for_us_and_the_original_for_a_users_method(pretended_gpu):
    model, ran, given = small_cnn().train(), set(), []
    model.register_forward_hook(lambda module, *_: ran.add(id(module)))

    def own(batch, target, model):
        given.append((model, model.training))
        return batch * model(batch)[0, target]

    found = incompat.explain(model, small_image(), "integrated_gradients", device="cuda").values
    assert ran
    assert id(model) not in ran
    assert close(found, incompat.explain(model, small_image(), "integrated_gradients").values, 1e-6)
    options = {"explainers": {"own": own}, "methods": "own", "scores": "model_randomisation", "metrics": "sparsity"}
    reports = [incompat.report(model, small_image(), device=one, progress=False, **options) for one in ("cuda", "cpu")]
    assert given[0] == (model, False)
    assert any(other is not model for other, _ in given)
    of_copy, expected = (one.data["inputs"][0]["methods"][0]["scores"]["model_randomisation"] for one in reports)
    assert expected is not None
    assert of_copy == pytest.approx(expected)
    assert model.training


def test_a_module_that_cannot_be_copied_is_refused(pretended_gpu):
    model = small_cnn()
    model.lock = threading.Lock()
    with pytest.raises(incompat.InvalidInput, match=r"cannot be copied.*model\.to"):
        incompat.Probe(model, small_image(), device="cuda")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_module_is_not_run_on_the_cpu_in_place_of_a_missing_gpu():
    with pytest.raises(incompat.InvalidInput, match="no CUDA device"):
        incompat.Probe(small_cnn(), small_image(), device="cuda")
