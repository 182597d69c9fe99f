"""A paper's table beside Quantus, at equal settings: the whole of it, and each score alone.

Both sides get the demo's CNN as a live module, the same digits, and pixels as the features. Quantus gets Captum's maps,
made once for each method in whole batches, and calls Captum again where a score needs that.
"""

from __future__ import annotations

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import quantus
import torch
from captum import attr

from harness import DIGIT_MODEL, digits

sys.path.append(str(DIGIT_MODEL.parent))
from train import network

import incompat

vars(np).setdefault("trapz", np.trapezoid)  # which Quantus still calls

MODEL: Any = network().eval()
MODEL.load_state_dict(
    {name.removeprefix("model."): value for name, value in torch.jit.load(DIGIT_MODEL).state_dict().items()}
)
SHARED: dict[str, Any] = {"features": "pixels", "returns": "logits"}


@dataclass
class Pair:
    ours: str
    theirs: Callable[..., Any]


NOISE = {"nr_samples": 10, "lower_bound": 0.2}
TABLE = [
    Pair("faithfulness_correlation", partial(quantus.FaithfulnessCorrelation, return_aggregate=False)),
    Pair("faithfulness_estimate", quantus.FaithfulnessEstimate),
    Pair("pixel_flipping:ties=random", quantus.PixelFlipping),
    Pair("patch_infidelity:values=gradients", quantus.Infidelity),
    Pair("road:ties=random", quantus.ROAD),
    Pair("average_sensitivity:radius=0.2", partial(quantus.AvgSensitivity, **NOISE)),
    Pair("max_sensitivity:radius=0.2", partial(quantus.MaxSensitivity, **NOISE)),
    Pair("pointing_game", quantus.PointingGame),
    Pair("relevance_rank", quantus.RelevanceRankAccuracy),
    Pair("gini_sparseness", quantus.Sparseness),
    Pair("entropy", quantus.Complexity),
    Pair("model_randomisation", partial(quantus.MPRT, return_average_correlation=True)),
]


def gradcam(model: Any, x: torch.Tensor, y: torch.Tensor) -> Any:
    coarse = attr.LayerGradCam(model, model.relu2).attribute(x, target=y, relu_attributions=True)
    return attr.LayerAttribution.interpolate(coarse, (28, 28), "bilinear")


METHODS: dict[str, Callable[[Any, torch.Tensor, torch.Tensor], Any]] = {
    "gradient": lambda model, x, y: attr.Saliency(model).attribute(x, target=y, abs=False),
    "gradient_input": lambda model, x, y: attr.InputXGradient(model).attribute(x, target=y),
    "integrated_gradients:rule=gauss_legendre": lambda model, x, y: attr.IntegratedGradients(model).attribute(
        x, target=y, internal_batch_size=256
    ),
    "smoothgrad:samples=20": lambda model, x, y: (
        x * attr.NoiseTunnel(attr.Saliency(model)).attribute(x, nt_samples=20, stdevs=0.2, target=y, abs=False)
    ),
    "gradcam": gradcam,
    "occlusion": lambda model, x, y: attr.Occlusion(model).attribute(
        x, (1, 4, 4), (1, 4, 4), target=y, perturbations_per_eval=8
    ),
}


def by_captum(model: Any, inputs: Any, targets: Any, method: str, **_: Any) -> Any:
    x = torch.tensor(inputs, dtype=torch.float32, requires_grad=True)
    return METHODS[method](model, x, torch.as_tensor(targets)).detach().float().numpy()


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    time.sleep(0.3)  # idle OpenMP threads spin for a while
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def by_quantus(metric: Any, x: Any, y: Any, maps: dict[str, Any]) -> None:
    for method, given in maps.items():
        metric(
            model=MODEL,
            x_batch=x,
            y_batch=y,
            a_batch=given,
            s_batch=(x > 0.5).astype(float),
            device="cpu",
            explain_func=by_captum,
            explain_func_kwargs={"method": method},
        )


def whole_table(x: Any, y: Any) -> Any:
    scores = [pair.ours for pair in TABLE]
    return incompat.report(
        MODEL,
        x,
        target=y,
        regions=x > 0.5,
        methods=list(METHODS),
        scores=scores,
        metrics="none",
        search=0,
        progress=False,
        **SHARED,
    ).table("paper")


def one_score(name: str, x: Any, y: Any) -> float:
    """On new probes, which share no pass with another score. Like Quantus, it starts from finished maps."""
    probes = [
        incompat.Probe(MODEL, image, target=label, regions=image > 0.5, **SHARED)
        for image, label in zip(x, y, strict=True)
    ]
    maps = [[probe.explain(method) for method in METHODS] for probe in probes]
    return timed(
        lambda: [probe.score(name, one) for probe, of_input in zip(probes, maps, strict=True) for one in of_input]
    )[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=64, help="Quantus's own batch")
    parser.add_argument("--only", default="", help="the scores whose names hold this")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    x, y = digits()[: given.inputs], np.arange(given.inputs) % 10
    whole_table(x[:2], y[:2])
    by_captum(MODEL, x, y, "gradient")

    theirs, maps = timed(lambda: {method: by_captum(MODEL, x, y, method) for method in METHODS})
    print("| score | ours | Quantus | ratio |\n|---|---|---|---|")
    wholes = []
    for position, pair in enumerate(TABLE):
        if given.only not in pair.ours:
            continue
        # A shared machine's speed drifts, so our runs are spread over Quantus's.
        if position % 4 == 1 and not given.only:
            wholes.append(timed(lambda: whole_table(x, y))[0])
        seconds = timed(partial(by_quantus, pair.theirs(disable_warnings=True), x, y, maps))[0]
        ours = one_score(pair.ours, x, y)
        print(f"| `{pair.ours.split(':')[0]}` | {ours:.3g} s | {seconds:.3g} s | {seconds / ours:.3g}× |", flush=True)
        theirs += seconds
    if not given.only:
        ours = float(np.mean(wholes))
        print(f"| the whole table, with its maps | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.3g}× |")


if __name__ == "__main__":
    main()
