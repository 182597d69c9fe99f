"""How busy a report keeps a fast device, and two cores. A stand-in that sleeps takes a GPU's place."""

from __future__ import annotations

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch

import incompat
from harness import DIGIT_MODEL, Bench, digits, saved, timed, tool
from own_work import NearlyFree

SECONDS_FOR_A_CALL, SECONDS_FOR_AN_INPUT = 3e-3, 1e-4

#: The batch that a GPU gets at 224×224. A CPU's 8 would keep the stand-in busy with little but the cost of its calls.
BATCH = 132


class StandIn(NearlyFree):
    """A device that serves one call at a time. Its backward passes are free.

    Its state belongs to the class, so that the time of a copy with other weights counts too.
    """

    turn = threading.Lock()
    busy = 0.0  # the seconds that it was asked to sleep; a late wake-up is not work

    def forward(self, x: torch.Tensor) -> Any:
        seconds = SECONDS_FOR_A_CALL + SECONDS_FOR_AN_INPUT * len(x)
        with StandIn.turn:
            time.sleep(seconds)
            StandIn.busy += seconds
        return super().forward(x)


def images(count: int) -> Any:
    return np.random.default_rng(0).random((count, 3, 224, 224), np.float32)


def stand_in(bench: Bench, count: int = 12) -> None:
    """The ratio is the share of the report's time for which the device is busy."""
    torch.manual_seed(0)
    options: dict[str, Any] = {"batch": BATCH, "returns": "logits", "progress": False}
    report = timed(partial(incompat.report, StandIn().eval(), images(count), **options))
    whole, busy = [], []
    for _ in range(bench.repeats):
        StandIn.busy = 0.0
        whole.append(report().seconds)
        busy.append(StandIn.busy)
    work = f"a default report on {count} inputs at 224×224, on the stand-in"
    bench.row(work, "the time that it is busy", whole, busy, 0.6, "")


def workers(bench: Bench) -> None:
    """Two processes that share nothing show what the two cores can give."""
    words = ["report", "--model", DIGIT_MODEL, "--input", saved("digits.npy", digits()), "--json", "--overwrite"]
    halves = [tool(*words, "--out", f"half-{i}", "--shard", f"{i}/2", threads=1) for i in (0, 1)]

    def side_by_side() -> Any:
        with ThreadPoolExecutor() as pool:
            return next(pool.map(lambda half: half().answer, halves))

    def differ(ours: bytes, theirs: bytes) -> float:
        entries = json.loads(ours)["inputs"]
        return float(any(entry not in entries for entry in json.loads(theirs)["inputs"]))

    peers = {
        "one worker on one thread": (tool(*words, "--out", "alone", "--workers", 1, threads=1), 1.7),
        "two processes, with half of the inputs each": (timed(side_by_side), 0.9),
    }
    work = "a default report on 100 inputs of the demo model, through the tool"
    bench.race(work, tool(*words, "--out", "chosen"), peers, 0, differ)


def road(bench: Bench) -> None:
    """Nearly all of the time goes to filling in the removed pixels."""
    torch.manual_seed(0)
    options: dict[str, Any] = {"features": "pixels", "methods": "gradient", "metrics": "sparsity", "search": 0}
    report = partial(incompat.report, NearlyFree().eval(), images(1), returns="logits", progress=False, **options)
    bench.alone("`road` on pixels at 224×224, one method, a nearly free model", timed(partial(report, scores="road")))
