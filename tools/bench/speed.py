"""Times us and each peer in turn, on the same work, cores and precision, and checks that the answers agree."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg
import torch

import incompat
import peers
import plain_report
from harness import DIGIT_MODEL, ROOT, Bench, best_batch, difference, digits, export_resnet, peer, saved

DELETION, INSERTION = (f"{name}_infidelity:matrix=sampled" for name in ("deletion", "insertion"))
CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()


def demo_module() -> Any:
    sys.path.insert(0, str(ROOT / "tools/demo"))
    from train import network

    model = network().eval().requires_grad_(False)
    model.load_state_dict(torch.jit.load(DIGIT_MODEL).state_dict())
    return model


def resnet_module() -> Any:
    import timm

    return timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval().requires_grad_(False)


def masks_in(path: str) -> Any:
    return np.unpackbits(np.load(path)["draw_masks"], axis=1, count=49, bitorder="little")


class Rows(Bench):
    @cached_property
    def scene(self) -> tuple[Any, Any, int]:
        """ResNet-18, the photograph and its class."""
        probe = incompat.Probe(*export_resnet())
        saved("x.npy", probe.input)
        self.on_resnet(method="integrated_gradients:steps=2")()  # loading is timed on neither side
        return resnet_module(), probe.input.astype("f"), probe.target

    def on_resnet(self, **job: Any) -> Any:
        return self.ours(model="resnet18.pt", input="x.npy", **job)

    @cached_property
    def batch(self) -> int:
        return best_batch(partial(peers.captum_infidelity, *self.scene, np.ones(49), np.ones((32, 49))))

    def infidelity(self) -> None:
        model, x, target = self.scene
        phi = np.random.default_rng(0).normal(0, 0.05, (1, 49))
        job = {"metrics": [DELETION], "samples": 192, "maps": saved("maps.npy", phi)}
        self.on_resnet(**job, forms={DELETION: "form.npz"})()
        sets, tuned = masks_in("form.npz"), resnet_module().to(memory_format=torch.channels_last)

        def loop(sets: Any, batch: int) -> Any:
            kept, whole, cells = torch.tensor(1 - np.vstack([0 * sets[0], sets])), torch.tensor(x), peers.cells_of(x)
            with torch.inference_mode():
                batches = (
                    (part[:, None, cells] * whole).contiguous(memory_format=torch.channels_last)
                    for part in kept.split(batch)
                )
                values = torch.cat([tuned(inputs)[:, target] for inputs in batches]).numpy()
            return np.mean((sets @ phi[0] - values[0] + values[1:]) ** 2)

        captum = peer(partial(peers.captum_infidelity, model, x, target, phi[0], sets, self.batch))
        by_loop = peer(partial(loop, sets, best_batch(partial(loop, sets[:31]))))
        self.race(
            "infidelity, 192 draws",
            self.on_resnet(**job),
            {"Captum": (captum, 2.2), "tuned PyTorch loop": (by_loop, 1.25)},
        )
        if {"avx512_bf16", "amx_bf16", "bf16"}.isdisjoint(CPU_FLAGS):
            print("| the same in bf16 | Captum, fp32 | not run: this CPU has no bf16 | | | 3.5× | |")
            return
        short = self.on_resnet(**job, precision="bf16")
        short()
        self.race("the same in bf16", short, {"Captum, fp32": (captum, 3.5)}, 0.2)

    def scoring(self) -> None:
        model, x, target = self.scene
        pixel_maps = np.random.default_rng(0).normal(0, 1e-3, (10, *x.shape)).astype("f")
        phis = np.array([peers.cell_sums(values * x) for values in pixel_maps])
        job = {"metrics": [DELETION, INSERTION], "samples": 49, "maps": saved("maps.npy", phis)}
        self.on_resnet(**job, forms={DELETION: "0.npz", INSERTION: "1.npz"})()

        def captum() -> list[float]:
            return [
                peers.captum_infidelity(model, x, target, phi, masks_in(f"{i}.npz"), self.batch, i == 1)
                for i in (0, 1)
                for phi in phis
            ]

        work = "10 attributions on both infidelities, 49 draws"
        self.race(work, self.on_resnet(**job), {"Captum": (peer(captum), 15)})
        # Quantus chooses its own sets and has no insertion, so it runs twice. A form of those sets checks it.
        probe, sets = incompat.Probe(model, x), np.tri(49)
        form = incompat.Form.from_rows(sets, probe.values(np.ones(49)) - probe.values(1 - sets))
        quantus = peer(lambda: [peers.quantus_infidelity(model, x, target, values) for values in [*pixel_maps] * 2])
        self.race(
            work,
            self.on_resnet(**job),
            {"Quantus": (quantus, 15)},
            disagreement=lambda _, theirs: difference([*map(form, phis)], theirs[:10]),
        )

    def xplique(self) -> None:
        method = partial(peers.Xplique, *self.scene)
        batch = best_batch(lambda size: method("Rise", nb_samples=32, batch_size=size)())
        hsic = method("HsicAttributionMethod", nb_design=192, batch_size=batch)
        ours = f"hsic:width=median_output:divisor=p:masks={saved('hsic.npy', hsic.masks(192))}"
        self.race("hsic, 192 passes", self.on_resnet(method=ours), {"Xplique": (peer(hsic), 1.5)}, 1e-2)
        sobol = method("SobolAttributionMethod", nb_design=4, batch_size=batch)
        ours = f"sobol:variance=first:masks={saved('sobol.npy', sobol.masks(8))}"
        self.race("sobol, 204 passes", self.on_resnet(method=ours), {"Xplique": (peer(sobol), 1.5)}, 1e-2)
        # Its masks cannot be set, so the two are compared where they settle: on a digit, with many more.
        theirs = peers.Xplique(demo_module(), digits()[3], 3, "Rise", nb_samples=20_000, batch_size=100)()
        error = difference(incompat.explain(DIGIT_MODEL, digits()[3], "rise:samples=20000:divide=observed").raw, theirs)
        rise = peer(method("Rise", nb_samples=192, batch_size=batch))
        self.race(
            "rise, 192 passes",
            self.on_resnet(method="rise:samples=192"),
            {"Xplique": (rise, 1.5)},
            0.05,
            lambda *_: error,
        )

    def captum(self) -> None:
        method = partial(peers.captum_map, *self.scene)
        windows = {"sliding_window_shapes": (3, 32, 32), "strides": (3, 32, 32), "perturbations_per_eval": self.batch}
        occlusion = peer(lambda: method("Occlusion", **windows)[0, ::32, ::32])
        self.race("occlusion, 49 passes", self.on_resnet(method="occlusion"), {"Captum": (occlusion, 1.3)})

        cells = peers.cells_of(self.scene[1])[None, None]
        shap = peer(lambda: method("KernelShap", feature_mask=cells, n_samples=192, perturbations_per_eval=self.batch))
        many = {
            "feature_mask": peers.cells_of(digits()[3])[None, None],
            "n_samples": 20_000,
            "perturbations_per_eval": 500,
        }
        theirs = peers.captum_map(demo_module(), digits()[3], 3, "KernelShap", **many)[0, ::4, ::4]
        error = difference(incompat.explain(DIGIT_MODEL, digits()[3], "kernel_shap:samples=20000"), theirs)
        self.race(
            "kernel_shap, 192 passes",
            self.on_resnet(method="kernel_shap:samples=192"),
            {"Captum": (shap, 1.3)},
            0.05,
            lambda *_: error,
        )

        batch = best_batch(lambda size: method("IntegratedGradients", n_steps=16, internal_batch_size=size), (4, 8, 16))
        path = peer(lambda: peers.cell_sums(method("IntegratedGradients", n_steps=50, internal_batch_size=batch)))
        self.race(
            "integrated_gradients, 50 steps",
            self.on_resnet(method="integrated_gradients:rule=gauss_legendre"),
            {"Captum": (path, 1.3)},
            1e-2,
        )

    def algebra(self) -> None:
        rng = np.random.default_rng(0)
        masks = rng.random((8192, 2048)) < 0.2
        floats = masks.astype("f")
        aim = 6 if "avx512_vpopcntdq" in CPU_FLAGS else 1.5
        gram = peer(lambda: (floats.T @ floats)[5])
        self.race(
            "Gram of 8,192 masks, d = 2,048",
            self.ours(masks=saved("masks.npy", masks)),
            {"NumPy float32": (gram, aim)},
            0,
        )
        A = np.array([G.T @ G for G in (floats, rng.normal(size=floats.shape))]) / len(floats)
        b = rng.normal(size=(2, 2048))

        def terms(solve: Callable[[Any, Any], Any]) -> Any:
            index = b[0] @ solve(A[0], b[0]) + b[1] @ solve(A[1], b[1]) - b.sum(0) @ solve(A.sum(0), b.sum(0))
            values, vectors = scipy.linalg.eigh(A[0], A[1])
            parts = (b[0] @ vectors - values * (b[1] @ vectors)) ** 2 / (values * (1 + values))
            return parts * index / parts.sum()

        printed = peer(lambda: terms(lambda M, v: np.linalg.pinv(M) @ v))
        tuned = peer(lambda: terms(lambda M, v: scipy.linalg.cho_solve(scipy.linalg.cho_factor(M), v)))
        ours = self.ours(A=saved("A.npy", A), b=saved("b.npy", b))
        self.race(
            "index and all modes, d = 2,048",
            ours,
            {"the printed formulas in NumPy": (printed, 10), "SciPy, Cholesky and eigh": (tuned, 1.3)},
            1e-6,
        )

    def hsic(self) -> None:
        from xplique.attributions.global_sensitivity_analysis import BinaryEstimator

        masks = np.random.default_rng(0).integers(0, 2, (1536, 49)).astype("f")
        logits = incompat.Probe(DIGIT_MODEL, digits()[3]).values(masks)
        estimator = partial(BinaryEstimator(), masks.reshape(-1, 7, 7, 1), logits.astype("f"), 1536)
        ours = self.ours(masks=saved("masks.npy", masks), outputs=saved("outputs.npy", logits), width=np.median(logits))
        theirs = peer(lambda: np.asarray(estimator()) * 1536 / 1535**2)
        self.race("HSIC's arithmetic, 1,536 masks, all pairs", ours, {"Xplique, effects alone": (theirs, 100)})

    def demo(self) -> None:
        def disagreement(_: Any, theirs: Any) -> float:
            return difference(
                [pair["mean"] for pair in json.loads(Path("out/report.json").read_text())["summary"]["pairs"]], theirs
            )

        ours = self.ours(model=str(DIGIT_MODEL), input=saved("digits.npy", digits()), out="out", scores=["none"])
        theirs = peer(partial(plain_report.mean_relative_indices, demo_module(), digits()))
        self.race(
            "default metrics and methods, demo model, 100 inputs",
            ours,
            {"batched PyTorch and NumPy": (theirs, 2)},
            0.05,
            disagreement,
        )

    def report(self) -> None:
        runs = [self.ours(model="resnet18.pt", input=export_resnet()[1], out="out")() for _ in range(self.repeats)]
        self.row(
            "default report",
            "its own model calls",
            [run.seconds for run in runs],
            [run.in_model for run in runs],
            0.95,
            "",
        )


def main() -> int:
    groups = ["algebra", "demo", "report", "infidelity", "captum", "scoring", "hsic", "xplique"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", choices=groups, help="all by default")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    rows = Rows(arguments.repeats)
    print("| work | against | ours | theirs | ratio | aim | answers differ by |\n|---|---|---|---|---|---|---|")
    for group in arguments.groups or groups:
        getattr(rows, group)()
    return int(rows.disagreed)


if __name__ == "__main__":
    sys.exit(main())
