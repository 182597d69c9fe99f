"""The passes and seconds of each step."""

import json
import pickle
import time
from pathlib import Path

import numpy as np
from pytest import approx  # noqa: PT013

import incompat

ROWS = np.random.default_rng(0).normal(size=(3, 9))
PAUSE = 0.02


def model(rows):
    return np.tanh(rows.sum(1)) + rows[:, 0] * rows[:, 1]


def run(**more):
    options = {"methods": ["occlusion", "random"], "scores": ["deletion_auc", "entropy"], "metrics": "none"}
    return incompat.report(model, ROWS, returns="values", stack=True, progress=False, **options | more)


def test_each_step_pays_for_the_masks_that_it_ran_first():
    report = run()
    table = report.table("cost")
    assert table["passes"].sum() == approx(np.mean([report.input(i).forward_passes for i in range(3)]))
    assert (table[["passes", "seconds"]] >= 0).all(axis=None)
    assert set(table["n"]) == {3}
    methods = table[table["step"] == "method"].set_index("method")
    assert methods["passes"].to_dict() == {"occlusion": approx(9, abs=2), "random": 0}
    scores = table[table["step"] == "score"].set_index(["score", "method"])
    assert scores.loc["entropy", "passes"].tolist() == [0, 0]
    assert (scores.loc["deletion_auc", "passes"] > 0).all()
    assert (scores.loc["deletion_auc", "passes"] < scores.loc["deletion_auc", "passes_alone"]).all()


def test_seconds_go_to_the_step_that_took_them():
    def slow(rows):
        time.sleep(PAUSE)
        return model(rows)

    options = {"methods": "occlusion", "scores": "entropy", "metrics": "none", "returns": "values", "progress": False}
    assert incompat.report(slow, ROWS[0], **options).table("cost").set_index("step")["seconds"]["method"] >= PAUSE


def test_a_metric_that_is_sampled_in_rounds_has_one_row():
    report = run(metrics=["deletion_infidelity", "insertion_infidelity"], samples=64, tolerance=0.01, max_samples=256)
    table = report.table("cost")
    assert table[table["step"] == "metric"]["n"].tolist() == [3, 3]
    assert table["passes"].sum() == approx(np.mean([report.input(i).forward_passes for i in range(3)]))


def test_costs_are_stored_beside_the_report_and_older_records_have_none():
    report = run(out="run")
    table = report.table("cost")
    assert "seconds" not in Path("run/report.json").read_text()
    report.save("copy")
    for again in (run(out="run"), incompat.merge("copy"), pickle.loads(pickle.dumps(report))):
        assert again.table("cost").equals(table)

    for left, path in zip((2, 1, 0), Path("run/done").iterdir(), strict=True):
        record = json.loads(path.read_text())
        del record["costs"]
        path.write_text(json.dumps(record))
        older = incompat.merge("run").table("cost")
        assert set(older["n"]) == {left}
    assert older[["passes", "seconds"]].isna().all(axis=None)
    assert older["method"].tolist() == ["occlusion", "random"] * 3
