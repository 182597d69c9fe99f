"""Attributions as other libraries return them. None of those is imported here."""

from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from incompat._arrays import Floats, as_pandas, floats, index_of, is_frame, is_path, is_series, is_table, is_tensor
from incompat._errors import InvalidInput
from incompat._games._model_setup import Answer
from incompat._games._setup import Setup
from incompat._games._several_inputs import SeveralInputsSetup
from incompat._games._text import TextSetup

from ._classes import Classes


def _is_of_shap(given: Any) -> bool:
    return hasattr(given, "base_values") and hasattr(given, "values")


def _is_of_lime(given: Any) -> bool:
    return hasattr(given, "local_exp")


def _needs_reading(given: Any) -> bool:
    """Whether a map has names or a library's wrapping, which a plain array does not."""
    return _is_of_shap(given) or _is_of_lime(given) or is_table(given) or isinstance(given, Mapping)


def _lime_weights(given: Any, classes: Classes) -> dict[int, float]:
    """LIME's weights for the target, by the number that LIME gave each feature."""
    if getattr(given, "mode", "") == "regression":
        features, weights = zip(*given.local_exp[1], strict=True)  # its entry 0 is the opposite
        signed = classes.from_one(np.array(weights), total=getattr(given, "predicted_value", None))
        signed = signed if signed.ndim == 1 else signed[:, classes.target]
        return dict(zip(features, signed.tolist(), strict=True))
    has_two = np.size(getattr(given, "predict_proba", 0)) == 2
    # LIME needs two probabilities, so a model's one output is the second of them.
    is_second = has_two and len(classes.outputs) == 1 and not classes.has_one_output_for_two
    target = 1 if is_second else classes.target
    if target in given.local_exp:
        return dict(given.local_exp[target])
    if has_two and 1 - target in given.local_exp:  # one probability is 1 minus the other
        return {feature: -weight for feature, weight in given.local_exp[1 - target]}
    raise classes.lacks_target(sorted(map(int, given.local_exp)))


def _from_lime(setup: Setup, given: Any, classes: Classes) -> Floats:
    """A weight is shared among the pixels or the words that it stands for. What LIME left out is 0."""
    weights, position, what = _lime_weights(given, classes), classes.position, classes.what
    if hasattr(given, "segments"):
        sizes: list[int] = np.bincount(given.segments.ravel()).tolist()
        return floats(
            np.array([weights.get(i, 0) / max(size, 1) for i, size in enumerate(sizes)])[given.segments], what
        )
    mapper = given.domain_mapper
    if hasattr(mapper, "indexed_string"):
        if not isinstance(setup, TextSetup):
            raise InvalidInput(
                f"{what} explains a text, and the input is none.", "Give the sentence, with `tokenizer`."
            )
        spans = setup.sentence_at(position).spans
        starts, values = [start for start, _ in spans], np.zeros(len(spans))
        for feature, weight in weights.items():
            places = np.ravel(mapper.indexed_string.string_position(feature))
            read = places[(places >= starts[0]) & (places < spans[-1][1])]  # a pipeline may cut the text short
            np.add.at(values, np.searchsorted(starts, read, "right") - 1, weight / len(places))
        return values
    columns = setup.columns_at(position)
    # LIME writes a category as "name=value".
    names = [name if name in columns else name.partition("=")[0] for name in map(str, mapper.feature_names)]
    if len(weights) < len(names):
        setup.warn(f"{what} has {len(weights)} weights of {len(names)}, and 0 for the rest. See LIME's num_features.")
    values = np.array([weights.get(i, 0.0) for i in range(len(names))])
    return floats(setup.in_order(values, names, 0, what, position), what)


@dataclass
class _Explanation:
    """The fields of a shap.Explanation that say what its values are. Slicing SHAP's own class is slow."""

    values: Any
    base_values: Any
    data: Any
    feature_names: Any
    output_names: Any

    @classmethod
    def of(cls, given: Any) -> "_Explanation":
        rest = [getattr(given, name, None) for name in ("data", "feature_names", "output_names")]
        return cls(given.values, given.base_values, *rest)

    @property
    def is_stack_of_one(self) -> bool:
        """Whether the first axis is one input, and not one feature."""
        return len(self.values) == 1 and np.ndim(self.values[0] if self.data is None else self.data[0]) > 0

    def row(self, i: int) -> "_Explanation":
        def of_row(field: Any, axes: int) -> Any:
            """A field with no more than `axes` axes serves all rows."""
            is_listed = (
                isinstance(field, list | tuple | np.ndarray) and getattr(field, "ndim", 1) > 0 and len(field) > i
            )
            return field[i] if is_listed and 1 + np.ndim(field[0]) > axes else field

        values, data = np.asarray(self.values[i]), None if self.data is None else self.data[i]
        has_classes = data is not None and values.ndim > np.ndim(data)
        names = of_row(self.feature_names, 1), of_row(self.output_names, int(has_classes or data is None))
        return _Explanation(values, of_row(self.base_values, int(has_classes)), data, *names)


def _from_shap(setup: Setup, given: _Explanation, classes: Classes) -> Any:
    """The target's values for one input, with named columns in the input's order."""
    given = given.row(0) if given.is_stack_of_one else given
    values, names = floats(given.values, classes.what), given.feature_names
    has_names = not isinstance(setup, TextSetup) and names is not None and np.ndim(names) == 1
    bases = np.ravel(np.array(given.base_values, float))
    # The classes, if there are any, come after the features.
    if given.data is not None:
        has_classes = values.ndim > np.ndim(given.data)
    else:
        has_classes = values.ndim > 1 and (values.shape[-1] == len(bases) > 1 or (has_names and values.ndim == 2))
    if has_names and len(values) == len(names):
        values = setup.in_order(values, names, 0, classes.what, classes.position)
    maps = list(np.moveaxis(values, -1, 0)) if has_classes else [values]
    outputs = np.ravel(np.array(given.output_names, object)).tolist()
    totals = [one.sum() + base for one, base in zip(maps, bases, strict=True)] if len(bases) == len(maps) else None
    unknown = [None] * len(maps)
    return classes.from_several(maps, outputs if len(outputs) == len(maps) else unknown, totals or unknown)


def _is_by_class(setup: Setup, given: Any) -> bool:
    """Whether a dict holds a map, or a stack of them, for each of some classes."""
    return _holds_maps(setup, given) and all(
        str(key) in setup.labels or isinstance(key, int | np.integer) for key in given
    )


def _of_target(given: Mapping[Any, Any], classes: Classes) -> Any:
    """The target's item of a dict by class. A key is a label, or a position if the keys are not all labels."""
    labels = classes.setup.labels
    are_labels = all(str(key) in labels for key in given)
    by_position = {labels.index(str(key)) if are_labels else key: item for key, item in given.items()}
    if classes.target not in by_position:
        raise classes.lacks_target(list(given))
    return by_position[classes.target]


def _unwrapped(setup: Setup, given: Any, what: str, position: int = 0) -> Any:
    """The values inside another library's result, with named columns in the input's order."""
    if is_table(given):
        table = as_pandas(given)
        return setup.in_order(floats(table, what), table.axes[-1], -1, what, position)
    if isinstance(setup, SeveralInputsSetup):
        return given
    if isinstance(given, Mapping):
        columns = floats(list(given.values()), what)
        # A key's values for several inputs are a column of the stack.
        ordered = setup.in_order(columns, list(given), 0, what, position)
        return ordered.T if columns.ndim == 2 and (setup.count or 2) > 1 and setup.columns_at(position) else ordered
    # Captum returns a tuple for a tuple of one input, and may add each input's error of convergence.
    if isinstance(given, tuple) and given and all(is_tensor(part) or isinstance(part, tuple) for part in given):
        has_errors = len(given) == 2 and np.ndim(given[1]) == 1 and (isinstance(given[0], tuple) or given[0].ndim > 1)
        if len(given) == 1 or has_errors:
            return _unwrapped(setup, given[0], what, position)
    return given


def _holds_maps(setup: Setup, given: Any) -> bool:
    """Whether `given` is a dict of maps or stacks, and not of the values of columns or of a model's arguments."""
    if not isinstance(given, Mapping) or is_table(given) or not given or isinstance(setup, SeveralInputsSetup):
        return False
    has_columns = bool(set(map(str, given)) & set(setup.columns_at(0))) and len(given) == len(setup.columns_at(0))
    return not has_columns and all(_needs_reading(one) or np.ndim(one) > 0 for one in given.values())


def _is_stack(setup: Setup, given: Any) -> bool:
    """Whether `given` has a map for each of several inputs."""
    values = given.values if _is_of_shap(given) else given
    if isinstance(values, list | tuple) and all(map(_needs_reading, values)):
        return len(values) == len(setup.sources)
    shape = () if _is_of_lime(values) else np.shape(values)
    is_of_texts = _is_of_shap(given) and isinstance(values, np.ndarray) and values.dtype.kind == "O"
    has_rows = shape[:1] == (len(setup.sources),) and (len(shape) > 1 or is_of_texts)
    return has_rows and shape != setup.sources[0].load().values().shape


def _rows_joined(setup: Setup, given: Any, what: str) -> Any:
    """A table, a dict of maps or a list of rows, in the order of the inputs whose names they have."""
    if _holds_maps(setup, given):
        maps = list(given.values())
        return [maps[i] for i in setup.rows_in_order(list(given), what)]
    if is_table(given) and (index := index_of(given)) is not None and is_frame(table := as_pandas(given)):
        return table.iloc[setup.rows_in_order(list(index), what)]
    # A Series that was a frame's row has that row's name, and any other may have a name of any kind.
    are_rows = isinstance(given, list | tuple) and len(given) > 0 and all(map(is_series, given))
    if are_rows and {str(row.name) for row in given} & set(setup.row_names or ()):
        return [given[i] for i in setup.rows_in_order([row.name for row in given], what)]
    return given


def _map_of(setup: Setup, given: Any, classes: Classes) -> Floats:
    position, what = classes.position, classes.what
    if _is_of_lime(given):
        return _from_lime(setup, given, classes)
    if _is_by_class(setup, given):
        return _map_of(setup, _of_target(given, classes), classes)
    if _is_of_shap(given):
        return setup.map_for(position, _from_shap(setup, _Explanation.of(given), classes), what)
    if is_table(given) and is_frame(table := as_pandas(given)) and len(table) > 1 and setup.columns_at(position):
        # A frame with several rows for one input has one for each class.
        rows = _unwrapped(setup, table, what, position)
        given = classes.from_several(list(rows), list(table.index), [None] * len(rows))
    given = _unwrapped(setup, given, what, position)
    if isinstance(given, list) and given and all(np.ndim(part) > 1 and len(part) == 1 for part in given):
        maps = [floats(part, what) for part in given]  # SHAP's list with one array for each class
        is_by_class = len(maps) > 1 and classes.knows_target and len(maps) == len(classes.outputs)
        given = maps[classes.target] if is_by_class else np.stack(maps, -1)
    elif isinstance(given, list | tuple) and not isinstance(setup, SeveralInputsSetup):
        given = [floats(part, what) for part in given]
    return setup.map_for(position, given, what)


def one_map(setup: Setup, given: Any, position: int, what: str = "the attribution") -> Floats:
    """A user's map for the input at this position, as an array that the core can pool."""
    if isinstance(given, Answer):
        return _map_of(setup, given.result, Classes(setup, position, what, given))
    if setup.count == 1 and _names_the_row(setup, given):
        given = _rows_joined(setup, given, what)
    return _map_of(setup, given, Classes(setup, position, what))


def _rows_of_shap(given: Any) -> list[_Explanation]:
    whole = _Explanation.of(given)
    return [whole.row(i) for i in range(len(whole.values))]


def _maps_of_stream(setup: Setup, given: Any, what: str) -> Callable[[int], Floats]:
    """A function from an input's position to its map. A file is read one map at a time."""
    setup.require_order(what)
    given = _rows_of_shap(given) if _is_of_shap(given) else _rows_joined(setup, given, what)
    try:
        stack = np.load(given, mmap_mode="r") if is_path(given) else _unwrapped(setup, given, what)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{what} cannot be read: {error}.", "Beside a data set, give a .npy stack.") from error
    if len(stack) != (setup.count or len(stack)):
        raise InvalidInput(f"{what} has {len(stack)} maps, and there are {setup.count} inputs.", "Stack one for each.")

    def map_at(position: int) -> Floats:
        if position >= len(stack):
            raise InvalidInput(f"{what} has only {len(stack)} maps.", "Stack one for each input.")
        return one_map(setup, stack[position], 0, what)

    return map_at


def _map_at(maps: Floats | Callable[[int], Floats], position: int) -> Floats:
    return maps(position) if callable(maps) else np.asarray(maps[position])


def _names_the_row(setup: Setup, given: Any) -> bool:
    """Whether the index of a table for one input names rows. It may also name the classes."""
    index = index_of(given) if is_table(given) and is_frame(as_pandas(given)) else None
    if index is None or setup.row_names is None:
        return False
    return len(index) == 1 or len(index) != len(Classes(setup, 0, "").outputs)


def _from_list(setup: Setup, parts: list[Floats], what: str) -> Floats | Callable[[int], Floats]:
    """A list holds one map for each input; or, as from older SHAP, one stack for each class."""
    count = len(setup.sources)
    if not parts or not all(part.ndim > 1 and part.shape == parts[0].shape and len(part) == count for part in parts):
        return floats(parts, what)
    is_by_class = len(parts) == len(Classes(setup, 0, what).outputs)
    if len(parts) != count:
        return (
            (lambda at: np.asarray(parts[Classes(setup, at, what).target][at])) if is_by_class else np.stack(parts, -1)
        )
    if is_by_class and parts[0][0].size == setup.sources[0].load().values().size:
        raise InvalidInput(
            f"{what} is a list of {count} arrays, and there are as many inputs as classes.",
            "If it has one for each input, give np.stack(maps), and if one for each class, dict(enumerate(maps)).",
        )
    return floats(parts, what)


def all_maps(setup: Setup, given: Any, what: str) -> Floats | Callable[[int], Floats]:
    """A stack with one map for each input, or a function from an input's position to its map."""
    if setup.is_stream:
        return _maps_of_stream(setup, given, what)
    count = len(setup.sources)
    if _is_of_shap(given) and count > 1:
        given = _rows_of_shap(given)
        if len(given) != count:
            raise InvalidInput(f"{what} has {len(given)} maps, and there are {count} inputs.", "Explain the same.")
    if count > 1 and _is_by_class(setup, given) and all(_is_stack(setup, item) for item in given.values()):
        stacks = {key: all_maps(setup, item, what) for key, item in given.items()}
        return lambda position: _map_at(_of_target(stacks, Classes(setup, position, what)), position)
    if count > 1 or (_holds_maps(setup, given) and not _is_by_class(setup, given)):
        given = _rows_joined(setup, given, what)
    is_list = isinstance(given, list | tuple) and not (
        isinstance(given, tuple) and isinstance(setup, SeveralInputsSetup)
    )
    if is_list and len(given) == count and all(map(_needs_reading, given)):
        return lambda position: one_map(setup, given[position], position, what)
    if count == 1:
        return one_map(setup, given, 0, what)
    if setup.inputs_differ and _needs_reading(given) and not isinstance(setup, TextSetup):
        raise InvalidInput(f"{what} is one table, and the games differ in their features.", "Give a list of maps.")
    stack: Any = _unwrapped(setup, given, what)
    if setup.inputs_differ and isinstance(stack, Sized) and len(stack) == count:
        maps: Any = stack
        return lambda position: one_map(setup, maps[position], position, what)
    if isinstance(setup, SeveralInputsSetup):
        return setup.map_for(0, stack, what)
    if not isinstance(stack, list | tuple):
        return floats(stack, what)
    return _from_list(setup, [floats(part, what) for part in stack], what)
