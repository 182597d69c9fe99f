"""Trained models for the benchmark on intervals, and the true values of their forms."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import GradientBoostingClassifier

import incompat

DEMO = Path(__file__).parents[1] / "demo"
RATE = 0.2
INPUTS = 4
STATISTICS = ("index", "relative index", "minimum")

# Every mask on the features that are not inert is run, so there can be no more of them than this.
MOST_ACTIVE = 15

# Sensitivity cannot be enumerated. The truth is taken from this many draws, whose error is a sixteenth of a run's.
DRAWS_FOR_TRUTH = 8192


@dataclass(frozen=True)
class Case:
    model: Any
    x: Any
    output: Any = "logit"

    def probe(self, seed: int) -> incompat.Probe:
        return incompat.Probe(self.model, self.x, output=self.output, seed=seed)


def active_in(probe: incompat.Probe) -> Any:
    return probe.pool(probe.input, "abs") > 0


def cases() -> dict[str, list[Case]]:
    cnn = torch.jit.load(DEMO / "digits.pt")
    digits = (np.load(DEMO / "digits.npz")["pixels"] / 255).astype(np.float32)
    small = [x for x in digits if active_in(Case(cnn, x).probe(0)).sum() <= MOST_ACTIVE][:INPUTS]
    table, labels = load_breast_cancer(return_X_y=True)
    table = ((table - table.mean(0)) / table.std(0))[:, :12]
    trees = GradientBoostingClassifier(random_state=0).fit(table, labels)
    rows = table[:: len(table) // INPUTS][:INPUTS]
    return {
        "CNN, logit": [Case(cnn, x) for x in small],
        "CNN, probability": [Case(cnn, x, "probability") for x in small],
        "boosted trees, logit": [Case(trees.decision_function, x) for x in rows],
        "boosted trees, probability": [Case(trees.predict_proba, x, "probability") for x in rows],
    }


class Table:
    """A probe's value on every mask, as a model that costs nothing to run."""

    def __init__(self, probe: incompat.Probe) -> None:
        self.active = active_in(probe)
        self.places = 2 ** np.arange(self.active.sum())
        self.masks = np.zeros((2 * self.places[-1], probe.features))
        self.masks[:, self.active] = np.arange(len(self.masks))[:, None] // self.places % 2
        self.values = probe.values(self.masks)

    def __call__(self, batch: Any) -> Any:
        return self.values[(batch[:, self.active] > 0.5) @ self.places]

    def form(self, deleting: bool) -> incompat.Form:
        d, sizes = len(self.active), self.masks.sum(1)
        chances = RATE**sizes * (1 - RATE) ** (len(self.places) - sizes)
        effects = self.values[-1] - self.values[::-1] if deleting else self.values - self.values[0]
        b = np.where(self.active, (chances * effects) @ self.masks, RATE * chances @ effects)
        return incompat.Form(RATE * (1 - RATE) * np.eye(d) + RATE**2, b, chances @ effects**2)


def coverage(exact: tuple[incompat.Form, ...], samples: Iterable[tuple[incompat.Form, ...]]) -> dict[str, float]:
    """Of the runs that give an interval, the share that hold the truth. The minimum is the first form's."""
    pair = incompat.incompatibility(*exact)
    held: dict[str, list[bool]] = {}
    for first, second in samples:
        found = incompat.incompatibility(first, second)
        estimates = found.estimate, found.relative_estimate, first.minimum_estimate
        truths = pair.index, pair.relative_index, exact[0].minimum
        for name, estimate, truth in zip(STATISTICS, estimates, truths, strict=True):
            if estimate and not found.underdetermined:
                held.setdefault(name, []).append(estimate.low <= truth <= estimate.high)
    return {name: float(np.mean(runs)) for name, runs in held.items()}


def coverage_of_masks(table: Table, per_feature: int, runs: int) -> dict[str, float]:
    """Deletion against insertion infidelity."""
    probes = (incompat.Probe(table, table.active.astype(float), seed=seed) for seed in range(runs))
    names, draws = ("deletion_infidelity", "insertion_infidelity"), per_feature * len(table.active)
    samples = (tuple(probe.measure(name, draws) for name in names) for probe in probes)
    return coverage((table.form(True), table.form(False)), samples)


def coverage_of_sensitivity(case: Case, runs: int) -> dict[str, float]:
    """Sensitivity, at its default number of draws, against sparsity."""
    probe = case.probe(0)
    sparsity = probe.measure("sparsity")
    samples = ((probe.measure(f"sensitivity:seed={seed + 1}"), sparsity) for seed in range(runs))
    return coverage((probe.measure(f"sensitivity:samples={DRAWS_FOR_TRUTH}"), sparsity), samples)
