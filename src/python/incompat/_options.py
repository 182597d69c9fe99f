"""The arguments that every function with a model shares."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from ._errors import InvalidInput, argument

Explainer = Callable[..., Any]  # of a batch and the target, and of `model` if it has that parameter


class Options(TypedDict, total=False):
    """docs/python.md describes each of these."""

    features: Any
    baseline: Any
    background: Any
    regions: Any
    target: Any
    returns: str
    result: str | int
    output: str
    box: Sequence[float]
    seed: int
    batch: int | None
    device: str
    precision: str
    layout: str
    stack: bool | None
    preprocessing: Any
    tokenizer: Any
    labels: Sequence[str]
    feature_names: Sequence[str]
    label_column: str | Sequence[str]
    header: bool | None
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


def check(options: Options) -> None:
    """The names of all, and the types of those that go to the core as they are."""
    if unknown := sorted(set(options) - set(Options.__annotations__)):
        raise TypeError(f"unknown argument '{unknown[0]}'. The shared ones are: {', '.join(Options.__annotations__)}.")
    given: dict[str, Any] = dict(options)
    for name in ("output", "returns", "layout", "decimal", "precision"):
        if not isinstance(given.get(name, ""), str):
            raise InvalidInput(f"`{name}` is {given[name]!r}.", "It must be a word.")
    for name in ("stack", "header"):
        if not isinstance(given.get(name), bool | None):
            raise InvalidInput(f"`{name}` is {given[name]!r}.", "It must be True, False or None.")
    for name in ("labels", "feature_names"):
        with argument(name, given.get(name), "a list of names"):
            iter(() if given.get(name) is None else given[name])
    if not isinstance(given.get("label_column", ""), str | int | Iterable):
        raise InvalidInput(f"`label_column` is {given['label_column']!r}.", "It must be a name, or a list of names.")
    if not isinstance(given.get("result", ""), str | int):
        raise InvalidInput(f"`result` is {given['result']!r}.", "It must be a name or a position.")


def functions_in(explainers: Any) -> dict[str, Explainer]:
    if not isinstance(explainers, Mapping) or not all(map(callable, explainers.values())):
        raise InvalidInput(f"`explainers` is {explainers!r}.", "It must map names to functions.")
    return dict(explainers)
