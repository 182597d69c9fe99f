"""Images reach a model as its own processor would give them, in whatever form they come."""

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from skimage import data
from torch import nn
from torchvision import transforms

import incompat
from helpers import close, run_explain, saved, silence, small_cnn, small_image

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
        assert close(incompat.Probe(Sum(), CAT, preprocessing=processor).input, expected[0], 1e-7)
        incompat.export(Sum(), "model.pt", expected, preprocessing=processor)
    assert error_of(run_explain("model.pt", "cat.png", "gradient_input", "--raw"), expected[0]) < 0.05


def test_a_processor_that_cannot_be_repeated_is_not_stored():
    donut = transformers.DonutImageProcessor(size={"height": 256, "width": 192})  # it resizes twice
    with silence():
        assert close(incompat.Probe(Sum(), CAT, preprocessing=donut).input, donut(CAT)["pixel_values"][0], 1e-7)
    with pytest.raises(incompat.InvalidInput, match="`regions` cannot follow"):
        incompat.Probe(Sum(), CAT, preprocessing=donut, regions=np.ones((300, 451)))
    with pytest.warns(UserWarning, match="cannot repeat"):
        incompat.export(Sum(), "model.pt", torch.ones(1, 3, 224, 224), preprocessing=donut)
    with pytest.raises(incompat.InvalidInput, match="stores no preprocessing"):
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


def test_a_turned_image_is_read_as_its_file_is():
    exif = Image.Exif()
    exif[0x0112] = 6
    CAT.save("turned.jpg", exif=exif)
    with pytest.warns(UserWarning, match="turned upright"):
        assert incompat.Probe(Sum(), Image.open("turned.jpg"), preprocessing={}).input.shape == (3, 451, 300)


def test_an_array_that_may_lack_its_preprocessing_is_refused():
    pixels = np.uint8(255 * small_image())
    for x, steps, cause in (
        (pixels.astype(float), {"mean": 0.5, "std": 0.2}, "expects a normalised image"),
        (pixels / 255, {"mean": 0.5, "std": 0.2}, "does not seem to have had"),
        (pixels / 255, {"resize": 40}, "does not seem to have had"),
        (pixels, None, "an image's bytes"),
    ):
        with pytest.raises(incompat.InvalidInput, match=cause):
            incompat.Probe(small_cnn(), x, preprocessing=steps)


def test_a_network_that_takes_bytes_gets_them():
    class Scaling(nn.Module):
        def forward(self, x):
            return (x / 255).sum((1, 2, 3))

    pixels = torch.tensor(np.uint8(255 * small_image()))
    assert incompat.Probe(Scaling(), pixels).value == pytest.approx(Scaling()(pixels[None]).item())


MEAN, STD = [0.4, 0.5, 0.6], [0.2, 0.3, 0.1]
TO_INPUT = [transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
CROPPING = transforms.Compose([transforms.Resize(40), transforms.CenterCrop(32), *TO_INPUT])


@pytest.mark.parametrize("steps", [CROPPING, {"resize": 40, "crop": 32, "mean": MEAN, "std": STD}])
def test_every_form_of_an_image_gives_the_same_input(steps):
    pixels = np.array(CAT)
    CAT.save("cat.bmp")
    np.savez("cat.npz", pixels)
    forms = [CAT, CAT.convert("RGBA"), "cat.bmp", pixels, pixels[None], np.array(CAT.convert("RGBA"))]
    forms += [torch.tensor(pixels).permute(2, 0, 1), [pixels], saved("cat.npy", pixels), "cat.npz"]
    for form in forms:
        with silence():
            assert close(incompat.Probe(Sum(), form, preprocessing=steps).input, CROPPING(CAT), 1e-6)
    grey = CAT.convert("L")
    for form in (grey, np.array(grey)):
        assert close(incompat.Probe(Sum(), form, preprocessing=steps).input, CROPPING(grey.convert("RGB")), 1e-6)

    quick = {"preprocessing": steps, "methods": "occlusion", "metrics": "sparsity", "features": "grid:2"}
    expected = [CROPPING(image).sum().item() for image in (CAT, CAT.crop((0, 0, 90, 70)), CAT)]
    for x in ([pixels, pixels[:70, :90], "cat.bmp"], iter([pixels, CAT.crop((0, 0, 90, 70)), "cat.bmp"])):
        entries = incompat.report(Sum(), x, **quick).data["inputs"]
        assert [entry["value"] for entry in entries] == pytest.approx(expected, rel=1e-4)
    other = CAT.rotate(40)
    other.save("other.png")
    for removal in ({"baseline": "other.png"}, {"baseline": np.array(other)}, {"background": np.array(other)[None]}):
        probe = incompat.Probe(Sum(), CAT, preprocessing=steps, features="grid:2", **removal)
        assert probe.values([0] * 4)[0] == pytest.approx(CROPPING(other).sum().item(), rel=1e-4)


def test_bytes_that_hold_images_in_two_ways_are_refused():
    four = np.random.default_rng(0).integers(0, 256, (4, 8, 8), np.uint8)
    with pytest.raises(incompat.InvalidInput, match="in two ways"):
        incompat.Probe(Sum(), four, preprocessing={})
    assert close(incompat.Probe(Sum(), four, preprocessing={}, layout="chw").input, four[:3] / 255, 1e-6)


@pytest.mark.parametrize(
    "geometry",
    [
        [],
        [transforms.Resize((14, 20))],
        [transforms.Resize(64, transforms.InterpolationMode.BICUBIC)],
        [transforms.CenterCrop(100)],
        [transforms.Resize(256), transforms.CenterCrop(224)],
        [transforms.Resize((80, 80)), transforms.CenterCrop(64)],
    ],
)
def test_a_transforms_steps_are_measured_for_a_file(geometry):
    transform = transforms.Compose([*geometry, *TO_INPUT])
    with silence():
        incompat.export(Sum(), "model.pt", transform(CAT)[None], preprocessing=transform)
    assert error_of(incompat.Probe("model.pt", CAT).input, transform(CAT)) < 1e-4


def test_a_transform_for_training_is_refused():
    with pytest.raises(incompat.InvalidInput, match="random numbers"):
        incompat.Probe(Sum(), CAT, preprocessing=transforms.Compose([transforms.RandomHorizontalFlip(0.01), CROPPING]))


def pipeline_of(kind, classes):
    torch.manual_seed(0)
    if kind == "timm":
        config = transformers.TimmWrapperConfig(architecture="test_resnet", num_labels=classes)
        model = transformers.TimmWrapperForImageClassification(config)
        processor = transformers.TimmWrapperImageProcessor({"input_size": [3, 32, 32], "crop_pct": 0.9})
    else:
        sizes = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1, "intermediate_size": 8}
        config = transformers.ViTConfig(image_size=32, num_labels=classes, initializer_range=0.5, **sizes)
        model = transformers.ViTForImageClassification(config)
        processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    return transformers.pipeline("image-classification", model.eval(), image_processor=processor, device="cpu")


@pytest.mark.parametrize(("kind", "classes"), [("timm", 3), ("vit", 3), ("vit", 1)])
def test_a_pipeline_is_explained_on_its_own_score(kind, classes):
    pipeline = pipeline_of(kind, classes)
    exif = Image.Exif()
    exif[0x0112] = 6
    CAT.save("turned.jpg", exif=exif)
    for image in (CAT, CAT.convert("L"), "turned.jpg", Image.open("turned.jpg")):
        found = incompat.Probe(pipeline, image, output="probability").value
        assert found == pytest.approx(pipeline(image)[0]["score"], abs=1e-5)


def test_a_pipeline_that_calls_its_model_in_another_way_is_refused():
    pipeline = pipeline_of("vit", 3)
    pipeline._forward = lambda inputs: pipeline.model(inputs["pixel_values"].flip(3))
    with pytest.raises(incompat.InvalidInput, match="the pipeline gives"):
        incompat.Probe(pipeline, CAT)


@pytest.mark.parametrize(("dtype", "name"), [(torch.float16, "fp16"), (torch.bfloat16, "bf16")])
def test_a_short_module_is_recorded_as_such(dtype, name):
    with silence():
        report = incompat.report(
            small_cnn().to(dtype), small_image(), methods="occlusion", metrics="sparsity", returns="logits"
        )
    assert report.data["settings"]["precision"] == name
