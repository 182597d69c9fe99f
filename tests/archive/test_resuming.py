"""A stored run is never stale and never lost."""

import itertools
import re
import shutil
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import incompat
from cubic import TABLE, Cubic, distance_to, run, scaled_by, with_functions
from folders import arrays_of, files_in, names_in
from helpers import report_in, saved
from incompat import InvalidInput

pytestmark = pytest.mark.filterwarnings("error:.*cannot be checked")


CHECKS = 13  # the most rows that checking one stored input and trying the model may cost; studying one costs over 64
RUN_AGAIN = 8  # the masks that a study runs twice, to see whether the model is random


def as_files(*rows):
    return [saved(f"{row}.npy", TABLE[row]) for row in rows]


def drops(function, x, baseline=0.0):
    """Occlusion, from its definition."""
    return function(x[None])[0] - function(np.where(np.eye(len(x)), baseline, x))


def passes(report, position):
    return report.data["inputs"][position]["forward_passes"]


def without_passes(report):
    """A mask counts for the first step that ran it, which in a folder may be one that has since changed."""
    return [entry | {"forward_passes": 0} for entry in report.data["inputs"]]


def refused(call, cause):
    """Checks that `call()` is refused and changes nothing, and returns what it gives with `overwrite`."""
    before = files_in("run")
    with pytest.raises(InvalidInput, match=re.escape(cause)) as caught:
        call()
    assert "overwrite" in str(caught.value)
    assert "--" not in str(caught.value)
    assert files_in("run") == before
    return call(overwrite=True)


# What is refused, or made again


def test_a_function_that_changed_on_the_last_input_alone():
    def model_with(step):
        return lambda x: x.sum(1) + step * (x[:, 2] < -1)

    run(model_with(0))
    report = refused(lambda **more: run(model_with(7), **more), "model")
    assert report.attribution("occlusion", 2) == pytest.approx([3, 5, 5])


def test_a_modules_plain_attribute():
    class Scaled(torch.nn.Module):
        factor = 1.0

        def forward(self, x):
            return self.factor * x.prod(1)

    model = Scaled()
    run(model, TABLE[0])
    model.factor = 2.0
    assert refused(lambda **more: run(model, TABLE[0], **more), "model").attribution("occlusion").tolist() == [12] * 3


def test_a_refitted_tree_that_agrees_on_the_input():
    from sklearn.tree import DecisionTreeRegressor

    x = TABLE[0]
    corners = np.array(list(itertools.product([0, 1], repeat=3))) * x
    values = corners.sum(1)
    first, second = (DecisionTreeRegressor().fit(corners, y) for y in (values, values - (values != 6) * (values != 0)))
    assert first.predict([x, 0 * x]).tolist() == second.predict([x, 0 * x]).tolist()
    run(first.predict, x)
    report = refused(lambda **more: run(second.predict, x, **more), "model")
    assert report.attribution("occlusion").tolist() == [2, 3, 4]


def test_another_sentence_in_a_model_of_tokens():
    """The input is all ones for any sentence, so both the model and the names change under it."""
    run(lambda kept: kept @ [1.0, 5, 1], np.ones(3), feature_names=["a", "wonderful", "film"])
    try:
        report = run(lambda kept: kept @ [3.0, 3, 1], np.ones(3), feature_names=["a", "terrible", "film"])
    except InvalidInput as error:
        outcome = "model" in str(error)
    else:
        outcome = report.attribution("occlusion").tolist() == [3, 3, 1]
    assert outcome


@pytest.mark.parametrize("listed", [(1, 2), (0, 1, 2), "first changed"])
@pytest.mark.parametrize("changed", ["model", "mine", "distance"])
def test_a_changed_model_or_own_function(changed, listed):
    run(Cubic(), as_files(1, 2), **with_functions(scaled_by(1), distance_to(1)))
    files = [saved("1.npy", TABLE[3]), "2.npy"] if listed == "first changed" else as_files(*listed)
    model, mine, distance = (2 if changed == name else 1 for name in ("model", "mine", "distance"))
    functions = with_functions(scaled_by(mine), distance_to(distance))
    call = partial(run, Cubic(model), files, **functions)
    report = refused(call, "model") if changed == "model" else call()
    assert report.attribution("occlusion", -1) == pytest.approx(drops(Cubic(model), TABLE[2])[:, 0])
    assert report.attribution("mine", -1) == pytest.approx(mine * TABLE[2])
    assert report.attribution("optimum-distance", -1) == pytest.approx(distance * TABLE[2])


def test_a_changed_reference_explainer():
    def call(factor):
        metrics = "noise_infidelity,alignment:reference=guide"
        return run(Cubic(), metrics=metrics, explainers={"guide": scaled_by(factor)})

    call(1)
    report = call(2)
    assert report.data["inputs"][0]["metrics"][1]["optimum"] == pytest.approx(2 * TABLE[0])


MASKS = np.array(list(itertools.product([0.0, 1], repeat=3)) * 4)


@pytest.mark.parametrize(
    ("options", "first", "second"),
    [
        ({"metrics": "noise_infidelity,alignment:mask=named.npy"}, [1, 0, 0], [0, 0, 1]),
        ({"metrics": "noise_infidelity,alignment:reference=named.npy"}, [1, 0, 0], [0, 0, 1]),
        ({"metrics": "noise_infidelity,alignment:reference=hsic+masks=named.npy"}, MASKS, MASKS[3:]),
        ({"methods": "hsic:masks=named.npy"}, MASKS, MASKS[3:]),
        ({"baseline": "named.npy"}, [1, 1, 1], [1, 1, 0]),
    ],
)
def test_a_changed_file_that_an_option_names(options, first, second):
    saved("named.npy", first)
    old = run(Cubic(), **options).data["inputs"]
    saved("named.npy", second)
    call = partial(run, Cubic(), **options)
    report = refused(call, "named.npy") if "baseline" in options else call()
    assert old != report.data["inputs"]
    assert without_passes(report) == without_passes(call(out=None))


@pytest.mark.parametrize(
    ("name", "value"),
    [("labels", ["up", "down"]), ("seed", 1), ("samples", 96), ("baseline", 1), ("negligible", 1)],
)
def test_a_changed_setting(name, value):
    old = run(Cubic(), labels=["high", "low"]).data["inputs"]
    options = {"labels": ["high", "low"], name: value}
    report = refused(lambda **more: run(Cubic(), **options, **more), name)
    assert old != report.data["inputs"] == run(Cubic(), **options, out=None).data["inputs"]


@pytest.mark.parametrize(
    ("stored", "changed", "remedy"),
    [
        ({}, {"samples": 96, "seed": 1}, "`seed=0`, `samples=64`"),
        ({}, {"metrics": "noise_infidelity", "baseline": 1}, '`baseline="zero"`'),
        ({}, {"tolerance": 0.5}, "no `tolerance`"),
        ({"save_forms": True}, {}, "`save_forms`"),
    ],
)
def test_a_refusal_gives_the_arguments_that_resume(stored, changed, remedy):
    run(Cubic(), TABLE[0], returns="logits", **stored)
    with pytest.raises(InvalidInput, match=re.escape(f"resumes with {remedy}.")):
        run(Cubic(), TABLE[0], returns="logits", **changed)


def test_no_argument_is_offered_where_none_would_do():
    run(Cubic(), TABLE[0], labels=["high", "low"])
    with pytest.raises(InvalidInput, match=r"to replace it\.$"):
        run(Cubic(), TABLE[0], labels=["up", "down"], seed=1)


# What resumes, and what it costs


@pytest.mark.parametrize(("error", "options"), [(0, {}), (1e-7, {}), (0, {"batch": 3})])
def test_rounding_and_another_batch_size_resume(error, options):
    def call(model, factor, calls, **more):
        functions = with_functions(scaled_by(factor, calls), distance_to(factor, calls))
        return run(lambda x: factor * model(x), **functions, **more).data["inputs"]

    stored, model, calls = call(Cubic(), 1, []), Cubic(), []
    assert call(model, 1 + error, calls, **options) == stored
    assert model.rows <= 3 * CHECKS
    assert sorted(calls) == ["distance", "mine"]


@pytest.mark.parametrize("changed", ["input", "target", "map"])
def test_what_changed_for_one_input_is_made_again_for_it_alone(changed):
    x, target, maps, model = TABLE[:3].copy(), [0, 0, 0], np.ones((3, 3)), Cubic()
    old = run(Cubic(), x, target=target, attributions={"given": maps}).data["inputs"]
    x[1, 0] += changed == "input"
    target[1] += changed == "target"
    maps[1, 0] += changed == "map"
    report = run(model, x, target=target, attributions={"given": maps})
    assert report.data["inputs"][::2] == old[::2]
    assert model.rows <= passes(report, 1) + RUN_AGAIN + 3 * CHECKS
    assert report.attribution("occlusion", 1) == pytest.approx(drops(Cubic(), x[1])[:, target[1]])
    assert report.attribution("given", 1).tolist() == maps[1].tolist()


def test_new_feature_names():
    run(Cubic(), feature_names=["a", "b", "c"])
    report = run(Cubic(), feature_names=["a", "b", "z"])
    assert [entry["feature_names"] for entry in report.data["inputs"]] == [["a", "b", "z"]] * 3


def test_a_row_added_to_a_table_costs_only_itself():
    old, model = run(Cubic(), TABLE[:2]).data["inputs"], Cubic()
    report = run(model, TABLE[:3])
    assert report.data["inputs"][:2] == old
    assert model.rows <= passes(report, 2) + RUN_AGAIN + 3 * CHECKS
    assert report.attribution("occlusion", 2) == pytest.approx(drops(Cubic(), TABLE[2])[:, 0])


def test_a_row_added_under_the_mean_baseline_changes_every_input():
    run(Cubic(), TABLE[:3], baseline="mean")
    report = run(Cubic(), TABLE, baseline="mean")
    for i, row in enumerate(TABLE):
        assert report.attribution("occlusion", i) == pytest.approx(drops(Cubic(), row, TABLE.mean(0))[:, 0])


def test_an_input_that_is_no_longer_listed_is_kept_for_later():
    whole = run(Cubic(), as_files(0, 1, 2)).data
    arrays, model = arrays_of("run", "1.npy"), Cubic()
    fewer = run(model, as_files(0, 2)).data
    assert names_in(fewer) == names_in(report_in("run")) == names_in(incompat.merge("run").data) == ["0.npy", "2.npy"]
    assert (fewer["summary"]["pairs"][0]["n"], fewer["failures"]) == (2, [])
    assert arrays_of("run", "1.npy") == arrays
    again = run(model, as_files(0, 1, 2)).data
    assert (again["inputs"], again["summary"]) == (whole["inputs"], whole["summary"])
    assert model.rows <= (2 + 3) * CHECKS


def test_a_kept_input_is_not_reused_after_its_run_was_overwritten():
    run(Cubic(), as_files(0, 1))
    run(Cubic(2), as_files(0), overwrite=True)
    report = run(Cubic(2), as_files(0, 1))
    assert report.attribution("occlusion", 1) == pytest.approx(drops(Cubic(2), TABLE[1])[:, 0])


@pytest.mark.parametrize("unsteady", ["model", "method", "metric"])
def test_what_disagrees_with_itself_is_made_again(unsteady):
    rng = np.random.default_rng(0)

    def factor(part):
        return 1 + rng.random() * (part == unsteady)

    def model(batch):
        return Cubic()(batch) + factor("model") / 10  # more noise than this gets no report

    functions = with_functions(
        {"mine": lambda batch, target: factor("method") * batch},
        {"distance": lambda probe: distance_to(factor("metric"))(probe)},
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        stored = run(model, **functions).data["inputs"]
    with pytest.warns(UserWarning, match="cannot be checked"):
        report = run(model, **functions)
    assert all(new != old for new, old in zip(report.data["inputs"], stored, strict=True))
    assert any("cannot be checked" in str(notice) for notice in report_in("run")["notices"])


def test_a_steady_run_has_no_notice():
    for _ in range(2):
        assert run(Cubic()).data["notices"] == report_in("run")["notices"] == []


def test_an_input_out_of_reach_keeps_its_results():
    files = as_files(0, 1)
    stored = run(Cubic(), files).data["inputs"]
    Path("0.npy").unlink()
    with pytest.warns(UserWarning, match="cannot be checked"):
        report = run(Cubic(), files)
    assert (report.data["inputs"], report.data["failures"]) == (stored, [])


# Nothing is lost


@pytest.mark.parametrize("read", [lambda r: r.data, lambda r: r.attribution("occlusion"), incompat.Report.html])
@pytest.mark.parametrize("event", ["another input", "overwritten", "removed"])
def test_a_report_whose_folder_changed_says_so(event, read):
    report = run(Cubic(), TABLE[0], out="its-folder")
    if event == "removed":
        shutil.rmtree("its-folder")
    elif event == "overwritten":
        run(Cubic(2), TABLE[0], out="its-folder", overwrite=True)
    else:
        run(Cubic(), TABLE[1], out="its-folder")
    with pytest.raises(InvalidInput, match="its-folder"):
        read(report)


def test_a_report_that_was_read_does_not_give_a_later_runs_array():
    report = run(Cubic(), TABLE[0], out="its-folder")
    assert report.data["inputs"][0]["value"] == 107
    run(Cubic(), TABLE[1], out="its-folder")
    with pytest.raises(InvalidInput, match="its-folder"):
        report.attribution("occlusion")


def test_an_interrupted_overwrite_leaves_the_old_run_and_is_resumed():
    stored, before = run(Cubic()).data["inputs"], files_in("run")
    with pytest.raises(KeyboardInterrupt):
        # The fourth input is new, so it stops the run after three, and no check of the old run can.
        run(Cubic(2, stop_at=TABLE[3]), TABLE, overwrite=True, workers=1)
    assert before.items() <= files_in("run").items()
    assert incompat.merge("run").data["inputs"] == stored

    model = Cubic(2)
    report = run(model, TABLE, overwrite=True)
    assert model.rows <= passes(report, 3) + RUN_AGAIN + (3 + 4) * CHECKS
    for i, row in enumerate(TABLE):
        assert report.attribution("occlusion", i) == pytest.approx(drops(Cubic(2), row)[:, 0])
    assert incompat.merge("run").data["inputs"] == report.data["inputs"]


def test_an_interrupted_overwrite_is_not_reused_for_a_third_model():
    run(Cubic())
    with pytest.raises(KeyboardInterrupt):
        run(Cubic(2, stop_at=TABLE[3]), TABLE, overwrite=True)
    report = run(Cubic(3), TABLE, overwrite=True)
    assert report.attribution("occlusion", 0) == pytest.approx(drops(Cubic(3), TABLE[0])[:, 0])


def test_finished_inputs_outlast_an_own_function_that_raises():
    def call(model, fails):
        def mine(batch, target):
            if fails and (batch == TABLE[2]).all():
                raise ZeroDivisionError
            return batch

        return run(model, methods=[mine], workers=1)

    with pytest.raises(ZeroDivisionError):
        call(Cubic(), fails=True)
    model = Cubic()
    report = call(model, fails=False)
    assert model.rows <= passes(report, 2) + RUN_AGAIN + 3 * CHECKS


@pytest.mark.parametrize("changed", ["model", "mine", "distance"])
def test_shards_of_other_functions_are_not_merged(changed):
    def shard(index, out, model=1, mine=1, distance=1):
        functions = with_functions(scaled_by(mine), distance_to(distance))
        # The models agree on the table's first row, whose last value is 3.
        run(lambda x: Cubic()(x) + model * (x[:, 2:] - 3), TABLE, **functions, shard=(index, 2), out=out)
        return out

    assert len(incompat.merge(shard(0, "first"), shard(1, "second")).data["inputs"]) == 4
    with pytest.raises(InvalidInput, match="other"):
        incompat.merge("first", shard(1, "other", **{changed: 2}))
