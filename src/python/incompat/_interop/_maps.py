"""Attributions as other libraries return them. None of those is imported here."""

from collections.abc import Callable, Mapping, Sized
from typing import Any

import numpy as np

from incompat._arrays import Floats, floats, is_frame, is_path, is_series, is_tensor
from incompat._errors import InvalidInput
from incompat._games._setup import Setup
from incompat._games._several_inputs import SeveralInputsSetup
from incompat._games._text import TextSetup


def _is_of_shap(given: Any) -> bool:
    return hasattr(given, "base_values") and hasattr(given, "values")


def _is_of_lime(given: Any) -> bool:
    return hasattr(given, "local_exp")


def _needs_reading(given: Any) -> bool:
    """Whether a map has names or a library's wrapping, which a plain array does not."""
    return _is_of_shap(given) or _is_of_lime(given) or is_series(given) or is_frame(given) or isinstance(given, Mapping)


def _target_of(setup: Setup, position: int) -> int:
    return setup.targets[position] if setup.targets else setup.probe(position, setup.probe_options()).target()


def _lime_weights(setup: Setup, given: Any, position: int, what: str) -> dict[int, float]:
    """LIME's weights for the target, by the number that LIME gave each feature."""
    if getattr(given, "mode", "") == "regression":
        return dict(given.local_exp[1])  # its entry 0 is the opposite
    target = _target_of(setup, position)
    if target in given.local_exp:
        return dict(given.local_exp[target])
    if np.size(getattr(given, "predict_proba", 0)) == 2:  # one probability is 1 minus the other
        return {feature: -weight for feature, weight in given.local_exp[1 - target]}
    raise InvalidInput(
        f"{what} explains the classes {sorted(map(int, given.local_exp))}, and the target is {target}.",
        "Pass one of those as `target`, or call LIME with top_labels=1.",
    )


def _from_lime(setup: Setup, given: Any, position: int, what: str) -> Floats:
    """A weight is shared among the pixels or the words that it stands for. What LIME left out is 0."""
    weights = _lime_weights(setup, given, position, what)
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
        starts = [start for start, _ in setup.sentence_at(position).spans]
        values = np.zeros(len(starts))
        for feature, weight in weights.items():
            places = np.ravel(mapper.indexed_string.string_position(feature))
            np.add.at(values, np.maximum(np.searchsorted(starts, places, "right") - 1, 0), weight / len(places))
        return values
    columns = setup.columns_at(position)
    # LIME writes a category as "name=value".
    names = [name if name in columns else name.partition("=")[0] for name in map(str, mapper.feature_names)]
    if len(weights) < len(names):
        setup.warn(f"{what} has {len(weights)} weights of {len(names)}, and 0 for the rest. See LIME's num_features.")
    values = np.array([weights.get(i, 0.0) for i in range(len(names))])
    return floats(setup.in_order(values, names, 0, what, position), what)


def _from_shap(setup: Setup, given: Any, position: int, what: str) -> Any:
    names = given.feature_names
    if isinstance(setup, TextSetup) or names is None or np.ndim(names) != 1:
        return given.values
    # The classes, if there are any, come after the features.
    shape = np.shape(given.values)
    axis = np.ndim(given.data) - 1 if given.data is not None else int(len(shape) > 1 and shape[1] == len(names))
    return setup.in_order(given.values, names, axis, what, position) if shape[axis] == len(names) else given.values


def _unwrapped(setup: Setup, given: Any, what: str, position: int = 0) -> Any:
    """The values inside another library's result, with named columns in the input's order."""
    if _is_of_shap(given):
        return _from_shap(setup, given, position, what)
    if is_frame(given) or is_series(given):
        return setup.in_order(given.to_numpy(), given.axes[-1], -1, what, position)
    if isinstance(setup, SeveralInputsSetup):
        return given
    if isinstance(given, Mapping):
        return setup.in_order(np.array(list(given.values())), list(given), 0, what, position)
    # Captum returns a tuple for a tuple of one input, and may add each input's error of convergence.
    if isinstance(given, tuple) and given and all(is_tensor(part) or isinstance(part, tuple) for part in given):
        has_errors = len(given) == 2 and np.ndim(given[1]) == 1 and (isinstance(given[0], tuple) or given[0].ndim > 1)
        if len(given) == 1 or has_errors:
            return _unwrapped(setup, given[0], what, position)
    return given


def one_map(setup: Setup, given: Any, position: int, what: str = "the attribution") -> Floats:
    """A user's map for the input at this position, as an array that the core can pool."""
    if _is_of_lime(given):
        return _from_lime(setup, given, position, what)
    given = _unwrapped(setup, given, what, position)
    if isinstance(given, list) and given and all(np.ndim(part) > 1 and len(part) == 1 for part in given):
        given = np.stack([floats(part, what) for part in given], -1)  # SHAP's list with one array for each class
    elif isinstance(given, list | tuple) and not isinstance(setup, SeveralInputsSetup):
        given = [floats(part, what) for part in given]
    return setup.map_for(position, given, what)


def _maps_of_stream(setup: Setup, given: Any, what: str) -> Callable[[int], Floats]:
    """A function from an input's position to its map. A file is read one map at a time."""
    setup.require_order(what)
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


def all_maps(setup: Setup, given: Any, what: str) -> Floats | Callable[[int], Floats]:
    """A stack with one map for each input, or a function from an input's position to its map."""
    if setup.is_stream:
        return _maps_of_stream(setup, given, what)
    count = len(setup.sources)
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
    parts = [floats(part, what) for part in stack]
    is_by_class = len(parts) != count and all(
        part.ndim > 1 and part.shape == parts[0].shape and len(part) == count for part in parts
    )
    return np.stack(parts, -1) if is_by_class and parts else floats(parts, what)
