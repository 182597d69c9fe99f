"""The installed tool and C++ package, outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

from helpers import DIGIT_MODEL, DIGITS, ROOT, close, indices, report_in, run_report, saved

BUILD = Path(shutil.which("incompat")).parents[1]


def run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_installed_tool_and_library_give_the_same_report():
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    expected = run_report(DIGIT_MODEL, saved("x.npy", DIGITS[0]), "out")["inputs"]
    bare = {name: value for name, value in os.environ.items() if name == "OMP_NUM_THREADS"}  # which orders the sums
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
        assert "torch" not in run("ldd", f"{folder}/function")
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


def test_the_library_needs_no_libtorch():
    """Both ways of using it, as on a machine that has none."""
    without = ["-DINCOMPAT_TORCH=OFF", "-DINCOMPAT_ONNX=OFF"]
    run("cmake", "-GNinja", "-S", ROOT / "tools/examples/cpp", f"-DINCOMPAT_SOURCE={ROOT}", "-B", "within", *without)
    assert "torch" not in run("ninja", "-C", "within", "-t", "commands").replace(str(Path.cwd()), "")
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    for file in Path("prefix").rglob("incompat-torch*.cmake"):
        file.write_text(file.read_text().replace("libtorch_cpu", "libabsent"))
    run("cmake", "-GNinja", "-S", ROOT / "tools/examples/cpp", "-B", "found", f"-DCMAKE_PREFIX_PATH={Path.cwd()}/prefix")
    assert "torch" not in run("ninja", "-C", "found", "-t", "commands", "function").replace(str(Path.cwd()), "")
