"""The steps of a timm transform or a Hugging Face image processor, checked against the real one on test images."""

import io
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats
from incompat._errors import InvalidInput

from . import _metadata
from ._metadata import Json

Transform = Callable[[Any], Any]  # from a PIL image to the model's input

#: Libraries round a resized image differently, by about half a per cent of these images' contrast. A shift by one
#: pixel is off by ten times this.
_TOLERANCE = 0.02

UNMATCHED = "incompat cannot repeat this preprocessing of images. Give it arrays that the processor itself has made."


def png_of(image: Any) -> bytes:
    if image.mode == "F":
        raise InvalidInput(
            "a PIL image of floats has no set range.", "Pass it as an array, in the model's input space."
        )
    if image.mode not in ("L", "RGB", "I;16"):
        image = image.convert("I;16" if image.mode.startswith("I") else "RGB")
    encoded = io.BytesIO()
    image.save(encoded, "PNG", compress_level=0)
    return encoded.getvalue()


def _test_images() -> list[Any]:
    """Returns a wide and a tall image, with different waves in each channel."""
    from PIL import Image

    def waves(height: int, width: int) -> Any:
        y, x, channel = np.ogrid[:height, :width, :3]
        return np.uint8(128 + 60 * np.sin(x / (5 + channel)) + 60 * np.cos(y / (7 - channel)))

    return [Image.fromarray(waves(*size)) for size in ((301, 455), (438, 290))]


class _Examples:
    def __init__(self, transform: Transform) -> None:
        images = _test_images()
        self.files = [png_of(image) for image in images]
        self.expected = [floats(transform(image), "the processor's result") for image in images]

    def error_of(self, steps: Json) -> float:
        errors = []
        for file, expected in zip(self.files, self.expected, strict=True):
            found = _core.preprocessed(file, _metadata.encode(None, steps, None, None))
            if found.shape != expected.shape:
                return np.inf
            errors.append(np.linalg.norm(found - expected) / np.linalg.norm(expected - expected.mean()))
        return float(max(errors))


def reproduces(steps: Json, transform: Transform) -> bool:
    return _Examples(transform).error_of(steps) <= _TOLERANCE


def _sides(size: Any) -> list[int]:
    if isinstance(size, int):
        return [size, size]
    if size.get("height"):
        return [size["height"], size["width"]]
    return [size.get("shortest_edge") or size["longest_edge"]]


def _stated_steps(processor: Any) -> Json:
    resize, crop = _sides(processor.size), []
    fraction = getattr(processor, "crop_pct", None)
    if getattr(processor, "do_center_crop", None):
        crop = _sides(processor.crop_size)
    elif fraction and len(resize) == 1:
        # ConvNeXt's processor, which ResNet shares, crops small images and squashes large ones.
        resize, crop = ([int(resize[0] / fraction)], resize * 2) if resize[0] < 384 else (resize * 2, [])
    mean, std = (
        (processor.image_mean, processor.image_std) if getattr(processor, "do_normalize", None) else ([0.0], [1.0])
    )
    # Our pixels are already divided by 255.
    scale = 255 * processor.rescale_factor if processor.do_rescale else 255
    return {
        "resize": resize,
        "crop": crop,
        "crop_rounds_down": True,
        "interpolation": {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}[int(processor.resample)],
        "mean": [value / scale for value in mean],
        "std": [value / scale for value in std],
    }


def _measured_colours(transform: Transform) -> Json:
    """Infers the normalisation and the order of channels from plain black, white and red images."""
    from PIL import Image

    def at_centre(colour: str) -> Floats:
        values = floats(transform(Image.new("RGB", (256, 256), colour)), "the processor's result")
        return np.asarray(values[:, values.shape[1] // 2, values.shape[2] // 2])

    black, white, red = map(at_centre, ("black", "white", "red"))
    colours: Json = {"mean": (-black / (white - black)).tolist(), "std": (1 / (white - black)).tolist()}
    return colours | ({"reverse_channels": True} if np.argmax(np.abs(red - black)) == 2 else {})


def _geometries(processor: Any, size: list[int]) -> Iterator[Json]:
    """Yields the ways in which processors resize and crop an image to this size."""
    yield {}
    yield {"resize": size, "crop": []}
    yield {"resize": size, "crop": size, "fit_inside": True}
    sides = _sides(processor.size)
    for fraction, rounds_down in itertools.product(
        {getattr(processor, "crop_pct", None) or 1, 224 / 256}, (True, False)
    ):
        for resize in (sides, sides[:1]):
            yield {"resize": [int(side / fraction) for side in resize], "crop": size, "crop_rounds_down": rounds_down}


def from_processor(processor: Any) -> tuple[Json, bool]:
    """Returns the steps that come nearest to a Hugging Face image processor, and whether they reproduce it."""

    def transform(image: Any) -> Any:
        return processor(image, return_tensors="pt")["pixel_values"][0]

    try:
        stated = _stated_steps(processor)
    except (AttributeError, KeyError, TypeError) as error:
        raise InvalidInput(
            f"the steps of a {type(processor).__name__} cannot be read ({error!r}).", UNMATCHED
        ) from error
    try:
        examples = _Examples(transform)
    except ValueError:  # it does not take colour images
        return stated, True
    if examples.error_of(stated) <= _TOLERANCE:
        return stated, True
    measured = stated | _measured_colours(transform)
    candidates = [measured | geometry for geometry in _geometries(processor, list(examples.expected[0].shape[1:]))]
    nearest = min(candidates, key=examples.error_of)
    return nearest, examples.error_of(nearest) <= _TOLERANCE


def steps_in(given: Any, stored: Json | None) -> tuple[Json | None, bool]:
    """Returns the steps of a user's mapping or image processor, merged with the stored ones, and if they are exact."""
    if given is None:
        return stored, True
    if hasattr(given, "do_rescale"):
        return from_processor(given)
    known = ("resize", "crop", "interpolation", "mean", "std", "crop_rounds_down", *_metadata.STEPS_OF_FORMAT_2)
    if not isinstance(given, Mapping) or not set(given) <= set(known):
        raise InvalidInput(
            f"`preprocessing` is a Hugging Face image processor, or a dict with any of: {', '.join(known)}."
        )
    lists = {
        name: np.ravel(given[name]).tolist() for name in ("resize", "crop", "mean", "std", "padding") if name in given
    }
    return {**(stored or {}), **given, **lists}, True
