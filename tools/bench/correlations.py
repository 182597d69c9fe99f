"""How often the intervals of the two correlations hold the truth, on real models whose masks can all be run."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import HistGradientBoostingClassifier

import incompat
from harness import DIGIT_MODEL, digits
from intervals import is_too_low

NAMES = ("deletion_correlation", "insertion_correlation")
COLUMNS = ("joint share", "best", "a method's score")


def table_of(probe: incompat.Probe, active: Any) -> Any:
    """The output at every mask on these features, so that each run costs no pass of the model."""
    masks = np.ones((2 ** len(active), probe.features))
    masks[:, active] = np.arange(len(masks))[:, None] >> np.arange(len(active)) & 1
    return probe.values(masks)


def digit_games(count: int, output: str) -> Iterator[Any]:
    inked = [(x, np.flatnonzero(x.reshape(7, 4, 7, 4).sum((1, 3)))) for x in digits()]
    for x, active in [pair for pair in inked if 12 <= len(pair[1]) <= 16][:count]:
        yield table_of(incompat.Probe(DIGIT_MODEL, x, output=output), active)


def tree_games(count: int) -> Iterator[Any]:
    for load in (load_wine, load_breast_cancer):
        rows, labels = load(return_X_y=True)
        rows = rows[:, :14]
        model = HistGradientBoostingClassifier(random_state=0).fit(rows, labels)
        for row in rows[:: 2 * len(rows) // count][: count // 2]:
            yield table_of(incompat.Probe(model.predict_proba, row, baseline=rows.mean(0)), range(len(row)))


def estimates_on(table: Any, names: tuple[str, ...], seed: int) -> list[Any]:
    """One for each column: an interval where it is sampled, a number where not, and None where it is withheld."""
    powers = 2 ** np.arange(len(table).bit_length() - 1)
    options: dict[str, Any] = {"metrics": "none", "methods": "occlusion", "stack": False, "progress": False}
    report = incompat.report(
        lambda z: table[(z @ powers).astype(int)], np.ones(len(powers)), scores=names, seed=seed, **options
    )
    entry = report.data["inputs"][0]
    (pair,), (method,) = entry["tradeoffs"], entry["methods"]
    found = [pair["estimate"] or pair["joint_share"]]
    found += [
        ceiling["estimate"] or (ceiling["best"] if ceiling["has_signal"] else None) for ceiling in entry["ceilings"]
    ]
    return found + [method["estimates"].get(name, method["scores"][name]) for name in names]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=10)
    parser.add_argument("--runs", type=int, default=40, help="for each input")
    given, failed = parser.parse_args(), False
    print(f"| model | {' | '.join(COLUMNS)} | joint share withheld |\n|---|---|---|---|---|")
    for name, games in (
        ("the demo CNN, on the logit", digit_games(given.inputs, "logit")),
        ("the demo CNN, on the probability", digit_games(given.inputs, "probability")),
        ("boosted trees, on the probability", tree_games(given.inputs)),
    ):
        held: list[list[bool]] = [[], [], []]
        runs = 0
        for table in games:
            truths = estimates_on(table, tuple(f"{score}:samples=all" for score in NAMES), 0)
            for seed in range(given.runs):
                runs += 1
                for column, truth, found in zip((0, 1, 1, 2, 2), truths, estimates_on(table, NAMES, seed), strict=True):
                    if truth is not None and isinstance(found, dict):
                        held[column].append(found["low"] - 1e-9 <= truth <= found["high"] + 1e-9)
        cells = " | ".join(f"{np.mean(column):.0%}" for column in held)
        print(f"| {name} | {cells} | {1 - len(held[0]) / runs:.0%} |", flush=True)
        failed |= any(is_too_low(float(np.mean(column)), len(column)) for column in held)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
