"""The conflict within a set of metrics."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from . import _core
from ._forms import Form, core_form


class SetIndex(float):
    """A set's index, as the number min(sum Q) - sum(min Q), and what the draws say of it.

    A metric is known by its key if the forms came in a mapping, and else by its position.
    """

    _forms: dict[Any, Form]
    _negligible: float

    def __new__(cls, forms: dict[Any, Form], negligible: float) -> SetIndex:
        self = super().__new__(cls, _core.set_index([core_form(form) for form in forms.values()]))
        self._forms, self._negligible = forms, negligible
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return SetIndex, (self._forms, self._negligible)

    @cached_property
    def _found(self) -> _core.SetFinding:
        """The jackknife costs some 60 times as much as the index, so it runs only when a property needs it."""
        return _core.assess_set([core_form(form) for form in self._forms.values()], self._negligible)

    @property
    def verdict(self) -> str:
        return self._found.verdict

    @property
    def estimate(self) -> _core.Estimate | None:
        """The index without its sampling bias. None when nothing was sampled."""
        return self._found.estimate

    @property
    def joint_share(self) -> float | None:
        """The largest mean share of the gains that one attribution keeps. None if a metric has no gain."""
        return self._found.joint_share

    @property
    def joint_estimate(self) -> _core.Estimate | None:
        return self._found.joint_estimate

    @property
    def parts(self) -> dict[Any, float]:
        """Each metric's regret at the joint optimum. They sum to the index."""
        return dict(zip(self._forms, self._found.parts.tolist(), strict=True))

    @property
    def corrected_parts(self) -> dict[Any, float]:
        """The parts without their sampling bias. They sum to the estimate."""
        return dict(zip(self._forms, self._found.corrected_parts.tolist(), strict=True))

    @property
    def conflicting(self) -> list[tuple[Any, ...]]:
        """The smallest subsets that conflict."""
        names = list(self._forms)
        return [tuple(names[i] for i in subset) for subset in self._found.conflicting]

    @property
    def all_subsets_tried(self) -> bool:
        """False where there were too many, so that `conflicting` may lack some."""
        return self._found.all_subsets_tried

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """A notebook shows the verdict. Elsewhere it prints as the number that it is."""
        printer.text(f"{float(self):.4g}" + (f" uncorrected: {self.verdict}" if len(self._forms) > 1 else ""))


def set_index(forms: Iterable[Form] | Mapping[str, Form], *, negligible: float = 0.02) -> SetIndex:
    """The index of a whole set of metrics, which can be positive when every pair's is 0.

    On sampled forms the number itself is biased upward, so read its `verdict` and its `estimate`.

    Parameters
    ----------
    forms : list or dict of Form
        The metrics, on the same features. A dict's keys name them in the result.
    negligible : float
        The threshold of a negligible conflict, as in `incompatibility`.

    Returns
    -------
    SetIndex

    Examples
    --------
    >>> rows = {"first": ([1, 0], 1), "second": ([0, 1], 1), "total": ([1, 1], 5)}
    >>> forms = {name: incompat.Form(np.outer(g, g), np.multiply(g, y), y * y) for name, (g, y) in rows.items()}
    >>> incompat.set_index(forms).conflicting
    [('first', 'second', 'total')]
    """
    return SetIndex(dict(forms) if isinstance(forms, Mapping) else dict(enumerate(forms)), negligible)
