"""How often intervals hold the enumerated truth, after each operation that a sampled form keeps its draws through."""

from __future__ import annotations

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import incompat
from incompat import Form

D = 8
MASKS = (np.arange(2**D)[:, None] >> np.arange(D) & 1).astype(float)
_rng = np.random.default_rng(0)
ALONE, TOGETHER = _rng.normal(1, 1, D), np.triu(_rng.normal(0, 0.6, (D, D)), 1)
BASIS, OFFSET = _rng.normal(size=(D, 5)), _rng.normal(0, 0.3, D)
ZERO_SUM = np.linalg.svd(np.ones((1, D)))[2][1:].T
RIDGE = Form(0.05 * np.eye(D), np.zeros(D))


def model(kept: Any) -> Any:
    return kept @ ALONE + np.einsum("ni,ij,nj->n", kept, TOGETHER, kept)


TOTAL = model(np.ones((1, D)))[0]

#: Each feature's chance of being in a set, and the set's effect.
METRICS: dict[str, tuple[float, Callable[[Any], Any]]] = {
    "deletion": (0.3, lambda sets: TOTAL - model(1 - sets)),
    "insertion": (0.3, model),
    "insertion of half": (0.5, model),
}


def enumerated(metric: str) -> Form:
    p, effects = METRICS[metric]
    chances = p ** MASKS.sum(1) * (1 - p) ** (D - MASKS.sum(1))
    weighted, y = MASKS.T * chances, effects(MASKS)
    return Form(weighted @ MASKS, weighted @ y, chances @ y**2)


def drawn(metric: str, draws: int, rng: np.random.Generator, streamed: bool = False) -> Form:
    p, effects = METRICS[metric]
    sets = (rng.random((draws, D)) < p).astype(float)
    if streamed:
        return Form.from_batches((part, effects(part)) for part in np.array_split(sets, 3))
    return Form.from_rows(sets, effects(sets))


def _through_a_file(form: Form) -> Form:
    with tempfile.TemporaryDirectory() as folder:
        (2 * form + RIDGE).restricted(BASIS, OFFSET).save(Path(folder, "form.npz"))
        return Form.load(Path(folder, "form.npz"))


OPERATIONS: dict[str, Callable[[Form], Form]] = {
    "as drawn": lambda form: form,
    "streamed": lambda form: form,
    "times 3": lambda form: 3 * form,
    "plus itself and a ridge": lambda form: form + form + RIDGE,
    "on a plane": lambda form: form.restricted(BASIS, OFFSET),
    "held to completeness": lambda form: form.restricted(ZERO_SUM, np.full(D, TOTAL / D)),
    "summed, restricted, saved and loaded": _through_a_file,
}


def simulate(operation: str, draws: int, runs: int) -> dict[str, float]:
    """Shares of the runs. A joint share counts only where it is given."""
    change, rng = OPERATIONS[operation], np.random.default_rng(1)
    exact = [change(enumerated(metric)) for metric in METRICS]
    true_pair, true_set = incompat.incompatibility(*exact[:2]), incompat.set_index(exact)
    seen: dict[str, list[bool]] = defaultdict(list)

    def check(name: str, estimate: Any, truth: Any) -> None:
        if estimate is not None:
            seen[name].append(estimate.low <= truth <= estimate.high)

    for _ in range(runs):
        forms = [change(drawn(metric, draws, rng, operation == "streamed")) for metric in METRICS]
        pair, whole = incompat.incompatibility(*forms[:2]), incompat.set_index(forms)
        check("pair's index", pair.estimate, true_pair.index)
        check("pair's joint share", pair.joint_estimate, true_pair.joint_share)
        check("set's index", whole.estimate, true_set)
        check("set's joint share", whole.joint_estimate, true_set.joint_share)
        alike = [forms[0], *(change(drawn("deletion", draws, rng, operation == "streamed")) for _ in range(2))]
        seen["false conflicts of pairs"].append(incompat.incompatibility(*alike[:2]).verdict == "conflict")
        seen["false conflicts of sets"].append(incompat.set_index(alike).verdict == "conflict")
    return {name: float(np.mean(held)) for name, held in seen.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = parser.parse_args().runs
    names = ["pair's index", "pair's joint share", "set's index", "set's joint share"]
    names += ["false conflicts of pairs", "false conflicts of sets"]
    print("| forms |", " | ".join(names), "|\n" + "|---" * 7 + "|")
    for operation in OPERATIONS:
        found = [simulate(operation, draws, runs) for draws in (80, 320)]
        print(f"| {operation} |", " | ".join(", ".join(f"{one[name]:.0%}" for one in found) for name in names), "|")


if __name__ == "__main__":
    main()
