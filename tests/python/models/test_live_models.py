"""Modules and functions as they are in a notebook."""

import copy
import subprocess
import sys
import threading
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import incompat
from helpers import (
    DIGIT_MODEL,
    DIGITS,
    close,
    indices,
    report_in,
    run_explain,
    run_report,
    saved,
    small_cnn,
    small_image,
    traced,
)

mpl.use("Agg")


def python(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True, timeout=300).strip()


def test_python_and_the_tool_give_the_same_report():
    model, x = small_cnn(), small_image()
    expected = run_report(traced("model.pt", model, x[None]), saved("x.npy", x), "out", "--seed", 3)
    for given in (model, "model.pt"):
        found = incompat.report(given, torch.tensor(x), seed=3)
        assert close(indices(found.data), indices(expected), 1e-4)
        for method in expected["inputs"][0]["methods"]:
            assert close(found.attribution(method["name"]), np.load(Path("out", method["file"])), 1e-3), method["name"]


def test_the_model_is_left_as_it_was_found():
    model = small_cnn().train()
    model[0].eval()
    before = copy.deepcopy(model.state_dict())
    incompat.report(model, small_image(), samples=64)
    incompat.export(model, "model.pt", small_image()[None])
    assert [layer.training for layer in model] == [False] + [True] * 6
    assert all(torch.equal(value, before[name]) and value.is_contiguous() for name, value in model.state_dict().items())
    assert all(weight.grad is None and weight.requires_grad for weight in model.parameters())
    assert not any(layer._forward_hooks or layer._forward_pre_hooks for layer in model.modules())


def test_a_function_needs_no_torch():
    program = (
        "import sys, incompat; incompat.report(lambda x: x.sum(1) ** 2, [1., 2, 3]); print('torch' in sys.modules)"
    )
    assert python(program) == "False"


def test_gradcam_pp_follows_its_formula():
    model, x = small_cnn(), small_image()
    maps = model[:5](torch.tensor(x[None]))
    g = torch.autograd.grad(model[5:](maps).max(), maps)[0]
    alpha = g**2 / (2 * g**2 + g**3 * maps.sum((2, 3), keepdim=True))
    expected = ((alpha * g.relu()).sum((2, 3), keepdim=True) * maps).sum(1).relu().detach()
    assert close(incompat.explain(model, x, "gradcam_pp:upsample=none").raw, expected, 1e-4)


@pytest.mark.parametrize("method", ["gradcam", "gradcam_pp"])
def test_gradcam_finds_a_planted_region(method):
    region = torch.zeros(28, 28)
    region[8:12, 16:20] = 1

    class Planted(nn.Module):
        def forward(self, x):
            return nn.functional.avg_pool2d(x * region, 2).sum((1, 2, 3))

    x = 1 + small_image()
    assert incompat.explain(Planted(), x, method).values.argmax() == 2 * 7 + 4
    assert run_explain(traced("model.pt", Planted(), x[None]), saved("x.npy", x), method).argmax() == 2 * 7 + 4


def test_own_explainers_metrics_and_attributions():
    model = nn.Linear(5, 2)
    x = torch.arange(1.0, 6)

    def contributions(batch, target):
        return batch * model.weight[target]

    def one_at_a_time(probe):
        return incompat.Form.from_rows(np.eye(5), probe.values(np.ones(5)) - probe.values(1 - np.eye(5)))

    found = incompat.report(
        model,
        x,
        target=1,
        metrics=["deletion_infidelity", one_at_a_time],
        methods=[contributions],
        attributions={"flat": torch.ones(1, 5)},
    )
    scores = found.table("methods").set_index(["method", "metric"])["score"]
    assert scores["contributions", "one_at_a_time"] < 1e-10
    assert scores["flat", "one_at_a_time"] == pytest.approx(((1 - x * model.weight[1]) ** 2).mean().item(), rel=1e-5)


def test_the_mixture_can_minimise_its_own_sensitivity():
    def mixture(weight):
        found = incompat.report(
            DIGIT_MODEL, DIGITS[0], methods="gradient_input,occlusion,smoothgrad", mixture_sensitivity=weight
        )
        return found.data["inputs"][0]["takeaways"][-1]

    assert mixture(1e4)["own_sensitivity"] < mixture(1e-4)["own_sensitivity"]


def test_tables_figures_and_the_notebook_view():
    found = incompat.report(DIGIT_MODEL, Image.fromarray(np.uint8(255 * DIGITS[4, 0])), sweep="grid=2,4")
    assert found.data["inputs"][0]["label"] == "digit 4"
    assert [step["features"] for step in found.data["inputs"][0]["sweep"]] == [4, 16]
    assert found.table()["index"].tolist() == indices(found.data)
    assert [len(found.table(kind)) for kind in ("methods", "metrics", "ranking")] == [
        10 * (4 + 4),
        4,
        10 * (3 + 4) - 1,
    ]  # sensitivity ranks none, and sparsity does not rank its reference
    for figure, panels in (
        (found.plot(), 2),
        (found.plot_pair("sparsity", "sensitivity"), 4),
        (found.plot_methods(), 20),
    ):
        figure.savefig("figure.png")
        assert len(figure.axes) == panels  # each picture has its colour bar
    assert found._repr_html_().startswith("<iframe")
    found.save("out")
    assert report_in("out") == incompat.merge("out").data == found.data


def test_a_models_error_keeps_its_traceback():
    def broken(x):
        raise KeyError("weights")

    with pytest.raises(incompat.InvalidInput, match="KeyError") as caught:
        incompat.report(broken, np.ones(3))
    assert isinstance(caught.value.__cause__, KeyError)


@pytest.mark.parametrize("work", ["report", "arithmetic"])
def test_ctrl_c_interrupts(work, request):
    import _thread
    import signal

    # A shell ignores the signal for what it starts in the background.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    x = np.random.default_rng(0).random((200_000, 3))
    calls = {
        "report": lambda: incompat.report(small_cnn(), small_image(), samples=10**6),
        "arithmetic": lambda: incompat.Hsic(x, x[:, 0] > 0.5, "rbf").effects(),
    }
    threading.Timer(1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        calls[work]()


@pytest.mark.parametrize(
    ("first", "then", "most_megabytes"),
    [
        ("explain(100, 'hsic:samples=50')", "explain(1000, 'hsic:samples=50')", 5),
        ("explain(1, 'rise:samples=2000')", "explain(1, 'rise:samples=20000')", 5),
        ("pass", "m = rng.random((100_000, 49)) < 0.5; incompat.Hsic(m, m @ rng.normal(size=49)).interactions()", 400),
    ],
)
def test_memory_stays_flat(first, then, most_megabytes):
    program = f"""
import re, numpy as np, incompat
rng = np.random.default_rng(0)
def explain(count, method):
    for _ in range(count):
        incompat.explain(lambda x: x.sum((1, 2, 3)), rng.random((3, 32, 32)), method, batch=2)
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
{first}
before = peak()
{then}
print(peak() - before)
"""
    assert int(python(program)) < 1000 * most_megabytes


def test_batches_are_built_on_the_models_device():
    from incompat._models._torch._masks import MaskExpander

    x = torch.empty(1, 3, 4, 4, device="meta")
    expand = MaskExpander(x, x, np.arange(48, dtype=np.int32) % 16)
    for masks in (np.zeros((5, 8), np.uint8), np.zeros((5, 16))):
        assert (expand(masks).device.type, expand(masks).shape) == ("meta", (5, 3, 4, 4))
