"""How often the 95% intervals hold the truth: on a model whose forms are known exactly, and on trained ones."""

from __future__ import annotations

import argparse
import sys
from typing import Any

import numpy as np
import scipy.stats

import incompat
import trained

RATE = 0.2


class Pairwise:
    """v(z) = a'z + the sum over i < j of B_ij z_i z_j, with B = U U'. Its forms are known exactly."""

    def __init__(self, d: int) -> None:
        rng = np.random.default_rng(d)
        self.a, self.U = rng.normal(size=d), (rng.normal(size=(d, 3)) + np.array([0.5, 0, 0])) * (4 / d) ** 0.5 / 2
        self.own = (self.U**2).sum(1)

    def __call__(self, z: Any) -> Any:
        return z @ (self.a - self.own / 2) + ((z @ self.U) ** 2).sum(1) / 2

    def form(self, deleting: bool) -> incompat.Form:
        d, variance = len(self.a), RATE * (1 - RATE)
        row_sums = self.U @ self.U.sum(0) - self.own
        # The target is linear's ± the pair terms of s. Around the mean of s it splits into uncorrelated parts.
        linear, sign = (self.a + row_sums, -1) if deleting else (self.a, 1)
        mean = RATE * linear.sum() + sign * RATE**2 * row_sums.sum() / 2
        slope = linear + sign * RATE * row_sums
        rest = variance**2 * (((self.U.T @ self.U) ** 2).sum() - self.own @ self.own) / 2
        c = mean**2 + variance * slope @ slope + rest
        return incompat.Form.structured(
            RATE * mean + variance * slope, c, diagonal=np.full(d, variance), columns=np.full(d, RATE)
        )


def simulate(d: int, draws: int, runs: int) -> dict[str, Any]:
    """Each statistic's coverage, and its bias in standard errors of the mean; and the share of false conflicts."""
    model = Pairwise(d)
    exact = model.form(True), model.form(False)
    pair = incompat.incompatibility(*exact)
    truth = {"index": pair.index, "relative index": pair.relative_index, "minimum": exact[0].minimum}
    rows, conflicts = [], 0
    for seed in range(runs):
        probe = incompat.Probe(model, np.ones(d), seed=seed, stack=False)
        deletion, insertion, again = (
            probe.measure(name, draws)
            for name in ("deletion_infidelity", "insertion_infidelity", "deletion_infidelity:seed=1")
        )
        found = incompat.incompatibility(deletion, insertion)
        rows.append(
            [
                (one.value, one.low, one.high)
                for one in (found.estimate, found.relative_estimate, deletion.minimum_estimate)
                if one
            ]
        )
        conflicts += incompat.incompatibility(deletion, again).verdict == "conflict"
    result: dict[str, Any] = {"false conflicts": conflicts / runs}
    for (name, value), (values, lows, highs) in zip(truth.items(), np.transpose(rows, (1, 2, 0)), strict=True):
        result[name] = np.mean((lows <= value) & (value <= highs)), (values.mean() - value) / scipy.stats.sem(values)
    return result


def is_too_low(coverage: float, runs: int) -> bool:
    """Whether a coverage is significantly below 90%."""
    return bool(scipy.stats.binom.cdf(round(coverage * runs), runs, 0.9) < 0.025)


def on_pairwise(runs: int) -> bool:
    """Prints the table, and returns whether a promise was broken."""
    failed = False
    print("| d | draws | runs | index | relative index | minimum | false conflicts |\n|---|---|---|---|---|---|---|")
    for d, draws, count in [*((d, k * d, runs) for d in (12, 49, 196) for k in (5, 20)), (10_000, 4096, runs // 4)]:
        result = simulate(d, draws, count)
        conflicts = result.pop("false conflicts")
        cells = " | ".join(f"{coverage:.0%} ({bias:+.1f})" for coverage, bias in result.values())
        print(f"| {d} | {draws} | {count} | {cells} | {conflicts:.1%} |", flush=True)
        if draws == 5 * d:
            del result["minimum"]  # promised from 20 draws for each feature
        failed |= conflicts > 0.07 or any(is_too_low(coverage, count) for coverage, _ in result.values())
    return failed


def span(coverages: list[float]) -> str:
    ends = dict.fromkeys(f"{end(coverages):.0%}" for end in (min, max) if coverages)
    return " to ".join(ends) or "no interval"


def on_trained_masks(runs: int) -> bool:
    print("| model | draws for each feature | index | relative index | minimum |\n|---|---|---|---|---|")
    for name, cases in trained.cases().items():
        tables = [trained.Table(case.probe(0)) for case in cases]
        for per_feature in (5, 20):
            found = [trained.coverage_of_masks(table, per_feature, runs) for table in tables]
            cells = " | ".join(span([one[key] for one in found if key in one]) for key in trained.STATISTICS)
            print(f"| {name} | {per_feature} | {cells} |", flush=True)
    return False  # these are stated, and not promised


def on_trained_sensitivity(runs: int) -> bool:
    failed = False
    print("| model | index | relative index | minimum |\n|---|---|---|---|")
    for name, cases in trained.cases().items():
        found = [trained.coverage_of_sensitivity(case, runs) for case in cases]
        cells = " | ".join(span([one[key] for one in found if key in one]) for key in trained.STATISTICS)
        print(f"| {name} | {cells} |", flush=True)
        failed |= any(is_too_low(coverage, runs) for one in found for coverage in one.values())
    return failed


def main() -> int:
    tables = {"pairwise": on_pairwise, "masks": on_trained_masks, "sensitivity": on_trained_sensitivity}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--table", choices=list(tables), help="only this one")
    given = parser.parse_args()
    failures = [table(given.runs) for name, table in tables.items() if given.table in (None, name)]
    return int(any(failures))


if __name__ == "__main__":
    sys.exit(main())
