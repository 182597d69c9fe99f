"""Inputs that reach the model as one array: arrays, tensors, images and files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_frame, is_instance, is_path, is_series, is_tensor, numbers
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter, Call, Packed
from incompat._models._processors import png_of
from incompat._options import Options

from ._model_setup import ModelSetup
from ._setup import names_for

_ORIENTATION = 0x0112  # EXIF's tag


def is_image(value: Any) -> bool:
    return is_instance(value, "PIL.Image", "Image")


def _listed(x: Any) -> list[Any]:
    return list(x) if isinstance(x, list | tuple) else [x]


def _are(kind: Callable[[Any], bool], x: Any) -> bool:
    return len(_listed(x)) > 0 and all(map(kind, _listed(x)))


def _array_of(x: Any, what: str) -> Any:
    return numbers(
        [numbers(item, what) for item in x] if isinstance(x, list | tuple) and _are(is_tensor, x) else x, what
    )


def ways_to_call(adapter: Adapter, like: Any, dtype: Any) -> list[Adapter]:
    """The adapters to try, in order. Arrays come before tensors, and floats before the input's own integers."""
    ways = [way for way in (adapter, adapter.on_tensors(like)) if way is not None]
    on_integers = [] if dtype.kind == "f" else [way.on_integers(dtype) for way in ways]
    return ways + [way for way in on_integers if way is not None]


class TensorSetup(ModelSetup):
    item_axes: int | None = None  # how many axes one input has in the given array; None for files and images

    def __init__(self, adapter: Adapter, x: Any, options: Options) -> None:
        super().__init__(adapter, options)
        if _are(is_path, x) or _are(is_image, x):
            ways = ways_to_call(adapter, None, np.dtype(float))
            # The last attempt runs no file, because a file that the model fails on should only be one failed input.
            trials = [partial(self._try_files, way, x) for way in ways if len(ways) > 1]
            self.take_first([*trials, partial(self._read_files, adapter, x)])
            return
        array, first = _array_of(x, "the input"), next(iter(_listed(x)), None)
        ways = ways_to_call(adapter if array.dtype == np.float32 else adapter.in_float64(), first, array.dtype)
        wants_tensors = len(ways) > 1 and ways[1].has_gradients and is_tensor(first)
        self.take_first([partial(self.read_array, way, array) for way in ways], reported=int(wants_tensors))

    def reading(self, stack: bool | None) -> _core.InputOptions:
        reading = _core.InputOptions(self.options.get("layout", ""))
        reading.stack, reading.header = stack, self.options.get("header")
        reading.label_columns, reading.decimal = self.left_out, self.options.get("decimal", "")
        reading.encoding = self.encoding
        reading.one_at_a_time = self.options.get("batch") == 1
        return reading

    def _try_files(self, adapter: Adapter, x: Any) -> list[_core.Source]:
        sources = self._read_files(adapter, x)
        try:
            first = sources[0].load()
        except InvalidInput as error:
            error._by_model = True  # reading a table or an array runs the model on it, so another way may work
            raise
        self.adapter.forward(first.values()[None])
        return sources

    def _read_files(self, adapter: Adapter, x: Any) -> list[_core.Source]:
        self.use(adapter)
        sources = self._sources_in_files(x, self.options.get("stack"))
        is_table = is_path(_listed(x)[0]) and Path(_listed(x)[0]).suffix.lower() in (".csv", ".tsv", ".tab")
        order = self._order_of_columns(sources[0]) if is_table else None
        if order is None:
            return sources

        # The features keep the file's order, and the model gets the columns in its own.
        def pack(batch: Floats) -> Call:
            return adapter.call_for(batch[:, order] if batch.shape[1:] == (len(order),) else batch)

        self.use(Packed(adapter, pack))
        return self._sources_in_files(x, self.options.get("stack"))

    def _order_of_columns(self, first: _core.Source) -> list[int] | None:
        """The position in the file's header of each of the model's columns; None unless both have names."""
        try:
            self.columns = first.load().entry_names
        except InvalidInput:
            return None  # the input will fail again in its turn, and be recorded then
        fitted = self.adapter.info.columns
        if not self.columns or fitted is None:
            return None
        order = _core.positions_by_name([str(name) for name in fitted], self.columns)
        if order is None:
            self.warn("The table's header does not name the model's columns, so they are taken in their order.")
        return order

    def _sources_in_files(self, x: Any, stack: bool | None) -> list[_core.Source]:
        items, reading = _listed(x), self.reading(stack)
        if is_path(items[0]):
            return _core.find_inputs([Path(path) for path in items], self.model, reading)
        names = names_for(len(items), len(items) > 1, "image")
        load = partial(from_image, self.model, reading)
        return [_core.Source(name, partial(load, image, name)) for image, name in zip(items, names, strict=True)]

    def read_array(self, adapter: Adapter, array: Any) -> list[_core.Source]:
        self.use(adapter)
        arrangement = _core.arrange(array.shape, self.model, self.reading(self.options.get("stack")))
        self.item_axes = array.ndim - arrangement.stack
        if len(arrangement.shape) == 1:
            self.columns = self.columns or [str(name) for name in adapter.info.columns or self.names]
        is_table = arrangement.stack and array.ndim == 2 and len(array) > 1
        means = spreads = np.empty(0)
        if is_table:
            table = floats(array, "the input")
            means = _core.means_of_columns(table) if np.isnan(table).any() else array.mean(0, np.float64)
            spreads = _core.spreads_if_unlike(table)
        names, is_network = self.names, adapter.has_gradients and not adapter.info.is_plain_function

        def load(values: Any, name: str) -> _core.Input:
            found = arrangement.input_of(floats(values, "the input"), name)
            found.entry_names, found.column_means, found.column_spreads = names, means, spreads
            if array.dtype == np.uint8 and is_network and found.is_image() and not found.warnings:
                found.warnings = [
                    "The image's values reach the model as they are, from 0 to 255. Give floats to say so."
                ]
            return found

        items = array if arrangement.stack else [array]
        sources = zip(items, names_for(len(items), arrangement.stack), strict=True)
        return [_core.Source(name, partial(load, item, name)) for item, name in sources]

    def set_removal(self, options: _core.ProbeOptions) -> None:
        self.set_features(options)
        baseline, background = self.options.get("baseline", "zero"), self.options.get("background")
        if is_image(baseline):
            baseline = from_image(self.model, self.reading(False), baseline, "baseline").values()
        self.set_baseline(options, self._without_names(baseline, "The baseline"))
        if background is not None:
            options.background = self._background(background)

    def _without_names(self, values: Any, what: str) -> Any:
        if isinstance(values, dict):
            return self.in_order(floats(list(values.values()), what), list(values), 0, what)
        if is_series(values) or is_frame(values):
            kept = values.drop(self.left_out, axis=values.ndim - 1, errors="ignore")
            return self.in_order(floats(kept.to_numpy(float, na_value=np.nan), what), kept.axes[-1], -1, what)
        return values

    def _background(self, given: Any) -> list[_core.Source]:
        if _are(is_path, given) or _are(is_image, given):
            return self._sources_in_files(given, None)
        array = _array_of(self._without_names(given, "The background"), "`background`")
        if array.size == 0:
            raise InvalidInput("`background` is empty.", "Give at least one row, or leave it out.")
        stack = None if self.item_axes is None else array.ndim > self.item_axes
        try:
            arrangement = _core.arrange(array.shape, self.model, self.reading(stack))
        except InvalidInput as error:
            raise InvalidInput(f"the background: {error.cause}", "Give rows that are like the input.") from error

        def load(values: Any, name: str) -> _core.Input:
            return arrangement.input_of(floats(values, "`background`"), name)

        rows = array if arrangement.stack else [array]
        return [_core.Source(f"row {i}", partial(load, row, f"row {i}")) for i, row in enumerate(rows)]


def from_image(model: _core.Model, reading: _core.InputOptions, image: Any, name: str) -> _core.Input:
    from PIL import ImageOps

    found = _core.input_from_png(png_of(ImageOps.exif_transpose(image)), name, model, reading)
    if image.getexif().get(_ORIENTATION, 1) != 1:
        text = "The image is turned upright, as its EXIF data asks. Pillow does not do that itself"
        found.warnings = [*found.warnings, f"{text}, so call ImageOps.exif_transpose before you make maps of it."]
    return found
