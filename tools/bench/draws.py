"""Which way of drawing masks narrows the interval on the deletion-insertion relative index with the fewest passes.

An interval's squared width is in proportion to the variance of the estimate's linear part. That is measured over
independent batches, each of the size of a default run's jackknife group, since a design cannot reach across groups. The
gain is the passes that independent draws need for the same variance, over the passes that the design ran.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import scipy.stats

import incompat
from harness import DIGIT_MODEL, digits, export_resnet

D, RATE, GROUP = 49, 0.2, 50


def paired(rng: Any) -> Any:
    """Each set is followed by one that shares no feature with it."""
    u = rng.random((GROUP // 2, D))
    return np.vstack([u, 1 - u]) < RATE


def by_size(rng: Any) -> Any:
    sizes = scipy.stats.binom.ppf((np.arange(GROUP) + rng.random(GROUP)) / GROUP, D, RATE)
    return rng.random((GROUP, D)).argsort(1) < sizes[:, None]


DESIGNS: dict[str, Callable[[Any], Any]] = {
    "independent": lambda rng: rng.random((GROUP, D)) < RATE,
    "paired": paired,
    "stratified by size": by_size,
    "Latin hypercube": lambda rng: scipy.stats.qmc.LatinHypercube(D, rng=rng).random(GROUP) < RATE,
    "Sobol sequence": lambda rng: scipy.stats.qmc.Sobol(D, rng=rng).random(64)[:GROUP] < RATE,
}


def relative_index(optima: list[Any]) -> float:
    """With both matrices at their common exact value."""

    def energy(phi: Any) -> float:
        return float((1 - RATE) * phi @ phi + RATE * phi.sum() ** 2)

    return energy(optima[0] - optima[1]) / 2 / (energy(optima[0]) + energy(optima[1]))


def influence(sets: Any, y: Any, optima: list[Any], which: int) -> tuple[Any, Any]:
    """Each draw's pull on the index is its residual times a weight."""
    steps = [[phi + 1e-6 * step * (i == which) for i, phi in enumerate(optima)] for step in np.eye(D)]
    slope = np.array([relative_index(moved) - relative_index(optima) for moved in steps]) / 1e-6
    return y - sets @ optima[which], sets @ np.linalg.solve(RATE * (1 - RATE) * np.eye(D) + RATE**2, slope)


def after_control_variate(sets: Any, residuals: Any, weights: Any, run: int) -> Any:
    """Takes away a ridge fit on all pairs of features, whose mean would be known. Each draw is predicted from the
    others of its run, and the penalty is the best one in hindsight."""
    best = residuals * weights
    for penalty in (10.0, 100.0, 1000.0):
        left = []
        for rows in np.array_split(np.arange(len(sets)), max(1, len(sets) // run)):
            u = (sets[rows] - RATE) / np.sqrt(RATE * (1 - RATE))
            inverse = np.linalg.inv(((u @ u.T) ** 2 - u**2 @ (u**2).T) / 2 + u @ u.T + penalty * np.eye(len(rows)))
            left.append(inverse @ residuals[rows] / np.diag(inverse))
        best = min(best, np.concatenate(left) * weights, key=np.var)
    return best


def gains(probe: incompat.Probe, batches: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    whole, empty = probe.values(np.outer([1, 0], np.ones(D)))
    effects = [lambda s: whole - probe.values(1 - s), lambda s: probe.values(s) - empty]
    sets = {name: np.vstack([design(rng) for _ in range(batches)]).astype(float) for name, design in DESIGNS.items()}
    start, first_run = probe.forward_passes, sets["independent"][: 20 * GROUP]
    for effect in effects:
        effect(first_run)
    result = {"never running a mask twice": 2 * len(first_run) / (probe.forward_passes - start)}
    targets = [{name: effect(masks) for name, masks in sets.items()} for effect in effects]
    optima = [np.linalg.lstsq(np.vstack(list(sets.values())), np.concatenate(list(y.values())))[0] for y in targets]
    variances = dict.fromkeys([*DESIGNS, "control variates"], 0.0)
    for which, y in enumerate(targets):
        for name, masks in sets.items():
            residuals, weights = influence(masks, y[name], optima, which)
            if name == "independent":
                variances[name] += np.var(residuals * weights) / GROUP
                variances["control variates"] += (
                    np.var(after_control_variate(masks, residuals, weights, 20 * GROUP)) / GROUP
                )
            else:
                variances[name] += (residuals * weights).reshape(batches, GROUP).mean(1).var(ddof=1)
    baseline = variances.pop("independent")
    return result | {name: baseline / variance for name, variance in variances.items()}


def adopted_gain(model: Any, x: Any, seeds: int) -> float:
    """From the intervals that reports give: independent draws that each take a pass, against the default."""
    costs = {"random": 0.0, "sobol": 0.0}
    for seed, sampler in product(range(seeds), costs):
        probe = incompat.Probe(model, x, seed=seed)
        forms = [probe.measure(f"{name}_infidelity:sampler={sampler}") for name in ("deletion", "insertion")]
        estimate = incompat.incompatibility(*forms).relative_estimate
        assert estimate
        costs[sampler] += (estimate.high - estimate.low) ** 2 * (2048 if sampler == "random" else probe.forward_passes)
    return costs["random"] / costs["sobol"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=20, help="for each design on ResNet-18")
    parser.add_argument("--demo-only", action="store_true")
    arguments = parser.parse_args()
    on_digits = [gains(incompat.Probe(DIGIT_MODEL, x), 100) for x in digits()[:10]]
    on_resnet = {} if arguments.demo_only else gains(incompat.Probe(*export_resnet()), arguments.batches)
    print("| way of drawing | demo model, median of 10 digits | ResNet-18 |\n|---|---|---|")
    for name in on_digits[0]:
        print(f"| {name} | {np.median([one[name] for one in on_digits]):.2f}× | {on_resnet.get(name, np.nan):.2f}× |")
    adopted = np.median([adopted_gain(DIGIT_MODEL, x, 10) for x in digits()[:10]])
    print(f"\nThe default against independent draws, from the reported intervals on the demo model: {adopted:.2f}×")


if __name__ == "__main__":
    main()
