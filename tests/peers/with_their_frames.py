"""Other libraries' arrays and frames, and the class that their maps are about. `tools/dev peers` runs this."""

import datetime
import os

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import shap
import xarray as xr
import xgboost
from lime import lime_tabular
from sklearn.linear_model import LinearRegression, LogisticRegression

import incompat
from helpers import close

QUICK = {"methods": "occlusion", "metrics": "completeness", "progress": False}
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(60, 3)), columns=["a", "b", "c"])
WEIGHTS = pd.Series({"a": 1.0, "b": 2.0, "c": 3.0})
LINEAR = LinearRegression().fit(TABLE, TABLE @ WEIGHTS)
IS_HIGH = (TABLE @ WEIGHTS > 0).astype(int)
BINARY = LogisticRegression().fit(TABLE, IS_HIGH)
TREES = LogisticRegression().fit(TABLE, np.array(["oak", "ash", "elm"])[TABLE.to_numpy().argmax(1)])
BOTH = pd.concat([TABLE[BINARY.predict(TABLE) == k][:2] for k in (0, 1)])


def offering(protocol):
    """Makes frames that can be read through one protocol only."""

    def make(frame):
        table = pa.Table.from_pandas(frame, preserve_index=False)
        return type("Frame", (), {protocol: staticmethod(getattr(table, protocol))})()

    return make


KINDS = {
    "polars": pl.from_pandas,
    "arrow table": pa.Table.from_pandas,
    "arrow batch": pa.RecordBatch.from_pandas,
    "xarray": lambda frame: xr.DataArray(frame, dims=("row", "column")),
    "xarray set": xr.Dataset.from_dataframe,
    "records": lambda frame: frame.to_records(index=False),
    "arrow types": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    **{name: offering(name) for name in ("__arrow_c_stream__", "__dataframe__", "to_pandas")},
}


@pytest.mark.filterwarnings("ignore:The Dataframe Interchange")
@pytest.mark.parametrize("kind", KINDS)
def test_inputs_backgrounds_and_maps_keep_their_names(kind):
    make, rows, background = KINDS[kind], TABLE[:2], TABLE[10:15]
    exact = (rows - background.mean()) * WEIGHTS
    report = incompat.report(
        LINEAR,
        make(rows[["c", "a", "b"]]),
        background=make(background[["b", "c", "a"]]),
        attributions={"exact": make(exact)},
        **QUICK,
    )
    assert report.data["inputs"][1]["feature_names"] == ["c", "a", "b"]
    for name in ("occlusion", "exact"):
        assert close(report.attribution(name, 1), exact.iloc[1][["c", "a", "b"]], 1e-9)


@pytest.mark.parametrize("convert", [lambda frame: frame, lambda frame: frame.to_arrow()], ids=["polars", "arrow"])
def test_a_function_gets_the_users_kind_of_frame_with_its_types(convert):
    columns = {
        "visits": pl.Series([1, None, 3], dtype=pl.Int16),
        "rate": pl.Series([0.5, np.nan, 1.5], dtype=pl.Float32),
        "gap": [None, 1.0, 2.0],
        "town": pl.Series(["Ayr", "Bath", "Ayr"], dtype=pl.Enum(["Bath", "Ayr"])),
        "note": ["x", None, "y"],
        "day": [datetime.date(2020, 1, day) for day in (1, 2, 3)],
        "owner": [True, None, False],
    }
    table, seen = convert(pl.DataFrame(columns)), []

    def model(rows):
        seen.append(rows)
        frame = pl.DataFrame(rows)
        return frame["visits"].is_null() * 2.0 + frame["rate"].is_nan() * 5.0 + (frame["town"] == "Bath") * 7.0

    found = incompat.explain(model, table[1:2], "occlusion", background=table[2:], returns="values")
    assert close(found.values, [2, 5, 0, 7, 0, 0, 0], 1e-9)
    assert (type(seen[-1]), seen[-1].schema) == (type(table), table.schema)


def test_a_function_gets_labelled_arrays_if_it_needs_them():
    x = xr.DataArray(RNG.normal(size=(2, 3)), {"band": ["red", "green"]}, ("band", "time"))
    options = {"layout": "plain", "stack": False, "returns": "values"}
    found = incompat.explain(lambda batch: batch.sel(band="green").sum("time"), x, "occlusion", **options)
    assert close(found.values, (x * [[0], [1]]).to_numpy().ravel(), 1e-6)


def test_keras_takes_its_inputs_as_one_argument():
    os.environ["KERAS_BACKEND"] = "torch"
    import keras

    inputs = [keras.Input((2,), name=name) for name in ("left", "right")]
    model = keras.Model(inputs, keras.layers.Dense(1)(keras.layers.Concatenate()(inputs)))
    left, right = np.float32([[1, -2]]), np.float32([[3, 5]])
    expected = model.get_weights()[0][:, 0] * [0, -3, 2, 4]
    for x in ((left, right), [left, right], {"left": left, "right": right}):
        baseline = [np.ones(2), np.ones(2)]
        assert close(incompat.explain(model, x, "occlusion", baseline=baseline).values, expected, 1e-5)


def test_a_stored_zero_that_xgboost_tells_from_a_missing_value_is_refused():
    column = np.tile([0, np.nan], 20)[:, None]
    model = xgboost.XGBRegressor(n_estimators=3).fit(np.c_[column, np.ones(40)], np.isnan(column))
    row = scipy.sparse.csr_matrix(([0.0, 1.0], [0, 1], [0, 2]))
    with pytest.raises(incompat.InvalidInput, match="eliminate_zeros"):
        incompat.Probe(model, row)


def test_shaps_summaries_are_backgrounds():
    summary = shap.kmeans(TABLE[["c", "b", "a"]], 3, round_values=False)
    for background in (summary, shap.maskers.Independent(TABLE[["c", "b", "a"]])):
        found = incompat.explain(LINEAR, TABLE[:1], "occlusion", background=background)
        assert close(found.values, (TABLE.iloc[0] - TABLE.mean()) * WEIGHTS, 1e-6)


def maps_in(model, given, rows=BOTH, **options):
    report = incompat.report(model, rows, attributions={"theirs": given}, **QUICK, **options)
    return np.array([report.attribution("theirs", i) for i in range(len(rows))])


def test_one_column_of_shap_is_turned_for_the_other_class():
    signs = np.array([[-1], [-1], [1], [1]])
    margins = shap.LinearExplainer(BINARY, TABLE[:9])(BOTH)
    for given in (margins, list(margins)):
        assert close(maps_in(BINARY, given), signs * margins.values, 0)
    assert close(incompat.Probe(BINARY, BOTH[:1]).pool(margins[:1]), -margins.values[0], 0)

    both = shap.explainers.Exact(BINARY.predict_proba, TABLE[:9])(BOTH)
    first = shap.explainers.Exact(lambda rows: BINARY.predict_proba(rows)[:, 0], TABLE[:9])(BOTH)
    for given in (both, both[..., 0], both[..., 1], first):
        assert close(maps_in(BINARY, given), signs * both.values[..., 1], 1e-9)


def test_a_method_of_ones_own_may_return_shaps_one_column():
    explainer = shap.LinearExplainer(BINARY, TABLE[:9])
    found = incompat.explain(BINARY, BOTH[:1], "mine", explainers={"mine": lambda rows, _: explainer(rows)})
    assert close(found.values, -explainer(BOTH[:1]).values[0], 1e-9)


@pytest.mark.parametrize("target", [0, 1])
def test_maps_of_a_booster_with_one_output(target):
    model = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(TABLE, IS_HIGH), 3)
    theirs = shap.TreeExplainer(model)(BOTH)
    assert close(maps_in(model, theirs, target=target), (2 * target - 1) * theirs.values, 0)


def test_lime_on_one_probability():
    def explained(mode, function):
        theirs = lime_tabular.LimeTabularExplainer(TABLE.to_numpy(), mode, feature_names=list(TABLE), random_state=0)
        found = theirs.explain_instance(BOTH.iloc[0].to_numpy(), function, num_samples=100)
        return found, np.array([dict(found.local_exp[1])[i] for i in range(3)])

    def both(rows):
        return BINARY.predict_proba(pd.DataFrame(rows, columns=TABLE.columns))

    found, weights = explained("classification", both)
    assert close(incompat.Probe(lambda rows: both(rows)[:, 1], BOTH[:1], returns="values").pool(found), weights, 0)
    found, weights = explained("regression", lambda rows: both(rows)[:, 1])
    assert close(incompat.Probe(BINARY, BOTH[:1]).pool(found), -weights, 0)


def test_shaps_classes_go_by_their_names_or_their_sums():
    whole = shap.explainers.Exact(TREES.predict_proba, TABLE[:9])(BOTH)
    targets = TREES.predict_proba(BOTH).argmax(1)
    order = [2, 0, 1]
    for names in (list(TREES.classes_[order]), None):
        turned = shap.Explanation(
            whole.values[..., order],
            whole.base_values[:, order],
            whole.data,
            feature_names=list(TABLE),
            output_names=names,
        )
        assert close(maps_in(TREES, turned), whole.values[range(4), :, targets], 0)
    other = (targets[0] + 1) % 3
    with pytest.raises(incompat.InvalidInput, match=rf"explains the classes \[{other}\]"):
        incompat.Probe(TREES, BOTH[:1]).pool(whole[0, :, int(other)])
