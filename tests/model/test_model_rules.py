"""The tool and Python decide alike about a model."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper
from torch import nn

import incompat
from helpers import close, refusal, run_explain, run_report, saved, small_image, traced

X = np.array([1, 2, 3], np.float32)
WORDS = ("explain", "--input", "x.npy", "--out", "map.npy", "--model")


def classifier(outputs, metadata=None, name="model.onnx"):
    """Its outputs are a label, the input itself as "scores", and twice the input as "logits"."""
    nodes = [
        helper.make_node("ArgMax", ["x"], ["label"], axis=1, keepdims=0),
        helper.make_node("Identity", ["x"], ["scores"]),
        helper.make_node("Add", ["x", "x"], ["logits"]),
    ]

    def declared(value):
        kind, shape = (TensorProto.INT64, ["n"]) if value == "label" else (TensorProto.FLOAT, ["n", 3])
        return helper.make_tensor_value_info(value, kind, shape)

    graph = helper.make_graph(nodes, "classifier", [declared("x")], [declared(output) for output in outputs])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    Path(name).write_bytes(onnx.ModelProto.SerializeToString(model))
    saved("x.npy", X)
    return name


@pytest.mark.parametrize(("outputs", "effect"), [(["label", "scores"], 3), (["label", "scores", "logits"], 6)])
def test_the_same_output_is_explained(outputs, effect):
    file = classifier(outputs, name="model.bin")  # known as ONNX by its content
    assert close(incompat.explain(file, X, "occlusion", output="logit").values, [0, 0, effect], 1e-6)
    assert close(run_explain(file, "x.npy", "occlusion", "--output", "logit"), [0, 0, effect], 1e-6)


def test_a_model_without_real_outputs_is_never_explained_silently():
    file = classifier(["label"])
    assert "no output of real numbers" in refusal(*WORDS, file, "--method", "occlusion")
    with pytest.raises(incompat.InvalidInput, match="no output of real numbers"):
        incompat.explain(file, X, "occlusion")


@pytest.mark.parametrize("key", ["incompat", "incompat.json"])
@pytest.mark.parametrize("more", [{}, {"format": 1, "input_shape": None}])
def test_both_metadata_keys_are_read(key, more):
    file = classifier(["scores"], {key: json.dumps({"labels": ["ant", "bee", "cat"], **more})})
    assert incompat.report(file, X, samples=32).data["inputs"][0]["label"] == "cat"
    assert run_report(file, "x.npy", "out", "--samples", 32)["inputs"][0]["label"] == "cat"


@pytest.mark.parametrize(
    ("options", "metadata", "cause"),
    [
        ({"device": "gpu"}, None, "'gpu' is not a device"),
        ({"device": "cuda:-1"}, None, "'cuda:-1' is not a device"),
        ({"precision": "fp16"}, None, "'fp16' is not a precision"),
        ({}, {"incompat": "{"}, "stored description is damaged"),
        ({}, {"incompat.json": "[1]"}, "stored description is damaged"),
    ],
)
def test_the_same_things_are_refused(options, metadata, cause):
    file = classifier(["scores"], metadata)
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert cause in refusal(*WORDS, file, "--method", "occlusion", *flags)
    with pytest.raises(incompat.InvalidInput, match=cause):
        incompat.explain(file, X, "occlusion", **options)


class Mixed(nn.Module):
    """Its module "relu" shares a name with an operation that comes later."""

    def __init__(self):
        super().__init__()
        self.stem, self.relu = nn.Conv2d(3, 4, 3, 2, 1), nn.ReLU()

    def forward(self, x):
        maps = torch.relu(nn.functional.avg_pool2d(self.relu(self.stem(x)), 2))
        return (maps**2).mean((2, 3))


@pytest.mark.parametrize(("layer", "side"), [("stem", 14), ("relu", 14), ("avg_pool2d", 7), ("pow", 7)])
def test_the_same_layer_is_chosen(layer, side):
    torch.manual_seed(0)
    model, x, method = Mixed(), small_image(), f"gradcam:layer={layer}"
    expected = run_explain(traced("model.pt", model, x[None]), saved("x.npy", x), method)
    for given in (model, "model.pt"):
        assert close(incompat.explain(given, x, method).values, expected, 1e-4)
        assert incompat.explain(given, x, method + ":upsample=none").raw.shape == (side, side)
