"""`report.input(i)` gives one input's results as typed objects, and reads no other input."""

import gc
import itertools
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import incompat
from cubic import TABLE, Cubic, run, scaled_by
from incompat import Form, InvalidInput

METRICS = ["deletion_infidelity", "insertion_infidelity", "noise_infidelity"]
SCORES = ["deletion_auc", "insertion_auc", "deletion_correlation", "insertion_correlation"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def report():
    """Its options fill every part of a result."""
    return run(
        Cubic(),
        TABLE[:2],
        out=None,
        returns="values",
        samples=256,
        feature_names=["a", "b", "c"],
        metrics=METRICS,
        scores=SCORES,
        methods="occlusion,lime,random",
        weights={METRICS[0]: 1, METRICS[1]: 2},
        sweep="p=0.2,0.4",
        save_modes=True,
    )


def test_a_method_and_its_input(report):
    result = report.input("input-0")
    assert (result.name, result.features, result.subject.feature_names) == ("input-0", 3, ["a", "b", "c"])
    assert (result.subject.value, result.subject.baseline_value, result.subject.target.index) == (107, 100, 0)
    assert result.method("occlusion").values.tolist() == [7, 6, 6]  # of x0 x1 x2 + x0 at (1, 2, 3)
    assert [method.control for method in result.methods] == [False, False, True]


def test_a_ceiling_is_the_best_of_all_orders(report):
    """Only the order of removal matters to Deletion, so six attributions cover all."""
    orders = {str(order): np.array(order, float) for order in itertools.permutations([1, 2, 3])}
    options = {"returns": "values", "scores": SCORES[0], "metrics": "none", "methods": "none", "out": None}
    methods = run(Cubic(), TABLE[1], attributions=orders, **options).input().methods
    areas = [method.score(SCORES[0]).value for method in methods]
    ceiling = report.input(1).ceiling(SCORES[0])
    assert (ceiling.certainty, ceiling.higher_is_better) == ("exact", False)
    assert (ceiling.best, ceiling.floor) == pytest.approx((min(areas), np.mean(areas)))


def test_a_pair_of_forms_worked_by_hand():
    """|phi - e1|^2 + |phi - e2|^2 is least halfway between, where each term is 1/2."""
    forms = {"one": Form(np.eye(2), [1, 0], 1), "other": Form(np.eye(2), [0, 1], 1)}
    result = incompat.analyze(forms, attributions={"far": [0, 1], "near": [3, 0]}).input()
    pair = result.pair("other", "one")
    assert (pair.verdict, pair.estimate, result.subject) == ("conflict", None, None)
    assert (pair.index, pair.joint_share, *pair.feature_map) == pytest.approx((1, 0.5, 0.5, 0.5))
    assert [place.name for place in result.ranking("one").places] == ["near", "far"]
    assert result.metric("other").optimum == pytest.approx([0, 1])


def fields_of(value):
    """Without `conflicting`, which has the metrics' positions where the JSON has their names."""
    names = [name for name in dir(value) if isinstance(getattr(type(value), name, None), property)]
    return [name for name in names if name != "conflicting"]


def compare(typed, stored, seen):
    """Reads every field, and checks each that report.json has under the same name. `seen` collects the classes."""
    if isinstance(typed, list):
        is_listed = isinstance(stored, list)
        for item, entry in zip(typed, stored if is_listed else [...] * len(typed), strict=True):
            compare(item, entry, seen)
    elif type(typed).__module__ == "incompat._core":
        seen.add(type(typed).__name__)
        assert " at 0x" not in repr(typed)
        for name in fields_of(typed):
            compare(getattr(typed, name), stored.get(name, ...) if isinstance(stored, dict) else ..., seen)
    elif isinstance(typed, np.ndarray):
        assert not isinstance(stored, list) or typed.tolist() == stored
    else:
        assert stored is ... or typed == stored


def test_every_field_agrees_with_the_json(report):
    seen = set()
    for position, entry in enumerate(report.data["inputs"]):
        compare(report.input(position), entry, seen)
    assert seen >= {"Tradeoff", "ConflictMap", "SetResult", "SweptPair", "Winner", "Takeaway", "MethodPoint", "Place"}


def test_lookups_agree_with_the_calls_that_give_dicts(report):
    result = report.input(-1)
    tradeoff = result.tradeoff(SCORES[1], SCORES[0])
    assert (tradeoff.scores, tradeoff.joint_share) == (SCORES[:2], report.tradeoff(*SCORES[:2], 1)["joint_share"])
    assert tradeoff.attribution.tolist() == report.attribution("best-insertion_auc+deletion_auc", 1).tolist()
    assert result.pair(*METRICS[:2]).mode_vectors.tolist() == report.pair(*METRICS[:2], 1)["mode_vectors"].tolist()
    assert repr(tradeoff).startswith("Tradeoff(scores=['deletion_auc', 'insertion_auc'], verdict='")


def test_the_findings_are_those_of_the_json_and_the_terminal(report):
    assert report.findings == report.data["findings"]
    assert report.headline in " ".join(str(report).split())


@pytest.mark.parametrize("inputs", [1, 2])
def test_the_terminal_says_where_an_own_method_stands(inputs):
    options = {"returns": "values", "scores": SCORES[:2], "methods": ["occlusion", scaled_by(2)], "out": None}
    report = run(Cubic(), TABLE[:inputs], **options)
    (standing,) = report.findings["own_methods"]
    assert standing in " ".join(str(report).split())


def test_a_part_outlives_its_result_and_cannot_be_changed(report):
    values, place = report.input(0).method("occlusion").values, report.input(0).ranking(METRICS[0]).places[0]
    gc.collect()
    others = [report.input(1) for _ in range(20)]  # these would take the memory of a result that had been freed
    assert values.tolist() == [7, 6, 6] != others[0].method("occlusion").values.tolist()
    assert place.name == report.data["inputs"][0]["rankings"][0]["places"][0]["name"]
    with pytest.raises(AttributeError):
        place.name = "mine"


def test_a_pickled_report_has_them(report):
    copy = pickle.loads(pickle.dumps(report))
    assert copy.input_names == ["input-0", "input-1"]
    assert copy.input(np.int64(0)).method("occlusion").values.tolist() == [7, 6, 6]


def test_a_band_is_not_pickled_as_its_base(report):
    band = report.input(0).pair(*METRICS[:2]).bands[0]
    with pytest.raises(TypeError, match="Pickle its report"):
        pickle.dumps(band)


@pytest.mark.parametrize("which", [2, -3, "input-2", 0.5, None])
def test_an_unknown_input(report, which):
    with pytest.raises(InvalidInput, match=re.escape(f"no input {which!r}. Give a position from 0 to 1, or a name: ")):
        report.input(which)


def test_a_failed_input_gives_its_error():
    report = run(Cubic(), np.array([[np.nan, 1, 2], TABLE[0]]), out=None)
    assert report.input(0).name == "input-1"
    with pytest.raises(InvalidInput, match=r"failed.*NaN"):
        report.input("input-0")


@pytest.mark.parametrize(
    ("lookup", "known"), [("method", "lime"), ("ceiling", SCORES[0]), ("metric", METRICS[0]), ("ranking", SCORES[1])]
)
def test_an_unknown_name_gets_the_known_ones(report, lookup, known):
    with pytest.raises(InvalidInput, match=f"'typo'.*{known}"):
        getattr(report.input(0), lookup)("typo")


def test_a_call_on_one_input_reads_no_other():
    report = run(Cubic(), TABLE[:2], returns="values", scores=SCORES[:2])
    Path("run/done/input-0.json").unlink()
    assert report.input(1).name == "input-1"
    assert report.tradeoff(*SCORES[:2], 1)["first"] == SCORES[0]
    assert report.pair(METRICS[0], METRICS[2], "input-1")["second"] == METRICS[2]
    assert report.attribution("occlusion", 1).tolist() == [-6, -8, -8]
    with pytest.raises(InvalidInput, match="replaced or removed"):
        report.input(0)
