"""The model on the user's own rows, against which the call that a game builds is checked."""

import warnings
from collections.abc import Callable

import numpy as np

from incompat._arrays import Floats
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter, Call
from incompat._options import Options, whole

from ._referee import require_agreement


def chunks_of(count: int, adapter: Adapter, options: Options) -> list[range]:
    """The positions of the inputs, in batches that the model can take."""
    size = whole(options.get("batch") or adapter.usual_batch or 256, "batch")
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


class OwnCall:
    def __init__(self, adapter: Adapter, make_call: Callable[[], Call], count: int) -> None:
        """`make_call` gives the arguments for `count` inputs anew each time, since a model may write into them."""
        self.adapter, self.make_call, self.count = adapter, make_call, count
        self.outputs = self._run()  # None if the model does not take those arguments

    def _run(self) -> Floats | None:
        try:
            # The call is only a trial, and its warnings may not apply to the call that is used in the end.
            with warnings.catch_warnings(), self.adapter.guarded(()):
                warnings.simplefilter("ignore")
                outputs = self.adapter.run(self.make_call(), self.count)
        except InvalidInput:
            self.adapter.info.failures.clear()
            return None
        return outputs if len(outputs) == self.count else None

    def require_same(self, ours: Callable[[], Floats], call: str, remedy: str) -> None:
        """Refuses outputs that differ from the user's. A model that also differs from itself cannot be checked so."""
        if self.outputs is None:
            return
        with self.adapter.guarded(()):
            found = ours()
        try:
            require_agreement(found, self.outputs, call, remedy, self.adapter.rounding)
        except InvalidInput as error:
            again = self._run()
            if again is None or np.allclose(again, self.outputs, rtol=1e-6, atol=0, equal_nan=True):
                error._by_model = True  # another way to call it may agree
                raise
