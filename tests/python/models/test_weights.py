"""What is read from a model besides its outputs: the order of its layers, its fingerprint and its labels."""

import pytest
import timm
import torch
from torch import nn

import incompat
from helpers import run_report, saved
from incompat._models import _metadata
from incompat._models._choice import adapter_for

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

RUNNING_ORDER = ["first", "second", "last"]


class Declared(nn.Module):
    """Declares its layers in the given order, prepares its last weights first, and has a head only for training."""

    def __init__(self, order):
        super().__init__()
        torch.manual_seed(0)
        sizes = {"first": (6, 5), "second": (5, 4), "last": (4, 3), "auxiliary": (5, 3)}
        layers = {name: nn.Linear(*size) for name, size in sizes.items()}
        for name in order:
            self.add_module(name, layers[name])

    def forward(self, x):
        directions = nn.functional.normalize(self.last.weight)
        hidden = self.first(x).tanh()
        if self.training:
            return self.auxiliary(hidden)
        return self.second(hidden).tanh() @ directions.t()


def models():
    return Declared(["auxiliary", *RUNNING_ORDER]).eval(), Declared(["last", "second", "first", "auxiliary"]).eval()


FORMS = {
    "live": lambda model: model,
    "scripted": torch.jit.script,
    "traced": lambda model: torch.jit.trace(model, torch.ones(2, 6)),
    "compiled": lambda model: torch.compile(model, backend="eager"),
}


@pytest.mark.parametrize("form", FORMS)
def test_layers_are_randomised_from_the_one_that_runs_last(form):
    model, steps = models()[1], []

    def changed(batch, target, model):
        new = {name.split(".")[-2] for name, one in model.named_parameters() if not any(map(one.equal, originals))}
        steps.extend([new] * bool(new))
        return batch

    originals = [one.detach().clone() for one in model.parameters()]
    probe = incompat.Probe(FORMS[form](model), torch.randn(6), explainers={"changed": changed}, returns="logits")
    probe.score("model_randomisation", probe.explain("changed"))
    assert steps == [{"last"}, {"last", "second"}, {"last", "second", "first"}]


@pytest.mark.parametrize("form", ["traced", "scripted"])
def test_the_tool_randomises_as_python_does_whatever_the_declared_order(form):
    x, score = torch.linspace(-1, 2, 6), "model_randomisation"
    probe = incompat.Probe(models()[0], x, returns="logits")
    expected = probe.score(score, probe.explain("saliency"))
    FORMS[form](models()[1]).save("model.pt")
    words = ["--scores", score, "--methods", "saliency", "--metrics", "none", "--returns", "logits"]
    run_report("model.pt", saved("x.npy", x), "out", *words)
    assert incompat.merge("out").table("methods")["score"].tolist() == [pytest.approx(expected.value)]


ODD_TENSORS = {
    "sparse": lambda value: torch.sparse_coo_tensor([[0], [5]], [value], (10**6, 10**6)),
    "compressed": lambda value: (value * torch.eye(3)).to_sparse_csr(),
    "complex": lambda value: torch.tensor([1 + value * 1j]).conj(),
    "quantised": lambda value: torch.quantize_per_tensor(torch.tensor([value]), 0.5, 0, torch.qint8),
    "float8": lambda value: torch.tensor([value]).to(torch.float8_e4m3fn),
}


@pytest.mark.parametrize("kind", ODD_TENSORS)
def test_a_run_folder_tells_odd_tensors_apart(kind):
    def model_with(value):
        torch.manual_seed(0)
        model = nn.Linear(3, 2)
        model.register_buffer("odd", ODD_TENSORS[kind](value))
        return model

    first, same, other = (adapter_for(model_with(value), {}).fingerprint() for value in (1.0, 1.0, 2.0))
    assert first == same != other
    found = incompat.report(model_with(1.0), torch.ones(3), out="out", methods="gradient", metrics="completeness")
    assert len(found.data["inputs"]) == 1


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["ant", "bee", "cat"], ["ant", "bee", "cat"]),
        ({"2": "cat", "0": "ant", "1": "bee"}, ["ant", "bee", "cat"]),
        ({1: "bee"}, ["0", "bee", "2"]),
        ({"bee": 1, "cat": 2, "ant": 0}, ["ant", "bee", "cat"]),
        (["of", "the", "old", "head"], None),
    ],
)
def test_timms_labels_go_by_their_numbers(names, labels):
    model = timm.create_model("test_resnet", num_classes=3)
    model.pretrained_cfg["label_names"] = names
    assert _metadata.of_module(model)["labels"] == labels
