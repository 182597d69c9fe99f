"""Time and memory as the features, the inputs and the workers grow."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

import incompat
from harness import DIGIT_MODEL, digits, export_resnet, saved


def report(model: object, x: str, *more: str, launch: tuple[str, ...] = ()) -> tuple[float, float]:
    """The tool's seconds, and its peak in megabytes."""
    words = [
        *launch,
        "incompat",
        "report",
        *(() if "--scores" in more else ("--scores", "none")),
        "--model",
        str(model),
        "--input",
        x,
        "--out",
        "out",
        "--overwrite",
        "--quiet",
    ]
    start = time.perf_counter()
    process = subprocess.Popen([*words, *more], stdout=subprocess.DEVNULL)
    peak = 0.0
    while process.poll() is None:
        peak = max(peak, peak_of(process.pid))
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return time.perf_counter() - start, peak


def peak_of(process: int) -> float:
    words = Path(f"/proc/{process}/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) / 1000 if "VmHWM:" in words else 0


def entries() -> None:
    model, photograph = export_resnet()
    seconds, peak = report(model, photograph, "--features", "entries", "--samples", "4096")
    count = json.loads(Path("out/report.json").read_text())["inputs"][0]["features"]
    print(f"ResNet-18, {count} features, 4096 draws: {seconds:.0f} s, {peak:.0f} MB")


def small_network() -> nn.Module:
    return nn.Sequential(nn.Conv2d(3, 8, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(128, 2))


def features() -> None:
    for width in (22, 220):
        x = np.random.default_rng(0).random((3, 224, width), np.float32)
        torch.jit.trace(small_network(), torch.tensor(x[None])).save("small.pt")
        print(
            "A small network, {} features: {:.1f} s, {:.0f} MB".format(
                x.size, *report("small.pt", saved("x.npy", x), "--features", "entries")
            )
        )


def inputs() -> None:
    for count in (40, 400):
        x = saved("x.npy", np.resize(digits(), (count, 1, 28, 28)))
        print("The demo model, {} inputs: {:.1f} s, {:.0f} MB".format(count, *report(DIGIT_MODEL, x)))
    usual = "deletion_auc,insertion_auc,deletion_correlation,insertion_correlation"
    x = saved("x.npy", digits()[:40])
    print("With the default scores, 40 inputs: {:.1f} s, {:.0f} MB".format(*report(DIGIT_MODEL, x, "--scores", usual)))


class Noise(Dataset[tuple[torch.Tensor, int]]):
    """Images of 3 × 224 × 224 that exist only while they are read: 1,000 would take 600 MB."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, position: int) -> tuple[torch.Tensor, int]:
        return torch.rand(3, 224, 224, generator=torch.Generator().manual_seed(position)), position % 2


def through_loader(count: int) -> None:
    start = time.perf_counter()
    incompat.report(
        small_network(),
        DataLoader(Noise(count), batch_size=16),
        returns="logits",
        methods="saliency,gradient_input,gradcam,random",
        scores="comprehensiveness,gini_sparseness,entropy",
        metrics="none",
        search=0,
        out=f"loader-{count}",
        overwrite=True,
        progress=False,
    ).table("paper")
    print(f"A loader of {count} images: {time.perf_counter() - start:.0f} s, {peak_of(os.getpid()):.0f} MB")


def loader() -> None:
    for count in (100, 1000):
        process = multiprocessing.get_context("spawn").Process(target=through_loader, args=(count,))
        process.start()
        process.join()


def ranks() -> None:
    launch = ("mpirun", *["--allow-run-as-root"] * (os.getuid() == 0), "-n")
    one, two = (
        report(DIGIT_MODEL, saved("x.npy", digits()), "--threads", "1", launch=(*launch, count))[0] for count in "12"
    )
    print(f"The demo model, 100 inputs, one thread each: one rank {one:.1f} s, two ranks {two:.1f} s, {one / two:.2f}×")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (features, inputs, loader, ranks, entries)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(parts), help="all by default")
    for name in parser.parse_args().parts or parts:
        parts[name]()
