"""The search for best orders, against rivals at equal cost and against exact answers; and enumeration's cost."""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import incompat
from rivals import Arena, annealing, beam, gradient_order, soft_masks

PASSES = 2048
AREAS = ("deletion_auc", "insertion_auc")
BOTH = "best-" + "+".join(AREAS)

Model = Callable[[Any], Any]  # from masks to probabilities

# Every photograph that scikit-image ships in its package.
PHOTOGRAPHS = (
    *("chelsea", "astronaut", "coffee", "rocket", "hubble_deep_field", "immunohistochemistry", "retina"),
    *("stereo_motorcycle", "camera", "moon", "coins", "brick", "grass", "gravel", "cell", "clock", "page", "text"),
    "microaneurysms",
)
MODELS = {"resnet": "resnet18.a1_in1k", "vit": "vit_tiny_patch16_224.augreg_in21k_ft_in1k"}
SIDES = (7, 14, 28, 224)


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
        orders = {"ours": (found.input(0).search_passes, np.argsort(-found.attribution(BOTH)))}
        for name, width in (("greedy", 1), ("beam of 7", 7)):
            arena = Arena(model, None, d, 1 / ranges, PASSES)
            order = beam(arena, np.arange(d), width)
            orders[name] = arena.spent, order
        for name, (passes, ranked) in orders.items():
            share = ((arena.areas(ranked) - floors) / ranges).mean()
            rows[name].append((passes, exact.tradeoff(*AREAS)["joint_share"] - share))
    print(f"| {count} networks of {d} features | passes | shortfall: mean | worst |\n|---|---|---|---|")
    for name, results in rows.items():
        spent, shortfalls = np.transpose(results)
        print(f"| {name} | {spent.mean():.0f} | {shortfalls.mean():.4f} | {shortfalls.max():.4f} |", flush=True)
    ours = np.transpose(rows["ours"])[1]
    return bool(ours.mean() <= 0.002 and ours.max() <= 0.01)


class Photograph:
    """A photograph under a trained model, on a grid with so many cells along each side, and our search's result."""

    def __init__(self, model: str, name: str, side: int) -> None:
        import skimage.data
        import timm
        from PIL import Image

        self.module = timm.create_model(f"hf-hub:timm/{MODELS[model]}", pretrained=True).eval().requires_grad_(False)
        pixels = getattr(skimage.data, name)()
        image = Image.fromarray(pixels[0] if isinstance(pixels, tuple) else pixels).convert("RGB")
        self.x = timm.data.create_transform(**timm.data.resolve_model_data_config(self.module))(image)
        self.side = side
        options: dict[str, Any] = {"features": "pixels" if side == self.x.shape[-1] else f"grid:{side}"}
        self.probe = incompat.Probe(self.module, self.x, output="probability", **options)
        self.report = incompat.report(
            self.module,
            self.x,
            metrics="none",
            methods="occlusion",
            scores=AREAS,
            other_baseline="none",
            progress=False,
            **options,
        )
        self.result = self.report.input(0)
        self.floors, self.ranges = ranges_in(self.report)
        self.has_room = np.array([ceiling.has_room for ceiling in self.result.ceilings])

    def slopes(self, kept: Any) -> Any:
        import torch

        shares = torch.tensor(kept, dtype=torch.float32, requires_grad=True)
        masks = torch.nn.functional.interpolate(shares.view(-1, 1, self.side, self.side), self.x.shape[-2:])
        logits = self.module((self.x * masks).contiguous(memory_format=torch.channels_last))
        is_target = torch.arange(logits.shape[1]) == self.probe.target
        log_odds = logits[:, self.probe.target] - logits[:, ~is_target].logsumexp(1)
        return log_odds.detach().numpy(), torch.autograd.grad(log_odds.sum(), shares)[0].numpy()

    def arena(self, aim: Any) -> Arena:
        weights = np.asarray(aim) / np.where(self.has_room, self.ranges, np.sign(self.ranges))
        return Arena(self.probe.values, self.slopes, self.side**2, weights, self.result.search_passes)

    def shares(self, areas: Any) -> Any:
        """The shares of the scores that have room."""
        return ((np.asarray(areas) - self.floors) / self.ranges)[self.has_room]


def against_rivals(model: str, name: str, side: int, wanted: list[str]) -> bool:
    """Returns whether no rival has a share above 1.01, or a mean share more than 0.01 above ours."""
    photograph = Photograph(model, name, side)
    start = np.argsort(-photograph.report.attribution("occlusion").ravel(), kind="stable")
    rivals: dict[str, tuple[Any, Callable[[Arena], Any]]] = {
        "gradient order": ((1, 1), gradient_order),
        "gradient order, for Deletion": ((1, 0), gradient_order),
        "gradient order, for Insertion": ((0, 1), gradient_order),
        "soft masks": ((1, 1), soft_masks),
        "soft masks, for Deletion": ((1, 0), soft_masks),
        "soft masks, for Insertion": ((0, 1), soft_masks),
        "greedy": ((1, 1), lambda arena: beam(arena, start, 1)),
        "beam of 3": ((1, 1), lambda arena: beam(arena, start, 3)),
        "annealing": ((1, 1), lambda arena: annealing(arena, start)),
    }

    def row(title: str, passes: int, areas: Any) -> Any:
        shares = photograph.shares(areas)
        cells = f"{passes} | {areas[0]:.3f} | {areas[1]:.3f} | {shares.mean():.2f}"
        print(f"| {model}, {name} | {side**2} | {title} | {cells} |", flush=True)
        return shares

    passes = photograph.result.search_passes
    row("ours, each best", passes, photograph.floors + photograph.ranges)
    ours = row("ours, one order", passes, photograph.result.tradeoffs[0].joint_scores).mean()
    holds = True
    for title, (aim, rival) in rivals.items():
        if wanted and title not in wanted:
            continue
        arena = photograph.arena(aim)
        order = rival(arena)
        shares = row(title, arena.spent, arena.areas(order))
        holds &= bool(shares.max() <= 1.01 and shares.mean() <= ours + 0.01)
    return holds


def against_the_bound(model: str, name: str) -> bool:
    """No order's probability is below 0 or above 1 between its two ends, which bounds every rival on pixels at once."""
    photograph = Photograph(model, name, SIDES[-1])
    ends = (photograph.probe.value + photograph.probe.base_value) / 200
    shares = photograph.shares([ends, ends + 0.99])
    areas = photograph.result.tradeoffs[0].joint_scores
    behind = shares.mean() - photograph.shares(areas).mean()
    print(f"| {name} | {areas[0]:.3f} | {areas[1]:.3f} | {shares.max():.3f} | {behind:.3f} |", flush=True)
    return bool(shares.max() <= 1.01 and behind <= 0.01)


def on_photographs(given: argparse.Namespace) -> bool:
    print("| | features | search | passes | Deletion | Insertion | mean share |\n|---|---|---|---|---|---|---|")
    cases = itertools.product(given.models, given.photographs or PHOTOGRAPHS[:1], given.sides)
    held = [against_rivals(*case, given.rivals) for case in cases]
    return all(held)


def on_bounds(given: argparse.Namespace) -> bool:
    print(
        "| photograph | Deletion | Insertion | the bound's largest share | its lead in mean share |"
        "\n|---|---|---|---|---|"
    )
    held = [against_the_bound(given.models[0], name) for name in given.photographs or PHOTOGRAPHS]
    return all(held)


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
    parser.add_argument("parts", nargs="*", choices=["exact", "networks", "rivals", "bounds"], help="all by default")
    parser.add_argument("--networks", type=int, default=40)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS), help="bounds takes the first")
    parser.add_argument("--photographs", nargs="+", choices=PHOTOGRAPHS, help="the cat for rivals, and all for bounds")
    parser.add_argument("--sides", nargs="+", type=int, choices=SIDES, default=SIDES, help="cells along one side")
    parser.add_argument("--rivals", nargs="+", default=[], help="by their titles; all by default")
    given = parser.parse_args()
    parts = {
        "exact": lambda: on_every_mask(20),
        "networks": lambda: on_networks(given.networks),
        "rivals": lambda: on_photographs(given),
        "bounds": lambda: on_bounds(given),
    }
    met = [parts[name]() for name in given.parts or parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
