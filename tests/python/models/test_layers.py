"""Grad-CAM's layer, in transformers and through wrappers. tests/peers compares the maps with pytorch-grad-cam."""

import pytest
import timm
import torch
from torch import nn

import incompat
from helpers import close, run_explain, saved, silence, small_cnn, small_image, traced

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


def test_the_stem_is_never_taken_silently():
    with pytest.warns(UserWarning, match="first convolution"):
        incompat.explain(Plain(), small_image(), "gradcam")
    assert incompat.explain(Plain(), small_image(), f"{RAW}:layer=attend").raw.shape == (4, 4)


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
