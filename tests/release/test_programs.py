"""The release's examples and headers, unchanged, against this build."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from helpers import DIGIT_MODEL, DIGITS, ROOT, close, indices, report_in, run_report, saved

HERE = Path(__file__).parent
EXAMPLES = HERE / "frozen/examples"
BUILD = Path(shutil.which("incompat")).parents[1]

# For each released header: the headers that it included, and the names that it declared.
HEADERS = {
    "error": ("", "InvalidInput"),
    "types": ("error", "Index Vector Matrix Rows Shape kFloat64 kFloat32 version"),
    "io/array": ("types", "Array read_npy write_npy"),
    "forms/bit_rows": ("types", "BitRows"),
    "forms/quadratic_form": ("types", "QuadraticForm weighted_sum operator+ operator* FormBuilder"),
    "forms/sampled_form": ("forms/bit_rows forms/quadratic_form", "Draws SampledForm read_form write_form"),
    "forms/structured_form": ("forms/quadratic_form", "StructuredMatrix structured_form"),
    "analysis/incompatibility": (
        "forms/quadratic_form",
        "Mode Band Solver IncompatibilityOptions Incompatibility incompatibility set_index best_convex_weights",
    ),
    "analysis/finding": (
        "analysis/incompatibility forms/sampled_form",
        "Estimate Verdict to_string FrontierPoint FindingOptions Finding assess estimate_minimum",
    ),
    "model/model": (
        "forms/bit_rows",
        "Preprocessing OutputKind ModelInfo Outputs OutputWeights LayerGradient Scene OutputSink Model function_model",
    ),
    "model/input": ("io/array model/model", "Layout Input InputOptions InputSource find_inputs read_input inputs_in"),
    "model/features": ("model/input", "Features"),
    "model/probe": ("model/features", "Explainer ProbeOptions Target Reading Probe"),
    "attribution/explain": ("model/probe", "Settings Attribution explain pool"),
    "attribution/hsic": ("types", "InputKernel input_kernel_named HsicOptions Hsic"),
    "metrics/metrics": ("attribution/explain forms/sampled_form", "Measured measure Score score"),
    "study/report": (
        "metrics/metrics",
        "Report GivenAttribution AnalysisOptions Progress Share ReportOptions report NamedForm analyze "
        "MergeOptions merge",
    ),
    "render/render": ("study/report", "summary_text page write_report figure"),
    "runtimes/options": ("", "RuntimeOptions"),
    "runtimes/onnx": ("model/model runtimes/options", "load_onnx"),
    "runtimes/torch": (
        "model/model runtimes/options",
        "load_torchscript parse_torchscript set_torch_threads cuda_devices",
    ),
    "incompat": ("analysis/finding attribution/hsic forms/structured_form render/render study/report", ""),
}


def output_of(*words):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def program(name):
    return shutil.which(f"release_{name}") or pytest.skip(f"release_{name} needs LibTorch")


def test_nothing_frozen_has_changed():
    lines = (HERE / "SHA256SUMS").read_text().splitlines()
    listed = {name: digest for digest, name in (line.split("  ") for line in lines)}
    files = [DIGIT_MODEL, DIGIT_MODEL.with_suffix(".npz")]
    for folder in (HERE / "frozen", ROOT / "tests/data/format-1", ROOT / "tests/data/release-0.1.0"):
        files += [path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert {
        path.relative_to(ROOT).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    } == listed


def names_from(header):
    included, names = HEADERS[header]
    return set(names.split()).union(*map(names_from, included.split()))


def test_each_header_compiles_alone_and_gives_what_it_gave():
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    command = next(entry["command"] for entry in commands if entry["file"].endswith("frozen/examples/cpp/function.cpp"))
    compiler = shlex.split(command.partition(" -o ")[0])

    def errors_in(header):
        lines = [f"#include <incompat/{header}.hpp>"]
        for name in sorted(names_from(header)):
            # A type must be complete, and not only declared.
            lines.append(
                f"static_assert(sizeof(incompat::{name}));" if name[0].isupper() else f"using incompat::{name};"
            )
        words = [*compiler, "-fsyntax-only", "-x", "c++", "-"]
        done = subprocess.run(words, input="\n".join(lines), capture_output=True, text=True, check=False)
        return f"{header}.hpp:\n{done.stderr}" if done.returncode else ""

    with ThreadPoolExecutor(min(os.cpu_count(), 8)) as pool:
        errors = "".join(pool.map(errors_in, HEADERS))
    assert not errors, errors


def test_the_cpp_interface():
    output_of("release_api")
    assert [metric["name"] for metric in report_in("run")["inputs"][0]["metrics"]] == ["ones", "zero"]


def test_the_cpp_examples_project_finds_the_installed_package():
    output_of("cmake", "--install", BUILD, "--prefix", "prefix")
    output_of("cmake", "-GNinja", "-S", EXAMPLES / "cpp", "-B", "b", f"-DCMAKE_PREFIX_PATH={Path('prefix').resolve()}")
    assert "libincompat_core.a" in output_of("ninja", "-C", "b", "-t", "commands", "function")


def test_function():
    printed = output_of("release_function")
    assert printed.startswith("index 30, joint optimum 0.25")
    assert "conflict" in printed


def test_model_file():
    assert "digit 0" in output_of(program("model_file"), DIGIT_MODEL, saved("x.npy", DIGITS[0]), "out")
    assert close(indices(report_in("out")), indices(run_report(DIGIT_MODEL, "x.npy", "tool")), 1e-12)


def test_paper_tables():
    lines = output_of(program("paper_tables"), DIGIT_MODEL, saved("x.npy", DIGITS[:2]), "5,7", 256).splitlines()
    deletion = {line.split()[1]: float(line.split()[3]) for line in lines if "±" in line}
    assert len(deletion) == 13 + 2 + 4
    assert deletion["hsic:preset=accurate"] < deletion["random"]


def test_table():
    assert "conflict" in output_of(sys.executable, EXAMPLES / "table.py")
    assert report_in("table-report")["inputs"][0]["feature_names"][0] == "mean radius"


def test_own():
    assert "index 1, best compromise [0.5 0.5]" in output_of(sys.executable, EXAMPLES / "own.py")
    folder = Path("own-report/attributions/input")
    assert np.allclose(np.load(folder / "gradient_input.npy"), np.load(folder / "scaled_gradient.npy"))


def test_text():
    output_of(sys.executable, EXAMPLES / "text.py", "a wonderful film")
    entry = report_in("text-report")["inputs"][0]
    assert (entry["label"], entry["feature_names"]) == ("POSITIVE", ["a", "wonderful", "film"])
    assert np.load("text-report/attributions/input/occlusion.npy").argmax() == 1


def test_photographs_and_detection():
    output_of(sys.executable, EXAMPLES / "photographs.py", ".")
    output_of(EXAMPLES / "detection.sh", "cat.png", "128x192", 16)
    entry = report_in("detection-report")["inputs"][0]
    assert (entry["label"], entry["output"], len(entry["pairs"])) == ("cat", "detection", 3)
    assert np.load("detection.npy").shape == (24,)
