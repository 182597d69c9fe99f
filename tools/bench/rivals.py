"""Other searches for an order that is good on Deletion and Insertion. Each is given the passes that ours spent."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

PASSES_FOR_GRADIENT = 4

# So few features have so many sets in common that a beam can try them all within our budget.
FEW_FEATURES = 20


class Arena:
    """A game with a budget. `weights` are on Deletion and Insertion, and a rival maximises their sum.

    `values` maps masks to probabilities. `slopes` maps soft masks to log-odds and their gradients.
    """

    def __init__(
        self, values: Callable[[Any], Any], slopes: Callable[[Any], Any] | None, d: int, weights: Any, budget: int
    ) -> None:
        self._values, self._slopes, self.d, self.budget = values, slopes, d, budget
        self.steps = min(d, 100)
        self.sizes = np.arange(self.steps + 1) * d // self.steps
        self.weights = weights
        self.sides = np.flatnonzero(weights)
        self.spent = 0
        self._seen: dict[bytes, float] = {}

    @property
    def spare(self) -> int:
        """The passes that are left once the result has been scored, which our search also pays for."""
        return self.budget - self.spent - self.steps * len(self.sides)

    def earned(self, tops: Any) -> Any:
        """What each top set adds to the weighted sum. A mask is paid for once."""
        total = np.zeros(len(tops))
        for side in self.sides:
            masks = tops if side else ~tops
            keys = [np.packbits(mask).tobytes() for mask in masks]
            if fresh := {key: mask for key, mask in zip(keys, masks, strict=True) if key not in self._seen}:
                self._seen.update(zip(fresh, self._values(np.array(list(fresh.values()), float)), strict=True))
                self.spent += len(fresh)
            total += self.weights[side] * np.array([self._seen[key] for key in keys])
        return total

    def slopes(self, tops: Any) -> tuple[Any, Any]:
        """The log-odds on each side, and their gradients. A large one always speaks for a place in the top set."""
        assert self._slopes is not None
        self.spent += PASSES_FOR_GRADIENT * len(self.sides)
        log_odds, gradients = self._slopes(np.array([1 - tops, tops])[self.sides])
        return log_odds, gradients

    def tops(self, order: Any) -> Any:
        return np.argsort(order) < self.sizes[:, None]

    def areas(self, order: Any) -> Any:
        tops = self.tops(order)
        return np.array([np.trapezoid(self._values(1.0 * masks), self.sizes / self.d) for masks in (~tops, tops)])


def gradient_order(arena: Arena) -> Any:
    """Each step moves the features whose gradients, scaled to unit length, are largest in sum."""
    order: list[int] = []
    top = np.zeros(arena.d)
    for size in arena.sizes[1:]:
        gradients = arena.slopes(top)[1]
        pull = (gradients / np.linalg.norm(gradients, axis=1, keepdims=True)).sum(0)
        order += np.argsort(-np.where(top, -np.inf, pull))[: size - len(order)].tolist()
        top[order] = 1
    return np.array(order)


def soft_masks(arena: Arena) -> Any:
    """Adam on a key for each feature, through sigmoid masks at random steps that harden as it goes.

    It follows the log-odds wherever a probability is still to be won, since its own gradient vanishes there.
    """
    rng = np.random.default_rng(0)
    keys, mean, square = 0.01 * rng.normal(size=arena.d), np.zeros(arena.d), np.zeros(arena.d)
    rounds = arena.spare // (PASSES_FOR_GRADIENT * len(arena.sides))
    for turn in range(1, rounds + 1):
        softness = 0.5 * 0.1 ** (turn / rounds) * min(1, (784 / arena.d) ** 0.25)
        size = arena.sizes[int(arena.steps ** rng.random())]  # the early steps decide most
        top = expit((keys - np.partition(keys, -size - 1)[-size - 1]) / softness)
        log_odds, gradients = arena.slopes(top)
        to_win = np.abs(arena.weights[arena.sides]) * expit(np.where(arena.sides, -log_odds, log_odds) / 2)
        pull = to_win @ gradients * (top * (1 - top) + 0.01)
        mean, square = 0.8 * mean + 0.2 * pull, 0.99 * square + 0.01 * pull**2
        keys += 0.1 * 0.3 ** (turn / rounds) * mean / (np.sqrt(square / (1 - 0.99**turn)) + 1e-12)
    return np.argsort(-keys)


def beam(arena: Arena, start: Any, width: int) -> Any:
    """Grows the top set by one step at a time, and keeps the `width` best ways. A width of 1 is greedy search.

    Each way tries as many runs of `start` as the budget allows, from the first that are left.
    """
    ways: list[tuple[float, list[int]]] = [(0.0, [])]
    for step, count in enumerate(np.diff(arena.sizes)):
        choices = max(1, (arena.budget - arena.spent) // ((arena.steps - step) * len(ways) * len(arena.sides)))
        choices = choices if arena.d > FEW_FEATURES else arena.d
        moves = []
        for sum_, order in ways:
            rest = start[~np.isin(start, order)].tolist()
            moves += [
                (sum_, order + rest[i * count : (i + 1) * count]) for i in range(min(choices, len(rest) // count))
            ]
        tops = np.array([np.isin(np.arange(arena.d), order) for _, order in moves])
        best: dict[bytes, tuple[float, list[int]]] = {}
        for top, (sum_, order), more in zip(tops, moves, arena.earned(tops), strict=True):
            best[top.tobytes()] = max(best.get(top.tobytes(), (-np.inf, order)), (sum_ + more, order))
        ways = sorted(best.values(), reverse=True)[:width]
    return np.array(ways[0][1])


def annealing(arena: Arena, start: Any) -> Any:
    """Moves a step's worth of features a few steps, and keeps a loss with a chance that falls as it goes."""
    rng = np.random.default_rng(0)
    order, best = start, start
    value = to_beat = arena.earned(arena.tops(order)).sum()
    run = arena.d // arena.steps
    for _ in range(20 * arena.budget):
        if arena.spare <= 0:
            break
        first = int(rng.random() ** 2 * (arena.d - run))  # the early steps decide most
        place = np.clip(first + run * rng.choice([-1, 1]) * rng.geometric(0.25), 0, arena.d - run)
        moved = np.insert(np.delete(order, np.s_[first : first + run]), place, order[first : first + run])
        new = arena.earned(arena.tops(moved)).sum()
        if new - value > 0.05 * max(0, arena.spare) / arena.budget * np.log(rng.random()):
            order, value = moved, new
        if value > to_beat:
            best, to_beat = order, value
    return best
