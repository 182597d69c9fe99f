"""Data frames, sparse rows and backgrounds."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import incompat
from helpers import Function, close, refusal, run_explain, saved, silence, small_cnn, small_image, traced

QUICK = {"samples": 64, "search": 0, "progress": False}


def people(count=200):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, count),
            "income": np.where(rng.random(count) < 0.2, np.nan, rng.normal(5e4, 1e4, count)),
            "town": rng.choice(["Ayr", "Bath", "Cork", None], count),
            "grade": pd.Categorical(rng.choice(["low", "high"], count), ["low", "high"], ordered=True),
            "owner": rng.random(count) < 0.5,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, count), "D"),
        }
    )
    risk = (table.age > 45) * 1.0 + (table.town == "Bath") * table.owner + table.income.isna() + (table.grade == "high")
    return table, risk + (table.joined.dt.year == 2021) + 0.3 * rng.normal(size=count) > 2


TABLE, RISKY = people()
ENCODERS = make_column_transformer(
    (OneHotEncoder(), ["town", "grade"]),
    (FunctionTransformer(lambda dates: dates.apply(lambda column: column.dt.year)), ["joined"]),
    remainder="passthrough",
)
PIPELINE = make_pipeline(ENCODERS, HistGradientBoostingClassifier(max_iter=15)).fit(TABLE, RISKY)


def shapley_values(predict, row, background):
    """By the definition, with pandas alone."""
    columns = list(background.columns)
    worth = {}
    for size in range(len(columns) + 1):
        for kept in itertools.combinations(columns, size):
            mixed = background.copy()
            for name in kept:
                mixed[name] = row[name].repeat(len(mixed)).set_axis(mixed.index)
            worth[frozenset(kept)] = predict(mixed).mean()
    d = len(columns)
    return [
        sum(
            (worth[kept | {name}] - value) / (d * math.comb(d - 1, len(kept)))
            for kept, value in worth.items()
            if name not in kept
        )
        for name in columns
    ]


@pytest.mark.parametrize("output", ["probability", "log_odds"])
def test_kernel_shap_with_a_background_gives_the_shapley_values(output):
    row, background = TABLE[TABLE.income.isna() & (TABLE.town == "Bath")].iloc[[0]], TABLE.iloc[100:112]
    assert background.income.isna().any()
    assert background.town.isna().any()
    predict = PIPELINE.decision_function if output == "log_odds" else lambda rows: PIPELINE.predict_proba(rows)[:, 1]
    with silence():
        found = incompat.explain(PIPELINE, row, "kernel_shap", background=background, target=True, output=output)
    assert close(found.values, shapley_values(predict, row, background), 1e-9)
    assert found.feature_names == list(TABLE.columns)


def test_every_column_reaches_the_model_in_its_own_type_and_with_its_own_values():
    table = TABLE.iloc[:8].assign(
        note=pd.Series(["a", None, np.nan, "b"] * 2, dtype=object),
        visits=pd.array([1, None, 3, 4] * 2, "Int64"),
        member=pd.array([True, None] * 4, "boolean"),
        rate=np.linspace(0, 1, 8, dtype=np.float32),
        key=np.arange(8) + 2**60,
    )
    seen = []

    def model(rows):
        seen.append(rows)
        return (rows.town == "Bath") * rows.age.to_numpy(float)

    incompat.explain(model, table.iloc[[1]], "kernel_shap:samples=60", background=table)
    masked = seen[-1]
    assert masked.dtypes.tolist() == table.dtypes.tolist()
    for name in table.columns:
        assert set(map(repr, masked[name])) <= set(map(repr, table[name]))


def test_a_default_report_leaves_categories_whole_and_scales_noise_by_column():
    seen = []

    def model(rows):
        seen.append(rows)
        return PIPELINE.predict_proba(rows)

    with silence():
        report = incompat.report(
            model, TABLE.iloc[:2], background=TABLE.iloc[50:60], methods="sobol,rise:samples=99", **QUICK
        )
    rows = pd.concat(seen)
    assert (rows.owner.dtype, rows.grade.dtype) == (bool, TABLE.grade.dtype)
    assert rows.age.between(10, 90).all()
    assert (rows.age % 1 != 0).any()
    assert report.data["inputs"][0]["forward_passes"] % 10 == 0


def test_a_feature_is_inert_only_if_it_equals_every_row():
    background = np.array([[1, 5, np.nan, 0], [1, 7, np.nan, 4]])
    report = incompat.report(
        lambda b: np.nansum(b, 1), np.array([1, 6, np.nan, 0]), background=background, returns="values", **QUICK
    )
    assert report.data["inputs"][0]["inert_features"] == 2
    assert report.attribution("occlusion").tolist() == [0, 0, 0, -2]


@pytest.mark.parametrize("batch", [1, 7, None])
def test_a_background_of_images_is_the_mean_over_baselines(batch):
    model, x, rows = small_cnn(), small_image(), np.stack([small_image(seed) for seed in (1, 2, 3)])
    options = {"features": "grid:2", "target": 1, "output": "probability", "returns": "logits"}
    file = traced("model.pt", model, x[None])
    for method in ("occlusion", "integrated_gradients:steps=4", "gradient_input"):
        expected = np.mean([incompat.explain(model, x, method, baseline=row, **options).values for row in rows], 0)
        assert close(incompat.explain(model, x, method, background=rows, batch=batch, **options).values, expected, 1e-4)
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert close(
        run_explain(file, saved("x.npy", x), method, "--background", saved("b.npy", rows), *flags), expected, 1e-4
    )


def test_a_run_folder_knows_its_background():
    def run(rows):
        return incompat.report(PIPELINE, TABLE.iloc[[0]], background=rows, out="out", **QUICK)

    assert run(TABLE.iloc[1:4]).data["inputs"] == run(TABLE.iloc[1:4]).data["inputs"]
    with pytest.raises(incompat.InvalidInput, match="background"):
        run(TABLE.iloc[2:5])


def test_a_rows_draws_do_not_depend_on_the_other_rows():
    together, alone = (
        incompat.report(PIPELINE, rows, background=TABLE[50:54], **QUICK) for rows in (TABLE[:3], TABLE[2:3])
    )
    assert close(together.attribution("hsic", 2), alone.attribution("hsic"), 1e-12)


def test_text_has_no_zero():
    with pytest.raises(incompat.InvalidInput, match=r"'town' holds text.*`background`"):
        incompat.explain(PIPELINE, TABLE.iloc[[0]], "occlusion")
    with pytest.raises(incompat.InvalidInput, match="'town' of the table holds text"):
        incompat.explain(torch.nn.Linear(3, 1), TABLE.iloc[[0], :3].fillna({"town": "Ayr"}))
    ends = PIPELINE.predict_proba(TABLE.iloc[:2])[:, 0]
    for baseline in (TABLE.iloc[1], TABLE.iloc[[1], ::-1], TABLE.iloc[1].to_dict(), TABLE.iloc[1].tolist()):
        probe = incompat.Probe(PIPELINE, TABLE.iloc[0], baseline=baseline, target=0)
        assert close(probe.values([[1] * 6, [0] * 6]), ends, 1e-12)


def test_the_mean_of_a_category_is_its_commonest():
    rows = TABLE.iloc[:9].assign(town="Cork", income=TABLE.income[:9].fillna(1))
    usual = rows.mode().iloc[[0]].assign(age=rows.age.mean(), income=rows.income.mean(), joined=rows.joined[0])
    entry = incompat.report(PIPELINE, rows.assign(joined=rows.joined[0]), baseline="mean", target=0, **QUICK).data[
        "inputs"
    ][0]
    assert entry["baseline_value"] == pytest.approx(PIPELINE.predict_proba(usual)[0, 0])


@pytest.mark.parametrize("dtype", ["category", "int64"])
@pytest.mark.parametrize("unknown", ["error", "ignore"])
def test_numbered_categories_get_no_noise(dtype, unknown):
    table = pd.DataFrame({"kind": np.arange(30) % 3, "size": np.linspace(-1, 1, 30)}).astype({"kind": dtype})
    encoder = make_column_transformer((OneHotEncoder(handle_unknown=unknown), ["kind"]), remainder="passthrough")
    model = make_pipeline(encoder, LinearRegression()).fit(table, np.tile([0, 10, 50], 10) + table["size"])
    assert incompat.Probe(model, table.iloc[[2]]).measure("sensitivity").optimum[0] == pytest.approx(50)


NUMBERS = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 3)), columns=["a", "b b", "c"])
LINEAR = LinearRegression().fit(NUMBERS, NUMBERS @ [1.0, 2, 3])


def test_inputs_baselines_backgrounds_and_maps_are_matched_by_name():
    row, base = pd.DataFrame({"c": [4.0], "a": [2.0], "b b": [3.0]}), pd.Series({"b b": 1.0, "c": 2.0, "a": 0.0})
    row.to_csv("row.csv", index=False)
    base.rename({"b b": "B_b"}).to_frame().T.to_csv("base.csv", index=False)
    exact = pd.Series({"a": 2.0, "c": 6.0, "b b": 4.0})
    exact.to_frame().T.to_csv("map.csv", index=False)
    for x, removal in itertools.product(
        [row, row.iloc[0], "row.csv"],
        [{"baseline": base}, {"baseline": "base.csv"}, {"background": base.to_frame().T}],
    ):
        with silence():
            maps = {"series": exact, "file": "map.csv", "dict": exact.to_dict()}
            report = incompat.report(LINEAR, x, attributions=maps, **removal, **QUICK)
        assert report.data["inputs"][0]["feature_names"] == ["c", "a", "b b"]
        for name in ("occlusion", *maps):
            assert close(report.attribution(name), [6, 2, 4], 1e-9)
    assert close(incompat.explain(LINEAR, np.array([2.0, 3, 4]), "occlusion", baseline=base).values, [2, 4, 6], 1e-9)
    with pytest.raises(incompat.InvalidInput, match="'c'"):
        incompat.evaluate(LINEAR, row, exact.rename({"c": "d"}), "deletion_auc")


def test_a_lone_row_of_unlike_columns_gets_warnings():
    row = pd.DataFrame({"a": [40.0], "b b": [50000.0], "c": [2.0]})
    with pytest.warns(UserWarning, match="unlike scale"):
        incompat.Probe(LINEAR, row).measure("sensitivity")
    with pytest.raises(incompat.InvalidInput, match="that row itself"):
        incompat.explain(LINEAR, row, "occlusion", baseline="mean")
    with pytest.raises(incompat.InvalidInput, match="unlike quantities"):
        incompat.Probe(LINEAR, row.to_numpy()[0], baseline="mean")


def test_the_rows_of_an_array_give_each_column_its_own_noise():
    seen = []
    rows = np.random.default_rng(0).normal([40, 5e4], [10, 1e4], (6, 2))
    with silence():
        incompat.report(lambda b: seen.append(b.reshape(-1, 2)) or b @ [1, 1e-3], rows, returns="values", **QUICK)
    ages = np.concatenate(seen)[:, 0]
    assert 0 <= ages.min() < ages.max() < 80


def test_missing_values_reach_only_a_model_that_takes_them():
    rows = NUMBERS.mask(NUMBERS > 0.8)
    trees = HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=2).fit(rows, rows.isna().sum(axis=1))
    row = rows[rows.a.isna()].iloc[[0]]
    row.to_csv("row.csv", index=False)
    expected = trees.predict(row) - trees.predict(row.assign(a=0.0))
    for x in (row, row.to_numpy(), "row.csv"):
        assert incompat.explain(trees, x, "occlusion").values[0] == pytest.approx(expected[0])
    with pytest.raises(incompat.InvalidInput, match="NaN or infinity in the column 'a'"):
        incompat.explain(LINEAR, row, "occlusion")
    file = traced("model.pt", Function(lambda b: b.sum(1)), torch.ones(1, 3))
    assert "row 2, column 1 ('a') is missing" in refusal(
        "explain", "--model", file, "--input", "row.csv", "--method", "occlusion", "--out", "a.npy"
    )


@pytest.mark.parametrize("kind", [scipy.sparse.csr_matrix, scipy.sparse.csc_array])
def test_sparse_rows_stay_sparse(kind):
    rows, weights = kind(scipy.sparse.random(3, 40, 0.15, random_state=0)), np.arange(40.0)
    stored = []

    def model(batch):
        stored.append(np.diff(batch.indptr).max())
        return batch @ weights

    report = incompat.report(model, rows, returns="values", **QUICK)
    assert close(report.attribution("occlusion", 1), rows.toarray()[1] * weights, 1e-12)
    assert max(stored) == (rows.toarray() != 0).sum(1).max()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"background": NUMBERS, "baseline": "mean"}, "not both"),
        ({"background": NUMBERS[:0]}, "is empty"),
        ({"background": NUMBERS[["a", "c"]]}, "no column 'b b'"),
        ({"background": NUMBERS.assign(a="x")}, "holds text"),
        ({"background": NUMBERS.assign(a=np.inf)}, "infinity"),
    ],
)
def test_a_bad_background_is_refused(options, cause):
    with pytest.raises(incompat.InvalidInput, match=cause):
        incompat.explain(LINEAR, NUMBERS.iloc[[0]], "occlusion", **options)
