"""Small random models of many families, each with what its user's own call gives."""

from dataclasses import dataclass, field


@dataclass
class Case:
    model: object
    x: object
    target: int  # the position of the class that the user's call predicts
    value: float  # what that call gives for it, as `options` ask for it
    options: dict = field(default_factory=dict)
    masked: tuple | None = None  # a mask, and what the call gives on the input with those features removed by hand
    is_usual: bool = True  # an unusual model may be refused
