"""Regions as users hold them: masks, mask images and boxes, for one input or for each."""

from collections.abc import Callable, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import as_pandas, floats, is_frame, is_instance, is_path, is_series
from incompat._errors import InvalidInput

from ._join import concerning, with_names
from ._setup import Setup


def _mask_of(image: Any) -> Any:
    """0 where the image is black, transparent or the palette's first colour. JPEG blurs edges, so it is cut at half."""
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    values = np.asarray(upright.convert("RGB")).max(-1) if len(image.getbands()) > 1 else np.asarray(upright)
    if "A" in image.getbands() and not (is_opaque := np.asarray(upright.getchannel("A")) > 0).all():
        return values * is_opaque if (values * is_opaque).any() else is_opaque
    return values > values.max() / 2 if image.format == "JPEG" else values


def region_in(given: Any, source: _core.Source, encoding: str) -> _core.Region | None:
    """One input's region, from a mask, an image, boxes or a path."""
    if isinstance(given, list | tuple) and len(given) == 1 and (is_path(given[0]) or not np.isscalar(given[0])):
        given = given[0]
    if given is None or isinstance(given, _core.Region):
        return given
    if is_path(given):
        return _core.region_in_file(Path(given), source, encoding)
    return _core.Region(floats(_mask_of(given) if is_instance(given, "PIL.Image", "Image") else given, "the region"))


def _from_table(setup: Setup, table: Any) -> Any:
    """A frame as a list or a mapping of regions. Its columns are the input's, or those of boxes."""
    columns = [str(name) for name in table.axes[-1]]
    is_mask = bool(set(columns) & set(setup.columns_at(0)))
    if is_series(table):
        if setup.count == 1 and len(table) > 1 and table.dtype.kind in "fiub":
            return _from_table(setup, table.to_frame().T.reset_index(drop=True))
        return [table.iloc[row] for row in setup.rows_in_order(list(table.index), "`regions`")]
    if is_mask or _core.are_numbered(columns):
        values = setup.in_order(table.to_numpy(), columns, -1, "`regions`")
        if setup.count == 1 and len(table) > 1 and not is_mask:
            return values
        return values[setup.rows_in_order(list(table.index), "`regions`")]
    is_numbered = table.index.dtype.kind in "iu"
    with concerning("`regions`"):
        names, regions = _core.parse_boxes(table.to_csv(index=not is_numbered), setup.named_inputs(len(table)))
    if names:
        return dict(zip(names, regions, strict=True))
    return [regions[row] for row in setup.rows_in_order(list(table.index), "`regions`")]


def regions_by_position(setup: Setup, given: Any) -> Callable[[int], _core.Region | None]:
    """A function from an input's position to its region, given a stack, a list, a frame, or a mapping by names."""
    given = as_pandas(given)
    if is_frame(given) or is_series(given):
        given = _from_table(setup, given)
    elif not isinstance(given, Mapping):
        setup.require_order("`regions`")
    if isinstance(given, Mapping):
        regions, names = with_names(given)
        return _by_name(setup, regions, [str(name) for name in names or ()])
    count = setup.count
    if count == 1:
        return lambda _: region_in(given, setup.source_at(0), setup.encoding)
    if not isinstance(given, Sized) or len(given) != (count or len(given)):
        held = f"holds {len(given)}" if isinstance(given, Sized) else "is one"
        raise InvalidInput(f"`regions` {held}, and there are {count} inputs.", "Give a mask, or boxes, for each.")
    listed: Any = given

    def region_at(position: int) -> _core.Region | None:
        if position >= len(listed):
            raise InvalidInput(f"`regions` holds only {len(listed)}.", "Give a mask, or boxes, for each input.")
        return region_in(listed[position], setup.source_at(position), setup.encoding)

    return region_at


def _by_name(setup: Setup, regions: list[Any], names: list[str]) -> Callable[[int], _core.Region | None]:
    setup.require_lasting_names("`regions`")
    things = _core.NamedThings(names)
    if setup.count is None:
        places = {name: place for place, name in enumerate(names)}

        def place_of(position: int) -> int | None:
            return places.get(setup.source_at(position).name)

    else:
        inputs = setup.named_inputs(len(names))
        if setup.row_names is not None and not things.matched(inputs):
            inputs = [_core.named_source(name) for name in setup.row_names]
        with concerning("`regions`"):
            found = things.regions_for(inputs)

        def place_of(position: int) -> int | None:
            return found[position]

    def region_at(position: int) -> _core.Region | None:
        place = place_of(position)
        return None if place is None else region_in(regions[place], setup.source_at(position), setup.encoding)

    return region_at


def set_regions(setup: Setup, run: _core.ReportOptions) -> None:
    given = setup.options.get("regions")
    if given is None:
        return
    if (own := setup.own_regions(given)) is not None:
        _core.set_regions(run, own)
    elif is_path(given) and not (setup.is_stream and Path(given).suffix == ".npy"):
        setup.require_lasting_names("`regions`")
        _core.set_regions(run, Path(given), setup.encoding)
    else:
        _core.set_regions(run, regions_by_position(setup, np.load(given, mmap_mode="r") if is_path(given) else given))
