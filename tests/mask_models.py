"""Small models of masks, and their scores worked from the definitions."""

import itertools

import numpy as np

import incompat

AREAS = ("deletion_auc:output=logit", "insertion_auc:output=logit")
CORRELATIONS = ("deletion_correlation", "insertion_correlation")


def network(d, seed=0):
    rng = np.random.default_rng(seed)
    first, bias, last = rng.normal(size=(d, 12)) * 0.8, rng.normal(size=12), rng.normal(size=12)
    return lambda z: np.tanh(z @ first + bias) @ last


def study(model, x, scores, **options):
    """A report on scores alone. A number for `x` stands for so many ones."""
    x = np.ones(x) if isinstance(x, int) else x
    options = {"metrics": "none", "methods": "occlusion,random", "stack": False, "progress": False, **options}
    return incompat.report(model, x, scores=scores, **options)


def entry_of(report):
    return report.data["inputs"][0]


def ceiling(report, score):
    return next(one for one in entry_of(report)["ceilings"] if one["score"] == score)


def all_masks(d):
    return (np.arange(2**d)[:, None] >> np.arange(d) & 1).astype(float)


def all_orders(d):
    return np.array(list(itertools.permutations(range(d))))


def areas_of(model, x, orders):
    """Deletion and Insertion of each order, with a step for each feature."""
    d = len(x)
    table = model(all_masks(d) * x)
    tops = np.pad((1 << orders).cumsum(1), ((0, 0), (1, 0)))
    return np.stack([np.trapezoid(table[sets], dx=1 / d) for sets in (2**d - 1 - tops, tops)], 1)


def centred_draws(model, d, deleting, p=0.2):
    """Every set and its effect, less what a set's size explains, and weighted by the root of its chance."""
    sets = all_masks(d)
    effects = model(np.ones((1, d))) - model(1 - sets) if deleting else model(sets) - model(np.zeros((1, d)))
    roots = np.sqrt(p ** sets.sum(1) * (1 - p) ** (d - sets.sum(1)))[:, None]
    held, columns = roots * np.c_[np.ones(len(sets)), sets.sum(1)], roots * np.c_[sets, effects]
    left = columns - held @ np.linalg.lstsq(held, columns, rcond=None)[0]
    return left[:, :-1], left[:, -1]


def correlation(draws, phi):
    sums = draws[0] @ phi
    return sums @ draws[1] / np.linalg.norm(sums) / np.linalg.norm(draws[1])


def optimum(draws):
    return np.linalg.lstsq(*draws, rcond=1e-10)[0]
