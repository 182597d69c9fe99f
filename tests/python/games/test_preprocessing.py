"""Images reach a model as its own processor would give them, or there is a warning."""

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from skimage import data
from torch import nn

import incompat
from helpers import close, run_explain, silence, small_cnn, small_image

CAT = Image.fromarray(data.chelsea())


class Sum(nn.Module):
    def forward(self, x):
        return x.sum((1, 2, 3))


def error_of(found, expected):
    expected = np.asarray(expected)
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / np.linalg.norm(expected - expected.mean())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ViT", {}),
        ("ConvNext", {"size": {"shortest_edge": 224}}),
        ("MobileViT", {}),
        ("EfficientNet", {"resample": 3}),
        ("PoolFormer", {}),
        ("Levit", {}),
    ],
)
def test_a_processor_is_repeated_live_and_in_a_file(name, options):
    processor = getattr(transformers, f"{name}ImageProcessor")(**options)
    expected = processor(CAT, return_tensors="pt")["pixel_values"]
    CAT.save("cat.png")
    with silence():
        assert error_of(incompat.Probe(Sum(), CAT, preprocessing=processor).input, expected[0]) < 0.05
        incompat.export(Sum(), "model.pt", expected, preprocessing=processor)
    assert error_of(run_explain("model.pt", "cat.png", "gradient_input", "--raw"), expected[0]) < 0.05


def test_a_processor_that_cannot_be_repeated_is_not_stored():
    donut = transformers.DonutImageProcessor(size={"height": 256, "width": 192})  # it resizes twice
    with pytest.warns(UserWarning, match="cannot repeat"):
        incompat.Probe(Sum(), CAT, preprocessing=donut)
    with pytest.warns(UserWarning, match="cannot repeat"):
        incompat.export(Sum(), "model.pt", torch.ones(1, 3, 224, 224), preprocessing=donut)
    with pytest.warns(UserWarning, match="stores no preprocessing"):
        incompat.Probe("model.pt", CAT.resize((224, 224)))


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_timms_crops(mode):
    model = timm.create_model("test_resnet", pretrained_cfg_overlay={"crop_mode": mode, "crop_pct": 0.9})
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    assert close(incompat.Probe(model, CAT).input, transform(CAT), 1e-6)


def test_nearest_is_pillows():
    rng = np.random.default_rng(0)
    for before, after in [((256, 256), (224, 224)), *rng.integers(2, 300, (20, 2, 2)).tolist()]:
        image = Image.fromarray(rng.integers(0, 256, (*before, 3), np.uint8))
        found = incompat.Probe(Sum(), image, preprocessing={"resize": after, "interpolation": "nearest"}).input
        assert np.array_equal(
            np.rint(255 * found).transpose(1, 2, 0), image.resize(after[::-1], Image.Resampling.NEAREST)
        )


def test_what_may_not_be_meant_gets_a_warning():
    exif = Image.Exif()
    exif[0x0112] = 6
    CAT.save("turned.jpg", exif=exif)
    with pytest.warns(UserWarning, match="turned upright"):
        assert incompat.Probe(Sum(), Image.open("turned.jpg"), preprocessing={}).input.shape == (3, 451, 300)
    pixels = np.uint8(255 * small_image())
    with pytest.warns(UserWarning, match="expects a normalised image"):
        incompat.Probe(small_cnn(), pixels.astype(float), preprocessing={"mean": 0.5, "std": 0.2})
    with pytest.warns(UserWarning, match="from 0 to 255"):
        incompat.Probe(small_cnn(), pixels)


@pytest.mark.parametrize(("dtype", "name"), [(torch.float16, "fp16"), (torch.bfloat16, "bf16")])
def test_a_short_module_is_recorded_as_such(dtype, name):
    with silence():
        report = incompat.report(
            small_cnn().to(dtype), small_image(), methods="occlusion", metrics="sparsity", returns="logits"
        )
    assert report.data["settings"]["precision"] == name
