"""The search for best orders, against greedy and beam search at equal passes; and the cost of enumerating."""

from __future__ import annotations

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import incompat
from harness import export_resnet

PASSES = 2048
AREAS = ("deletion_auc", "insertion_auc")
BOTH = "best-" + "+".join(AREAS)

Model = Callable[[Any], Any]  # from masks to probabilities


class Counted:
    """A model that runs each mask once, and counts them."""

    def __init__(self, model: Model, d: int) -> None:
        self.model, self.d = model, d
        self.seen: dict[frozenset[int], float] = {}

    def __call__(self, sets: list[frozenset[int]]) -> Any:
        if fresh := [kept for kept in dict.fromkeys(sets) if kept not in self.seen]:
            masks = np.array([[i in kept for i in range(self.d)] for kept in fresh], float)
            self.seen.update(zip(fresh, self.model(masks), strict=True))
        return np.array([self.seen[kept] for kept in sets])


def beam(model: Counted, weights: Any, width: int, choices: list[int], most_choices: int) -> list[int]:
    """Grows the top set, keeping the `width` best ways. Each tries the first `most_choices` of `choices` that are left.

    `weights` are on Deletion and Insertion. A width of 1 is greedy search.
    """
    everything = frozenset(choices)
    ways: list[tuple[float, list[int]]] = [(0.0, [])]
    for _ in choices:
        moves = [
            (sum_, [*order, i]) for sum_, order in ways for i in [j for j in choices if j not in order][:most_choices]
        ]
        tops = [frozenset(order) for _, order in moves]
        earned = weights[0] * model([everything - top for top in tops]) + weights[1] * model(tops)
        best: dict[frozenset[int], tuple[float, list[int]]] = {}
        for top, (sum_, order), more in zip(tops, moves, earned, strict=True):
            best[top] = max(best.get(top, (-np.inf, order)), (sum_ + more, order))
        ways = sorted(best.values(), reverse=True)[:width]
    return ways[0][1]


def areas_of(model: Model, order: Any) -> Any:
    tops = np.tri(len(order) + 1, len(order), -1)[:, np.argsort(order)]
    return np.array([np.trapezoid(model(masks), dx=1 / len(order)) for masks in (1 - tops, tops)])


def ranges_in(report: incompat.Report) -> tuple[Any, Any]:
    """Each area's floor, and its best less its floor."""
    floors, bests = (
        np.array([one[key] for one in report.data["inputs"][0]["ceilings"][:2]]) for key in ("floor", "best")
    )
    return floors, bests - floors


def network(d: int, seed: int) -> Model:
    rng = np.random.default_rng(seed)
    hidden = 8 * (1 + seed % 4)
    first, bias, last = rng.normal(size=(d, hidden)), rng.normal(size=hidden), rng.normal(size=hidden)
    bend = np.tanh if seed % 2 else lambda t: np.maximum(t, 0) / 2
    return lambda z: 1 / (1 + np.exp(-2 * bend(z @ first + bias) @ last / hidden**0.5))


def areas_report(model: Model, d: int, search: int | str) -> incompat.Report:
    def both_classes(z: Any) -> Any:
        return np.c_[model(z), 1 - model(z)]

    options: dict[str, Any] = {"metrics": "none", "methods": "none", "target": 0, "stack": False, "progress": False}
    return incompat.report(both_classes, np.ones(d), scores=AREAS, search=search, **options)


def on_networks(count: int) -> bool:
    d = 17
    rows: dict[str, list[tuple[int, float]]] = {"ours": [], "greedy": [], "beam of 7": []}
    for seed in range(count):
        model = network(d, seed)
        exact, found = (areas_report(model, d, search) for search in ("exact", PASSES))
        floors, ranges = ranges_in(exact)
        orders = {"ours": (found.data["inputs"][0]["search_passes"], np.argsort(-found.attribution(BOTH)))}
        for name, width in (("greedy", 1), ("beam of 7", 7)):
            counted = Counted(model, d)
            order = beam(counted, 1 / ranges, width, list(range(d)), d)
            orders[name] = len(counted.seen), np.array(order)
        for name, (passes, ranked) in orders.items():
            share = ((areas_of(model, ranked) - floors) / ranges).mean()
            rows[name].append((passes, exact.tradeoff(*AREAS)["joint_share"] - share))
    print(f"| {count} networks of {d} features | passes | shortfall: mean | worst |\n|---|---|---|---|")
    for name, results in rows.items():
        spent, shortfalls = np.transpose(results)
        print(f"| {name} | {spent.mean():.0f} | {shortfalls.mean():.4f} | {shortfalls.max():.4f} |", flush=True)
    ours = np.transpose(rows["ours"])[1]
    return bool(ours.mean() <= 0.002 and ours.max() <= 0.01)


def on_resnet(seeds: int) -> bool:
    import timm
    import torch

    x = incompat.Probe(*export_resnet()).input.astype("f")
    module = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    began, in_model = [0.0], [0.0]
    module.register_forward_pre_hook(lambda *_: began.append(time.perf_counter()))
    module.register_forward_hook(lambda *_: in_model.append(time.perf_counter() - began[-1]))
    probe = incompat.Probe(module, torch.tensor(x), output="probability")

    print("| ResNet-18, the cat | passes | Deletion | Insertion | outside the model |\n|---|---|---|---|---|")
    for seed in range(seeds):
        in_model.clear()
        start = time.perf_counter()
        report = incompat.report(module, x, metrics="none", methods="hsic", scores=AREAS, seed=seed, progress=False)
        outside = 1 - sum(in_model) / (time.perf_counter() - start)
        deletion, insertion = areas_of(probe.values, np.argsort(-report.attribution(BOTH)))
        passes = report.data["inputs"][0]["search_passes"]
        print(f"| ours, seed {seed} | {passes} | {deletion:.3f} | {insertion:.3f} | {outside:.0%} |", flush=True)

    # A full step of either costs more than the budget allows, so they try the features that hsic ranks highest.
    by_hsic = np.argsort(-report.attribution("hsic")).tolist()
    print("| hsic | | {:.3f} | {:.3f} | |".format(*areas_of(probe.values, by_hsic)))
    for name, width, most_choices in (("greedy", 1, 29), ("beam of 3", 3, 8)):
        counted = Counted(probe.values, len(by_hsic))
        order = beam(counted, 1 / ranges_in(report)[1], width, by_hsic, most_choices)
        print(
            "| {} | {} | {:.3f} | {:.3f} | |".format(name, len(counted.seen), *areas_of(probe.values, order)),
            flush=True,
        )
    return outside < 0.15


def enumeration_cost(d: int) -> tuple[float, float]:
    """Seconds and megabytes beyond the model's. Run it in a new process, whose peak memory is then its own."""
    model, in_model = network(d, 1), [0.0]

    def timed(z: Any) -> Any:
        start = time.perf_counter()
        outputs = model(z)
        in_model[0] += time.perf_counter() - start
        return outputs

    areas_report(network(4, 1), 4, "exact")
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    areas_report(timed, d, "exact")
    return time.perf_counter() - start - in_model[0], (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    ) / 1e3


def on_every_mask(d: int) -> bool:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        seconds, megabytes = pool.apply(enumeration_cost, (d,))
    print(f"Every mask of {d} features: {seconds:.2f} s and {megabytes:.0f} MB beyond the model")
    return seconds < 2 and megabytes < 200


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["exact", "networks", "resnet"], help="all by default")
    parser.add_argument("--networks", type=int, default=40)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    parts = {
        "exact": lambda: on_every_mask(20),
        "networks": lambda: on_networks(given.networks),
        "resnet": lambda: on_resnet(given.seeds),
    }
    met = [parts[name]() for name in given.parts or parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
