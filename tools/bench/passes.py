"""The cost of a masked pass: beside plain loops, Captum, and other runtimes' convolutions."""

from __future__ import annotations

import copy
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import incompat
import peers
from harness import (
    Bench,
    Timed,
    best_batch,
    difference,
    export_resnet,
    further,
    photograph,
    saved,
    timed,
    timm_module,
    tool,
)

DELETION = "deletion_infidelity:matrix=sampled"
PHI = np.random.default_rng(0).normal(0, 0.05, 49)
OTHERS = {
    "ResNet-50": "resnet50",
    "MobileNetV2": "mobilenetv2_100",
    "MobileNetV3": "mobilenetv3_large_100",
    "ViT-S": "vit_small_patch16_224",
}


def masks_in(path: str | Path) -> Any:
    return np.unpackbits(np.load(path)["draw_masks"], axis=1, count=49, bitorder="little")


def loop(model: Callable[[Any], Any], x: Any, target: int, kept: Any, batch: int) -> Any:
    """The target's output for each row of `kept`, as anyone would write it."""
    whole, cells = torch.tensor(x), peers.cells_of(x)
    with torch.inference_mode():
        parts = torch.tensor(kept, dtype=torch.float32).split(batch)
        return np.concatenate([model(part[:, None, cells] * whole)[:, target] for part in parts])


def _against_loop(bench: Bench, work: str, model: Any, draws: int, aim: float) -> None:
    x, target = photograph()

    def ours() -> incompat.Form:
        return incompat.Probe(model, x, target=target, returns="logits").measure(DELETION, draws)

    ours().save("form.npz")
    kept = np.vstack([np.ones(49), 1 - masks_in("form.npz")])
    plain = partial(loop, model, x, target)
    bench.race(
        f"infidelity on a live {work}, {draws} draws",
        timed(ours),
        {"a plain batched loop": (timed(partial(plain, kept, best_batch(partial(plain, kept[:32])))), aim)},
        1e-4,
        lambda form, values: difference(form.b, (1 - kept[1:]).T @ (values[0] - values[1:]) / draws),
    )


def _against_hooked(bench: Bench) -> None:
    """What PyTorch's private dispatch mode gains. It is not used on a module with a hook, which stays in PyTorch."""
    (x, target), kept = photograph(), np.random.default_rng(0).random((64, 49)) < 0.5
    model, hooked = timm_module(), timm_module()
    hooked.register_forward_hook(lambda *_: None)

    def ours(module: Any) -> Any:
        return incompat.Probe(module, x, target=target, returns="logits").values(kept)

    in_pytorch = {"ours with the trunk left in PyTorch": (timed(partial(ours, hooked)), 1.2)}
    bench.race(f"{len(kept)} masks on a live ResNet-18", timed(partial(ours, model)), in_pytorch, 1e-4)


def live(bench: Bench) -> None:
    _against_loop(bench, "ResNet-18", timm_module(), 384, 2.1)
    _against_hooked(bench)


def others(bench: Bench) -> None:
    for name, architecture in OTHERS.items():
        _against_loop(bench, name, timm_module(architecture), 384, 1)


def chains(bench: Bench) -> None:
    """Masks that lose one cell at a time, as a deletion curve's do. Shuffled, they share only their early layers."""
    (x, target), model, rng = photograph(), timm_module(), np.random.default_rng(0)
    kept = np.vstack([np.tri(49)[-2::-1, rng.permutation(49)] for _ in range(8)])
    order = rng.permutation(len(kept))

    def ours(masks: Any) -> Any:
        return incompat.Probe(model, x, target=target, returns="logits").values(masks)

    plain = partial(loop, model, x, target)
    bench.race(
        f"8 deletion chains on a live ResNet-18, {len(kept)} masks",
        timed(partial(ours, kept)),
        {
            "a plain batched loop": (timed(partial(plain, kept, best_batch(partial(plain, kept[:32])))), 2.1),
            "ours on the same masks, shuffled": (timed(lambda: ours(kept[order])[np.argsort(order)]), 1.2),
        },
        1e-4,
    )


def short_floats(bench: Bench) -> None:
    """Only on a processor with bf16 instructions. The answers differ by what bf16 rounds away."""
    if not torch.cpu._is_avx512_bf16_supported():
        return
    (x, target), kept = photograph(), np.random.default_rng(0).random((192, 49)) < 0.5

    def ours(model: Any, precision: str) -> Any:
        return incompat.Probe(model, x, target=target, returns="logits", precision=precision).values(kept)

    for name, model in {"ResNet-18": timm_module(), "ViT-S": timm_module(OTHERS["ViT-S"])}.items():
        in_fp32 = {"ours in fp32": (timed(partial(ours, model, "fp32")), 1.0)}
        bench.race(f"{len(kept)} masks on a live {name} in bf16", timed(partial(ours, model, "bf16")), in_fp32, 0.1)


def by_tool(bench: Bench) -> None:
    x, target = photograph()
    model, few, many = timm_module(), 128, 512
    words = ["report", "--model", export_resnet()[0], "--input", saved("x.npy", x), "--out", "out", "--overwrite"]
    words += [
        "--metrics",
        DELETION,
        "--methods",
        "none",
        "--attribution",
        f"phi={saved('phi.npy', PHI)}",
        "--save-forms",
    ]
    tool(*words, "--samples", many)()
    sets = masks_in(next(Path("out/forms").rglob("*.npz")))
    captum = partial(peers.captum_infidelity, model, x, target, PHI)
    batch = best_batch(partial(captum, sets[:32]))

    def disagreement(printed: bytes, theirs: float) -> float:
        return difference(json.loads(printed)["inputs"][0]["methods"][0]["scores"][DELETION], theirs)

    bench.race(
        f"infidelity through the tool, {many - few} further passes",
        further(*(tool(*words, "--json", "--samples", count) for count in (few, many))),
        {"Captum": (further(*(timed(partial(captum, sets[:count], batch)) for count in (few, many))), 3.3)},
        1e-4,
        disagreement,
    )


def kernels(bench: Bench) -> None:
    """On masks that keep features in part, which share nothing."""
    import onnxruntime

    (x, target), model = photograph(), timm_module()
    example, rng = torch.tensor(x[None]), np.random.default_rng(0)
    torch.onnx.export(model, (example,), "resnet18.onnx", input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession("resnet18.onnx", options)
    jit: Any = torch.jit
    runtimes = {
        "oneDNN, frozen and in its own layout": jit.optimize_for_inference(jit.trace(copy.deepcopy(model), example)),
        "ONNX Runtime, fully optimised": lambda batch: session.run(None, {"x": batch.numpy()})[0],
    }
    probe, kept = incompat.Probe(model, x, target=target, returns="logits"), rng.random((128, 49))
    probe.values(kept)

    def ours() -> Timed:
        kept[:] = rng.random(kept.shape)  # the probe remembers the last ones
        return timed(lambda: probe.values(kept))()

    theirs = {}
    for name, run in runtimes.items():
        plain = partial(loop, run, x, target)
        theirs[name] = timed(partial(plain, kept, best_batch(partial(plain, kept[:32]), (1, 4, 8, 16, 32)))), 1.2
    bench.race("128 whole passes of ResNet-18", ours, theirs, 1e-4)


def _peak_megabytes(program: str) -> float:
    start = "import numpy as np, incompat, harness, passes; m = harness.timm_module(); x = np.load('x.npy'); "
    # Not getrusage, whose peak a new process inherits from its parent.
    end = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    here = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); "
    return int(subprocess.check_output([sys.executable, "-c", here + start + program + end])) / 1000


def memory(_: Bench) -> None:
    saved("x.npy", photograph()[0])
    ours = _peak_megabytes("incompat.Probe(m, x).measure('deletion_infidelity', 2048)")
    plain = _peak_megabytes("passes.loop(m, x, 0, np.ones((64, 49)), 8)")
    print(
        f"| peak memory for 2,048 draws on ResNet-18 | a plain loop, batch 8 | {ours:.0f} MB | {plain:.0f} MB | | | |"
    )


def report(bench: Bench) -> None:
    (x, target), model = photograph(), timm_module()
    ours = timed(lambda: incompat.report(model, x, returns="logits", progress=False))()
    passes = ours.answer.data["inputs"][0]["forward_passes"]
    plain = timed(partial(loop, model, x, target, np.ones((256, 49)), 8))().seconds * passes / 256
    bench.row(f"a default report, {passes:,} passes", "a plain loop's time for as many", [ours.seconds], [plain], 2, "")
