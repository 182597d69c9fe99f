"""A module's large dense layers give its own answers when they run in oneDNN."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import incompat
from helpers import close
from incompat._models._torch import _dense

pytestmark = pytest.mark.skipif(not _dense._is_available(), reason="PyTorch has no oneDNN for this processor")

TOKENS, WIDTH = 20, 256
OPTIONS = {"features": np.arange(TOKENS).repeat(WIDTH).reshape(TOKENS, WIDTH), "target": 1, "returns": "logits"}
PATH = "integrated_gradients:steps=8:rule=gauss_legendre"


class Mixer(nn.Module):
    def __init__(self, way="plain"):
        super().__init__()
        self.way = way
        self.layers = nn.ModuleList(nn.Linear(WIDTH, WIDTH, bias=i > 0) for i in range(4))
        self.encoder = nn.TransformerEncoderLayer(WIDTH, 4, WIDTH, batch_first=True)
        self.last = nn.Linear(WIDTH, 3)

    def forward(self, x):
        first, second, third, fourth = self.layers
        x = x + second(first(x).relu_())
        x = third(x.transpose(0, 1)).tanh().transpose(0, 1)
        if self.way == "attention":
            x = self.encoder(x)
        if self.way == "computed bias":
            x = torch.stack([functional.linear(one, third.weight, one.mean(0)) for one in x])
        if self.way == "named arguments":
            x = functional.linear(x, third.weight, bias=third.bias)
        return self.last(fourth(x[:, ::2]).square().mean(1))


def made(way="plain"):
    torch.manual_seed(0)
    return Mixer(way).eval(), torch.randn(TOKENS, WIDTH)


def require_own_answers(model, x):
    """Against the same weights in float64."""
    probe = incompat.Probe(model, x, **OPTIONS)
    exact, x = copy.deepcopy(model).double(), x.double()
    with torch.no_grad():
        drops = exact(x[None])[0, 1] - exact(x * (1 - torch.eye(TOKENS))[:, :, None])[:, 1]
    nodes, weights = torch.tensor(np.array(np.polynomial.legendre.leggauss(8)))
    points = ((nodes.view(-1, 1, 1) + 1) / 2 * x).requires_grad_()
    gradient = torch.autograd.grad(exact(points)[:, 1] @ weights / 2, points)[0].sum(0)
    assert close(probe.explain("occlusion").values, drops, 1e-4)
    assert close(probe.explain(PATH).values, (gradient * x).sum(1), 1e-4)
    assert "quicker" not in str(probe.notices)


@pytest.fixture(autouse=True)
def on_any_processor(monkeypatch):
    monkeypatch.setattr(_dense, "blas_is_at_its_best", lambda: False)


@pytest.fixture
def products(monkeypatch):
    """The weights of each product that oneDNN made."""
    seen, product = [], _dense._product

    def counting(rows, packed, bias):
        seen.append(packed)
        return product(rows, packed, bias)

    monkeypatch.setattr(_dense, "_product", counting)
    return seen


@pytest.mark.parametrize("way", ["plain", "attention", "computed bias", "named arguments"])
def test_outputs_and_gradients_are_the_modules_own(way, products):
    model, x = made(way)
    before = copy.deepcopy(model.state_dict())
    require_own_answers(model, x)
    assert any(weights.is_mkldnn for weights in products)
    assert all(torch.equal(tensor, before[name]) for name, tensor in model.state_dict().items())
    assert all(weights.grad is None for weights in model.parameters())


def test_the_second_copy_of_the_weights_is_limited(products, monkeypatch):
    monkeypatch.setattr(_dense, "_MOST_BYTES", 2 * WIDTH * WIDTH * 4)
    require_own_answers(*made())
    assert len({id(weights) for weights in products if weights.is_mkldnn}) == 2


def test_a_module_that_was_trained_further_gives_its_new_answers():
    model, x = made()
    require_own_answers(model, x)
    model.layers[0].weight.data.neg_()
    require_own_answers(model, x)


def test_a_module_with_a_hook_runs_as_given(products):
    model, x = made()
    model.last.register_forward_hook(lambda *_: None)
    require_own_answers(model, x)
    assert not products


def test_a_module_runs_as_given_where_its_blas_is_quicker(products, monkeypatch):
    monkeypatch.setattr(_dense, "blas_is_at_its_best", lambda: True)
    require_own_answers(*made())
    assert not products
