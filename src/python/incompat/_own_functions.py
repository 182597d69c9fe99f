"""A user's function of a probe as a metric or a method. Its keyword parameters are its options."""

import ast
import inspect
import math
from collections.abc import Callable
from typing import Any

from ._errors import InvalidInput

_UNSET = "off"


def parameters_of(function: Any) -> list[inspect.Parameter]:
    """The list is empty for a function that does not show its signature."""
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def takes_probe(method: Any) -> bool:
    """Whether a method asks for a probe, in place of a batch and the target."""
    return [one.name for one in parameters_of(method)[:1]] == ["probe"]


def _declared(parameter: inspect.Parameter) -> tuple[str, str] | None:
    """The option's type and its default as text; None where no text could stand for its values."""
    default = parameter.default
    is_unset = default is parameter.empty or default is None
    if parameter.name == "samples" and (is_unset or (type(default) is int and default > 0)):
        return "count", "auto" if is_unset else str(default)
    if isinstance(default, bool):
        return "flag", str(default)
    if isinstance(default, int | float):
        return ("number", str(default)) if math.isfinite(default) else None
    return ("text", _UNSET if is_unset else default) if is_unset or isinstance(default, str) else None


def _value_of(text: str, default: Any) -> Any:
    if isinstance(default, str):
        return text
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
    return float(value) if isinstance(default, float) else value


class OwnFunction:
    """A function with the options that the core should know it by."""

    def __init__(self, label: str, function: Callable[..., Any]) -> None:
        self.function = function
        named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        candidates = [one for one in parameters_of(function)[1:] if one.kind in named]
        self.parameters = {one.name: one for one in candidates if _declared(one)}
        self.options = [(one.name, *found) for one in candidates if (found := _declared(one))]
        # A label may hold a colon of its own, so it is split only if every piece after the first sets an option.
        name, *rest = label.split(":")
        has_options = all("=" in piece and piece.partition("=")[0].strip() in self.parameters for piece in rest)
        self.name = name if has_options else label

    def __call__(self, probe: Any, settings: dict[str, str]) -> Any:
        """Calls the function with the options that differ from its defaults."""
        changed = {}
        for name, _, usual in self.options:
            default = self.parameters[name].default
            if settings[name] != usual:
                changed[name] = _value_of(settings[name], default)
            elif default is inspect.Parameter.empty:
                raise InvalidInput(f"{self.name} needs a value for {name}.", f"Name it as {self.name}:{name}=VALUE.")
        return self.function(probe, **changed)
