"""The calls whose results release 0.1.0 stored in tests/data/release-0.1.0. Each works in the current folder.

`python -m release.calls`, run in tests/ with that release on the path, made those files. They are never made again.
"""

import contextlib
import gzip
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

import incompat
from helpers import DIGIT_MODEL, DIGITS, ROOT, report_in, saved, strict_json, tool

STORED = ROOT / "tests/data/release-0.1.0"
TABLE = np.array([[1, 2, 3, 1], [2, -1, 1, 3], [-2, 1, 2, 2], [3, 1, -1, 2]], float)
SQUARES = np.array([[[1, 2], [3, 1]], [[2, -1], [1, 3]], [[-2, 1], [2, 2]]], float)


class Polynomial:
    """A model with two outputs that counts its rows. It only adds and multiplies, so every CPU gives the same bits."""

    def __init__(self):
        self.rows = 0

    def __call__(self, batch):
        self.rows += len(batch)
        a, b, c, d = batch.reshape(len(batch), 4).T
        return np.stack([a * b * c + a + d * d / 2, b * d - c * a / 4], 1)


def halves(probe):
    """An own metric. Its masks are every subset ten times, so that NumPy's generators do not enter."""
    removed = (np.arange(160)[:, None] // 10 >> np.arange(4)) % 2 == 1
    return incompat.Form.from_rows(removed, probe.values(np.ones(4)) - probe.values(~removed))


def squares(batch, target):
    """An own method."""
    return batch * batch + batch + target


def digit_words(*items):
    shutil.copy(DIGIT_MODEL, "digits.pt")
    files = [saved(f"{item}.npy", DIGITS[item]) for item in items]
    return ["--model", "digits.pt", "--input", *files, "--device", "cpu"]


def result_in(folder, text):
    """What is compared of a call: its report, the arrays in its folder, and what it printed."""
    arrays = {path.relative_to(folder).as_posix(): np.load(path).tolist() for path in Path(folder).glob("*/*/*.npy")}
    return {"report": report_in(folder), "arrays": dict(sorted(arrays.items()))}, text


def tool_report():
    words = ["report", *digit_words(3), "--features", "grid:4", "--samples", 256, "--sweep", "p=0.1,0.4"]
    words += ["--scores", "deletion_auc,insertion_auc,mu_fidelity,average_sensitivity,gini_sparseness"]
    words += ["--weights", "deletion_infidelity=1,insertion_infidelity=2"]
    words += ["--attribution", f"ink={saved('ink.npy', DIGITS[3] * np.arange(28) - 0.25)}:pool=mean"]
    return result_in("out", tool(*words, "--out", "out").stdout)


def python_report():
    table = TABLE.copy()
    table[2, 1] = np.nan
    report = incompat.report(
        Polynomial(),
        table,
        stack=True,
        target=[0, 1, 0, 0],
        labels=["cubic", "quadratic"],
        feature_names=["a", "b", "c", "d"],
        metrics=["deletion_infidelity:p=0.3", halves, "noise_infidelity"],
        methods=["occlusion", squares, "lime:samples=64", "random"],
        scores="deletion_auc:output=logit,entropy",
        samples=64,
        tolerance=0.1,
        max_samples=512,
        mixture_sensitivity=0.5,
        seed=3,
        out="out",
    )
    return result_in("out", str(report))


def tool_evaluate():
    words = ["evaluate", *digit_words(5), "--features", "grid:4", "--methods", "saliency", "--samples", 128]
    words += ["--attribution", f"ink={saved('ink.npy', DIGITS[5] + np.arange(28) / 256)}"]
    words += ["--metrics", "deletion_auc,mu_fidelity,infidelity,deletion_infidelity,completeness"]
    return {"report": strict_json(tool(*words, "--json").stdout)}, tool(*words).stdout


def tool_analyze():
    rows = (np.arange(300.0).reshape(100, 3) ** 2 % 17 - 8) / 4
    np.savez("drawn.npz", G=rows, y=rows @ [1, -2, 0.5] + np.arange(100) % 7 / 4)
    np.savez("exact.npz", A=[[2, 1, 0], [1, 3, 0], [0, 0, 1]], b=[1, 2, 3], c=12)
    Path("singular.json").write_text(json.dumps({"A": [[1, 0, 0], [0, 4, 0], [0, 0, 0]], "b": [2, 1, 0], "c": 5}))
    words = ["analyze", "drawn.npz", "exact.npz", "singular.json", "--weights", "drawn=1,exact=0.5"]
    for name, values in (("one", [1, 0, 2]), ("two", [1, -1, 0])):
        words += ["--attribution", f"{name}={saved(name + '.npy', values)}"]
    return result_in("out", tool(*words, "--out", "out").stdout)


REPORTS = [tool_report, python_report, tool_evaluate, tool_analyze]


def tool_run(items=(3, 4)):
    words = ["--features", "grid:2", "--metrics", "deletion_infidelity,sparsity", "--methods", "gradient_input"]
    tool("report", *digit_words(*items), *words, "--samples", 64, "--save-forms", "--out", "tool")


def own_run(model, count=2, method=squares):
    own = {"metrics": ["noise_infidelity", halves], "methods": ["occlusion", method]}
    return incompat.report(model, SQUARES[:count], stack=True, layout="plain", samples=400, out="own", **own)


def shard_run(model, index):
    options = {"metrics": "noise_infidelity,completeness", "methods": "occlusion", "samples": 400}
    return incompat.report(model, TABLE[:3], stack=True, shard=(index, 2), out=f"shard-{index}", **options)


def store():
    STORED.mkdir()
    for call in REPORTS:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            data, text = call()
        (STORED / f"{call.__name__}.json.gz").write_bytes(gzip.compress(json.dumps(data).encode(), mtime=0))
        (STORED / f"{call.__name__}.txt").write_text(text)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        tool_run()
        own_run(Polynomial())
        for index in (0, 1):
            shard_run(Polynomial(), index)
        tool("merge", "shard-0", "shard-1", "--out", "merged")
        tool("merge", "shard-0", "--partial", "--out", "partial", status=3)
        for name in ("tool", "own", "shard-0", "shard-1", "merged", "partial"):
            # The page is most of a folder's size. One is kept, since a later release must know it for its own.
            left_out = [".lock"] if name == "tool" else [".lock", "report.html"]
            shutil.copytree(name, STORED / "runs" / name, ignore=shutil.ignore_patterns(*left_out))


if __name__ == "__main__":
    store()
