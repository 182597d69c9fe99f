"""The user's own call is the referee: with nothing removed, a game must give what that call gives."""

from typing import Any

import numpy as np

from incompat._arrays import floats
from incompat._errors import InvalidInput

#: Two ways to run one model differ by rounding in float32, which a deep network magnifies to about this fraction.
_TOLERANCE = 1e-3


def require_agreement(ours: Any, theirs: Any, call: str, remedy: str, rounding: float | None = None) -> None:
    """Refuses an input on which our outputs are not those of `call`. `rounding` is the epsilon of a 16-bit model."""
    found, expected = floats(ours, "the game's result").ravel(), floats(theirs, f"the result of {call}").ravel()
    if found.shape != expected.shape:
        raise InvalidInput(f"{call} gives {expected.size} outputs, and the call made here {found.size}.", remedy)
    allowed = max(_TOLERANCE, 8 * (rounding or 0)) * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    differ = ~np.isclose(found, expected, rtol=0, atol=allowed, equal_nan=True)
    if differ.any():
        at = int(differ.argmax())
        raise InvalidInput(
            f"with nothing removed, output {at} is {found[at]:.6g} here, and {call} gives {expected[at]:.6g}.", remedy
        )
