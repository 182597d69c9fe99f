"""How much of a default report on a table, with a background, is spent in the model."""

from __future__ import annotations

import argparse
import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OrdinalEncoder

import incompat


class TimedPipeline(Pipeline):  # type: ignore[misc]
    seconds = 0.0

    def predict_proba(self, rows: Any) -> Any:
        start = time.perf_counter()
        found = super().predict_proba(rows)
        self.seconds += time.perf_counter() - start
        return found


def census(count: int) -> tuple[Any, Any]:
    """Simulated, with a census's mix: six columns of numbers, one of them with gaps, and eight of text."""
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(count, 6)), rng.integers(0, 6, (count, 8))
    table = pd.DataFrame({f"number {i}": np.rint(numbers[:, i] * 10 ** (1 + i % 3)).astype(int) for i in range(6)})
    table["number 0"] = table["number 0"].mask(rng.random(count) < 0.1)
    for i in range(8):
        table[f"text {i}"] = np.array(list("abcdef"))[codes[:, i]]
    effects = np.tanh(np.c_[numbers, codes % 3 - 1] @ rng.normal(size=(14, 8)) / 2).sum(1)
    return table, effects + rng.normal(size=count) > 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100)
    rows = parser.parse_args().rows
    table, labels = census(5000)
    encoder = make_column_transformer((OrdinalEncoder(), make_column_selector("text")), remainder="passthrough")
    model = TimedPipeline([("encoder", encoder), ("trees", HistGradientBoostingClassifier(max_iter=100))])
    model.fit(table, labels)

    start = time.perf_counter()
    report = incompat.report(model, table[:rows], background=table[-50:], progress=False)
    seconds = time.perf_counter() - start
    passes = sum(entry["forward_passes"] for entry in report.data["inputs"])
    print(f"{rows} rows: {seconds:.1f} s, {model.seconds / seconds:.0%} of it in the model, which ran {passes:,} rows")
    return int(model.seconds < 0.8 * seconds)


if __name__ == "__main__":
    sys.exit(main())
