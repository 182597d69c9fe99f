"""Modules that stand between the core's one tensor and what a model takes or returns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ._adapter import Call
from ._results import scores_in


class Scores(torch.nn.Module):
    """Returns only its model's scores, which a trace needs."""

    def __init__(self, model: torch.nn.Module, wanted: str = "", notices: list[Any] | None = None) -> None:
        super().__init__()
        self.model, self.wanted, self.notices = model, wanted, notices

    def forward(self, batch: torch.Tensor) -> Any:
        return scores_in(self.model(batch), self.wanted, self.notices)


class Calling(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *positional: Any, **named: Any) -> Any:
        return self.function(*positional, **named)


class Unpacking(torch.nn.Module):
    """Calls its model with the arguments that `pack` makes of a batch."""

    def __init__(self, model: torch.nn.Module, pack: Callable[[Any], Call]) -> None:
        super().__init__()
        self.model, self.pack = model, pack

    def forward(self, batch: torch.Tensor) -> Any:
        call = self.pack(batch)
        return self.model(*call.positional, **call.named)
