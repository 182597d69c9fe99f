"""Which class and which map go with which input, and which row of a table is its header."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import incompat
from helpers import Function, refusal, report_in, saved, tool, traced

FILES = ["a/1.png", "a/10.png", "a/2.png", "b/1.png"]


@pytest.fixture
def words():
    for i, name in enumerate(FILES):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2), 50 + i).save(f"in/{name}")
    model = Function(lambda x: x.flatten(1))
    incompat.export(
        model, "model.pt", torch.ones(1, 1, 2, 2), preprocessing={}, labels=["w", "x", "y", "z"], output="logits"
    )
    return ["report", "--model", "model.pt", "--out", "out", "--metrics", "completeness", "--methods", "none"]


def targets_from(words, text, folder):
    Path("targets.csv").write_text(text)
    done = tool(*words, "--input", folder, "--targets", "targets.csv")
    return [entry["target"] for entry in report_in("out")["inputs"]], done.stderr


@pytest.mark.parametrize(
    "text",
    [
        "file,label,fold\n2.png,3,0\n1.png,1,0\n10.png,2,1\n",
        "id,Class\n1,1\n2,3\n10,2\n",
        "10,2\n1,1\n2,3\n",
        ",TARGET,path\n0,3,data\\a\\2.png\n1,,data/a/7.png\n2,1,data/a/1.png\n3,2,data/a/10.png\n",
        "folder,file,label\nb,1.png,0\na,1.png,1\na,2.png,3\na,10.png,2\n",
        "Validation set\nname;label\n1.png;x\n10.png;y\n2.png;z\n1.png;x\n",
        "class,label,image\nspoon,1.0,1\nfork,2.0,10\nknife,3.0,2\n",
    ],
    ids=["a fold", "ids", "ids without a header", "an index and a gap", "folders", "labels", "names and numbers"],
)
def test_a_table_of_targets_is_matched_by_name(words, text):
    assert targets_from(words, text, "in/a") == ([1, 2, 3], "")


def test_files_of_one_name_go_by_their_folders(words):
    text = "file,dir,label\n1.png,b,0\n1.png,a,1\n2.png,a,3\n10.png,a,2\n"
    assert targets_from(words, text, "in")[0] == [1, 2, 3, 0]


def test_a_plain_list_says_how_it_is_paired(words):
    Path("in/a/10.png").rename("in/a/3.png")
    assert targets_from(words, ",label\n0,1\n1,2\n2,3\n", "in/a")[0] == [1, 2, 3]
    assert "from 1.png to 3.png" in str(report_in("out")["notices"])


@pytest.mark.parametrize(
    ("text", "folder", "cause"),
    [
        ("file,label\n1.png,1\n1.png,2\n2.png,0\n10.png,0\n", "in/a", "rows 2 and 3 both fit 1.png"),
        (",file,label\n0,1.png,1\n1,2.png,\n2,10.png,0\n", "in/a", "row 3 has no class"),
        ("file,y,fold\n1.png,1,0\n2.png,3,0\n10.png,2,1\n", "in/a", "2 columns could hold the classes"),
        ("file,label\n1.png,1\n2.png,0\n", "in/a", "no class for 10.png"),
        ("file,label\n1.png,1\n2.png,0\n10.png,0\n", "in", "'1.png' fits both a/1.png and b/1.png"),
        ("id,label\n01,1\n02,0\n010,0\n", "in/a", "no class for 1.png"),
        ("class_name,file,label\nw,1.png,1\nw,2.png,1\nw,10.png,1\n", "in/a", "the model calls it 'x'"),
    ],
)
def test_a_doubt_is_refused(words, text, folder, cause):
    Path("targets.csv").write_text(text)
    assert cause in refusal(*words, "--input", folder, "--targets", "targets.csv")


def test_a_target_by_label(words):
    tool(*words, "--input", "in/b", "--target", "y")
    assert report_in("out")["inputs"][0]["target"] == 2


def test_maps_by_name_and_in_a_stack(words):
    maps = {name: np.full(4, float(name)) for name in ("1", "2", "10")}
    np.savez("maps.npz", **{f"{name}.png": values for name, values in maps.items()})
    Path("steps=5").mkdir()
    for name, values in maps.items():
        saved(f"steps=5/{name}.npy", values)
    given = ["archive=maps.npz", "IG (steps=50)=steps=5", f"stack={saved('stack.npy', list(maps.values()))}"]
    Path("list.txt").write_text("in/a/1.png\nin/a/10.png\nin/a/2.png\n")
    tool(*words, "--input", "list.txt", *(f"--attribution={one}" for one in given))
    report = incompat.merge("out")
    assert [report.attribution(name, "10.png")[0] for name in ("archive", "IG (steps=50)", "stack")] == [10, 10, 2]


def test_linked_folders_are_read_and_an_unread_image_is_a_failure(words):
    Path("set").mkdir()
    Path("set/linked").symlink_to("../in/b")
    Path("in/b/loop").symlink_to("../../set")
    Image.new("L", (2, 2)).save("set/x.gif")
    tool(*words, "--input", "set", status=3)
    assert [failure["name"] for failure in report_in("out")["failures"]] == ["x.gif"]
    assert [entry["name"] for entry in report_in("out")["inputs"]] == ["linked/1.png"]


@pytest.mark.parametrize(
    ("text", "flags", "rows", "warns"),
    [
        ("2019,2020,2021\n1,5,2\n3,1,4\n", ["--header=no"], 3, False),
        ("0,1,2\n0.1,0.5,0.2\n0.3,0.1,0.4\n", [], 2, True),
        ("2019,2020,2021\n1,5,2\n3,1,4\n", ["--header=yes"], 2, False),
        ("0,1,2\n1,5,2\n", ["--header=no"], 2, False),
        ("1,2,4\n1,5,2\n3,1,4\n", [], 3, False),
        ("NA,NA,NA\n1,5,2\n", [], 2, False),
        ("NA,3,NA\n1,5,2\n", [], 2, False),
    ],
)
def test_a_first_row_of_numbers_or_gaps(text, flags, rows, warns):
    Path("t.csv").write_text(text)
    model = traced("model.pt", Function(lambda x: x.nan_to_num().sum(1)), torch.ones(1, 3))
    done = tool(
        "report",
        "--model",
        model,
        "--input",
        "t.csv",
        "--out",
        "out",
        "--metrics=completeness",
        "--methods=none",
        *flags,
    )
    assert (len(report_in("out")["inputs"]), "--header" in done.stdout) == (rows, warns)


def test_hsic_finds_a_column_in_any_case():
    Path("t.csv").write_text("Out,a\n1,0\n2,1\n1,0\n3,1\n")
    assert "  a " in tool("hsic", "t.csv", "--output-column", "OUT").stdout


def test_a_huge_json_form_is_refused_unread():
    with Path("form.json").open("wb") as file:
        file.write(b"{")
        file.truncate(2**30)
    assert "limit" in refusal("analyze", "form.json", "form.json")
