"""What a GPU needs, as far as a CPU can show it."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import incompat
from helpers import Function, close, run_explain, saved, traced
from incompat._models._torch import _scripts, _shared_state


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


@pytest.mark.parametrize("allowed", [False, True])
def test_tf32_is_set_and_put_back_through_the_newer_flags(allowed, monkeypatch):
    backends = torch.backends
    owners = (backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul)
    monkeypatch.setattr(backends.cudnn.conv, "fp32_precision", "ieee")  # after which the older flag raises
    before = [owner.fp32_precision for owner in owners]
    with _shared_state.tf32(backends, allowed):
        assert [owner.fp32_precision == "tf32" for owner in owners] == [allowed] * 3
    assert [owner.fp32_precision for owner in owners] == before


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
