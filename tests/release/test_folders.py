"""The release's run folders, in format 1, open, merge and resume with the same numbers."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import incompat
from helpers import report_in, tool

from . import calls
from .test_reports import differences, forget_arbitrary_bases, forget_ranking_on

NAMES = ["tool", "own", "shard-0", "shard-1", "merged", "partial"]
CHECKS = 13  # the most rows that checking one stored input may cost


@pytest.fixture(autouse=True)
def copies(in_a_new_folder):
    shutil.copytree(calls.STORED / "runs", ".", dirs_exist_ok=True)


def stored(name):
    return report_in(calls.STORED / "runs" / name)


def records_in(folder):
    """Every file that belongs to an input. The time shows whether one was written again with the same bytes."""
    files = [path for path in Path(folder).glob("[!.]*/**/*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def assert_as_stored(report, name):
    assert report["inputs"] == stored(name)["inputs"]
    assert not list(differences(report["summary"], stored(name)["summary"], 1e-12))


@pytest.mark.parametrize("name", NAMES)
def test_a_folder_opens_and_is_saved_again(name):
    opened = incompat.merge(name, partial=name in ("shard-0", "shard-1", "partial"))
    assert_as_stored(opened.data, name)
    assert not list(differences(opened.data["settings"], stored(name)["settings"], 0))
    opened.save("saved")
    assert_as_stored(report_in("saved"), name)
    for entry in stored(name)["inputs"]:
        assert entry["name"] in Path("saved/report.html").read_text()
        for item in entry["methods"] + entry["takeaways"]:
            assert (opened.attribution(item["name"], entry["name"]) == np.load(Path(name, item["file"]))).all()
            assert Path("saved", item["file"]).read_bytes() == Path(name, item["file"]).read_bytes()


@pytest.mark.parametrize("folders", [("shard-1", "shard-0"), ("merged", "shard-1", "shard-0")])
def test_shards_merge(folders):
    tool("merge", *folders, "--out", "out")
    assert_as_stored(report_in("out"), "merged")
    assert report_in("out")["failures"] == []


def test_an_old_shard_merges_with_a_new_one():
    shutil.rmtree("shard-1")
    calls.shard_run(calls.Polynomial(), 1)
    found = incompat.merge("shard-0", "shard-1").data
    assert found["inputs"][::2] == stored("shard-0")["inputs"]
    released = stored("merged")
    forget_ranking_on("completeness", released)
    forget_arbitrary_bases(released)
    assert not list(differences(found["inputs"], released["inputs"], 1e-8))


def test_a_partial_merge_takes_its_missing_shard():
    found = incompat.merge("partial", "shard-1", partial=True).data["inputs"]
    assert sorted(found, key=lambda entry: entry["name"]) == stored("merged")["inputs"]


def test_a_partial_merge_still_names_its_gap():
    assert "1/2" in str(incompat.merge("partial", partial=True).data["failures"])
    with pytest.raises(incompat.InvalidInput, match="1/2"):
        incompat.merge("partial")
    assert incompat.merge("partial", "shard-1").data["failures"] == []


def test_the_tool_resumes():
    before = records_in("tool")
    calls.tool_run()
    assert records_in("tool") == before
    assert_as_stored(report_in("tool"), "tool")


@pytest.mark.parametrize(
    ("name", "run"), [("own", calls.own_run), ("shard-0", lambda model: calls.shard_run(model, 0))]
)
def test_python_resumes(name, run):
    before, model = records_in(name), calls.Polynomial()
    assert_as_stored(run(model).data, name)
    assert records_in(name) == before
    assert model.rows <= 2 * CHECKS + 17  # the own metric's 16 masks and its input, once


def test_an_unfinished_run_is_finished():
    Path("own/done/input-1.json").unlink()
    released = stored("own")
    for item in released["inputs"][1]["methods"] + released["inputs"][1]["takeaways"]:
        Path("own", item["file"]).unlink()
    found = calls.own_run(calls.Polynomial()).data["inputs"]
    assert found[0] == released["inputs"][0]
    forget_arbitrary_bases(released)
    assert not list(differences(found, released["inputs"], 1e-8))


def test_a_file_that_no_record_lists_is_left_alone():
    """Format 1 has no list of our files, so one whose bytes differ, if only by rounding, may be the user's."""
    Path("own/done/input-1.json").unlink()
    orphan = Path("own/takeaways/input-1/joint.npy")
    joint = np.load(orphan)
    np.save(orphan, joint + 1)
    calls.own_run(calls.Polynomial())
    assert (np.load(orphan) == joint + 1).all()
    assert np.load(orphan.with_stem("joint-2")) == pytest.approx(joint, rel=1e-8)


def test_another_model_is_refused():
    class Doubled(calls.Polynomial):
        def __call__(self, batch):
            return 2 * super().__call__(batch)

    Doubled.__name__ = "Polynomial"
    before = records_in("own")
    with pytest.raises(incompat.InvalidInput, match="model"):
        calls.own_run(Doubled())
    assert records_in("own") == before


def test_an_added_input_costs_only_itself_in_python():
    before, model = records_in("own"), calls.Polynomial()
    *old, new = calls.own_run(model, count=3).data["inputs"]
    assert old == stored("own")["inputs"]
    assert before.items() <= records_in("own").items()
    assert new["value"] == 3  # the larger output at (-2, 1, 2, 2): 1 * 2 + 2 * 2 / 4
    assert model.rows <= new["forward_passes"] + 3 * CHECKS + 2 * 17
    before = records_in("own")
    assert calls.own_run(model, count=3).data["inputs"] == [*old, new]
    assert records_in("own") == before


def test_an_added_input_costs_only_itself_in_the_tool():
    before = records_in("tool")
    calls.tool_run(items=(2, 3, 4))
    new, *old = report_in("tool")["inputs"]
    assert (new["name"], old) == ("2.npy", stored("tool")["inputs"])
    assert before.items() <= records_in("tool").items()
