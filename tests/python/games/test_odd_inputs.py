"""Inputs that are empty, or that are stored in an unusual way."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_matrix

import incompat

PAIR = np.ones((1, 2)), np.ones((1, 3))
NO_PAIRS = np.ones((0, 2)), np.ones((0, 3))


def of_one(x):
    return np.asarray(x.sum(-1)).ravel()


def of_two(first, second):
    return first.sum(1) + second.sum(1)


@pytest.mark.parametrize(
    ("model", "x"),
    [(of_one, []), (of_one, csr_matrix((0, 3))), (of_two, NO_PAIRS), (of_one, {"attention_mask": np.ones((1, 3))})],
)
def test_an_input_without_values_is_refused(model, x):
    with pytest.raises(incompat.InvalidInput):
        incompat.Probe(model, x)


@pytest.mark.parametrize(
    ("model", "x", "background"), [(of_one, csr_matrix(np.ones((1, 3))), csr_matrix((0, 3))), (of_two, PAIR, NO_PAIRS)]
)
def test_an_empty_background_is_not_taken_for_zeros(model, x, background):
    with pytest.raises(incompat.InvalidInput, match="`background` is empty"):
        incompat.Probe(model, x, background=background)


@pytest.mark.parametrize(
    "held",
    [torch.ones(4)[::2], torch.ones(2, 2)[:1, 0], torch.ones(2, dtype=torch.cfloat).conj(), torch.nn.LazyLinear(2)],
    ids=["strided", "one strided value", "conjugate", "lazy"],
)
def test_a_game_may_hold_any_tensor(held):
    assert incompat.Probe(incompat.Game(lambda kept: kept.sum(1) * (held is not None), 3)).value == 3


def test_a_letter_that_is_longer_in_lower_case_does_not_shift_the_words():
    probe = incompat.Probe(lambda texts: [len(text) for text in texts], "İZMİR is warm", tokenizer=str.split)
    assert probe.feature_names == ["İZMİR", "is", "warm"]
