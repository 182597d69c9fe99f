"""A report's findings as data, tables, figures and a page."""

from __future__ import annotations

import html
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, PathLike
from incompat._errors import InvalidInput, require_packages

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Json = dict[str, Any]


def _bests(entry: Json) -> list[Json]:
    """The attributions that reach the ceilings and the joint shares. An entry of an earlier release has none."""
    items = [*entry.get("ceilings", []), *entry.get("tradeoffs", []), entry.get("all_scores")]
    return [item["attribution"] for item in items if item and item["attribution"]]


def _ceiling_rows(entry: Json) -> list[Json]:
    keys = ("score", "floor", "best", "certainty", "has_signal")
    return [{key: ceiling[key] for key in keys} for ceiling in entry.get("ceilings", [])]


def _tradeoff_rows(entry: Json) -> list[Json]:
    keys = ("first", "second", "verdict", "certainty", "joint_share")
    return [
        {key: pair[key] for key in keys} | {end: (pair["estimate"] or {}).get(end) for end in ("low", "high")}
        for pair in entry.get("tradeoffs", [])
    ]


def _gap_rows(entry: Json) -> list[Json]:
    return [
        {
            "first": pair["first"],
            "second": pair["second"],
            "method": gap["name"],
            "first_share": gap["shares"][0],
            "second_share": gap["shares"][1],
            "unavoidable": gap["unavoidable"],
            "own": gap["own"],
        }
        for pair in entry.get("tradeoffs", [])
        for gap in pair["methods"]
    ]


def _columns_of(key: str, estimate: Json | None) -> Json:
    ends = estimate or {}
    return {key: ends.get("value"), f"{key}_low": ends.get("low"), f"{key}_high": ends.get("high")}


def _pair_row(pair: Json) -> Json:
    row = {key: pair[key] for key in ("first", "second", "verdict", "index", "relative_index", "pattern_index")}
    for key in ("estimate", "relative_estimate", "pattern_estimate"):
        row |= _columns_of(key, pair[key])
    return row | _columns_of("joint_share", pair.get("joint_estimate") or {"value": pair.get("joint_share")})


def _pair_rows(entry: Json) -> list[Json]:
    return [_pair_row(pair) for pair in entry["pairs"]]


def _sweep_rows(entry: Json) -> list[Json]:
    rows = []
    for step in entry.get("sweep", []):
        for pair in step["pairs"]:
            row = {"setting": step["setting"], "value": step["value"], **_pair_row(pair)}
            for key in ("index", "joint_share"):
                row |= _columns_of(f"{key}_change", pair.get("change", {}).get(key))
            band = (pair.get("bands") or [{}])[0]
            rows.append(row | {f"band_{key}": band.get(key) for key in ("mu_low", "mu_high", "corrected_share")})
    return rows


def _method_rows(entry: Json) -> list[Json]:
    return [
        {
            "method": method["name"],
            "metric": metric,
            "score": score,
            "best_score": method["best_scores"].get(metric),
            "multiple": method["multiples"].get(metric),
        }
        for method in entry["methods"]
        for metric, score in method["scores"].items()
    ]


def _metric_rows(entry: Json) -> list[Json]:
    keys = ("minimum", "gain", "rank", "draws", "matrix")
    return [{"metric": metric["name"], **{key: metric[key] for key in keys}} for metric in entry["metrics"]]


_TABLES = {
    "ceilings": _ceiling_rows,
    "tradeoffs": _tradeoff_rows,
    "gaps": _gap_rows,
    "pairs": _pair_rows,
    "sweep": _sweep_rows,
    "methods": _method_rows,
    "metrics": _metric_rows,
}


class Report:
    """What `report`, `analyze` and `merge` return. `print` gives the summary, and a notebook shows the page.

    Where a method takes `input`, that is an input's position or its name.
    """

    def __init__(self, report: _core.Report) -> None:
        self._report = report

    @cached_property
    def data(self) -> Json:
        """The content of report.json."""
        return dict(json.loads(self._report.json()))

    @cached_property
    def _summary(self) -> Json:
        """Without the inputs, which may not fit in memory."""
        return dict(json.loads(_core.summary_json(self._report)))

    @property
    def least_set(self) -> Json:
        """The fewest `scores` that say all that the rest say, what each `covers`, the `evidence`, and a `finding`."""
        return dict(self._summary["least_set"])

    def _position(self, which: int | str) -> int:
        names = [entry["name"] for entry in self.data["inputs"]]
        if which in names:
            return names.index(which)
        if isinstance(which, str) or not -len(names) <= which < len(names):
            raise InvalidInput(
                f"there is no input {which!r}.", f"The report has {len(names)}: {', '.join(names[:5])}, ..."
            )
        return which % len(names)

    def _entry(self, which: int | str) -> Json:
        return dict(self.data["inputs"][self._position(which)])

    def _pair_position(self, first: str, second: str, which: int | str) -> int:
        entry = self._entry(which)
        for position, pair in enumerate(entry["pairs"]):
            if {pair["first"], pair["second"]} == {first, second}:
                return position
        names = ", ".join(metric["name"] for metric in entry["metrics"])
        raise InvalidInput(f"there is no pair of {first} and {second}.", f"Name two of: {names}.")

    def tradeoff(self, first: str, second: str, input: int | str = 0) -> Json:
        """What one attribution can keep of two scores."""
        pairs = self._entry(input).get("tradeoffs", [])
        for pair in pairs:
            if {pair["first"], pair["second"]} == {first, second}:
                return dict(pair)
        names = dict.fromkeys(pair[side] for pair in pairs for side in ("first", "second"))
        remedy = f"Name two of: {', '.join(names)}." if names else "Make a report with two or more `scores`."
        raise InvalidInput(f"there is no trade-off between {first} and {second}.", remedy)

    def pair(self, first: str, second: str, input: int | str = 0) -> Json:
        """One pair's findings, with its feature map and any saved mode vectors as arrays."""
        pair = dict(self._entry(input)["pairs"][self._pair_position(first, second, input)])
        for key in pair.keys() & {"feature_map", "mode_vectors", "paper_vectors"}:
            pair[key] = self._report.array(pair[key]) if isinstance(pair[key], str) else np.array(pair[key])
        return pair

    def attribution(self, name: str, input: int | str = 0) -> Floats:
        """A method's values, or those of "best-SCORE", "best-SCORE+SCORE", "optimum-METRIC", "joint" or "mixture"."""
        entry = self._entry(input)
        files = {item["name"]: item["file"] for item in _bests(entry) + entry["takeaways"] + entry["methods"]}
        for pair in entry.get("tradeoffs", []):
            if name not in files and name == f"best-{pair['second']}+{pair['first']}" and pair["attribution"]:
                return self._report.array(pair["attribution"]["file"])
        if name not in files:
            raise InvalidInput(f"there is no attribution '{name}'.", f"Use one of: {', '.join(files)}.")
        return self._report.array(files[name])

    def table(self, kind: str = "pairs") -> pd.DataFrame:
        """For each input: "ceilings", "tradeoffs" or "gaps" of the scores, or "pairs", "sweep", "methods" or "metrics".
        Over all inputs: the table for a "paper", the methods' "ranking", their mean ranks in the "families" of scores,
        or the "evidence" for the least set."""
        require_packages("a table", "pandas")
        import pandas as pd

        from . import _tables

        if kind == "paper":
            return _tables.paper(json.loads(_core.paper_table(self._report)))
        if kind == "evidence":
            return pd.json_normalize(self.least_set["evidence"], sep="_")
        if kind == "families":
            return _tables.families(self.table("methods"), self._summary["scores"])
        if kind == "ranking":
            return pd.json_normalize(self._summary["methods"], sep="_")
        rows_of = _TABLES.get(kind)
        if rows_of is None:
            raise InvalidInput(
                f"'{kind}' is not a table.", f"Use {', '.join(_TABLES)}, paper, ranking, families or evidence."
            )
        return pd.DataFrame(
            [{"input": entry["name"], **row} for entry in self.data["inputs"] for row in rows_of(entry)]
        )

    def latex(self, scores: str | Sequence[str] = ()) -> str:
        """The table for a paper, as a tabular that needs no package: with these scores, or with all."""
        return _core.latex(self._report, [scores] if isinstance(scores, str) else list(scores))

    def svg(self, *pair: str) -> str:
        """A figure for a paper's column: each method's share of each score, or the mean frontier of two named."""
        drawn = _core.frontier_figure(self._report, list(pair)) if pair else _core.shares_figure(self._report)
        if not drawn:
            what = f"frontier of {' and '.join(pair)}" if pair else "score with a floor and a best"
            raise InvalidInput(
                f"the report has no {what}.", 'See report.table("tradeoffs") for the pairs that have one.'
            )
        return drawn

    def plot(self) -> Figure:
        """The matrix of pairs: each one's corrected relative index, averaged over the inputs."""
        require_packages("a plot", "matplotlib")
        from . import _figures

        return _figures.matrix(self._summary["pairs"])

    def plot_pair(self, first: str, second: str, input: int | str = 0) -> Figure:
        """A pair's conflict over the input, its spectrum, and its frontier with the methods."""
        require_packages("a plot", "matplotlib")
        from . import _figures

        position = self._pair_position(first, second, input)
        return _figures.pair(self._entry(input), json.loads(self._report.view(self._position(input))), position)

    def plot_sweep(self, first: str, second: str, input: int | str = 0) -> Figure:
        """A pair's index and joint share at each value of the sweep, with their intervals."""
        require_packages("a plot", "matplotlib")
        from . import _figures

        return _figures.sweep(self._entry(input).get("sweep", []), self._pair_position(first, second, input))

    def plot_methods(self, input: int | str = 0, *, shared_scale: bool = False, width: float | None = None) -> Figure:
        """Each method's attribution over the input, on its own colour scale or a shared one. `width` is in inches."""
        require_packages("a plot", "matplotlib")
        from . import _figures

        return _figures.methods(
            self._entry(input), json.loads(self._report.view(self._position(input))), shared_scale, width
        )

    def html(self) -> str:
        """The page, which needs no network."""
        return self._report.page()

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Writes report.html, report.json, paper/ and the arrays."""
        self._report.write(Path(folder), overwrite)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds every array, so it needs no folder."""
        return Report, (self._report,)

    def __repr__(self) -> str:
        return self._report.text()

    def _repr_html_(self) -> str:
        style = "width:100%;height:720px;border:0"
        return f'<iframe title="incompat report" style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'
