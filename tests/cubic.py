"""A model of three features whose results can be worked by hand, with a quick report and own functions for it."""

import numpy as np

import incompat
from incompat import Form

TABLE = np.array([[1.0, 2, 3], [2, -1, 4], [3, 5, -2], [-4, 1, 2]])
SETTINGS = {"metrics": "deletion_infidelity,noise_infidelity", "methods": "occlusion", "samples": 64}


class Cubic:
    """Two outputs, of which the first is larger. It counts its rows, and stops the run when it sees `stop_at`."""

    def __init__(self, factor=1.0, stop_at=None):
        self.factor, self.stop_at, self.rows = factor, stop_at, 0

    def __call__(self, batch):
        if self.stop_at is not None and (batch == self.stop_at).all(1).any():
            raise KeyboardInterrupt
        self.rows += len(batch)
        a, b, c = batch.T
        return np.stack([self.factor * a * b * c + a + 100, a * b], 1)


def run(model, x=TABLE[:3], **options):
    return incompat.report(model, x, **{**SETTINGS, "out": "run", "progress": False, **options})


def scaled_by(factor, calls=None):
    """An own method. Every one has the same name and the same code."""

    def mine(batch, target):
        if calls is not None:
            calls.append("mine")
        return factor * batch

    return mine


def distance_to(factor, calls=None):
    """An own metric, whose optimum is `factor` times the input."""

    def distance(probe):
        if calls is not None:
            calls.append("distance")
        centre = factor * probe.input
        return Form(np.eye(3), centre, centre @ centre)

    return distance


def with_functions(method, metric):
    return {"methods": ["occlusion", method], "metrics": ["noise_infidelity", metric]}
