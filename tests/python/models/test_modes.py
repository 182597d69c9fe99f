"""A model is explained as after its own eval(), whatever mode it was given or saved in, and is left as it was found."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional

import incompat
from helpers import close, run_explain, saved, traced
from referee.image_models import SIDE, from_timm

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

RANDOMISED = {"scores": "model_randomisation:steps=last", "metrics": "none", "methods": "saliency", "returns": "logits"}


def value_of(model, x):
    return incompat.Probe(model, x, target=0, returns="logits", output="logit").value


def state_of(model):
    values = {name: tensor.tolist() for name, tensor in model.state_dict().items()}
    return values, [part.training for part in model.modules()]


@pytest.mark.parametrize("is_training", [True, False])
def test_a_cache_of_weights_is_neither_left_behind_nor_shared_with_copies(is_training):
    model, x = from_timm("levit").train(is_training), torch.randn(3, SIDE, SIDE)
    untouched = copy.deepcopy(model)
    incompat.report(model, x, features="grid:2", progress=False, **RANDOMISED)
    assert not any(getattr(part, "attention_bias_cache", None) for part in model.modules())
    assert torch.equal(model.eval()(x[None]), untouched.eval()(x[None]))


class Merging(nn.Linear):
    """Adds its adapter to its weights for evaluation, and scales its result by the mode."""

    def __init__(self):
        super().__init__(4, 3)
        self.adapter, self.is_merged, self.scale = nn.Parameter(torch.randn(3, 4)), False, 1

    def train(self, mode=True):
        if self.is_merged == mode:
            self.weight.data += -self.adapter.data if mode else self.adapter.data
        self.is_merged, self.scale = not mode, 1 if mode else 2
        return super().train(mode)

    def forward(self, x):
        return self.scale * functional.linear(x, self.weight if self.is_merged else self.weight + self.adapter)


def test_a_models_own_switch_is_used_and_undone():
    torch.manual_seed(0)
    model, x = nn.Sequential(Merging(), nn.Dropout(), Merging().eval()), torch.randn(4)
    model.insert(2, nn.Linear(3, 4))
    before, expected = state_of(model), copy.deepcopy(model).eval()(x)[0].item()
    assert value_of(model, x) == pytest.approx(expected, rel=1e-5)
    incompat.report(model, x, progress=False, **RANDOMISED)
    assert state_of(model) == before
    assert (model[0].is_merged, model[3].is_merged) == (False, True)


def test_a_training_loop_that_is_called_train_is_never_run():
    class Learner(nn.Sequential):
        def train(self, epochs=3):
            raise AssertionError("the training loop ran")

    model, x = Learner(nn.Linear(4, 3), nn.Dropout()), torch.ones(4)
    assert value_of(model, x) == pytest.approx(model[0](x)[0].item(), rel=1e-5)
    assert model[1].training


def test_a_normalisation_that_stays_in_training_learns_nothing():
    class Adapting(nn.Sequential):
        def train(self, mode=True):
            super().train(mode)[1].train()
            return self

    model, x = Adapting(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Flatten(), nn.Linear(72, 3)), torch.randn(1, 8, 8)
    before, expected = state_of(model), copy.deepcopy(model).eval()(x[None])[0, 0].item()
    assert value_of(model, x) == pytest.approx(expected, abs=1e-5)
    assert state_of(model) == before


def test_a_model_that_changes_under_autograd_is_a_black_box():
    class TwoPaths(nn.Linear):
        def forward(self, x):
            return super().forward(x if torch.is_grad_enabled() else 3 * x)

    model, x = TwoPaths(4, 2), torch.ones(4)
    with torch.no_grad():
        expected = model(x)[0].item()
    assert value_of(model, x) == pytest.approx(expected, rel=1e-5)
    with pytest.raises(incompat.InvalidInput, match="gradient"):
        incompat.explain(model, x, "gradient", returns="logits")


class Regularised(nn.Module):
    def __init__(self):
        super().__init__()
        norms = nn.BatchNorm2d(4), nn.Tanh(), nn.InstanceNorm2d(4, track_running_stats=True)
        self.stem = nn.Sequential(nn.Conv2d(1, 4, 3), *norms, nn.Dropout(), nn.Flatten(2))
        self.block, self.head = nn.TransformerEncoderLayer(36, 2, 8, 0.5, batch_first=True), nn.Linear(144, 3)

    def forward(self, x):
        return self.head(functional.dropout(self.block(self.stem(x)).flatten(1), 0.5, self.training))


def exported(model, x):
    return torch.export.export(model, (x,), dynamic_shapes=({0: torch.export.Dim("batch")},))


@pytest.mark.parametrize("form", ["pt2", "decomposed", "program", "trace", "trace in a module", "tool"])
def test_a_graph_recorded_in_training_gives_the_answers_of_evaluation(form):
    torch.manual_seed(0)
    model, x = Regularised(), torch.randn(4, 1, 8, 8)
    if form in ("pt2", "decomposed"):
        program, given = exported(model, x), "model.pt2"
        torch.export.save(program.run_decompositions({}) if form == "decomposed" else program, given)
    elif form == "program":
        given = exported(model, x).module()
    else:
        given = traced("model.pt", model, x)
        given = nn.Sequential(torch.jit.load(given)) if form == "trace in a module" else given
    one = x[:1].clone().requires_grad_()
    logit = model.eval()(one)[0, 0]
    if form == "tool":
        found = run_explain(given, saved("x.npy", x[0]), "gradient", "--target", 0, "--output", "logit", "--raw")
    else:
        assert value_of(given, x[0]) == pytest.approx(logit.item(), abs=1e-5)
        found = incompat.explain(given, x[0], "gradient", target=0, returns="logits", output="logit").raw
    assert close(found, torch.autograd.grad(logit, one)[0], 1e-4)


def test_a_program_that_drops_paths_is_refused():
    from timm.layers import DropPath

    torch.export.save(exported(nn.Sequential(nn.Linear(4, 3), DropPath(0.5)), torch.ones(2, 4)), "model.pt2")
    with pytest.raises(incompat.InvalidInput, match=r"DropPath draws random numbers.*eval\(\)"):
        value_of("model.pt2", torch.ones(4))
