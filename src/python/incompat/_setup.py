"""The arguments that every function with a model shares, turned into the core's model, inputs and options."""

from __future__ import annotations

import contextlib
import io
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, TypeGuard

import numpy as np

from . import _core, _metadata
from ._adapter import Adapter
from ._arrays import Floats, PathLike, floats, is_instance, numbers
from ._errors import InvalidInput, argument
from ._models import adapter_for

Explainer = Callable[[Any, int], Any]


class Options(TypedDict, total=False):
    """docs/python.md describes each of these."""

    features: Any
    baseline: Any
    target: Any
    output: str
    box: Sequence[float]
    seed: int
    batch: int | None
    device: str
    precision: str
    layout: str
    stack: bool | None
    preprocessing: Any
    labels: Sequence[str]
    feature_names: Sequence[str]
    label_column: str | Sequence[str]
    decimal: str
    explainers: Mapping[str, Explainer]


def whole(value: Any, name: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = -1
    if not 0 <= number < 2**63:
        raise InvalidInput(f"`{name}` is {value!r}.", "It must be a whole number that is not negative.")
    return number


def is_path(value: Any) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def _is_image(value: Any) -> bool:
    return is_instance(value, "PIL.Image", "Image")


def _png_of(image: Any) -> bytes:
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        raise InvalidInput(
            "a PIL image of floats has no set range.", "Pass it as an array, in the model's input space."
        )
    if image.mode not in ("L", "RGB", "I;16"):
        image = image.convert("I;16" if image.mode.startswith("I") else "RGB")
    encoded = io.BytesIO()
    image.save(encoded, "PNG", compress_level=0)
    return encoded.getvalue()


def _require_types(options: Options) -> None:
    """Of the shared arguments that go to the core as they are."""
    given: dict[str, Any] = dict(options)
    for name in ("output", "layout", "decimal", "precision"):
        if not isinstance(given.get(name, ""), str):
            raise InvalidInput(f"`{name}` is {given[name]!r}.", "It must be a word.")
    if not isinstance(given.get("stack"), bool | None):
        raise InvalidInput(f"`stack` is {given['stack']!r}.", "It must be True, False or None.")
    for name in ("labels", "feature_names"):
        with argument(name, given.get(name), "a list of names"):
            iter(() if given.get(name) is None else given[name])
    if not isinstance(given.get("label_column", ""), str | int | Iterable):
        raise InvalidInput(f"`label_column` is {given['label_column']!r}.", "It must be a name, or a list of names.")


def functions_in(explainers: Any) -> dict[str, Explainer]:
    if not isinstance(explainers, Mapping) or not all(map(callable, explainers.values())):
        raise InvalidInput(f"`explainers` is {explainers!r}.", "It must map names to functions.")
    return dict(explainers)


class Setup:
    def __init__(self, model: Any, x: Any, options: Options) -> None:
        if unknown := sorted(set(options) - set(Options.__annotations__)):
            raise TypeError(
                f"unknown argument '{unknown[0]}'. The shared ones are: {', '.join(Options.__annotations__)}."
            )
        _require_types(options)
        self.options = options
        self.adapter = adapter_for(model, str(options.get("device", "auto")), options.get("precision", "fp32"))
        known = self.adapter.description
        self.adapter.detects = (
            "box" in options or options.get("output") == "detection" or known.get("output") == "detections"
        )
        self.preprocessing = _metadata.steps_in(options.get("preprocessing"), known.get("preprocessing"))
        description = _metadata.encode(
            known.get("input_shape"),
            self.preprocessing,
            options.get("labels", known.get("labels")),
            known.get("output"),
            known.get("format", _metadata.FORMAT),
        )
        self.model = _core.Model(self.adapter, description)
        left_out = options.get("label_column", [])
        self.left_out = [str(name) for name in ([left_out] if isinstance(left_out, str | int) else left_out)]
        self.reading = _core.InputOptions(
            options.get("layout", ""), options.get("stack"), self.left_out, options.get("decimal", "")
        )
        with self.explained():
            self.sources = self._sources(x)

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        """Gives an error that the model caused the model's own traceback."""
        try:
            yield
        except InvalidInput as error:
            if self.adapter.failure is not None and error._by_model:
                raise error from self.adapter.failure
            raise
        finally:
            self.adapter.failure = None  # its frames would close a cycle through the core, which is never collected

    def _sources(self, x: Any) -> list[_core.Source]:
        items = list(x) if isinstance(x, list | tuple) else [x]
        if items and all(map(is_path, items)):
            return self.model.find_inputs([Path(path) for path in items], self.reading)
        if items and all(map(_is_image, items)):
            names = ["image"] if len(items) == 1 else [f"image-{i}" for i in range(len(items))]
            load = partial(self._from_image, self.model)
            return [_core.Source(name, partial(load, image, name)) for image, name in zip(items, names, strict=True)]
        columns = self.options.get("feature_names", [])
        if is_instance(x, "pandas", "Series"):
            x = x.to_frame().T
        if is_instance(x, "pandas", "DataFrame"):
            x, columns = self._from_frame(x, columns)
        if isinstance(x, list | tuple) and x and is_instance(x[0], "torch", "Tensor"):
            x = [numbers(item, "the input") for item in x]
        array = numbers(x, "the input")
        if array.dtype != np.float32 and self.adapter.precision == "fp64":
            self.adapter.dtype = np.float64
        arrangement = self.model.arrange(array.shape, self.reading)
        is_table = arrangement.stack and array.ndim == 2 and len(array) > 1
        means = array.mean(0, np.float64) if is_table else np.empty(0)
        model, names = self.model, [str(name) for name in columns]

        def from_array(values: Any, name: str) -> _core.Input:
            found = model.input_of(arrangement, floats(values, "the input"), name)
            found.entry_names, found.column_means = names, means
            return found

        if not arrangement.stack:
            return [_core.Source("input", partial(from_array, array, "input"))]
        return [_core.Source(f"input-{i}", partial(from_array, item, f"input-{i}")) for i, item in enumerate(array)]

    @staticmethod
    def _from_image(model: _core.Model, image: Any, name: str) -> _core.Input:
        return model.input_from_png(_png_of(image), name)

    def _from_frame(self, frame: Any, names: Sequence[str]) -> tuple[Floats, Sequence[str]]:
        frame = frame.rename(columns=str)
        if missing := [name for name in self.left_out if name not in frame.columns]:
            raise InvalidInput(f"there is no column '{missing[0]}'.", f"Use one of: {', '.join(frame.columns)}.")
        frame = frame.drop(columns=self.left_out)
        fitted = getattr(self.adapter, "columns", None)
        if fitted is not None:
            if set(fitted) != set(frame.columns):
                odd = ", ".join(sorted(set(fitted) ^ set(frame.columns)))
                raise InvalidInput(f"the model and the table differ in these columns: {odd}.", "See `label_column`.")
            frame = frame[list(fitted)]
        for row, column in np.argwhere(frame.isna().to_numpy())[:1]:
            raise InvalidInput(f"row {frame.index[row]}, column '{frame.columns[column]}' has no value.", "Fill it in.")
        try:
            return frame.to_numpy(np.float64), names or list(frame.columns)
        except (TypeError, ValueError) as error:
            raise InvalidInput(
                f"the table holds text ({error}).", "Leave that column out with `label_column`."
            ) from error

    def targets(self) -> list[int]:
        """Empty for the predicted classes, and else one for each input."""
        target = self.options.get("target")
        given = [] if target is None else [whole(k, "target") for k in numbers(target, "`target`").ravel().tolist()]
        return given * len(self.sources) if len(given) == 1 else given

    def probe_options(self) -> _core.ProbeOptions:
        given, options = self.options, _core.ProbeOptions()
        features, baseline = given.get("features", ""), given.get("baseline", "zero")
        if is_path(features):
            options.features = os.fspath(features)
        else:
            options.labels = floats(features, "`features`")
        if is_path(baseline):
            options.baseline = os.fspath(baseline)
        elif _is_image(baseline):
            options.baseline_values = self._from_image(self.model, baseline, "baseline").values()
        elif floats(baseline, "`baseline`").ndim == 0:
            options.baseline = repr(float(baseline))
        else:
            options.baseline_values = floats(baseline, "`baseline`")
        options.output = given.get("output", "")
        options.box = floats(given.get("box", []), "`box`", 1).tolist()
        options.seed = whole(given.get("seed", 0), "seed")
        options.batch = None if given.get("batch") is None else whole(given["batch"], "batch")
        for name, explainer in functions_in(given.get("explainers", {})).items():
            options.add_explainer(name, partial(self._explain, self.adapter, explainer))
        return options

    @staticmethod
    def _explain(adapter: Adapter, explainer: Explainer, values: Floats, target: int) -> Floats:
        with adapter.undisturbed():
            return floats(explainer(adapter.native(values), target), "the explainer's result")
