"""The adapters' interface: each way to call a model is a new adapter, and leaves the first as it was."""

import re
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from helpers import Function
from incompat import InvalidInput
from incompat._models._adapter import Adapter, Call, Info, Packed, Signature
from incompat._models._choice import adapter_for
from incompat._models._outputs import ResultReader
from incompat._models._torch._wrappers import InBatchesOf

BATCH = np.array([[1.0, 2.0], [3.0, 5.0]])


def test_the_binding_asks_only_for_declared_members():
    class Smallest(Adapter):
        def signature(self):
            return Signature([])

        def run(self, call, count):
            return call.positional[0]

    binding = (Path(__file__).parents[3] / "src/python/bindings/models.cpp").read_text()
    asked = set(re.findall(r'adapter_\.attr\("(\w+)"\)', binding))
    assert {"forward", "run_masks", "split"} <= asked <= set(dir(Smallest(Info("model"), ResultReader([]))))


def test_a_functions_variants_pass_their_own_types():
    seen = []
    adapter = adapter_for(lambda x: seen.append(x.dtype) or x.sum(1), {})
    for variant in (adapter.in_float64(), adapter.on_integers(np.int16), adapter.on_tensors(None), adapter):
        assert variant.forward(BATCH[:1]).tolist() == [3]
    assert seen == [np.float64, np.int16, torch.float32, np.float32]
    with pytest.raises(InvalidInput, match="whole numbers"):
        adapter.on_integers(np.int16).forward(BATCH / 2)


def test_a_packed_model_shows_its_errors_and_its_rounding():
    adapter = adapter_for(lambda first, second: (first * second).astype(np.float16), {})
    packed = Packed(adapter, lambda batch: Call([batch[:, 0]], {"second": batch[:, 1]}))
    assert packed.forward(BATCH).tolist() == [2, 15]
    assert packed.rounding == 2**-10
    with pytest.raises(InvalidInput, match="TypeError"):
        adapter.forward(BATCH)


class Product(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.tensor([2.0], dtype=torch.float64))

    def forward(self, first, second, note=None):
        assert note in (None, "no array")
        return {"logits": first + second, "product": self.scale * first * second}


def test_an_unpacking_adapter_has_gradients_and_copies_with_other_weights():
    adapter = adapter_for(Product(), {"result": "product"}).as_torch()
    unpacking = adapter.unpacking(lambda batch: Call([batch[:, :1], batch[:, 1:]]))
    assert unpacking.forward(BATCH).tolist() == [[4], [30]]
    assert unpacking.gradient(BATCH, np.ones_like).tolist() == [[4, 2], [10, 6]]

    ((name, _),) = unpacking.weights()
    call = Call([BATCH[:, :1], BATCH[:, 1:]], {"note": "no array"})
    assert unpacking.with_weights({name: np.array([-1.0])}).run(call, 2).tolist() == [[-2], [-15]]
    assert unpacking.run(call, 2).tolist() == [[4], [30]]


def test_a_wrapper_gets_the_chosen_result():
    adapter = adapter_for(Product(), {"result": "product"}).as_torch()
    squares = adapter.around(Function(lambda batch: adapter.scores(Call([batch, batch]))), torch.float64)
    assert squares.forward(BATCH).tolist() == [[2, 8], [18, 50]]
    assert squares.gradient(BATCH, np.ones_like).tolist() == [[4, 8], [12, 20]]
    assert squares.as_given() is adapter.as_given()


Pair = namedtuple("Pair", ["features", "logits"])


@pytest.mark.parametrize(
    ("results", "wanted"),
    [
        (lambda x: 2 * x, ""),
        (lambda x: (x, 2 * x), "1"),
        (lambda x: Pair(x, 2 * x), ""),
        (lambda x: {"loss": x.sum(), "heads": [2 * x, x.long()]}, "heads"),
    ],
)
def test_a_model_with_a_fixed_batch_keeps_its_several_results(results, wanted):
    def model(x):
        assert len(x) == 3
        return results(x)

    batch = np.arange(14.0).reshape(7, 2)
    adapter = adapter_for(InBatchesOf(Function(model), 3, 3), {"result": wanted})
    assert np.array_equal(adapter.forward(batch), 2 * batch)
