"""The installed tool, C++ package and wheel, outside the checkout."""

import os
import shutil
import subprocess
import sys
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
    run("prefix/bin/incompat", "report", "--model", DIGIT_MODEL, "--input", "x.npy", "--out", "installed", env={})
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


def test_a_wheel_from_git_works_in_a_new_environment():
    # Without optimisation, which halves the build.
    quick = "-Ccmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", quick, f"git+{ROOT.as_uri()}")
    run(sys.executable, "-m", "venv", "new")
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run("new/bin/pip", "install", *Path("dist").glob("*.whl"), env=clean)
    run("new/bin/python", "-c", "import incompat; incompat.report(lambda x: x.prod(1), [1., 2, 3], out='out')", env={})
    assert report_in("out")["inputs"][0]["pairs"][0]["verdict"] == "conflict"
    assert list(Path("new").rglob("incompat/_core.pyi"))
