"""The user's own call is the referee: with nothing removed, a game must give what that call gives."""

from typing import Any

import numpy as np

from incompat._arrays import Floats, floats
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter

#: Two ways to run one model differ by rounding in float32, which a deep network magnifies to about this fraction.
_TOLERANCE = 1e-3


def rounding_of(adapter: Adapter) -> float | None:
    """The epsilon of a model that computes in fewer bits than float32 has."""
    return adapter.rounding or {"tf32": 2.0**-10, "fp16": 2.0**-10, "bf16": 2.0**-7}.get(adapter.info.precision)


def _differences(found: Floats, expected: Floats, rounding: float | None) -> Any:
    allowed = max(_TOLERANCE, 8 * (rounding or 0)) * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return ~np.isclose(found, expected, rtol=0, atol=allowed, equal_nan=True)


def agree(ours: Floats, theirs: Floats, rounding: float | None = None) -> bool:
    return ours.size == theirs.size and not _differences(ours.ravel(), theirs.ravel(), rounding).any()


def require_agreement(ours: Any, theirs: Any, call: str, remedy: str, rounding: float | None = None) -> None:
    """Refuses an input on which our outputs are not those of `call`. `rounding` is the epsilon of a 16-bit model."""
    found, expected = floats(ours, "the game's result").ravel(), floats(theirs, f"the result of {call}").ravel()
    if found.shape != expected.shape:
        raise InvalidInput(f"{call} gives {expected.size} outputs, and the call made here {found.size}.", remedy)
    differ = _differences(found, expected, rounding)
    if differ.any():
        at = int(differ.argmax())
        raise InvalidInput(
            f"with nothing removed, output {at} is {found[at]:.6g} here, and {call} gives {expected[at]:.6g}.", remedy
        )


def has_true_gradient(adapter: Adapter, x: Floats, direction: Floats) -> bool:
    """Whether the first output's gradient at `x`, a batch of one, gives the slope that a finite difference finds.

    A long step meets curvature and a short one rounding, so it is enough that one of several agrees.
    """
    terms = adapter.gradient(x, lambda outputs: np.eye(*outputs.shape)).reshape(x.shape) * direction
    slope, epsilon = terms.sum(), rounding_of(adapter) or float(np.finfo(np.float32).eps)
    for step in (1e-2, 1e-3, 1e-1, 1e-4):
        ends = adapter.forward(np.concatenate([x + step * direction, x - step * direction])).reshape(2, -1)
        allowed = 0.05 * max(abs(slope), float(np.linalg.norm(terms))) + 2 * epsilon * np.abs(ends).max() / step
        if abs((ends[0, 0] - ends[1, 0]) / (2 * step) - slope) <= allowed:
            return True
    return False
