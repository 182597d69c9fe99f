"""The default metrics' numbers on the demo model, as a careful user would get them from batched PyTorch and NumPy."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
import scipy.linalg
import torch

GROUPS = 20
ROWS = torch.arange(28) // 4
CELLS = 7 * ROWS[:, None] + ROWS


def pooled(maps: torch.Tensor) -> Any:
    return maps.reshape(-1, 7, 4, 7, 4).sum((2, 4)).reshape(-1, 49).double().numpy()


def leave_out(parts: Any) -> Any:
    """From each group's sum to the whole, followed by the whole without each group."""
    return np.concatenate([parts.sum(0)[None], parts.sum(0) - parts])


def sampled_form(rows: Any, y: Any) -> tuple[Any, Any, Any]:
    groups = [(rows[k::GROUPS], y[k::GROUPS]) for k in range(GROUPS)]
    A, b, c, n = (
        leave_out(np.array(part)) for part in zip(*((G.T @ G, G.T @ t, t @ t, len(t)) for G, t in groups), strict=True)
    )
    return A / n[:, None, None], b / n[:, None], c / n


def solved(A: Any, b: Any) -> Any:
    return np.linalg.solve(A, b[..., None])[..., 0] if b.any() else b


def jackknife(values: Any) -> Any:
    return GROUPS * values[0] - (GROUPS - 1) * values[1:]


def attributions(model: Any, x: torch.Tensor, target: int, values: Any, gradients: Any, rng: Any) -> Any:
    path = gradients(torch.linspace(0, 1, 50).view(-1, 1, 1, 1) * x)
    noisy = gradients(x + 0.2 * (x.max() - x.min()) * torch.randn(80, *x.shape))
    maps = model[:4](x[None]).requires_grad_()
    weights = torch.autograd.grad(model[4:](maps)[0, target], maps)[0].mean((2, 3), keepdim=True)
    cam = torch.nn.functional.interpolate((weights * maps.detach()).sum(1, keepdim=True).relu(), 28, mode="bilinear")
    signs = rng.choice([-1.0, 1.0], (764, 49))
    outputs = values(signs > 0)
    gaps = np.abs(outputs[:, None] - outputs)
    L = np.exp(-0.5 * (gaps / np.median(gaps)) ** 2)
    L -= L.mean(0) + L.mean(1)[:, None] - L.mean()
    first, second = np.triu_indices(49, 1)
    products = np.c_[signs, signs[:, first] * signs[:, second]]
    hsic = (products * (L @ products)).sum(0) / 763**2
    of_pixels = [path[-1] * x, torch.trapezoid(path, dx=1 / 49, dim=0) * x, noisy.mean(0) * x, cam[0] / 16, x.abs()]
    return np.vstack(
        [
            pooled(torch.stack(of_pixels)),
            values(np.ones((1, 49))) - values(1 - np.eye(49)),
            hsic[:49] / 2,
            rng.random(49),
        ]
    )


def study(model: Any, x: torch.Tensor, rng: Any) -> dict[str, Any]:
    target = int(model(x[None]).argmax())

    def values(kept: Any) -> Any:
        with torch.inference_mode():
            batches = (torch.tensor(kept, dtype=torch.float32)[:, None, CELLS] * x).split(256)
            return torch.cat([model(batch)[:, target] for batch in batches]).double().numpy()

    def gradients(batch: torch.Tensor) -> torch.Tensor:
        batch = batch.clone().requires_grad_()
        return torch.autograd.grad(model(batch)[:, target].sum(), batch)[0]

    phi = attributions(model, x, target, values, gradients, rng)
    whole, empty = values(np.outer([1, 0], np.ones(49)))
    removed, kept = (rng.random((2, 1024, 49)) < 0.2).astype(float)
    nearby = x + 0.1 * (x.max() - x.min()) * torch.randn(32, *x.shape)
    _, b, c = sampled_form(np.c_[pooled(gradients(nearby) * nearby)], np.ones(32))
    outside = np.ones(49)
    outside[np.argsort(-np.abs(phi[0]))[: -(-np.count_nonzero(phi[4]) // 5)]] = 0
    forms = [
        sampled_form(removed, whole - values(1 - removed)),
        sampled_form(kept, values(kept) - empty),
        (np.broadcast_to(np.eye(49), (21, 49, 49)), b, c),
        (np.broadcast_to(np.diag(outside), (21, 49, 49)), 0 * b, 0 * c),
    ]
    gains = [(b * solved(A, b)).sum(1) for A, b, _ in forms]
    result: dict[str, Any] = {"relative": [], "modes": []}
    result["scores"] = [jackknife(((phi @ A) * phi).sum(2) - 2 * b @ phi.T + c[:, None]) for A, b, c in forms]
    for i, j in combinations(range(4), 2):
        (A1, b1, _), (A2, b2, _) = forms[i], forms[j]
        w1, w2 = (49 / np.trace(A, axis1=1, axis2=2) for A in (A1, A2))
        joint = w1[:, None] * b1 + w2[:, None] * b2
        offered = w1 * gains[i] + w2 * gains[j]
        lost = offered - (joint * solved(w1[:, None, None] * A1 + w2[:, None, None] * A2, joint)).sum(1)
        result["relative"].append(jackknife(lost).mean() / jackknife(offered).mean())
        for k in range(GROUPS + 1):  # the corrected index, bands and frontier need each replicate's modes
            mu, V = scipy.linalg.eigh(A1[k], A1[k] + A2[k])
            result["modes"].append((mu, b1[k] @ V, b2[k] @ V))
    return result


def mean_relative_indices(model: Any, images: Any) -> Any:
    rng = np.random.default_rng(0)
    return np.mean([study(model, torch.tensor(x), rng)["relative"] for x in images], 0)
