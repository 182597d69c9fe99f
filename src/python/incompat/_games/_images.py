"""The one route of an image to its input, whether it came as a file, a Pillow image or an array of bytes."""

from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import floats, is_instance
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter
from incompat._models._processors import Transform, pixels_of

_ORIENTATION = 0x0112  # EXIF's tag


def is_image(value: Any) -> bool:
    return is_instance(value, "PIL.Image", "Image")


def _as_pillow(image: _core.Image) -> Any:
    from PIL import Image

    samples = np.frombuffer(image.samples(), np.uint16).reshape(image.height, image.width, image.channels)
    if image.channels == 1:
        return Image.fromarray(samples[..., 0].astype(np.uint8 if image.white == 255 else np.uint16))
    # Pillow has no colour images of 16 bits, and reads such a file's upper bytes.
    return Image.fromarray((samples if image.white == 255 else samples >> 8).astype(np.uint8))


def _modes_for(image: Any) -> list[str]:
    """The modes to try. A grey image stays grey for a model that takes it so, and no depth is cut."""
    if image.mode == "F" or image.mode.startswith("I"):
        return [image.mode]
    return ["L", "RGB"] if image.mode in ("1", "L", "LA") else ["RGB"]


class ImageReader:
    """Takes images through the user's own transform if there is one, and else through the model's stored steps."""

    def __init__(
        self, adapter: Adapter, model: _core.Model, reading: _core.InputOptions, transform: Transform | None
    ) -> None:
        self.adapter, self.model, self.reading, self.transform = adapter, model, reading, transform

    def input_of(self, image: Any, name: str) -> _core.Input:
        """`image` is Pillow's or the core's."""
        if not is_image(image):
            if self.transform is None:
                return _core.input_from_image(image, name, self.model, self.reading)
            return self._transformed(self.transform, _as_pillow(image), name)
        try:
            image.load()
        except (OSError, ValueError) as error:  # Pillow reads a file only now, and a bad one is one failed input
            raise InvalidInput(f"Pillow cannot read {name}: {error}.", "Save or copy it again.") from error
        is_turned = image.getexif().get(_ORIENTATION, 1) != 1
        if not is_turned or (self.transform is not None and not self.transform.turns_upright):
            own = self.transform
            return self.input_of(pixels_of(image), name) if own is None else self._transformed(own, image, name)
        from PIL import ImageOps

        upright: Any = ImageOps.exif_transpose(image)
        upright.getexif().pop(_ORIENTATION, None)
        found = self.input_of(upright, name)
        text = "The image is turned upright, as its EXIF data asks. Pillow does not do that itself"
        found.warnings = [*found.warnings, f"{text}, so call ImageOps.exif_transpose before you make maps of it."]
        return found

    def _transformed(self, transform: Transform, image: Any, name: str) -> _core.Input:
        *first, last = ["RGB"] if transform.takes_only_colour else _modes_for(image)
        for mode in first:
            try:
                return self._in_mode(transform, image, mode, name)
            except InvalidInput:
                continue  # the last mode's error is the one to report
        return self._in_mode(transform, image, last, name)

    def _in_mode(self, transform: Transform, image: Any, mode: str, name: str) -> _core.Input:
        values = floats(transform(image.convert(mode)), "the result of `preprocessing`")
        # The result is what the model takes, so `layout`, which describes the image as given, says nothing of it.
        is_last = values.ndim == 3 and values.shape[0] not in (1, 3) and values.shape[2] in (1, 3)
        layout = {2: "hw", 3: "hwc" if is_last else "chw"}.get(values.ndim, "plain")
        found = _core.input_as_processed(values, name, layout, self.model, [image.height, image.width])
        outputs = self.adapter.forward(values[None])
        with self.adapter.undisturbed():
            transform.check(image, outputs[0], self.adapter)
        return found
