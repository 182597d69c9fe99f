"""A live module, with a metric, a method and an attribution of your own; and then the algebra alone."""

import numpy as np
import torch

import incompat


def halves(probe: incompat.Probe) -> incompat.Form:
    """Infidelity when about half of the features are removed."""
    removed = probe.random("halves").random((1024, probe.features)) < 0.5
    return incompat.Form.from_rows(removed, probe.values(np.ones(probe.features)) - probe.values(~removed))


def scaled_gradient(batch: torch.Tensor, target: int) -> torch.Tensor:
    batch = batch.detach().requires_grad_()
    return batch * torch.autograd.grad(model(batch)[0, target], batch)[0]


torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2))
x = torch.randn(8)
report = incompat.report(
    model,
    x,
    metrics=["deletion_infidelity", halves, "sparsity"],
    methods=["gradient_input", scaled_gradient],
    attributions={"size": x.abs()},
    out="own-report",
)
print(report)

pair = incompat.incompatibility(incompat.Form(np.eye(2), [1, 1], 2), incompat.Form(np.eye(2), [0, 0]))
print(f"index {pair.index:g}, best compromise {pair.best_attribution(0.5)}")
