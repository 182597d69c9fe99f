"""HSIC on any table of inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from . import _core
from ._arrays import Floats, floats
from ._errors import warn


def _columns(values: Any, what: str) -> Floats:
    array = floats(values, what)
    return floats(array[:, None] if array.ndim == 1 else array, what, 2)


class Hsic:
    """How the outputs depend on each input and each set of inputs, by the Hilbert-Schmidt independence criterion.

    Parameters
    ----------
    inputs : array of shape (draws, d)
        One draw in each row.
    outputs : array of shape (draws,) or (draws, k)
        The outputs on those draws.
    kernel : {"dirac", "sobolev", "rbf", "auto"}, optional
        "dirac" is for masks and categories, and "sobolev" for inputs that are uniform on [0, 1]. "auto" gives "dirac"
        to a column of few values, and to any other a centred RBF kernel as wide as its median distance. The default
        does as "auto" does, and says in a warning what it chose.
    input_width : float, optional
        The RBF kernel's width. By default it is 1, if that suits all columns.
    centred : bool
        Whether to centre the input kernels, which lets HSIC be split into effects and interactions.
    output_width : float, optional
        The output kernel's width. By default it is the median distance between outputs.

    Examples
    --------
    >>> masks = np.random.default_rng(0).random((500, 3)) < 0.5
    >>> int(incompat.Hsic(masks, 2.0 * masks[:, 1], "dirac").effects().argmax())
    1
    """

    def __init__(
        self,
        inputs: Any,
        outputs: Any,
        kernel: str | None = None,
        *,
        input_width: float | None = None,
        centred: bool = False,
        output_width: float | None = None,
    ) -> None:
        x, y = _columns(inputs, "inputs"), _columns(outputs, "outputs")
        self._hsic = _core.Hsic(x, y, kernel or "auto", input_width, centred, output_width)
        for text in filter(None, [self._hsic.misfit(), "" if kernel == "auto" else self._hsic.choice()]):
            warn(text)
        # Copies, since the caller may change its arrays before this is pickled.
        self._arguments = (x.copy(), y.copy(), kernel or "auto", input_width, centred, self.output_width)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments

    def __setstate__(self, arguments: Any) -> None:
        self._hsic, self._arguments = _core.Hsic(*arguments), arguments

    def _warn(self) -> None:
        if warning := self._hsic.warning():
            warn(warning)

    @property
    def output_width(self) -> float:
        return self._hsic.output_width()

    @property
    def kernels(self) -> list[tuple[str, float | None]]:
        """Each input's kernel, and its width if it has one."""
        return [(name, width or None) for name, width in self._hsic.kernels()]

    def effects(self) -> Floats:
        """HSIC(i) for every input."""
        return self._hsic.effects()

    def interactions(self) -> Floats:
        """HSIC(ij) - HSIC(i) - HSIC(j) for every pair."""
        self._warn()
        return self._hsic.interactions()

    def total(self, subset: Iterable[int]) -> float:
        """HSIC of a set of inputs.

        Parameters
        ----------
        subset : list of int
            The inputs' positions, from 0.
        """
        return self._hsic.total(list(subset))

    def term(self, subset: Iterable[int]) -> float:
        """The part of HSIC that belongs to a set of inputs and to none of its subsets.

        Parameters
        ----------
        subset : list of int
            The inputs' positions, from 0.
        """
        self._warn()
        return self._hsic.term(list(subset))
