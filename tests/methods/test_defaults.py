"""The control `smooth_random`, and how the default methods adapt to an input."""

import numpy as np
import pytest

import incompat
from helpers import silence

BRIEF = {"metrics": "none", "scores": "entropy", "progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:.*(draws that count|saw the output move)")


def total(batch):
    return batch.reshape(len(batch), -1).sum(1)


def fields(x, count=300, **options):
    probe = incompat.Probe(total, x, returns="values", stack=False, **options)
    return np.array([probe.explain(f"smooth_random:seed={seed}").values for seed in range(count)])


def correlation(maps, lag, axis):
    moved = np.moveaxis(maps - 0.5, axis, 0)
    return (moved[lag:] * moved[:-lag]).mean() / moved.var()


def study(model, x=None, **options):
    return incompat.report(model, x, **{**BRIEF, **options}).input()


def names_in(result):
    return [method.name for method in result.methods]


def test_the_field_is_as_smooth_as_upsampled_cells():
    """Bilinear upsampling correlates points by the cubic B-spline: 23/32, 1/4 and 0 at 1/2, 1 and 2 cells."""
    maps = fields(np.ones((3, 28, 42)), features="pixels", layout="chw").reshape(-1, 28, 42)
    for axis, cell in ((1, 4), (2, 6)):
        found = [correlation(maps, lag, axis) for lag in (cell // 2, cell, 2 * cell)]
        assert found == pytest.approx([23 / 32, 1 / 4, 0], abs=0.04)
    assert all(len(np.unique(one)) == one.size for one in maps)
    for part in (maps[:, 0], maps[:, 14], maps[:, :, -1]):  # uniform at the borders and at the centre alike
        assert (part.mean(), part.var()) == pytest.approx((1 / 2, 1 / 12), rel=0.08)


def test_a_feature_gets_the_mean_of_its_pixels():
    labels = np.zeros((14, 14))
    labels[0, 0], labels[5:, 3:] = 1, 2
    of_pixels, pooled = (fields(np.ones((14, 14)), 3, layout="hw", features=one) for one in ("pixels", labels))
    assert pooled == pytest.approx(np.stack([of_pixels[:, labels.ravel() == i].mean(1) for i in range(3)], 1))


@pytest.mark.parametrize("layout", ["ct", "tc"])
def test_a_series_is_smooth_in_time_and_not_across_channels(layout):
    x = np.ones((3, 70) if layout == "ct" else (70, 3))
    maps = fields(x, layout=layout, features="time_and_channels").reshape(-1, 3, 70)
    assert (correlation(maps, 5, 2), correlation(maps, 1, 1)) == pytest.approx((23 / 32, 0), abs=0.05)


def test_a_volume_is_smooth_along_all_three_axes():
    maps = fields(np.ones((14, 14, 14)), 40, layout="dhw", features="pixels").reshape(-1, 14, 14, 14)
    assert [correlation(maps, 1, axis) for axis in (1, 2, 3)] == pytest.approx([23 / 32] * 3, abs=0.05)


def test_a_text_is_smooth_along_its_words():
    def length(texts):
        return np.array([len(text) for text in texts], float)

    probe = incompat.Probe(length, " ".join("abcdefghijklmn"), tokenizer=str.split, returns="values")
    maps = np.array([probe.explain(f"smooth_random:seed={seed}").values for seed in range(400)])
    assert correlation(maps, 1, 1) == pytest.approx(23 / 32, abs=0.05)


@pytest.mark.parametrize("arguments", [(total, np.arange(1.0, 6)), (incompat.Game(total, 5),)], ids=["row", "game"])
def test_without_neighbours_it_is_no_second_control(arguments):
    with silence():
        usual = study(*arguments, returns="values")
    assert "kernel_shap" in names_in(usual)
    assert "smooth_random" not in names_in(usual)
    named = study(*arguments, returns="values", methods="random:seed=2,smooth_random:seed=2")
    assert named.methods[0].values.tolist() == named.methods[1].values.tolist()
    assert "no neighbours" in str(named.notices)


def test_it_ignores_the_model_and_is_a_control_of_a_default_report():
    x, options = np.arange(1.0, 65).reshape(8, 8), {"layout": "hw", "returns": "values", "features": "grid:4"}
    one, other = study(total, x, **options), study(lambda batch: batch[:, 0, 0], x, **options)
    assert one.ranking("entropy").controls == ["random", "smooth_random", "input_magnitude"]
    assert one.method("smooth_random").values.tolist() == other.method("smooth_random").values.tolist()


@pytest.mark.parametrize(
    ("shape", "layout", "features", "cells"),
    [
        ((28, 28), "hw", "grid:28", 49),
        ((8, 8, 8), "dhw", "pixels", 64),
        ((2, 480), "ct", "time", 48),
        ((2, 240), "ct", "time_and_channels", 48),
    ],
)
def test_the_default_kernel_shap_takes_cells_where_features_are_many(shape, layout, features, cells):
    """On a sum, a cell's Shapley value is the sum of its entries."""
    x = np.random.default_rng(0).random(shape)
    result = study(total, x, layout=layout, features=features, returns="values", stack=False)
    found = result.method("kernel_shap")
    assert found.settings["samples"] == "1024"
    assert len(np.unique(found.values.round(9))) == cells
    assert found.values.sum() == pytest.approx(x.sum())
    assert f"kernel_shap works on {cells} cells" in str(result.notices)


def test_on_a_long_row_it_runs_only_if_it_is_named():
    x = np.linspace(1, 2, 342)
    usual = study(total, x, returns="values")
    assert "kernel_shap" not in names_in(usual)
    assert "Left out kernel_shap" in str(usual.notices)
    assert study(total, x, returns="values", methods="kernel_shap").methods[0].values == pytest.approx(x)
    assert study(total, x[:341], returns="values").method("kernel_shap").values == pytest.approx(x[:341])


def test_its_refusal_ends_a_report_only_if_it_is_named():
    unanimous = incompat.Game(lambda kept: kept.all(1).astype(float), 30)
    usual = study(unanimous)
    assert names_in(usual) == ["occlusion", "hsic", "random"]
    assert "Left out kernel_shap" in str(usual.notices)
    with pytest.raises(incompat.InvalidInput, match="too few"):
        study(unanimous, methods="kernel_shap")


def test_its_refusal_of_a_noisy_copy_costs_only_its_own_score():
    def sum_or_unanimity(batch):
        is_clean = np.isin(batch, (0, 1)).all(1)
        return np.where(is_clean, batch.sum(1), (batch != 0).all(1))

    options = {"returns": "values", "scores": "max_sensitivity:samples=2", "mixture_sensitivity": 1}
    result = study(sum_or_unanimity, np.ones(20), metrics="deletion_infidelity", samples=128, **options)
    assert "too few" in result.method("kernel_shap").scores[0].undefined
    assert result.method("occlusion").scores[0].value is not None
    assert "The mixture leaves out kernel_shap" in str(result.notices)
