"""Inputs that reach the model as one array: arrays, tensors, images and files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_frame, is_path, is_series, is_tensor, numbers
from incompat._errors import InvalidInput
from incompat._models import _processors
from incompat._models._adapter import Adapter, Call, Packed
from incompat._options import Options

from ._images import ImageReader, is_image
from ._model_setup import ModelSetup
from ._setup import names_for

#: A transform replaces the model's stored steps whole, where a user's dict replaces only those that it names.
_NO_STEPS: dict[str, Any] = {
    "mean": [],
    "std": [],
    "crop_rounds_down": False,
    "fit_inside": False,
    "padding": [],
    "reverse_channels": False,
}


def _is_file_or_image(value: Any) -> bool:
    return is_path(value) or is_image(value)


def _holds_bytes(value: Any) -> bool:
    return "uint8" in str(getattr(value, "dtype", "")) and len(getattr(value, "shape", ())) > 1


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
        self.transform = _processors.transform_in(options.get("preprocessing"))
        self.follows_regions = True  # whether it is known where the transform takes each pixel
        if self.transform is not None:
            steps, self.follows_regions = _processors.steps_of(self.transform)
            stored = adapter.info.description.get("preprocessing") or {}
            options = {**options, "preprocessing": {k: v for k, v in _NO_STEPS.items() if k in stored} | steps}
        super().__init__(adapter, options)
        self.arrangements: dict[tuple[int, ...], _core.Arrangement] = {}
        if self._are_images(adapter, x):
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

    def _reading_inputs(self, stack: bool | None) -> _core.InputOptions:
        """As `reading`, and an array that seems to wait for the user's preprocessing is refused."""
        reading = self.reading(stack)
        if self.options.get("preprocessing") is not None:
            reading.ask_for_preprocessing(self.model)
        return reading

    def _are_images(self, adapter: Adapter, x: Any) -> bool:
        """Whether `x` is files or images, and not an array in the model's input space."""
        if any(map(_holds_bytes, _listed(x))):
            self.use(adapter)
        return self._lists_images(x, self.options.get("stack"))

    def _lists_images(self, x: Any, stack: bool | None) -> bool:
        if any(map(_is_file_or_image, _listed(x))):
            return True
        is_list = isinstance(x, list | tuple)
        return _are(lambda item: self._pixel_axes(item, False if is_list else stack) is not None, x)

    def _pixel_axes(self, given: Any, stack: bool | None) -> _core.PixelAxes | None:
        return _core.pixel_axes(tuple(given.shape), self.model, self.reading(stack)) if _holds_bytes(given) else None

    def _from_image(self) -> Callable[[Any, str], _core.Input]:
        """The route from an image to its input. It must not refer to this setup: the core would hide the cycle."""
        if not self.follows_regions and self.options.get("regions") is not None:
            raise InvalidInput(
                "it is not known where `preprocessing` takes each pixel, so `regions` cannot follow it.",
                "Give the arrays that it makes, and regions in their pixels.",
            )
        return ImageReader(self.adapter, self.model, self.reading(False), self.transform).input_of

    def input_of(self, given: Any, name: str) -> _core.Input:
        """The one input in a file, an image or an array, once the way to call the model is settled."""
        if self._lists_images(given, False) and not isinstance(given, list | tuple):
            return _renamed(self._sources_in_files(given, False)[0].load, name)
        array = numbers(given, name)
        if array.shape not in self.arrangements:
            self.arrangements[array.shape] = _core.arrange(array.shape, self.model, self._reading_inputs(False))
        found = _input_in(self.arrangements[array.shape], self.adapter, array, name)
        found.entry_names = self.names
        return found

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
        if order is None and self.columns != [str(i) for i in range(len(self.columns))]:
            odd = ", ".join(sorted(set(map(str, fitted)) ^ set(self.columns)))
            raise InvalidInput(
                f"the model and the table differ in these columns: {odd}.",
                "Give the table the model's header, or none to take its columns in their order.",
            )
        return order

    def _sources_in_files(self, x: Any, stack: bool | None) -> list[_core.Source]:
        items, from_image = _listed(x), self._from_image()
        if _are(is_path, x):
            paths, reading = [Path(path) for path in items], self._reading_inputs(stack)
            if self.transform is None:
                return _core.find_inputs(paths, self.model, reading)
            return _core.find_inputs_with(from_image, paths, self.model, reading)
        whole = None if isinstance(x, list | tuple) else self._pixel_axes(x, stack)
        is_stack = whole is not None and whole.stack
        items = list(numbers(x, "the input")) if is_stack else items
        stem = "image" if any(map(_is_file_or_image, items)) else "input"
        names = names_for(len(items), len(items) > 1 or is_stack, stem)
        return [
            _core.Source(name, self._loader_of(from_image, item, whole, name))
            for item, name in zip(items, names, strict=True)
        ]

    def _loader_of(
        self, from_image: Callable[[Any, str], _core.Input], item: Any, axes: _core.PixelAxes | None, name: str
    ) -> Callable[[], _core.Input]:
        if is_image(item):
            return partial(from_image, item, name)
        if is_path(item) and _core.is_image_file(Path(item)):
            return partial(_renamed, self._sources_in_files(item, False)[0].load, name)
        found = axes or self._pixel_axes(item, False)
        if found is None:
            raise InvalidInput(f"{name} is no image, and others in the list are.", "Give inputs of one kind.")
        return lambda: from_image(found.image_of(floats(item, name)), name)

    def read_array(self, adapter: Adapter, array: Any) -> list[_core.Source]:
        self.use(adapter)
        arrangement = _core.arrange(array.shape, self.model, self._reading_inputs(self.options.get("stack")))
        self.item_axes = array.ndim - arrangement.stack
        if len(arrangement.shape) == 1:
            self.columns = self.columns or [str(name) for name in adapter.info.columns or self.names]
        is_table = arrangement.stack and array.ndim == 2 and len(array) > 1
        means = spreads = np.empty(0)
        if is_table:
            table = floats(array, "the input")
            means = _core.means_of_columns(table) if np.isnan(table).any() else array.mean(0, np.float64)
            spreads = _core.spreads_if_unlike(table)
        names = self.names

        def load(values: Any, name: str) -> _core.Input:
            found = _input_in(arrangement, adapter, values, name)
            found.entry_names, found.column_means, found.column_spreads = names, means, spreads
            return found

        items = array if arrangement.stack else [array]
        sources = zip(items, names_for(len(items), arrangement.stack), strict=True)
        return [_core.Source(name, partial(load, item, name)) for item, name in sources]

    def set_removal(self, options: _core.ProbeOptions) -> None:
        self.set_features(options)
        baseline, background = self.options.get("baseline", "zero"), self.options.get("background")
        # The core takes a file through the stored steps itself.
        is_file = self.transform is not None and is_path(baseline) and _core.is_image_file(Path(baseline))
        if is_file or is_image(baseline) or self._pixel_axes(baseline, False) is not None:
            baseline = self.input_of(baseline, "baseline").values()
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
        if self._lists_images(given, None):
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


def _renamed(load: Callable[[], _core.Input], name: str) -> _core.Input:
    found = load()
    found.name = name
    return found


def _input_in(arrangement: _core.Arrangement, adapter: Adapter, item: Any, name: str) -> _core.Input:
    """An array as it is. An image's bytes go to a network only if that takes bytes, as the user's own call would."""
    found = arrangement.input_of(floats(item, "the input"), name)
    if item.dtype == np.uint8 and adapter.has_gradients and not adapter.info.is_plain_function and found.is_image():
        try:
            with adapter.guarded(item.shape):
                adapter.run(Call([found.values().astype(np.uint8)[None]]), 1)
        except InvalidInput:
            adapter.info.failures.clear()
            _core.require_no_raw_pixels(found)
    return found
