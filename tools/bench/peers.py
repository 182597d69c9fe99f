"""Captum, Quantus and Xplique on a PyTorch module, with inputs and results as arrays of (channels, height, width)."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch


def cells_of(x: Any) -> torch.Tensor:
    """Each pixel's cell in a 7 × 7 grid."""
    rows, columns = (torch.arange(side) * 7 // side for side in x.shape[1:])
    return torch.add(7 * rows[:, None], columns)


def cell_sums(values: Any) -> Any:
    values = np.asarray(values)
    return values.reshape(-1, 7, values.shape[-2] // 7, 7, values.shape[-1] // 7).sum((0, 2, 4)).ravel()


def captum_map(model: Any, x: Any, target: int, name: str, *made_with: Any, **options: Any) -> Any:
    import captum.attr

    method = getattr(captum.attr, name)(model, *made_with)
    return method.attribute(torch.tensor(x[None], requires_grad=True), target=target, **options).detach().numpy()[0]


def captum_infidelity(
    model: Any, x: Any, target: int, phi: Any, sets: Any, batch: int, inserting: bool = False
) -> float:
    """On the given sets of cells. Insertion is the same call from the baseline, with the signs reversed."""
    from captum.metrics import infidelity

    whole, cells, left = torch.tensor(x[None]), cells_of(x), torch.tensor(sets, dtype=torch.float32)

    def perturb(inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        nonlocal left
        masks, left = left[: len(inputs), cells][:, None].expand_as(inputs), left[len(inputs) :]
        return (-masks, whole * masks) if inserting else (masks, whole * (1 - masks))

    spread = torch.tensor(phi / cell_sums(np.ones(x.shape)), dtype=torch.float32)[cells].expand_as(whole).contiguous()
    start = 0 * whole if inserting else whole
    return float(
        infidelity(
            model, perturb, start, spread, target=target, n_perturb_samples=len(sets), max_examples_per_batch=batch
        )
    )


def quantus_infidelity(model: Any, x: Any, target: int, values: Any) -> float:
    """Quantus removes the 49 cells one after another, and multiplies the map by the input."""
    import quantus

    metric = quantus.Infidelity(
        perturb_patch_sizes=[x.shape[1] // 7], n_perturb_samples=1, perturb_baseline=0.0, disable_warnings=True
    )
    return float(
        metric(model=model, x_batch=x[None], y_batch=np.array([target]), a_batch=values[None], device="cpu")[0]
    )


def xplique_arguments(model: Any, x: Any, target: int) -> tuple[Any, Any, Any]:
    """The wrapped model, the input with channels last, and the target as a one-hot row."""
    from xplique.wrappers import TorchWrapper

    classes = model(torch.tensor(x[None])).shape[1]
    return (
        TorchWrapper(model, "cpu", is_channel_first=True),
        x.transpose(1, 2, 0)[None],
        np.eye(classes, dtype="f")[[target]],
    )


class Xplique:
    """One of its attribution methods. Those that work on a grid give the cells' values, before they are enlarged."""

    def __init__(self, model: Any, x: Any, target: int, name: str, **options: Any) -> None:
        import xplique.attributions

        wrapped, *self.arguments = xplique_arguments(model, x, target)
        self.method = getattr(xplique.attributions, name)(wrapped, grid_size=7, **options)
        self.cells: Any = None
        if estimator := getattr(self.method, "estimator", None):

            def keep(*arguments: Any) -> Any:
                self.cells = estimator(*arguments)
                return self.cells

            self.method.estimator = keep

    def masks(self, count: int) -> Any:
        return np.asarray(self.method.masks)[:count].reshape(count, 49)

    def __call__(self) -> Any:
        with torch.no_grad():
            whole = self.method(*self.arguments)
        return np.squeeze(whole if self.cells is None else self.cells)
