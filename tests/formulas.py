"""A small classifier of images, and the pieces from which tests work its scores out in NumPy."""

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

import incompat

SIDE, TARGET = 8, 1
D = SIDE * SIDE


def network(seed=0, channels=1):
    torch.manual_seed(seed)
    layers = [nn.Conv2d(channels, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(4 * (SIDE - 2) ** 2, 6), nn.Tanh()]
    model = nn.Sequential(*layers, nn.Linear(6, 3)).double().eval()
    with torch.no_grad():
        for weights in model.parameters():
            weights *= 3
    return model


MODEL = network()
X = np.random.default_rng(0).random((1, SIDE, SIDE))
PHI = np.random.default_rng(1).normal(size=D)
ORDER = np.argsort(-PHI)


def logits(x, model=MODEL):
    with torch.no_grad():
        return model(torch.tensor(np.reshape(x, (-1, 1, SIDE, SIDE)))).numpy()


def logit(x):
    return logits(x)[0, TARGET]


def probability(x):
    return softmax(logits(x)[0])[TARGET]


def gradient(x, model=MODEL, target=TARGET):
    leaf = torch.tensor(np.reshape(x, (1, 1, SIDE, SIDE)), requires_grad=True)
    return torch.autograd.grad(model(leaf)[0, target], leaf)[0].numpy().ravel()


def without(pixels, fill=0.0, x=X):
    changed = x.ravel().copy()
    changed[np.asarray(pixels, int)] = fill
    return changed


def only(pixels):
    return without(np.setdiff1d(np.arange(D), pixels))


def patches(side):
    """The pixels of each square, in reading order."""
    return np.arange(D).reshape(SIDE // side, side, -1, side).swapaxes(1, 2).reshape(-1, side * side)


def imputed(image, removed):
    """ROAD's equations, one for each pixel, solved densely for each channel."""
    _, height, width = image.shape
    matrix, known = np.eye(height * width), image.reshape(len(image), -1).T.copy()
    for pixel in removed:
        y, x = divmod(pixel, width)
        matrix[pixel, pixel], known[pixel] = 0, 0
        for down, across in np.ndindex(3, 3):
            row, column = y + down - 1, x + across - 1
            if 0 <= row < height and 0 <= column < width and (row, column) != (y, x):
                weight = 1 / 6 if row == y or column == x else 1 / 12
                matrix[pixel, row * width + column] += weight
                matrix[pixel, pixel] -= weight
    return np.linalg.solve(matrix, known).T.reshape(image.shape)


def probe(model=MODEL, x=X, **options):
    return incompat.Probe(model, x, **{"features": "pixels", "target": TARGET, "returns": "logits", **options})


def ours(name, attribution=PHI, **options):
    """A name for the attribution is a method."""
    at_input = probe(**options)
    found = at_input.score(name, at_input.explain(attribution) if isinstance(attribution, str) else attribution)
    assert found.value is not None, found.reason
    return found.value


class Spy(nn.Module):
    """Keeps what the model is called on, so that a test can follow a score's own random draws."""

    def __init__(self, model=MODEL):
        super().__init__()
        self.model, self.seen = model, []

    def forward(self, x):
        self.seen += list(x.detach().numpy().reshape(len(x), -1).copy())
        return self.model(x)


def draws_of(name, attribution=PHI, **options):
    """The score, and the distinct inputs that it took, other than the input itself."""
    spy = Spy()
    at_input = probe(spy, batch=1, **options)
    given = at_input.explain(attribution) if isinstance(attribution, str) else attribution
    spy.seen.clear()
    value = at_input.score(name, given).value
    distinct = {row.tobytes(): row for row in spy.seen if not np.array_equal(row, X.ravel())}
    return value, np.array(list(distinct.values()))
