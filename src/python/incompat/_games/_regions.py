"""Regions as users hold them: masks, mask images and boxes, for one input or for each."""

from collections.abc import Callable, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import floats, is_frame, is_instance, is_path
from incompat._errors import InvalidInput


def _mask_of(image: Any) -> Any:
    """True where the image is not black, or not the palette's first colour. JPEG blurs edges, so it is cut at half."""
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    values = np.asarray(upright.convert("RGB")).max(-1) if len(image.getbands()) > 1 else np.asarray(upright)
    return values > (values.max() / 2 if image.format == "JPEG" else 0)


def region_in(given: Any, name: str, encoding: str) -> _core.Region | None:
    """One input's region, from a mask, an image, boxes or a path."""
    if isinstance(given, list | tuple) and len(given) == 1 and (is_path(given[0]) or not np.isscalar(given[0])):
        given = given[0]
    if given is None:
        return None
    if is_path(given):
        return _core.region_in_file(Path(given), name, encoding)
    return _core.Region(floats(_mask_of(given) if is_instance(given, "PIL.Image", "Image") else given, "the region"))


def regions_by_position(
    given: Any, count: int | None, name_at: Callable[[int], str], encoding: str
) -> Callable[[int], _core.Region | None]:
    """A function from an input's position to its region, given a stack, a list, or a mapping by the inputs' names."""
    if isinstance(given, Mapping):
        return lambda position: region_in(given.get(name_at(position)), name_at(position), encoding)
    if count == 1:
        return lambda _: region_in(given, name_at(0), encoding)
    items = given.to_numpy() if is_frame(given) else given
    if not isinstance(items, Sized) or len(items) != (count or len(items)):
        held = f"holds {len(items)}" if isinstance(items, Sized) else "is one"
        raise InvalidInput(f"`regions` {held}, and there are {count} inputs.", "Give a mask, or boxes, for each.")
    listed: Any = items
    return lambda position: region_in(listed[position] if position < len(listed) else None, name_at(position), encoding)
