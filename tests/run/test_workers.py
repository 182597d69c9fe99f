"""Several inputs at once, from Python and from both tools."""

import contextvars
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import torch
from torch import nn

import incompat
from helpers import DIGIT_MODEL, DIGITS, report_in, saved, tool

SMALL = {"samples": 128, "search": 256, "progress": False}


def results(report):
    return report.data["inputs"], report.data["summary"]


@pytest.fixture
def two_threads():
    """The rounding of BLAS and of PyTorch depends on their threads, which the workers must leave as they are."""
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("two_threads")
def test_a_default_report_is_the_same_for_any_number():
    x = DIGITS[[0, 1, 1, 2]]  # an input must not take over the shared activations of an equal one
    one, *others = (results(incompat.report(DIGIT_MODEL, x, workers=n, progress=False)) for n in (1, 2, 8, None))
    assert all(other == one for other in others)


@pytest.mark.usefixtures("two_threads")
def test_so_is_one_with_a_head_in_pytorch_and_random_functions_of_the_users():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 16, 3, padding=1), nn.ReLU(), nn.GELU()
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16 * 26 * 26, 3))
    x = np.random.default_rng(0).random((4, 3, 28, 28), np.float32)

    def noisy(probe):
        return probe.values(np.eye(49)) + torch.rand(49).numpy()

    options = {"methods": ["smoothgrad:samples=8", noisy], "scores": "deletion_auc,insertion_auc,model_randomisation"}
    one, four = (results(incompat.report(model, x, workers=n, **options, **SMALL)) for n in (1, 4))
    assert one == four


def test_the_model_runs_on_the_callers_thread_and_may_keep_or_overwrite_its_batches():
    setting, seen, kept = contextvars.ContextVar("setting", default="lost"), set(), []
    weights = np.random.default_rng(0).normal(size=12)

    def model(batch):
        seen.add((threading.get_ident(), setting.get()))
        outputs = np.tanh(batch @ weights)
        if len(kept) < 50:
            kept.append((batch, batch.copy()))
        else:
            batch[:] = np.nan
        return outputs

    setting.set("the caller's")
    x = np.random.default_rng(1).random((6, 12), np.float32)
    found = incompat.report(model, x, workers=3, returns="values", **SMALL)
    assert seen == {(threading.get_ident(), "the caller's")}
    assert all(np.array_equal(batch, copy) for batch, copy in kept)
    expected = incompat.report(lambda batch: np.tanh(batch @ weights), x, workers=1, returns="values", **SMALL)
    assert results(found) == results(expected)


def test_games_take_turns_too():
    order = []

    def game(i):
        weights = np.random.default_rng(i).normal(size=14)
        return incompat.Game(lambda kept: order.append(i) or np.tanh(kept @ weights), 14)

    one = incompat.report([game(i) for i in range(4)], workers=1, **SMALL)
    assert order == sorted(order)
    order.clear()
    assert results(incompat.report([game(i) for i in range(4)], workers=4, **SMALL)) == results(one)
    assert order != sorted(order)


@pytest.mark.usefixtures("two_threads")
def test_by_default_an_input_is_added_only_while_the_model_is_idle():
    def overlaps(seconds_in_model, **options):
        order = []

        def game(i):
            weights = np.random.default_rng(i).normal(size=49)

            def values(kept):
                order.append(i)
                time.sleep(seconds_in_model)
                return np.tanh(kept @ weights / 7)

            return incompat.Game(values, 49)

        incompat.report([game(i) for i in range(3)], progress=False, **options)
        return order != sorted(order)

    assert overlaps(0)
    assert not overlaps(0.03, methods="occlusion", metrics="sparsity", search=0)


@pytest.fixture
def heeding_ctrl_c():
    """A shell starts a job in the background with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("heeding_ctrl_c")
def test_ctrl_c_ends_every_worker_and_the_same_call_resumes():
    weights, calls = np.random.default_rng(0).normal(size=16), []

    def model(batch):
        calls.append(len(batch))
        if len(calls) == interrupt_at:
            signal.raise_signal(signal.SIGINT)
        return np.tanh(batch @ weights)

    x = np.random.default_rng(1).random((10, 16))
    options = {"returns": "values", "workers": 3, **SMALL}
    interrupt_at = 0
    whole = incompat.report(model, x, **options)
    count, interrupt_at = len(calls), len(calls) * 2 // 3
    calls.clear()
    with pytest.raises(KeyboardInterrupt):
        incompat.report(model, x, out="run", **options)
    assert len(calls) == interrupt_at
    assert results(incompat.report(model, x, out="run", **options)) == results(whole)
    assert len(calls) - interrupt_at < count * 0.8


def test_both_tools_take_the_number():
    words = ["report", "--model", DIGIT_MODEL, "--input", saved("x.npy", DIGITS[:3]), "--samples", 128, "--search", 256]
    for workers in (1, 3):
        tool(*words, "--workers", workers, "--out", f"native-{workers}")
        command = [sys.executable, "-m", "incompat", *words, "--workers", workers, "--out", f"python-{workers}"]
        subprocess.run(list(map(str, command)), check=True, capture_output=True, timeout=120)
    for host in ("native", "python"):
        assert report_in(f"{host}-1")["inputs"] == report_in(f"{host}-3")["inputs"]


@pytest.mark.parametrize("workers", [0, -2, 1.5, "many", 10**6])
def test_a_number_that_makes_no_sense_is_refused(workers):
    with pytest.raises(incompat.InvalidInput, match="`workers`"):
        incompat.report(lambda batch: batch.sum(1), np.ones((2, 3)), workers=workers)
