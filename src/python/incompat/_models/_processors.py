"""A user's own transform of images, and the steps that come nearest to it.

A live transform is called. Its steps only say where regions fall and how to show the input. An exported file can hold
nothing but steps, so they are checked against the transform on test images.
"""

import contextlib
import itertools
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_instance
from incompat._errors import InvalidInput, first_line

from . import _metadata
from ._adapter import Adapter
from ._metadata import Json

#: Libraries round a resized image differently, by about half a per cent of these images' contrast. A shift by one
#: pixel is off by ten times this.
_TOLERANCE = 0.02

_FILTERS = {2: "bilinear", 3: "bicubic", 1: "lanczos", 0: "nearest"}  # by Pillow's numbers
_WIDE, _TALL = (301, 455), (438, 290)  # the test images' heights and widths

UNMATCHED = "incompat cannot repeat this preprocessing of images. Give it arrays that the processor itself has made."


class Transform:
    """A user's function from a Pillow image to the model's input, and the Hugging Face processor behind it, if any."""

    turns_upright = False  # whether the user's own call follows an image's EXIF orientation
    takes_only_colour = False

    def __init__(self, function: Callable[[Any], Any], processor: Any = None) -> None:
        self.function, self.processor = function, processor

    def __call__(self, image: Any) -> Floats:
        try:
            made = self.function(image)
            made = made["pixel_values"] if isinstance(made, Mapping) else made
        except Exception as error:
            raise InvalidInput(
                f"`preprocessing` failed on a Pillow image ({type(error).__name__}: {first_line(error)}).",
                "Give a function from one such image to the model's input.",
            ) from error
        values = floats(made, "the result of `preprocessing`")
        return values[0] if values.ndim == 4 and len(values) == 1 else values

    def check(self, image: Any, outputs: Floats, adapter: Adapter) -> None:
        """Refuses the model's outputs for an image if the user's whole call is known, and gives others."""


def transform_in(given: Any) -> Transform | None:
    """The transform that `preprocessing` stands for; None for steps."""
    if isinstance(given, Transform):
        return given
    processor = getattr(given, "image_processor", given)
    if is_instance(processor, "transformers.image_processing_base", "ImageProcessingMixin"):
        return Transform(partial(processor, return_tensors="pt" if "torch" in sys.modules else "np"), processor)
    return Transform(given) if callable(given) else None


def pixels_of(image: Any) -> _core.Image:
    """A Pillow image as the core holds one from a file."""
    is_deep = image.mode.startswith("I")
    is_grey = is_deep or image.mode in ("1", "L", "LA", "F")
    samples = np.atleast_3d(image if is_deep or image.mode == "F" else image.convert("L" if is_grey else "RGB"))
    if image.mode == "F" or samples.size == 0 or (is_deep and not 0 <= samples.min() <= samples.max() <= 65535):
        raise InvalidInput(
            "a PIL image that is empty, or holds floats or numbers past 16 bits, has no set range.",
            "Pass it as an array, in the model's input space.",
        )
    return _core.Image(np.ascontiguousarray(samples, np.uint16), 65535 if is_deep else 255)


def _test_images() -> list[Any]:
    """Returns a wide and a tall image, with different waves in each channel."""
    from PIL import Image

    def waves(height: int, width: int) -> Any:
        y, x, channel = np.ogrid[:height, :width, :3]
        return np.uint8(128 + 60 * np.sin(x / (5 + channel)) + 60 * np.cos(y / (7 - channel)))

    return [Image.fromarray(waves(*size)) for size in (_WIDE, _TALL)]


def _random_states() -> list[Any]:
    torch = sys.modules.get("torch")
    return [random.getstate(), torch and torch.get_rng_state().numpy().tobytes()]


class _Examples:
    def __init__(self, transform: Transform) -> None:
        images, states = _test_images(), _random_states()
        self.images = [pixels_of(image) for image in images]
        self.expected = [transform(image) for image in images]
        self.is_random = states != _random_states() or not np.array_equal(self.expected[0], transform(images[0]))

    def error_of(self, steps: Json) -> float:
        errors = []
        for image, expected in zip(self.images, self.expected, strict=True):
            if expected.ndim != 3 or len(expected) not in (1, 3):
                return np.inf
            found = _core.preprocessed(image, _metadata.encode(None, steps, None, None), len(expected))
            if found.shape != expected.shape:
                return np.inf
            errors.append(np.linalg.norm(found - expected) / np.linalg.norm(expected - expected.mean()))
        return float(max(errors))


def reproduces(steps: Json, transform: Callable[[Any], Any]) -> bool:
    return _Examples(Transform(transform)).error_of(steps) <= _TOLERANCE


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
        "interpolation": _FILTERS[int(processor.resample)],
        "mean": [value / scale for value in mean],
        "std": [value / scale for value in std],
    }


def _measured_colours(transform: Transform) -> Json:
    """Infers the normalisation and the order of channels from plain black, white and red images."""
    from PIL import Image

    def at_centre(colour: str) -> Floats:
        values = transform(Image.new("RGB", (256, 256), colour))
        return np.asarray(values[:, values.shape[1] // 2, values.shape[2] // 2])

    black, white, red = map(at_centre, ("black", "white", "red"))
    if not (white > black).all():
        return {}
    colours: Json = {"mean": (-black / (white - black)).tolist(), "std": (1 / (white - black)).tolist()}
    return colours | ({"reverse_channels": True} if np.argmax(np.abs(red - black)) == 2 else {})


def _measured_size(transform: Transform, colours: Json) -> list[int]:
    """The height and width to which the wide test image is resized, from the slopes that ramps have afterwards."""
    from PIL import Image

    def side(axis: int) -> int:
        ramp = np.rint(255 * np.indices(_WIDE)[axis] / _WIDE[axis]).astype(np.uint8)
        plane = transform(Image.fromarray(ramp).convert("RGB"))[0] * colours["std"][0]
        line = np.take(plane, plane.shape[1 - axis] // 2, 1 - axis)
        middle = line[len(line) // 4 : len(line) - len(line) // 4]
        slope = np.polyfit(np.arange(len(middle)), middle, 1)[0] if len(middle) > 1 else 1
        return round(1 / float(np.clip(slope, 1 / 2048, 1)))

    return [side(0), side(1)]


def _geometries(resized: list[int], size: list[int]) -> Iterator[Json]:
    """Yields the ways to resize and crop that give the wide test image these two sizes, to within a pixel or two."""
    if size == list(_WIDE):
        yield {"resize": [], "crop": []}
    yield {"resize": size, "crop": []}
    yield {"resize": size[:1], "crop": []}
    for off, rounds_down in itertools.product((0, -1, 1), (False, True)):
        height, width = (max(1, side + off) for side in resized)
        keeps_shape = abs(width - height * _WIDE[1] / _WIDE[0]) < 4
        for resize in ([height], []) if keeps_shape else ([height, width], [height, height]):
            yield {"resize": resize, "crop": size, "crop_rounds_down": rounds_down}
    yield {"resize": size, "crop": size, "fit_inside": True}


def _nearest_steps(transform: Transform, examples: _Examples, stated: Json) -> Json:
    """The measured steps, with the first geometry that fits or else the nearest, and the best filter for it."""
    colours = _measured_colours(transform)
    if not colours:
        return stated
    tried: list[tuple[float, Json]] = []
    for geometry in _geometries(_measured_size(transform, colours), list(examples.expected[0].shape[1:])):
        steps = stated | colours | geometry
        tried.append((examples.error_of(steps), steps))
        if tried[-1][0] <= _TOLERANCE:
            break
    nearest = min(tried, key=lambda one: one[0])[1]
    return min((nearest | {"interpolation": name} for name in _FILTERS.values()), key=examples.error_of)


def steps_of(transform: Transform) -> tuple[Json, bool]:
    """Returns the steps that come nearest to a transform, and whether they reproduce it. Refuses a random one."""
    stated: Json = {}
    if transform.processor is not None:
        with contextlib.suppress(AttributeError, KeyError, TypeError):  # then they are measured
            stated = _stated_steps(transform.processor)
    try:
        examples = _Examples(transform)
        is_planar = examples.expected[0].ndim == 3 and len(examples.expected[0]) in (1, 3)
    except InvalidInput:  # it takes only grey images, or only some sizes
        return {"resize": [], "crop": []} | stated, len(stated.get("mean", ())) == 1
    if examples.is_random:
        raise InvalidInput(
            "`preprocessing` draws random numbers, as a transform for training does.", "Give the one for evaluation."
        )
    if stated and examples.error_of(stated) <= _TOLERANCE:
        return stated, True
    stated = {"resize": [], "crop": []} | stated
    try:
        nearest = _nearest_steps(transform, examples, stated) if is_planar else stated
    except InvalidInput:
        return stated, False
    return nearest, examples.error_of(nearest) <= _TOLERANCE


def from_processor(processor: Any) -> tuple[Json, bool]:
    """As `steps_of`, for a Hugging Face image processor."""
    return steps_of(Transform(partial(processor, return_tensors="pt"), processor))


def steps_in(given: Any, stored: Json | None) -> tuple[Json | None, bool]:
    """Returns a transform's steps, or a mapping's merged with the stored ones, and if they are exact."""
    if given is None:
        return stored, True
    if (transform := transform_in(given)) is not None:
        return steps_of(transform)
    known = ("resize", "crop", "interpolation", "mean", "std", "crop_rounds_down", *_metadata.STEPS_OF_FORMAT_2)
    if not isinstance(given, Mapping) or not set(given) <= set(known):
        raise InvalidInput(
            f"`preprocessing` is a transform, an image processor, or a dict with any of: {', '.join(known)}."
        )
    lists = {
        name: np.ravel(given[name]).tolist() for name in ("resize", "crop", "mean", "std", "padding") if name in given
    }
    return {**(stored or {}), **given, **lists}, True
