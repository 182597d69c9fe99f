"""Each command, as the manual shows it."""

import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

from helpers import (
    DIGIT_MODEL,
    DIGITS,
    QUICK,
    close,
    indices,
    refusal,
    report_in,
    run_explain,
    run_report,
    saved,
    strict_json,
    tool,
)


def test_the_demo_runs_from_any_folder_and_again():
    assert "digit 3" in tool("demo").stdout
    tool("demo")
    entry = report_in("incompat-demo")["inputs"][0]
    assert [metric["name"] for metric in entry["metrics"]] == [
        "deletion_infidelity",
        "insertion_infidelity",
        "sensitivity",
        "sparsity",
    ]
    assert [metric["draws"] for metric in entry["metrics"]] == [1024, 1024, 32, 0]
    assert len(entry["methods"]) == 10
    assert all(method["scores"]["average_sensitivity"] >= 0 for method in entry["methods"])
    for pair in entry["pairs"]:
        assert sum(mode["contribution"] for mode in pair["modes"]) == pytest.approx(pair["index"])
        assert sum(pair["feature_map"]) == pytest.approx(pair["index"])
        assert sum(band["share"] for band in pair["bands"]) == pytest.approx(1)
    assert DIGIT_MODEL.stat().st_size < 500_000


@pytest.mark.parametrize("command", ["demo", "report", "analyze", "explain", "evaluate", "merge", "compare", "hsic"])
def test_help(command):
    assert f"incompat {command}" in tool(command, "--help").stdout
    assert "--help" in refusal(command, "--no-such-flag")


def test_saved_forms_give_the_same_intervals_in_analyze():
    pair = run_report(DIGIT_MODEL, saved("x.npy", DIGITS[0]), "out", "--save-forms", *QUICK)["inputs"][0]["pairs"][1]
    forms = [f"out/forms/x.npy/{name}.npz" for name in (pair["first"], pair["second"])]
    again = strict_json(tool("analyze", *forms, "--json").stdout)["inputs"][0]["pairs"][0]
    assert again["estimate"] == pytest.approx(pair["estimate"])
    assert again["relative_estimate"] == pytest.approx(pair["relative_estimate"])


def test_the_recorded_command_repeats_the_run():
    first = run_report(DIGIT_MODEL, saved("it's $x.npy", DIGITS[1]), "out", "--seed", "5", *QUICK)
    Path("out").rename("earlier")
    tool(*shlex.split(first["settings"]["command"])[1:])
    assert report_in("out") == first


def test_results_do_not_depend_on_batches_or_threads():
    x = saved("x.npy", DIGITS[2])
    runs = [
        run_report(DIGIT_MODEL, x, f"out{batch}", "--batch", batch, "--threads", threads, *QUICK)
        for batch, threads in ((1, 1), (7, 2), (64, 1))
    ]
    assert close(indices(runs[1]), indices(runs[0]), 1e-5)
    assert close(indices(runs[2]), indices(runs[0]), 1e-5)


def test_explain_writes_the_array_and_a_picture():
    values = run_explain(DIGIT_MODEL, saved("<b>a&b.npy", DIGITS[0]), "hsic")
    assert values.shape == (49,)
    assert values.dtype == np.float64
    picture = ElementTree.parse("map.svg")
    assert any("<b>a&b" in text for text in picture.getroot().itertext())
    assert len(picture.findall(".//{*}line")) == 10  # five interactions, each with its outline
    assert run_explain(DIGIT_MODEL, "<b>a&b.npy", "gradient", "--raw").shape == (1, 28, 28)


def test_evaluate_scores_a_users_map():
    x = saved("x.npy", DIGITS[0])
    printed = tool(
        "evaluate",
        "--model",
        DIGIT_MODEL,
        "--input",
        x,
        "--attribution",
        saved("mine.npy", DIGITS[0, 0]),
        "--metrics",
        "deletion_auc,completeness",
        "--json",
    )
    entry = strict_json(printed.stdout)["inputs"][0]
    logits = torch.jit.load(DIGIT_MODEL)(torch.tensor(np.stack([DIGITS[0], 0 * DIGITS[0]]))).detach()
    method = entry["methods"][0]
    assert method["scores"]["completeness"] == pytest.approx(
        (DIGITS[0].sum() - (logits[0, 0] - logits[1, 0]).item()) ** 2, rel=1e-5
    )
    assert close(np.array(method["curves"]["deletion_auc"]["output"])[[0, -1]], logits.softmax(1)[:, 0], 1e-5)
    assert "pooled to 49 features by sum" in entry["notices"][0]


def test_hsic_on_a_table():
    x = np.random.default_rng(0).integers(0, 2, (400, 3))
    np.savetxt("table.csv", np.c_[x, x[:, 0] ^ x[:, 2]], "%d", ",", header="a,b,c,y", comments="")
    found = strict_json(tool("hsic", "table.csv", "--interactions", "--json").stdout)
    assert found["interactions"][0][2] > 20 * max(found["effects"])
    assert "does not decompose" in tool("hsic", "table.csv", "--interactions", "--kernel", "rbf").stderr


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"A": [[1, 0.5], [0, 1]]}, "not symmetric"),
        ({"A": [[1, 2], [2, 1]]}, "indefinite"),
        ({"A": [[1, 1], [1, 1]]}, "outside the range"),
        ({"A": [[1, 0], [0, np.nan]]}, "NaN"),
        ({"A": np.eye(3)}, "sizes must agree"),
        ({"A": np.eye(3), "b": np.ones(3)}, "same size"),
    ],
)
def test_a_bad_form_exits_2_with_the_cause(arrays, cause):
    np.savez("good.npz", A=np.eye(2), b=[1, 0], c=1)
    np.savez("bad.npz", **{"b": [1, 0], "c": 1, **arrays})
    assert cause in refusal("analyze", "good.npz", "bad.npz")


def test_a_singular_form_in_float32_is_accepted_and_a_cut_off_one_is_not():
    G = np.random.default_rng(0).normal(size=(5, 30))
    np.savez("short.npz", A=np.float32(G.T @ G), b=np.float32(G.sum(0)), c=np.float32(6))
    np.savez("rows.npz", G=np.eye(30), y=np.ones(30))
    metric = strict_json(tool("analyze", "short.npz", "rows.npz", "--json").stdout)["inputs"][0]["metrics"][0]
    assert metric["rank"] == 5
    assert metric["minimum"] == pytest.approx(1, abs=1e-4)
    Path("cut.npz").write_bytes(Path("short.npz").read_bytes()[:900])
    assert "cut off" in refusal("analyze", "rows.npz", "cut.npz")
    assert "missing.npz" in refusal("analyze", "rows.npz", "missing.npz")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--target", "10"], "out of range"),
        (["--methods", "shap"], "kernel_shap"),
        (["--methods", "hsic:sample=3"], "sampler"),
        (["--metrics", "infidelty"], "deletion_infidelity"),
        (["--samples", "100000000"], "limit"),
        (["--features", "grid:0"], "positive"),
        (["--device", "cuda:99"], "CUDA device"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(words, cause):
    assert cause in refusal(
        "report", "--model", DIGIT_MODEL, "--input", saved("x.npy", DIGITS[0]), "--out", "out", *words
    )


@pytest.mark.parametrize(("search", "certainties"), [("exact", {"exact"}), ("200", {"found"}), ("0", set())])
def test_the_search_flag(search, certainties):
    words = ("--features", "grid:4", "--baseline", 0.5, "--metrics", "none", "--scores", "deletion_auc,insertion_auc")
    entry = run_report(DIGIT_MODEL, saved("x.npy", DIGITS[0]), "out", *words, "--search", search)["inputs"][0]
    assert {ceiling["certainty"] for ceiling in entry["ceilings"]} == certainties
