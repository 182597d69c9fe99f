"""Two runs on the same inputs, and what changes between them."""

from __future__ import annotations

import dataclasses
import html
import json
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from incompat._results._report import Report

from . import _core
from ._arrays import PathLike
from ._errors import InvalidInput, require_packages
from ._study import merge

if TYPE_CHECKING:
    import pandas as pd

_QUANTITIES = {
    "scores": ("score",),
    "shares": ("share",),
    "ceilings": ("floor", "best"),
    "joint_shares": ("joint_share",),
    "changes": ("score", "share", "floor", "best", "joint_share"),
}


@dataclasses.dataclass(frozen=True)
class PairedChange:
    """One number in two runs. With one input, its interval and its p are NaN."""

    quantity: str  #: "score", "share", "floor", "best" or "joint_share"
    score: str  #: a joint share's scores are joined by "+"
    method: str | None  #: for a score or a share
    inputs: int  #: how many have the number in both runs
    first: float  #: over those inputs
    second: float  #: over the same inputs
    change: float  #: the second less the first
    low: float  #: of the change's 95% interval
    high: float  #: of that interval
    p: float  #: two-sided
    p_holm: float  #: corrected over all the changes
    clear: bool  #: whether `p_holm` is under 0.05
    found: bool  #: whether it rests on a best that was searched for


@dataclasses.dataclass(frozen=True)
class Swap:
    """Two methods whose means on a score change places."""

    score: str  #: or the metric
    ahead_in_first: str  #: the better method in the first run
    ahead_in_second: str  #: the better method in the second run
    inputs: int  #: how many have both methods in both runs
    first_lead: float  #: the gap between the two in the first run
    second_lead: float  #: the gap in the second run
    p: float  #: the larger of the two leads' p
    p_holm: float  #: corrected over all pairs of methods on all scores
    clear: bool  #: whether `p_holm` is under 0.05


@dataclasses.dataclass(frozen=True)
class Order:
    """The methods' order on one score, in two runs."""

    score: str  #: or the metric
    verdict: str  #: "holds" if no pair swaps, "reverses" if one clearly does, and else "unclear"
    first: list[str]  #: the methods in the first run, from the best
    second: list[str]  #: the methods in the second run
    pairs: int  #: of methods, without those of two controls


def _typed_fields(kind: type, row: dict[str, Any]) -> dict[str, Any]:
    """The fields of a dataclass from JSON, where null stands for NaN."""
    return {
        field.name: math.nan if row[field.name] is None and field.type == "float" else row[field.name]
        for field in dataclasses.fields(kind)
    }


class Comparison:
    """What `compare` returns. `print` gives the findings, and a notebook shows the page."""

    def __init__(self, _text: str, _json: str, _page: str) -> None:
        self._text, self._json, self._page = _text, _json, _page

    @property
    def data(self) -> dict[str, Any]:
        """The content of comparison.json."""
        return dict(json.loads(self._json))

    @property
    def headline(self) -> str:
        """The main finding, in one sentence."""
        return str(self.data["findings"]["headline"])

    @property
    def changes(self) -> list[PairedChange]:
        """Each method's score and share, each floor and best, and each joint share."""
        rows = (row | {"score": "+".join(row["scores"])} for row in self.data["changes"])
        return [PairedChange(**_typed_fields(PairedChange, row)) for row in rows]

    @property
    def orders(self) -> list[Order]:
        """Whether the methods' order holds on each score."""
        return [Order(**_typed_fields(Order, row)) for row in self.data["orders"]]

    @property
    def swaps(self) -> list[Swap]:
        """The pairs of methods that change places, clearly or not."""
        rows = (swap | {"score": order["score"]} for order in self.data["orders"] for swap in order["swaps"])
        return [Swap(**_typed_fields(Swap, row)) for row in rows]

    def table(self, kind: str = "changes") -> pd.DataFrame:
        """A table of the results, as a data frame.

        Parameters
        ----------
        kind : str
            All "changes", or those of the "scores", "shares", "ceilings" or "joint_shares"; "orders"; or "swaps".

        Examples
        --------
        >>> comparison.table("shares").query("clear")
        """
        require_packages("a table", "pandas")
        import pandas as pd

        def frame(row_type: type, rows: list[Any]) -> pd.DataFrame:
            columns = [field.name for field in dataclasses.fields(row_type)]
            return pd.DataFrame([dataclasses.astuple(row) for row in rows], columns=columns)

        if kind == "orders":
            return frame(Order, self.orders)
        if kind == "swaps":
            return frame(Swap, self.swaps)
        if kind not in _QUANTITIES:
            raise InvalidInput(f"'{kind}' is not a table.", f"Use {', '.join(_QUANTITIES)}, orders or swaps.")
        return frame(PairedChange, [row for row in self.changes if row.quantity in _QUANTITIES[kind]])

    def html(self) -> str:
        """The page, which needs no network."""
        return self._page

    def save(self, folder: PathLike) -> None:
        """Writes comparison.html and comparison.json. Someone else's file of either name is refused.

        Parameters
        ----------
        folder : str or path
            It is made if it does not exist.

        Examples
        --------
        >>> comparison.save("a-and-b")
        """
        _core.save_comparison(Path(folder), self._json, self._page)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        style = "width:100%;height:720px;border:0"
        return f'<iframe title="incompat comparison" style="{style}" srcdoc="{html.escape(self._page)}"></iframe>'


def _opened(run: Report | PathLike) -> tuple[_core.Report, str]:
    """A run's report, and the name of its folder if it was given as one."""
    if isinstance(run, Report):
        return run._report, ""
    if not isinstance(run, str | os.PathLike):
        raise InvalidInput(f"a {type(run).__name__} is not a run.", "Give a Report, or the folder of one.")
    return merge(run, partial=True)._report, os.fsencode(run).decode(errors="replace")


def compare(first: Report | PathLike, second: Report | PathLike) -> Comparison:
    """What changes between two runs on the same inputs, such as two models or two baselines.

    Parameters
    ----------
    first, second : Report or path
        The runs, or their folders. Inputs pair by name, and each change is the second less the first.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> comparison = incompat.compare(incompat.report(model, x), incompat.report(model, x, baseline="mean"))
    >>> comparison.table("joint_shares")
    """
    (one, first_name), (other, second_name) = _opened(first), _opened(second)
    return Comparison(*_core.compare_runs(one, other, [first_name, second_name]))
