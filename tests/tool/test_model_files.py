"""TorchScript and ONNX files of the kinds that people have."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import helper
from torch import nn

import incompat
from helpers import (
    QUICK,
    Function,
    close,
    indices,
    refusal,
    run_explain,
    run_report,
    saved,
    small_cnn,
    small_image,
    traced,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def onnx_file(name, module, example, *, free_batch=True):
    axes = {"x": {0: "batch"}} if free_batch else None
    torch.onnx.export(module, (torch.as_tensor(example),), name, input_names=["x"], dynamic_axes=axes, dynamo=False)
    return name


def test_a_real_photograph_gets_its_class_and_its_gradient(resnet):
    import timm
    from PIL import Image

    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    x = timm.data.create_transform(**timm.data.resolve_model_data_config(model))(Image.open(resnet[1])).requires_grad_()
    logits = model(x[None])[0]
    entry = run_report(
        *resnet, "out", "--metrics", "deletion_infidelity,sparsity", "--methods", "gradient_input", "--samples", 32
    )["inputs"][0]
    assert "cat" in entry["label"]
    assert entry["target"] == logits.argmax()
    assert entry["value"] == pytest.approx(logits.max().item(), abs=1e-4)
    product = (x * torch.autograd.grad(logits.max(), x)[0]).detach().reshape(3, 7, 32, 7, 32).sum((0, 2, 4))
    assert close(np.load(Path("out", entry["methods"][0]["file"])), product, 2e-3)  # a ReLU near 0 may fall either way


def test_nested_modules_are_frozen_and_their_layers_found(resnet):
    # bf16 is refused unless the frozen module works.
    words = ["--features", "grid:2", "--metrics", "completeness", "--methods", "gradcam"]
    entry = run_report(*resnet, "out", "--precision", "bf16", *words)["inputs"][0]
    assert entry["methods"][0]["settings"]["layer"] == "layer4.1.act2"
    assert incompat.explain(*resnet, "gradcam").settings["layer"] == "layer4.1.act2"


@pytest.mark.parametrize(
    "wrap", [lambda y: (y, y.argmax(1)), lambda y: {"hidden": -y, "logits": y}, lambda y: y[:, 1], lambda y: y[:, 1:2]]
)
def test_a_tuple_a_dict_and_one_number_are_scores(wrap):
    weights = torch.tensor([[0.0, 1], [0, 2], [0, 3]])
    torch.jit.trace(Function(lambda x: wrap(x @ weights)), torch.ones(2, 3), strict=False).save("model.pt")
    assert run_explain("model.pt", saved("x.npy", np.ones(3)), "occlusion") == pytest.approx([1, 2, 3])


def test_a_model_saved_while_training_is_put_in_evaluation_mode():
    model, x = nn.Sequential(nn.Linear(4, 64), nn.Dropout(), nn.Linear(64, 2)), saved("x.npy", np.ones(4))
    torch.jit.script(model).save("scripted.pt")
    entry = run_report("scripted.pt", x, "scripted", *QUICK)["inputs"][0]
    assert entry["value"] == pytest.approx(model.eval()(torch.ones(4)).max().item(), rel=1e-5)
    traced("traced.pt", model.train(), torch.ones(1, 4))
    mended = run_report("traced.pt", x, "traced", *QUICK)["inputs"][0]
    assert mended["value"] == pytest.approx(entry["value"], rel=1e-5)
    assert "traced in training mode" in str(mended["notices"])


def test_gradcam_finds_its_layer_or_takes_its_name():
    model, x = small_cnn(), small_image()
    traced("model.pt", model, x[None])
    for method, split in (("gradcam", 5), ("gradcam:layer=2", 3)):
        maps = model[:split](torch.tensor(x[None]))
        weights = torch.autograd.grad(model[split:](maps).max(), maps)[0].mean((2, 3), keepdim=True)
        expected = nn.functional.interpolate((weights * maps).sum(1, keepdim=True).relu(), 28, mode="bilinear")
        assert close(run_explain("model.pt", saved("x.npy", x), method, "--raw"), expected.detach(), 1e-5)
    assert "Name one of these" in refusal(
        "explain", "--model", "model.pt", "--input", "x.npy", "--method", "gradcam:layer=no", "--out", "a.npy"
    )


@pytest.mark.parametrize("kind", ["state_dict", "pt2", "cut", "failing", "nan"])
def test_a_model_that_cannot_be_used_exits_2_with_the_cause(kind):
    model, x = nn.Linear(3, 2), saved("x.npy", np.ones(4 if kind == "failing" else 3))
    traced(
        "model.pt",
        nn.Sequential(model, Function(lambda y: y * torch.nan)) if kind == "nan" else model,
        torch.ones(1, 3),
    )
    if kind == "state_dict":
        torch.save(model.state_dict(), "model.pt")
    if kind == "pt2":
        torch.export.save(torch.export.export(model, (torch.ones(1, 3),)), "model.pt2")
        Path("model.pt2").rename("model.pt")
    if kind == "cut":
        Path("model.pt").write_bytes(Path("model.pt").read_bytes()[:700])
    cause = {"cut": "cut off", "failing": "the model failed", "nan": "NaN"}.get(kind, "torch.jit.trace(")
    assert cause in refusal("report", "--model", "model.pt", "--input", x, "--out", "out")


@pytest.mark.parametrize("free_batch", [True, False])
def test_onnx_gives_the_same_forms_as_torchscript(free_batch):
    model, x = small_cnn(), small_image()
    files = traced("model.pt", model, x[None]), onnx_file("model.onnx", model, np.stack([x] * 3), free_batch=free_batch)
    script, portable = (run_report(file, saved("x.npy", x), f"out-{file}", "--save-forms") for file in files)
    for metric in ("deletion_infidelity", "insertion_infidelity"):
        first, second = (np.load(f"out-{file}/forms/x.npy/{metric}.npz") for file in files)
        assert (first["A"] == second["A"]).all()
        assert close(first["b"], second["b"], 1e-5)
    assert "reference explainer is occlusion" in str(portable["inputs"][0]["notices"])
    assert len(portable["inputs"][0]["methods"]) < len(script["inputs"][0]["methods"])
    assert close(indices(incompat.report(files[1], "x.npy").data), indices(portable), 1e-4)
    assert "occlusion, rise, lime" in refusal(
        "explain", "--model", files[1], "--input", "x.npy", "--method", "saliency", "--out", "a.npy"
    )


@pytest.mark.parametrize("kind", [torch.float32, torch.float64])
def test_a_batch_of_small_matrix_products_runs(kind):
    torch.manual_seed(0)
    head, x = nn.Linear(12, 2).to(kind), torch.randn(12, 12, dtype=kind, requires_grad=True)
    model = nn.Sequential(Function(lambda batch: torch.bmm(batch, batch.transpose(1, 2)).mean(1)), head)
    (expected,) = torch.autograd.grad(model(x[None])[0, 1], x)
    file, given = traced("model.pt", model, x[None]), saved("x.npy", x.detach())
    assert close(run_explain(file, given, "gradient", "--target", 1, "--output", "logit", "--raw"), expected, 1e-5)


def onnx_cast(given, returned):
    """A model that returns its three inputs in another type."""
    x, y = (
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), ["batch", 3])
        for name, kind in (("x", given), ("y", returned))
    )
    graph = helper.make_graph(
        [helper.make_node("Cast", ["x"], ["y"], to=y.type.tensor_type.elem_type)], "cast", [x], [y]
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), "model.onnx")
    return "model.onnx"


@pytest.mark.parametrize(
    "kind", ["bool", "float16", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
)
def test_onnx_gets_the_type_that_it_asks_for(kind):
    file, x = onnx_cast(kind, "float16" if kind == "float16" else "float32"), np.array([0, 100, 3]).astype(kind)
    expected = [0, float(x[1]), 0]
    assert incompat.explain(file, x, "occlusion", target=1, returns="values").values.tolist() == expected
    assert run_explain(file, saved("x.npy", x), "occlusion", "--target", 1, "--returns", "values").tolist() == expected


@pytest.mark.parametrize(
    ("kind", "baseline"), [("uint8", -1), ("uint8", 256), ("int8", 128), ("bool", 2), ("uint16", 0.5)]
)
def test_a_number_that_an_onnx_input_cannot_hold_is_refused(kind, baseline):
    file, x = onnx_cast(kind, "float32"), np.ones(3, kind)
    with pytest.raises(incompat.InvalidInput, match="takes whole numbers"):
        incompat.explain(file, x, "occlusion", baseline=baseline, returns="values", target=0)
    words = ["--input", saved("x.npy", x), "--method", "occlusion", f"--baseline={baseline}", "--out", "a.npy"]
    assert "takes whole numbers" in refusal("explain", "--model", file, *words)


def test_whole_numbers_are_scores_only_if_they_are_named():
    file, x = onnx_cast("float32", "int8"), np.array([1, 5, 2], np.float32)
    with pytest.raises(incompat.InvalidInput, match="no output of real numbers"):
        incompat.explain(file, x, "occlusion", target=1, returns="values")
    assert incompat.explain(file, x, "occlusion", target=1, returns="values", result="y").values.tolist() == [0, 5, 0]
    words = ["--target", 1, "--returns", "values", "--result", "y"]
    assert run_explain(file, saved("x.npy", x), "occlusion", *words).tolist() == [0, 5, 0]


def test_bf16_changes_outputs_a_little_and_gradients_not_at_all():
    x = saved("x.npy", small_image())
    traced("model.pt", small_cnn(), small_image()[None])
    long, short = (run_explain("model.pt", x, "gradient", "--precision", kind) for kind in ("fp32", "bf16"))
    assert (long == short).all()
    long, short = (run_explain("model.pt", x, "occlusion", "--precision", kind) for kind in ("fp32", "bf16"))
    assert close(short, long, 0.2)
    assert (short != long).any()


def test_channels_last_needs_to_be_said():
    x = small_image()
    incompat.export(small_cnn(), "model.pt", x[None])
    saved("hwc.npy", x.transpose(1, 2, 0))
    assert "--layout hwc" in refusal(
        "explain", "--model", "model.pt", "--input", "hwc.npy", "--method", "gradient", "--out", "a.npy"
    )
    assert (
        run_explain("model.pt", "hwc.npy", "gradient", "--layout", "hwc")
        == run_explain("model.pt", saved("x.npy", x), "gradient")
    ).all()
