"""A file that someone else made or edited is not replaced unasked."""

from pathlib import Path

import numpy as np
import torch

from helpers import refusal, saved, tool, traced


def model_and_input():
    torch.manual_seed(0)
    model = traced("model.pt", torch.nn.Linear(4, 1), torch.ones(1, 4))
    return "--model", model, "--input", saved("x.npy", np.arange(1.0, 5)), "--returns", "values"


def test_a_picture_beside_the_array_is_replaced_only_if_it_is_ours():
    words = "explain", *model_and_input(), "--method", "occlusion", "--out", "fig.npy"
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    Path("fig.svg").write_text(drawing)
    assert "--picture" in refusal(*words)
    assert Path("fig.svg").read_text() == drawing
    assert not Path("fig.npy").exists()
    tool(*words, "--picture", "fig.svg")
    assert "Wrote fig.npy and fig.svg" in tool(*words).stdout


def test_an_edited_table_is_kept_and_the_new_one_goes_beside_it():
    words = "report", *model_and_input(), "--out", "out", "--metrics", "none", "--methods", "occlusion", "--scores"
    tool(*words, "deletion_auc")
    tool(*words, "insertion_auc", "--overwrite")
    table, beside = Path("out/paper/table.tex"), Path("out/paper/table-2.tex")
    made = table.read_text()
    assert not beside.exists()
    table.write_text(made + "% mine")
    for more in ([], ["--overwrite"]):
        assert "table.tex was edited" in tool(*words, "insertion_auc", *more).stderr
        assert (table.read_text(), beside.read_text()) == (made + "% mine", made)
