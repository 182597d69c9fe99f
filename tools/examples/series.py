"""A network that learns to tell a knocking machine from a sound one, on three simulated sensors."""

import torch
from torch import nn

import incompat

torch.manual_seed(0)
STEPS, SENSORS = 96, ["speed", "vibration", "heat"]


def recordings(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """With time first. A knock is a short burst of vibration."""
    time, knocks = torch.arange(STEPS), torch.randint(2, (count,))
    signals = torch.sin(time[:, None] / torch.tensor([6, 9, 20]) + 6 * torch.rand(count, 1, 3))
    burst = torch.exp(-(((time - torch.randint(12, STEPS - 12, (count, 1))) / 6) ** 2)) * torch.sin(2.0 * time)
    signals[..., 1] += 1.5 * knocks[:, None] * burst
    return signals + 0.15 * torch.randn_like(signals), knocks


layers = [nn.Conv1d(3, 8, 5), nn.ReLU(), nn.Conv1d(8, 8, 5), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten()]
model = nn.Sequential(*layers, nn.Linear(8, 2))
optimiser = torch.optim.Adam(model.parameters(), 0.01)
for _ in range(200):
    signals, knocks = recordings(64)
    optimiser.zero_grad()
    nn.functional.cross_entropy(model(signals.mT), knocks).backward()
    optimiser.step()

report = incompat.report(
    model,
    signals[knocks == 1][0],
    layout="tc",  # the network gets its channels first all the same
    features="time_and_channels:8",
    feature_names=SENSORS,
    labels=["sound", "knocking"],
    returns="logits",
    out="series-report",
)
print(report)
