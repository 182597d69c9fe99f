"""Estimators, frames and several inputs are explained as their user calls them, whichever library they are from."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier

import incompat
from helpers import close

QUICK = {"methods": "occlusion", "metrics": "completeness", "progress": False}
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), list(range(140, 100, -1)), ["a", "b", "c"])
CLASSES = np.array(["oak", "ash", "elm"])[TABLE.to_numpy().argmax(1)]
TREES = LogisticRegression().fit(TABLE, CLASSES)
LINEAR = LinearRegression().fit(TABLE, TABLE @ [1.0, 2, 3])


def maps_in(model, rows, given):
    report = incompat.report(model, rows, attributions={"theirs": given}, **QUICK)
    return np.array([report.attribution("theirs", i) for i in range(len(rows))])


def test_each_default_target_is_what_predict_says():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.1).fit(TABLE, TABLE.a > 0)
    assert (model.predict(TABLE) != model.predict_proba(TABLE).argmax(1)).any()
    report = incompat.report(model, TABLE, batch=16, **QUICK)
    assert [one["target"] for one in report.data["inputs"]] == model.predict(TABLE).tolist()


def test_the_number_of_a_class_or_a_cluster_is_a_quantity_only_if_declared():
    numbered = LogisticRegression().fit(TABLE, TABLE.to_numpy().argmax(1))
    for model in (numbered.predict, KMeans(3, n_init=1, random_state=0).fit(TABLE)):
        with pytest.raises(incompat.InvalidInput, match="no quantity"):
            incompat.Probe(model, TABLE[:1])
    assert incompat.Probe(numbered.predict, TABLE[:1], returns="values").value == numbered.predict(TABLE)[0]


@pytest.mark.filterwarnings("ignore:.*values")
def test_margins_are_logits_only_if_the_probabilities_say_so():
    huber = SGDClassifier(loss="modified_huber", random_state=0).fit(TABLE, CLASSES)
    chances = [
        incompat.report(model.decision_function, TABLE[:1], target=1, **QUICK).data["inputs"][0]["probability"]
        for model in (TREES, huber)
    ]
    assert chances == [pytest.approx(TREES.predict_proba(TABLE)[0, 1]), None]


def test_a_function_that_answers_otherwise_on_arrays_gets_frames():
    probe = incompat.Probe(lambda rows: rows.std(axis=1), TABLE[:1], returns="values")
    assert close(probe.values([[1, 1, 1], [1, 0, 1]]), [TABLE.iloc[0].std(), (TABLE.iloc[0] * [1, 0, 1]).std()], 1e-12)


def test_a_function_of_the_index_is_refused():
    with pytest.raises(incompat.InvalidInput, match="the model on your frame gives"):
        incompat.Probe(lambda rows: rows.a + rows.index, TABLE[:1], returns="values")


def test_sparse_columns_stay_sparse():
    frame, seen = pd.get_dummies(pd.Series(list("xyzx")), sparse=True).assign(size=[1.0, 2, 3, 4]), []

    def model(rows):
        seen.append(rows.dtypes.tolist())
        return 5.0 * rows.x.sparse.to_dense() + rows["size"]

    found = incompat.explain(model, frame[:1], "occlusion", background=frame[1:], returns="values")
    assert close(found.values, [5 * 2 / 3, 0, 0, -2], 1e-12)
    assert seen[-1] == frame.dtypes.tolist()


def test_a_summarys_weights_count():
    summary = SimpleNamespace(data=np.array([[0.0, 0, 0], [5, 10, 15]]), weights=[0.6, 0.4], group_names=list("cab"))
    assert close(incompat.Probe(LINEAR, TABLE[:1], background=summary).baseline, [4, 6, 2], 1e-12)
    summary.weights = [1, np.pi]
    with pytest.raises(incompat.InvalidInput, match="has weights"):
        incompat.Probe(LINEAR, TABLE[:1], background=summary)


class Packed:
    """An array that offers DLPack alone."""

    def __init__(self, values):
        values = np.array(values)
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__

    def __dlpack__(self, **options):
        return self.__dict__["__dlpack__"](**options)


class Standard:
    """An array of a library that follows the array API standard, as JAX does."""

    def __init__(self, values):
        self.inner = np.array(values)

    def __array__(self, dtype=None, copy=None):
        return self.inner

    def __array_namespace__(self):
        return SimpleNamespace(asarray=Standard)


def test_arrays_come_in_through_their_protocols():
    for kind in (Packed, Standard):
        found = incompat.explain(LINEAR, kind([2.0, 3, 4]), "occlusion", background=[kind([1.0, 1, 1])] * 2)
        assert close(found.values, [1, 4, 9], 1e-9)
    found = incompat.explain(lambda rows: Standard(rows.inner @ [1.0, 2]), Standard([3.0, 4]), "occlusion")
    assert close(found.values, [3, 8], 1e-9)


def test_several_inputs_keep_their_kinds_and_may_be_one_argument():
    def model(both):
        return both["table"].b.to_numpy() * 2 + both["extra"].inner[:, 0]

    x = {"table": TABLE[:1], "extra": Standard([[7.0]])}
    background = {"table": TABLE[1:2][["c", "a", "b"]], "extra": [[1.0]]}
    found = incompat.explain(model, x, "occlusion", background=background)
    assert close(found.values, [0, 2 * (TABLE.b.iloc[0] - TABLE.b.iloc[1]), 0, 6], 1e-9)


def test_maps_meet_their_rows_by_the_index():
    rows = TABLE[:3]
    turned = rows.iloc[[2, 0, 1], ::-1]
    by_name = {name: rows.loc[name].to_numpy() for name in turned.index}
    for given in (turned, [row for _, row in turned.iterrows()], rows.to_dict("list"), by_name):
        assert close(maps_in(LINEAR, rows, given), rows, 0)
    with pytest.raises(incompat.InvalidInput):
        maps_in(LINEAR, rows, TABLE[1:4])


def test_maps_by_class():
    stacks = np.random.default_rng(1).normal(size=(3, 4, 3))
    targets = TREES.predict_proba(TABLE[:4]).argmax(1)
    by_label = dict(zip(TREES.classes_[::-1], stacks[::-1], strict=True))
    for given in (list(stacks), dict(enumerate(stacks)), by_label):
        assert close(maps_in(TREES, TABLE[:4], given), stacks[targets, range(4)], 0)
    frame = pd.DataFrame(stacks[:, 0], TREES.classes_, TABLE.columns)[::-1]
    assert close(maps_in(TREES, TABLE[:1], frame)[0], stacks[targets[0], 0], 0)
    with pytest.raises(incompat.InvalidInput, match="as many inputs as classes"):
        maps_in(TREES, TABLE[:3], list(stacks[:, :3]))


def test_a_list_of_rows_keeps_their_names():
    rows = [TABLE.iloc[0][["c", "a", "b"]], TABLE.iloc[1][["b", "c", "a"]]]
    report = incompat.report(LINEAR, rows, **QUICK)
    for i in range(2):
        found = dict(zip(report.input(i).subject.feature_names, report.attribution("occlusion", i), strict=True))
        assert found == pytest.approx(dict(TABLE.iloc[i] * [1, 2, 3]))
