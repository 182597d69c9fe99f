"""Text files are UTF-8 or what --encoding says, in every reader. Python's codecs write them."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch

from helpers import Function, refusal, report_in, saved, tool, traced

TABLE = "größe,€,y\n1,5,2\n2,3,4\n4,4,9\n3,1,5\n"
FILES = {
    "list.txt": "é.npy\nü.npy\n",
    "targets.csv": "file,label\nü.npy,1\né.npy,2\n",
    "survey.csv": "input,mine\nü.npy,0.25\né.npy,0.75\n",
    "boxes.csv": "file,x1,y1,x2,y2\né.npy,0,0,1,1\nü.npy,0,0,2,2\n",
    "maps.csv": "à,b,c,d\n1,1,1,1\n1,2,3,4\n",
}
REPORT = (
    *("report", "--model", "model.pt", "--input", "list.txt", "--returns", "logits", "--features", "pixels"),
    *("--targets", "targets.csv", "--score-values", "survey=survey.csv", "--regions", "boxes.csv"),
    *("--attribution", "mine=maps.csv", "--methods", "none", "--metrics", "none", "--scores", "relevance_mass"),
)


def hsic_of(*flags):
    return json.loads(tool("hsic", "table.csv", "--json", *flags).stdout)


@pytest.mark.parametrize(
    ("saved_as", "name"),
    [("utf-8-sig", None), ("cp1252", "cp1252"), ("utf-16", "UTF-16"), ("utf-16-be", "utf-16-be")],
)
def test_a_table_gives_the_same_result_in_its_named_encoding(saved_as, name):
    Path("table.csv").write_text(TABLE, encoding="utf-8")
    expected = hsic_of()
    assert "größe" in str(expected)
    Path("table.csv").write_text(TABLE, encoding=saved_as, newline="\r\n")
    assert hsic_of(*(("--encoding", name) if name else ())) == expected
    if name:
        message = refusal("hsic", "table.csv")
        assert "table.csv: it is not UTF-8 text" in message
        assert "--encoding" in message


def test_an_unknown_encoding_is_refused_even_where_no_text_is_read():
    assert "'klingon' is not a known encoding" in refusal("hsic", saved("x.npy", np.eye(3)), "--encoding", "klingon")


def write_files(encoding):
    for name, text in FILES.items():
        Path(name).write_text(text, encoding=encoding)


@pytest.fixture
def model():
    traced("model.pt", Function(lambda x: x.flatten(1)), torch.ones(1, 1, 2, 2))
    for name in ("é.npy", "ü.npy"):
        saved(name, np.ones((1, 2, 2)))


@pytest.mark.usefixtures("model")
def test_the_flag_holds_for_every_text_file_of_a_report():
    write_files("latin-1")
    tool(*REPORT, "--out", "out", "--encoding", "latin-1")
    inputs = report_in("out")["inputs"]
    assert [(entry["name"], entry["target"]) for entry in inputs] == [("é.npy", 2), ("ü.npy", 1)]
    write_files("utf-8")
    tool(*REPORT, "--out", "plain")
    assert report_in("plain")["inputs"] == inputs


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("name", FILES)
def test_each_reader_names_its_file_and_the_flag(name):
    write_files("utf-8")
    Path(name).write_text(FILES[name], encoding="latin-1")
    message = refusal(*REPORT, "--out", "out")
    assert f"{name}: it is not UTF-8 text" in message
    assert "--encoding" in message


@pytest.mark.usefixtures("model")
def test_file_names_that_are_not_utf8_stay_apart():
    Path("in").mkdir()
    for name in ("é.npy", "ü.npy"):
        Path(name).rename(os.fsdecode(f"in/{name}".encode("latin-1")))
    tool("report", "--model", "model.pt", "--input", "in", "--out", "out", "--returns", "logits", "--methods", "none")
    assert [entry["name"] for entry in report_in("out")["inputs"]] == [r"\xE9.npy", r"\xFC.npy"]


def test_analyze_reads_forms_in_the_named_encoding():
    for name, b in (("one.json", [1, 0]), ("other.json", [0, 1])):
        Path(name).write_text(json.dumps({"A": [[1, 0], [0, 1]], "b": b, "c": 1}), encoding="utf-16-be")
    found = json.loads(tool("analyze", "one.json", "other.json", "--encoding", "utf-16-be", "--json").stdout)
    assert found["inputs"][0]["pairs"][0]["index"] == pytest.approx(1)
