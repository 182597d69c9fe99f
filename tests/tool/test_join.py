"""Under any shuffle, renaming or loss of rows, each thing reaches its own input or the run is refused."""

import json
import random
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from pytest import approx  # noqa: PT013
from sklearn.linear_model import LogisticRegression

import incompat
from helpers import Function, refusal, saved, tool

SIDE = 4
NAMINGS = [
    ["1.png", "2.png", "10.png", "3.png"],
    ["001.png", "002.png", "003.png", "004.png"],
    ["cat/1.png", "dog/1.png", "cat/2.png", "dog/3.png"],
    ["a.png", "a.jpg", "B.png", "scan.1.png"],
    ["x.png", "deep/x.png", "deep/er/x.png", "y.png"],
]
QUICK = {"methods": "none", "metrics": "none", "progress": False, "features": "entries", "returns": "logits"}
WORDS = ("report", "--model", "model.pt", "--out", "out", "--overwrite", "--json", "--metrics", "none")
FLAT = ("--features", "pixels", "--methods", "input_magnitude")


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.pt"
    incompat.export(
        Function(lambda x: x.flatten(1)), path, torch.ones(1, 1, SIDE, SIDE), preprocessing={}, output="logits"
    )
    return path


@pytest.fixture
def model(model_file, in_a_new_folder):
    shutil.copy(model_file, "model.pt")


def make_images(names):
    for name in names:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (SIDE, SIDE), 128).save(Path("in", name))


def run(*words):
    """The report's inputs by name, or None if the run is refused."""
    done = subprocess.run(["incompat", *WORDS, *FLAT, *map(str, words)], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 2), done.stderr
    return None if done.returncode else {entry["name"]: entry for entry in json.loads(done.stdout)["inputs"]}


def score_in(entry, name):
    return entry["methods"][0]["scores"][name]


def spoiled(names, chance):
    """Rows of a name and its input's number, shuffled, perhaps renamed and thinned out; and whether they are whole."""
    write = chance.choice(
        [
            *[str] * 3,
            lambda name: f"C:\\data\\in\\{name}".replace("/", "\\"),
            lambda name: str(Path(name).with_suffix("")),
            lambda name: Path(name).name,
            lambda name: Path(name).stem.lstrip("0"),
            lambda name: f"old-{Path(name).name}",
        ]
    )
    rows = [(write(name), own) for own, name in enumerate(names)]
    chance.shuffle(rows)
    harm = chance.choice(["none", "none", "loss", "typo"])
    if harm == "loss":
        rows.pop()
    if harm == "typo":
        rows[0] = (f"z{rows[0][0]}".replace("/", "/z").replace("\\", "\\z"), rows[0][1])
    return rows, harm == "none" and write is str


def write_table(heading, columns, rows, cells):
    Path("t.csv").write_text(f"{heading},{columns}\n" + "".join(f"{name},{cells(own)}\n" for name, own in rows))


def own_map(own):
    return np.arange(SIDE * SIDE) == own


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("kind", ["targets", "boxes", "values", "maps"])
@pytest.mark.parametrize("naming", range(len(NAMINGS)))
def test_the_tool_gives_each_thing_to_its_own_input_or_refuses(kind, naming):
    names = NAMINGS[naming]
    make_images(names)
    chance = random.Random(f"{kind} {naming}")
    for trial in range(4):
        rows, is_whole = spoiled(names, chance) if trial else ([*zip(names, range(4), strict=True)][::-1], True)
        heading = chance.choice(["file", "file_name", "", "id", "photo"][: 4 if kind == "values" else 5])
        if kind == "targets":
            write_table(heading, "label", rows, str)
            found = run("--input", "in", "--targets", "t.csv", "--scores", "entropy")
        elif kind == "boxes":
            write_table(heading, "x1,y1,x2,y2", rows, lambda own: f"0,0,{own + 1},{SIDE}")
            found = run("--input", "in", "--regions", "t.csv", "--scores", "relevance_mass")
        elif kind == "values":
            write_table(heading, "input_magnitude", rows, str)
            found = run("--input", "in", "--score-values", "survey=t.csv")
        else:
            if len({name for name, _ in rows}) < len(rows):
                continue  # an archive cannot hold a name twice
            np.savez("t.npz", **{name: own_map(own) for name, own in rows})
            found = run("--input", "in", "--attribution", "mine=t.npz", "--scores", "entropy")
        assert found is not None or not is_whole, rows
        for own, name in enumerate(names if found else ()):
            if kind == "targets":
                assert found[name]["target"] == own, rows
            elif kind == "boxes":
                has_row = own in [number for _, number in rows]
                assert score_in(found[name], "relevance_mass") == (approx((own + 1) / SIDE) if has_row else None), rows
            elif kind == "values":
                assert score_in(found[name], "survey") == own, rows
            else:
                assert incompat.merge("out").attribution("mine", name).ravel().argmax() == own, rows


def identity(batch):
    return np.asarray(batch, float).reshape(len(batch), -1)


@pytest.mark.parametrize("seed", range(40))
def test_an_index_takes_each_thing_to_its_own_row_or_is_refused(seed):
    chance = random.Random(seed)
    index = chance.choice([[0, 1, 2, 3], [2, 0, 3, 1], [17, 4, 250, 1], list("dacb")])
    frame = pd.DataFrame(np.eye(4), index, list("wxyz"))
    own = pd.Series(range(4), index).sample(frac=1, random_state=seed)
    harm = chance.choice(["none", "extra", "loss", "renaming", "twice"])
    own = {
        "none": own,
        "extra": pd.concat([own, pd.Series([0], [999])]),
        "loss": own.iloc[1:],
        "renaming": own.rename({own.index[0]: 999}),
        "twice": own.rename({own.index[0]: own.index[1]}),
    }[harm]
    masks = pd.DataFrame(np.eye(4)[own], own.index, frame.columns).iloc[:, ::-1]
    ways = {
        "target": {"target": own, "scores": "entropy"},
        "survey": {"scores": {"survey": own.to_frame("flat")}},
        "relevance_mass": {"regions": masks, "scores": "relevance_mass"},
    }
    for key, way in ways.items():
        try:
            report = incompat.report(identity, frame, attributions={"flat": np.eye(4)}, **way, **QUICK)
        except incompat.InvalidInput:
            assert harm not in ("none", "extra") or list(own.index) == [0, 1, 2, 3]
            continue
        found = [entry[key] if key == "target" else score_in(entry, key) for entry in report.data["inputs"]]
        assert found == ([1] * 4 if key == "relevance_mass" else [0, 1, 2, 3])


@pytest.mark.parametrize("seed", range(4))
def test_columns_go_by_name_or_are_refused(seed):
    baseline = pd.Series([1.0, 2, 3, 4], list("wxyz")).sample(frac=1, random_state=seed)
    row = pd.DataFrame(np.zeros((1, 4)), columns=list("wxyz"))
    assert incompat.Probe(identity, row, baseline=baseline, returns="logits").baseline.tolist() == [[1, 2, 3, 4]]
    for harmed in (baseline.iloc[1:], baseline.rename({"x": "other"}), baseline.rename({"x": "y"})):
        with pytest.raises(incompat.InvalidInput):
            incompat.Probe(identity, row, baseline=harmed, returns="logits")


def targets_in(report):
    return {entry["name"]: entry["target"] for entry in report.data["inputs"]}


@pytest.mark.usefixtures("model")
def test_position_needs_an_order_that_is_not_in_doubt():
    names = ["1.png", "10.png", "2.png"]
    make_images(names)
    Path("list.txt").write_text("".join(f"in/{name}\n" for name in names))
    Path("plain.csv").write_text("0\n1\n2\n")
    Path("boxes.csv").write_text("0,0,2,2\n" * 3)
    stack = saved("maps.npy", np.ones((3, SIDE, SIDE)))
    for flags in (("--targets", "plain.csv"), ("--regions", "boxes.csv"), ("--attribution", f"mine={stack}")):
        assert "10.png comes before 2.png" in refusal(*WORDS, *FLAT, "--input", "in", *flags)
        assert list(run("--input", "list.txt", "--scores", "entropy", *flags)) == names

    options = {**QUICK, "scores": "entropy", "methods": "input_magnitude"}
    for given in ({"target": [0, 1, 2]}, {"attributions": {"mine": stack}}, {"regions": np.ones((3, SIDE, SIDE))}):
        with pytest.raises(incompat.InvalidInput, match=r"10\.png comes before 2\.png"):
            incompat.report("model.pt", "in", **given, **options)
    expected = dict(zip(names, range(3), strict=True))
    paths = [f"in/{name}" for name in names]
    assert (
        targets_in(incompat.report("model.pt", paths, target=pd.Series([0, 1, 2], [40, 7, 9]), **options)) == expected
    )
    assert targets_in(incompat.report("model.pt", "in", target={2: 2, 1: 0, 10: 1}, **options)) == expected
    table = pd.DataFrame({"label": [2, 0, 1], "file": ["2.png", "1.png", "10.png"]})
    assert targets_in(incompat.report("model.pt", "in", target=table, **options)) == expected


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize(
    "table", ["file,label\ntrain/1.png,1\ntrain/2.png,2\n", "folder,file,label\nval,1.png,1\ntrain,2.png,2\n"]
)
def test_a_row_for_a_namesake_in_another_folder_is_not_taken(table):
    make_images(["train/1.png", "train/2.png", "val/1.png", "val/2.png"])
    Path("t.csv").write_text(table)
    assert "has no class for" in refusal(*WORDS, "--input", "in/val", "--targets", "t.csv")


def test_tables_of_inputs_and_of_targets_meet_by_their_index():
    torch.jit.trace(Function(lambda x: x * 1), torch.ones(1, 3)).save("model.pt")
    pd.DataFrame(np.eye(3), [40, 7, 9], list("abc")).to_csv("x.csv")
    pd.Series([2, 0, 1], [9, 40, 7]).to_csv("y.csv")
    words = ("--input", "x.csv", "--targets", "y.csv", "--scores", "entropy", "--returns", "logits")
    assert [entry["target"] for entry in json.loads(tool(*WORDS, "--methods", "random", *words).stdout)["inputs"]] == [
        0,
        1,
        2,
    ]


@pytest.mark.usefixtures("model")
def test_a_table_of_maps_goes_by_its_names():
    make_images(["a.png", "b.png"])
    pd.DataFrame([own_map(1), own_map(0)], ["b.png", "a.png"], dtype=float).add_prefix("x").to_csv("maps.csv")
    run("--input", "in", "--attribution", "mine=maps.csv", "--scores", "entropy")
    assert [incompat.merge("out").attribution("mine", name).ravel().argmax() for name in ("a.png", "b.png")] == [0, 1]


def test_a_long_table_of_targets_takes_little_time():
    labels = [f"kind {i}, sort {i}" for i in range(1000)]
    wide = Function(lambda x: x.flatten(1)[:, :1] * torch.arange(1000.0))
    incompat.export(wide, "model.pt", torch.ones(1, 1, SIDE, SIDE), preprocessing={}, labels=labels, output="logits")
    make_images(["n7.png", "n49999.png"])
    Path("t.csv").write_text("image,kind\n" + "".join(f"n{i}.png,sort {i % 1000}\n" for i in range(50_000)))
    start = time.monotonic()
    found = run("--input", "in", "--targets", "t.csv", "--scores", "entropy")
    assert (found["n7.png"]["target"], found["n49999.png"]["target"]) == (7, 999)
    assert time.monotonic() - start < 25


@pytest.mark.usefixtures("model")
def test_all_boxes_have_one_unit():
    make_images(["a.png", "b.png"])
    frame = pd.DataFrame({"y1": [0, 0], "x1": [0, 0], "y2": [0.5, 1], "x2": [0.25, 1], "file": ["b.png", "a.png"]})
    frame.to_csv("t.csv", index=False)
    options = {**QUICK, "methods": "input_magnitude", "scores": "relevance_mass"}
    for regions in ("t.csv", frame, [[0, 0, 1, 1], [0, 0, 0.25, 0.5]]):
        entries = incompat.report("model.pt", "in", regions=regions, **options).data["inputs"]
        assert [score_in(entry, "relevance_mass") for entry in entries] == approx([1, 1 / 8])
    Path("t.csv").write_text("a,0,0,0.5,0.5\nb,0,0,3,3\n")
    assert "one unit" in refusal(*WORDS, "--scores", "entropy", "--input", "in", "--regions", "t.csv")


@pytest.mark.parametrize("form", [np.asarray, Image.fromarray, lambda mask: np.where(mask == 1, 1, -1)])
def test_a_mask_needs_zero_for_its_outside(form):
    trimap = np.uint8([[1, 3, 2]] * 3)
    with pytest.raises(incompat.InvalidInput, match="truth values"):
        incompat.Probe(identity, np.ones((1, 3, 3)), regions=form(trimap), features="pixels", returns="logits")


def test_numbers_are_labels_or_positions_only_where_that_is_certain():
    rows = np.tile(np.eye(3), (2, 1))
    estimator = LogisticRegression().fit(rows, [1, 2, 3] * 2)

    def labels_for(target):
        options = {"methods": "input_magnitude", "metrics": "none", "scores": "entropy", "progress": False}
        report = incompat.report(estimator, rows[:3], target=target, **options)
        return [int(entry["label"]) for entry in report.data["inputs"]]

    for target in (
        [3, 1, 2],
        [2, 0, 1],
        ["3", "1", "2"],
        np.eye(3)[[2, 0, 1]],
        pd.get_dummies([3, 1, 2]).iloc[:, ::-1],
    ):
        assert labels_for(target) == [3, 1, 2]
    assert labels_for("position:1") == [2, 2, 2]
    with pytest.raises(incompat.InvalidInput, match="'label:1' or 'position:1'"):
        labels_for([1, 2, 1])
