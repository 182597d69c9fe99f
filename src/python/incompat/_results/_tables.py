"""The tables over a whole data set, as data frames."""

from __future__ import annotations

from typing import Any

import pandas as pd

Json = dict[str, Any]

_CLIPPED = 0.025  # of a score's values, at each end


def paper(table: Json) -> pd.DataFrame:
    """A row for each method, and then the floor and the best. A score's mean stands under its own name."""
    names = [row["name"] for row in table["rows"]]
    columns: Json = {"method": names}
    for i, score in enumerate(table["columns"]):
        cells = [row["cells"][i] for row in table["rows"]]
        for suffix, key in (("", "mean"), ("_low", "low"), ("_high", "high")):
            columns[score["name"] + suffix] = pd.Series([cell[key] for cell in cells], names, float)
        columns[score["name"] + "_better"] = "higher" if score["higher_is_better"] else "lower"
        columns[score["name"] + "_bold"] = [cell["bold"] for cell in cells]
    return pd.DataFrame(columns, names)


def families(values: pd.DataFrame, scores: list[Json]) -> pd.DataFrame:
    """LATEC's ranking: by each method's median of clipped values, with the ranks averaged over a family's scores."""
    ranks: dict[str, list[pd.Series]] = {}
    for score in scores:
        rows = values[values["metric"] == score["name"]].dropna(subset="score")
        if len(rows):
            found = rows["score"].astype(float)
            medians = found.clip(*found.quantile([_CLIPPED, 1 - _CLIPPED])).groupby(rows["method"], sort=False).median()
            ranks.setdefault(score["family"], []).append(medians.rank(ascending=not score["higher_is_better"]))
    return pd.DataFrame({family: pd.concat(parts, axis=1).mean(axis=1) for family, parts in ranks.items()})
