"""Grad-CAM's layer, in transformers and through wrappers. tests/peers compares the maps with pytorch-grad-cam."""

import pytest
import timm
import torch
from torch import nn

import incompat
from helpers import Function, close, run_explain, saved, silence, small_cnn, small_image, traced
from referee.image_models import SIDE, from_timm

RAW = "gradcam:relu=no:upsample=none"


def by_hand(model, x, layer, side):
    """On a layer whose channels come last, with any other tokens first."""
    kept = []
    hook = model.get_submodule(layer).register_forward_hook(lambda _, given, result: kept.append(result))
    score = model(x[None])
    hook.remove()
    (gradient,) = torch.autograd.grad(getattr(score, "logits", score)[0, 1], kept[0])
    values, gradient = (one.reshape(-1, one.shape[-1])[-side[0] * side[1] :] for one in (kept[0], gradient))
    return (values @ gradient.mean(0)).reshape(side).detach()


def transformer(kind):
    import torchvision
    import transformers as hf

    torch.manual_seed(0)
    small = {"embed_dim": 12, "num_classes": 3, "img_size": (32, 48)}
    makers = {
        "vit": lambda: timm.models.VisionTransformer(patch_size=8, depth=2, num_heads=2, reg_tokens=4, **small),
        "swin": lambda: timm.models.SwinTransformer(
            patch_size=4, depths=(1, 2), num_heads=(1, 2), window_size=2, **small
        ),
        "mixer": lambda: timm.models.MlpMixer(patch_size=8, num_blocks=2, **small),
        "torchvision swin": lambda: torchvision.models.SwinTransformer(
            [4, 4], 12, [1, 2], [1, 2], [2, 2], num_classes=3
        ),
        "hf vit": lambda: hf.ViTForImageClassification(
            hf.ViTConfig(
                hidden_size=12,
                num_hidden_layers=2,
                num_attention_heads=2,
                intermediate_size=8,
                image_size=(32, 48),
                patch_size=8,
            )
        ),
    }
    model = makers[kind]().eval()
    for weight in model.parameters():  # some heads start at 0
        weight.data += 0.1 * torch.randn_like(weight)
    return model


@pytest.mark.parametrize(
    ("kind", "ending"),
    [
        ("vit", "blocks.1.norm1"),
        ("swin", "layers.1.blocks.1.norm1"),
        ("mixer", "norm"),
        ("torchvision swin", "3.1.norm1"),
        ("hf vit", "1.layernorm_before"),
    ],
)
def test_a_transformers_late_block_is_found_live_and_exported(kind, ending):
    model, x = transformer(kind), torch.randn(3, 32, 48)
    with silence():
        found = incompat.explain(model, x, RAW, target=1)
    assert found.settings["layer"].endswith(ending)
    assert close(found.raw, by_hand(model, x, found.settings["layer"], (4, 6)), 1e-4)
    incompat.export(model, "model.pt", x[None])
    assert close(run_explain("model.pt", saved("x.npy", x), RAW, "--target", 1, "--raw"), found.raw, 1e-4)


def test_any_block_can_be_named_and_one_without_gradient_gets_a_warning():
    model, x = transformer("vit"), torch.randn(3, 32, 48)
    assert close(
        incompat.explain(model, x, f"{RAW}:layer=blocks.0", target=1).raw, by_hand(model, x, "blocks.0", (4, 6)), 1e-4
    )
    with pytest.warns(UserWarning, match="No gradient reaches the patches"):
        incompat.explain(model, x, "gradcam:layer=blocks.1")


class Plain(nn.Module):
    """Attention without any normalisation, on patches that a convolution made."""

    def __init__(self):
        super().__init__()
        self.stem, self.attend = nn.Conv2d(3, 4, 7, 7), nn.MultiheadAttention(4, 1)

    def forward(self, x):
        tokens = self.stem(x).flatten(2).permute(2, 0, 1)
        for _ in range(2):
            tokens = self.attend(tokens, tokens, tokens)[0]
        return tokens.mean(0)


def test_attention_without_normalisation_gives_the_tokens_that_enter_the_last():
    model, x, kept = Plain(), torch.tensor(small_image()), []
    with silence():
        found = incompat.explain(model, x, RAW, target=1, returns="logits")
    model.attend.register_forward_hook(lambda _, given, result: kept.append(result[0]))
    (gradient,) = torch.autograd.grad(model(x[None])[0, 1], kept[0])
    assert close(found.raw, (kept[0][:, 0] @ gradient[:, 0].mean(0)).detach(), 1e-4)
    assert incompat.explain(Plain(), small_image(), f"{RAW}:layer=attend").raw.shape == (4, 4)


@pytest.mark.parametrize("width", [6, 8])  # at 8, the channels are as many as the rows and the columns
def test_stages_that_hold_their_channels_last_are_not_passed_over(width):
    torch.manual_seed(0)
    stem = nn.Conv2d(3, width, 4, 4), Function(lambda x: x.permute(0, 2, 3, 1))
    stages = nn.Linear(width, width), nn.GELU(), nn.Linear(width, width), nn.GELU()
    model = nn.Sequential(*stem, *stages, Function(lambda x: x.mean((1, 2))), nn.Linear(width, 3)).eval()
    x = torch.randn(3, 32, 32)
    expected = by_hand(model, x, "5", (8, 8))
    assert close(incompat.explain(model, x, RAW, target=1, returns="logits").raw, expected, 1e-4)
    file = traced("model.pt", model, x[None])
    assert close(run_explain(file, saved("x.npy", x), RAW, "--target", 1, "--raw"), expected, 1e-4)


@pytest.mark.parametrize(
    ("family", "layer", "side"),
    [
        ("swin", "layers.1.blocks.1.norm1", 8),  # a window's attention is as large as the stem's plane
        ("mambaout", "stages.3.blocks.0", 2),
        ("levit", "stages.1.blocks.0", 2),
        ("pit", "transformers.2.blocks.3.norm1", 2),
    ],
)
def test_a_late_stage_is_told_from_attention_and_from_the_stem(family, layer, side):
    model, x = from_timm(family).eval(), torch.randn(3, SIDE, SIDE)
    with silence():
        found = incompat.explain(model, x, RAW, target=1, returns="logits")
    assert found.settings["layer"] == layer
    assert close(found.raw, by_hand(model, x, layer, (side, side)), 1e-4)


def test_the_stem_is_never_taken_silently():
    cut = Function(lambda x: x.flatten(2)[..., :11].transpose(1, 2))  # these tokens lie on no plane
    model = nn.Sequential(nn.Conv2d(3, 4, 7, 7), cut, nn.Linear(4, 5), nn.Linear(5, 3), Function(lambda x: x.mean(1)))
    with pytest.warns(UserWarning, match="first convolution"):
        incompat.explain(model, small_image(), "gradcam")


class Frozen(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        with torch.no_grad():
            features = self.model[:6](x)
        return self.model[6](features)


WRAPPERS = {
    "no weights to train": lambda model: model.requires_grad_(False),
    "a backbone without autograd": Frozen,
    "frozen script": lambda model: torch.jit.freeze(torch.jit.script(model)),
    "script inside a module": lambda model: nn.Sequential(torch.jit.script(model)),
    "live stem and scripted rest": lambda model: nn.Sequential(model[:3], torch.jit.script(model[3:])),
    "DataParallel": nn.DataParallel,
    "compiled": lambda model: torch.compile(model, backend="aot_eager"),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapped_model_gives_the_plain_ones_map(wrapper):
    expected = incompat.explain(small_cnn(), small_image(), RAW, target=1).raw
    with silence():
        found = incompat.explain(WRAPPERS[wrapper](small_cnn()), small_image(), RAW, target=1)
    assert close(found.raw, expected, 1e-4)
    if wrapper in ("DataParallel", "compiled"):
        assert incompat.explain(WRAPPERS[wrapper](small_cnn()), small_image(), f"{RAW}:layer=2").raw.shape == (14, 14)


def test_the_report_names_the_layer():
    file = traced("model.pt", small_cnn(), small_image()[None])
    report = incompat.report(file, small_image(), methods="gradcam", metrics="sparsity", returns="logits")
    assert report.data["inputs"][0]["methods"][0]["settings"]["layer"] == "4"
