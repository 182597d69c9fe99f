"""A model whose answer changes from call to call, or with its batch, gives no finding that rests on that."""

import numpy as np
import pytest

import incompat
from helpers import close, silence

pytestmark = pytest.mark.filterwarnings("ignore:.*two answers")

WEIGHTS = np.array([3.0, -2, 1.5, 1, -0.7, 2.2])
ROWS = np.random.default_rng(0).uniform(0.5, 1.5, (8, 6))
OPTIONS = {"methods": "occlusion,kernel_shap,random", "returns": "values", "stack": True, "progress": False}

NOISES = {
    "only noise": lambda rng, b: rng.random(len(b)),
    "on a high level": lambda rng, b: 1e4 + (b @ WEIGHTS + rng.normal(size=len(b))) / 100,
    "dropout": lambda rng, b: (b * (rng.random(b.shape) < 0.8)) @ WEIGHTS,
    "coin flips": lambda rng, b: 1.0 * (rng.random(len(b)) < 0.5),
    "random imputation": lambda rng, b: np.where(b == 0, rng.normal(size=b.shape), b) @ WEIGHTS,
}


def with_noise(size):
    rng = np.random.default_rng(1)
    return lambda batch: batch @ WEIGHTS + size * rng.normal(size=len(batch))


@pytest.mark.parametrize("batch", [None, 1])
@pytest.mark.parametrize("kind", NOISES)
def test_noise_that_could_explain_a_verdict_is_refused(kind, batch):
    rng = np.random.default_rng(2)
    with pytest.raises(incompat.InvalidInput, match="could explain any verdict"):
        incompat.report(lambda b: NOISES[kind](rng, b), ROWS[:2], batch=batch, **OPTIONS)


def test_a_game_that_is_random_only_between_its_ends_is_refused():
    rng = np.random.default_rng(3)
    game = incompat.Game(lambda kept: kept @ WEIGHTS + kept.std(1) * rng.normal(size=len(kept)) * 4, 6)
    with pytest.raises(incompat.InvalidInput, match="could explain any verdict"):
        incompat.report(game, progress=False)


@pytest.mark.parametrize("size", [1e-7, 1e-5, 1e-3, 0.05])
def test_slight_noise_on_an_additive_model_makes_no_conflict_and_no_leader(size):
    found = incompat.report(with_noise(size), ROWS, **OPTIONS).data
    assert len(found["inputs"]) == len(ROWS)
    verdicts = [pair["verdict"] for entry in found["inputs"] for pair in entry["tradeoffs"]]
    assert verdicts
    assert not any("conflict" in verdict for verdict in verdicts)
    # Occlusion is sparsity's reference and is not ranked there, so kernel_shap has only the control to beat.
    bold = [(method["metric"], method["name"]) for method in found["summary"]["methods"] if method["leads_clearly"]]
    assert bold == [("sparsity", "kernel_shap")]


def test_a_real_lead_survives_slight_noise():
    found = incompat.report(with_noise(1e-3), ROWS, **{**OPTIONS, "methods": "occlusion,random"}).data["summary"]
    bold = [(method["metric"], method["name"]) for method in found["methods"] if method["leads_clearly"]]
    assert ("deletion_auc", "occlusion") in bold


def test_a_real_conflict_survives_slight_noise():
    def verdict(size):
        rng = np.random.default_rng(4)

        def values(kept):
            return 1.0 * (kept[:, :2].all(1) | kept[:, 2:].any(1)) + size * rng.normal(size=len(kept))

        scores = "deletion_auc,insertion_auc"
        either = incompat.Game(lambda kept: values(kept) * kept[:, 1:3].any(1) + kept[:, ::3].all(1), 4)
        pair = incompat.report(either, scores=scores, metrics="none", search="exact", progress=False)
        return pair.data["inputs"][0]["tradeoffs"][0]["verdict"]

    assert verdict(0) == verdict(1e-3) == "conflict"


@pytest.mark.parametrize("batch", [None, 4])
def test_a_model_or_game_that_looks_at_its_batch_gives_what_each_input_gets_alone(batch):
    def model(rows):
        return rows @ WEIGHTS + rows[:, 0].mean()

    expected = WEIGHTS + np.eye(6)[0]
    for given in ((model, np.ones(6)), (incompat.Game(model, 6),)):
        with pytest.warns(UserWarning, match="rest of its batch"):
            assert close(incompat.explain(*given, method="occlusion", batch=batch).values, expected, 1e-6)
    with silence():
        assert close(incompat.explain(model, np.ones(6), "occlusion", batch=1).values, expected, 1e-6)
