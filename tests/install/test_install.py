"""The installed tool and C++ package, outside the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np

from helpers import DIGIT_MODEL, DIGITS, ROOT, close, indices, report_in, run_report, saved

BUILD = Path(shutil.which("incompat")).parents[1]


def run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_the_sweep(printed):
    """The manual shows what it prints, and the paper's terms sum to the index."""
    shown = re.search(r"```text\n(correlated against.*?)```", (ROOT / "docs/algebra.md").read_text(), re.DOTALL)[1]
    decimal = re.compile(r"[-+]?\d+\.\d+")
    assert decimal.sub("#", printed) == decimal.sub("#", shown)
    found, expected = (
        np.abs(np.array(decimal.findall(text), float)) for text in (printed, shown)
    )  # a mode has no sign
    assert np.allclose(found, expected, rtol=0, atol=2e-4)
    assert found[-2] == found[-1] > 0


def test_the_installed_tool_and_library_give_the_same_report():
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    expected = run_report(DIGIT_MODEL, saved("x.npy", DIGITS[0]), "out")["inputs"]
    # No paths, but the same threads and BLAS kernels, which decide the order of the sums.
    bare = {name: value for name, value in os.environ.items() if name.startswith(("OMP_", "OPENBLAS_", "MKL_"))}
    run("prefix/bin/incompat", "report", "--model", DIGIT_MODEL, "--input", "x.npy", "--out", "installed", env=bare)
    assert report_in("installed")["inputs"] == expected
    for folder, flags in (("plain", ""), ("native", "-march=native")):
        run(
            "cmake",
            "-GNinja",
            "-S",
            ROOT / "tools/examples/cpp",
            "-B",
            folder,
            f"-DCMAKE_PREFIX_PATH={Path('prefix').resolve()}",
            f"-DCMAKE_CXX_FLAGS={flags}",
        )
        run("cmake", "--build", folder)
        assert run(f"{folder}/function").startswith("index 30, joint optimum 0.25")
        assert run(f"{folder}/own_entries") == "index 4.5\nocclusion 3\nalone 1\n"
        # By hand: Deletion takes both eyes first, for 0.7375, and Insertion one eye and then the rest, for 1.1375.
        printed = run(f"{folder}/tradeoffs")
        assert printed.startswith(
            "deletion_auc: best 0.74, exact\ninsertion_auc: best 1.14, exact\non_whiskers: best 1.00"
        )
        assert "torch" not in run("ldd", f"{folder}/function")
        check_the_sweep(run(f"{folder}/sweep"))
        run(f"{folder}/model_file", DIGIT_MODEL, "x.npy", f"{folder}/out")
        assert close(indices(report_in(f"{folder}/out")), indices({"inputs": expected}), 1e-12)


def test_add_subdirectory_configures_and_a_missing_package_is_named():
    words = ["cmake", "-GNinja", "-S", ROOT / "tools/examples/cpp", f"-DINCOMPAT_SOURCE={ROOT}"]
    run(*words, "-B", "within")
    assert "libincompat_core.a" in run("ninja", "-C", "within", "-t", "commands", "function")
    run("ninja", "-C", "within", "CMakeFiles/function.dir/function.cpp.o")
    failed = subprocess.run(
        [*words, "-B", "lacking", "-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON"], capture_output=True, text=True, check=False
    )
    assert "libhwy-dev" in failed.stderr


def test_another_eigen_is_refused_and_an_older_compiler_is_named():
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    Path("eigen/Eigen").mkdir(parents=True)
    Path("eigen/Eigen/Core").write_text("#define EIGEN_MAJOR_VERSION 3\n#define EIGEN_MAX_ALIGN_BYTES 64\n")
    Path("eigen/Eigen3Config.cmake").write_text("add_library(Eigen3::Eigen INTERFACE IMPORTED)\n")
    Path("eigen/Eigen3ConfigVersion.cmake").write_text('set(PACKAGE_VERSION "3.3.9")\n')
    words = ["cmake", "-GNinja", "-S", ROOT / "tools/examples/cpp", f"-DCMAKE_PREFIX_PATH={Path.cwd()}/prefix"]

    def complaint(*command):
        return " ".join(subprocess.run(command, capture_output=True, text=True, check=False).stderr.split())

    assert "this project has found 3.3.9" in complaint(*words, "-B", "other", f"-DEigen3_DIR={Path.cwd()}/eigen")
    header = "prefix/include/incompat/types.hpp"
    assert "was built with Eigen" in complaint(
        "g++", "-std=c++20", "-fsyntax-only", "-Ieigen", "-Iprefix/include", header
    )
    Path("older.cmake").write_text("set(CMAKE_CXX_COMPILER_VERSION 11.1)\n")
    assert "_M_replace_cold" in complaint(*words, "-B", "older", f"-DCMAKE_PROJECT_INCLUDE={Path.cwd()}/older.cmake")


def test_the_library_needs_no_libtorch():
    """Both ways of using it, as on a machine that has none."""
    without = ["-DINCOMPAT_TORCH=OFF", "-DINCOMPAT_ONNX=OFF"]
    run("cmake", "-GNinja", "-S", ROOT / "tools/examples/cpp", f"-DINCOMPAT_SOURCE={ROOT}", "-B", "within", *without)
    assert "torch" not in run("ninja", "-C", "within", "-t", "commands").replace(str(Path.cwd()), "")
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    for file in Path("prefix").rglob("incompat-torch*.cmake"):
        file.write_text(file.read_text().replace("libtorch_cpu", "libabsent"))
    run(
        "cmake", "-GNinja", "-S", ROOT / "tools/examples/cpp", "-B", "found", f"-DCMAKE_PREFIX_PATH={Path.cwd()}/prefix"
    )
    assert "torch" not in run("ninja", "-C", "found", "-t", "commands", "function").replace(str(Path.cwd()), "")
