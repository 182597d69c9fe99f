"""Times us and each peer in turn, on the same work, cores and precision, and checks that the answers agree."""

from __future__ import annotations

import argparse
import sys
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

import fast_device
import incompat
import language_models
import own_work
import passes
import peers
import plain_report
from harness import (
    DIGIT_MODEL,
    ROOT,
    Bench,
    Side,
    best_batch,
    difference,
    digits,
    photograph,
    saved,
    timed,
    timm_module,
)

DELETION, INSERTION = (f"{name}_infidelity:matrix=sampled" for name in ("deletion", "insertion"))


def demo_module() -> Any:
    sys.path.insert(0, str(ROOT / "tools/demo"))
    from train import network

    model = network().eval().requires_grad_(False)
    model.load_state_dict(torch.jit.load(DIGIT_MODEL).state_dict())
    return model


class Rows(Bench):
    """Each of ours is a call of the Python package on a live module, with all of its set-up."""

    @cached_property
    def scene(self) -> tuple[Any, Any, int]:
        """ResNet-18, the photograph and its class."""
        return timm_module(), *photograph()

    def on_resnet(self, method: str) -> Side:
        model, x, target = self.scene
        return timed(lambda: incompat.explain(model, x, method, target=target, returns="logits").values)

    @cached_property
    def batch(self) -> int:
        return best_batch(partial(peers.captum_infidelity, *self.scene, np.ones(49), np.ones((32, 49))))

    def scoring(self) -> None:
        model, x, target = self.scene
        pixel_maps = np.random.default_rng(0).normal(0, 1e-3, (10, *x.shape)).astype("f")
        phis = np.array([peers.cell_sums(values * x) for values in pixel_maps])

        def forms() -> list[incompat.Form]:
            probe = incompat.Probe(model, x, target=target, returns="logits")
            return [probe.measure(metric, 49) for metric in (DELETION, INSERTION)]

        for i, form in enumerate(forms()):
            form.save(f"{i}.npz")
        ours = timed(lambda: [form(phi) for form in forms() for phi in phis])

        def captum() -> list[float]:
            return [
                peers.captum_infidelity(model, x, target, phi, passes.masks_in(f"{i}.npz"), self.batch, i == 1)
                for i in (0, 1)
                for phi in phis
            ]

        work = "10 attributions on both infidelities, 49 draws"
        self.race(work, ours, {"Captum": (timed(captum), 15)})
        # Quantus chooses its own sets and has no insertion, so it runs twice. A form of those sets checks it.
        probe, sets = incompat.Probe(model, x), np.tri(49)
        form = incompat.Form.from_rows(sets, probe.values(np.ones(49)) - probe.values(1 - sets))
        quantus = timed(lambda: [peers.quantus_infidelity(model, x, target, values) for values in [*pixel_maps] * 2])
        self.race(
            work,
            ours,
            {"Quantus": (quantus, 15)},
            disagreement=lambda _, theirs: difference([*map(form, phis)], theirs[:10]),
        )

    def xplique(self) -> None:
        method = partial(peers.Xplique, *self.scene)
        batch = best_batch(lambda size: method("Rise", nb_samples=32, batch_size=size)())
        hsic = method("HsicAttributionMethod", nb_design=192, batch_size=batch)
        ours = f"hsic:width=median_output:divisor=p:masks={saved('hsic.npy', hsic.masks(192))}"
        self.race("hsic, 192 passes", self.on_resnet(ours), {"Xplique": (timed(hsic), 1.5)}, 1e-2)
        sobol = method("SobolAttributionMethod", nb_design=4, batch_size=batch)
        ours = f"sobol:variance=first:masks={saved('sobol.npy', sobol.masks(8))}"
        self.race("sobol, 204 passes", self.on_resnet(ours), {"Xplique": (timed(sobol), 1.5)}, 1e-2)
        # Its masks cannot be set, so the two are compared where they settle: on a digit, with many more.
        theirs = peers.Xplique(demo_module(), digits()[3], 3, "Rise", nb_samples=20_000, batch_size=100)()
        error = difference(incompat.explain(DIGIT_MODEL, digits()[3], "rise:samples=20000:divide=observed").raw, theirs)
        rise = timed(method("Rise", nb_samples=192, batch_size=batch))
        self.race(
            "rise, 192 passes",
            self.on_resnet("rise:samples=192"),
            {"Xplique": (rise, 1.5)},
            0.05,
            lambda *_: error,
        )

    def captum(self) -> None:
        method = partial(peers.captum_map, *self.scene)
        windows = {"sliding_window_shapes": (3, 32, 32), "strides": (3, 32, 32), "perturbations_per_eval": self.batch}
        occlusion = timed(lambda: method("Occlusion", **windows)[0, ::32, ::32])
        self.race("occlusion, 49 passes", self.on_resnet("occlusion"), {"Captum": (occlusion, 1.3)})

        cells = peers.cells_of(self.scene[1])[None, None]
        shap = timed(lambda: method("KernelShap", feature_mask=cells, n_samples=192, perturbations_per_eval=self.batch))
        many = {
            "feature_mask": peers.cells_of(digits()[3])[None, None],
            "n_samples": 20_000,
            "perturbations_per_eval": 500,
        }
        theirs = peers.captum_map(demo_module(), digits()[3], 3, "KernelShap", **many)[0, ::4, ::4]
        error = difference(incompat.explain(DIGIT_MODEL, digits()[3], "kernel_shap:samples=20000"), theirs)
        self.race(
            "kernel_shap, 192 passes",
            self.on_resnet("kernel_shap:samples=192"),
            {"Captum": (shap, 1.3)},
            0.05,
            lambda *_: error,
        )

        batch = best_batch(lambda size: method("IntegratedGradients", n_steps=16, internal_batch_size=size), (4, 8, 16))
        path = timed(lambda: peers.cell_sums(method("IntegratedGradients", n_steps=50, internal_batch_size=batch)))
        self.race(
            "integrated_gradients, 50 steps",
            self.on_resnet("integrated_gradients:rule=gauss_legendre"),
            {"Captum": (path, 1.3)},
            1e-2,
        )

    def hsic(self) -> None:
        from xplique.attributions.global_sensitivity_analysis import BinaryEstimator

        masks = np.random.default_rng(0).integers(0, 2, (1536, 49)).astype("f")
        logits = incompat.Probe(DIGIT_MODEL, digits()[3]).values(masks)
        estimator = partial(BinaryEstimator(), masks.reshape(-1, 7, 7, 1), logits.astype("f"), 1536)

        def ours() -> Any:
            hsic = incompat.Hsic(masks, logits, output_width=np.median(logits))
            hsic.interactions()
            return hsic.effects()

        theirs = timed(lambda: np.asarray(estimator()) * 1536 / 1535**2)
        self.race("HSIC's arithmetic, 1,536 masks, all pairs", timed(ours), {"Xplique, effects alone": (theirs, 100)})

    def demo(self) -> None:
        def ours() -> list[float]:
            report = incompat.report(demo_module(), digits(), scores="none", returns="logits", progress=False)
            return [pair["mean"] for pair in report.data["summary"]["pairs"]]

        theirs = timed(partial(plain_report.mean_relative_indices, demo_module(), digits()))
        work = "default metrics and methods, demo model, 100 inputs"
        self.race(work, timed(ours), {"batched PyTorch and NumPy": (theirs, 2)}, 0.05)


GROUPS = {
    "live": passes.live,
    "tool": passes.by_tool,
    "others": passes.others,
    "chains": passes.chains,
    "kernels": passes.kernels,
    "bf16": passes.short_floats,
    "report": passes.report,
    "memory": passes.memory,
    "algebra": own_work.algebra,
    "inputs": own_work.each_input,
    "device": fast_device.stand_in,
    "workers": fast_device.workers,
    "road": fast_device.road,
    "language": language_models.masks,
    "demo": Rows.demo,
    "scoring": Rows.scoring,
    "captum": Rows.captum,
    "xplique": Rows.xplique,
    "hsic": Rows.hsic,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", choices=list(GROUPS), help="all by default")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    rows = Rows(arguments.repeats)
    print("| work | against | ours | theirs | ratio | aim | answers differ by |\n|---|---|---|---|---|---|---|")
    for group in arguments.groups or GROUPS:
        run: Any = GROUPS[group]
        run(rows)
    return int(rows.disagreed)


if __name__ == "__main__":
    sys.exit(main())
