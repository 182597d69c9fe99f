"""The wheel in dist/ and builds from source, in new environments that see nothing of ours.

tools/dev wheel && tools/dev test tests/wheel -n 0
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from helpers import DIGIT_MODEL, DIGITS, ROOT, close, indices, report_in, run_report, saved, tool

# The variables that lead to the package indexes and the hub are kept.
OURS = ("PYTHON", "CONDA", "CMAKE", "CCACHE", "LD_", "OMP_", "INCOMPAT")
PLAIN = {name: value for name, value in os.environ.items() if not name.startswith(OURS)} | {"PATH": "/usr/bin:/bin"}


class Environment:
    def __init__(self, folder):
        # Conda's own python would find conda's libraries before the machine's, so a plain one is better.
        found = (shutil.which(f"python3.{minor}", path=PLAIN["PATH"]) for minor in range(12, 20))
        python = os.environ.get("INCOMPAT_TEST_PYTHON") or next(filter(None, found), sys.executable)
        subprocess.run([python, "-m", "venv", folder], check=True, env=PLAIN)
        self.folder, self.variables = Path(folder), PLAIN | {"PATH": f"{folder}/bin:{PLAIN['PATH']}"}

    def run(self, *words, status=0, **options):
        words = [str(word) for word in words]
        done = subprocess.run(words, env=self.variables, capture_output=True, text=True, check=False, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr


@pytest.fixture(scope="module")
def wheel():
    (found,) = (ROOT / "dist").glob("*.whl")
    return found


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """An environment in which the README's line has installed the wheel."""
    environment = Environment(tmp_path_factory.mktemp("bare"))
    line = re.search(r"^pip install .*\.whl", (ROOT / "README.md").read_text(), re.MULTILINE)[0]
    environment.run("sh", "-c", line, cwd=ROOT)
    return environment


@pytest.fixture(scope="module")
def beside_peers(tmp_path_factory, wheel):
    environment = Environment(tmp_path_factory.mktemp("beside"))
    environment.run("pip", "install", f"{wheel}[torch,onnx]", "scikit-learn")
    yield environment
    shutil.rmtree(environment.folder)  # several gigabytes


def test_it_is_small_and_for_old_systems_and_new_pythons(wheel):
    assert "-cp312-abi3-manylinux_2_28_" in wheel.name
    assert wheel.stat().st_size < 40e6
    names = zipfile.ZipFile(wheel).namelist()
    assert "incompat/_core.pyi" in names
    shared = ("libopenblas", "libgomp", "libhwy", "libjpeg-turbo", "libpng", "libzip", "openssl", "bzip2", "libiconv")
    codecs = ("libtiff", "libwebp-base", "libdeflate", "liblzma", "zstd")
    for part in (*shared, *codecs, "fmt", "eigen", "cli11", "nanobind", "robin_map"):
        assert any(f"licenses/bundled/{part}/" in name and not name.endswith("/") for name in names), part


def test_no_library_needs_a_newer_system_than_the_tag_says(bare):
    # The newest that RHEL 8, the oldest system with that tag, has.
    newest = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}
    libraries = list(bare.folder.glob("lib/*/site-packages/incompat*/*.so*"))
    assert len(libraries) > 8
    for library in libraries:
        needs = subprocess.check_output(["readelf", "--version-info", "--wide", library], text=True)
        for part in needs.split("File: ")[1:]:
            if library.with_name(part.split()[0]) not in libraries:
                for family, version in re.findall(r"Name: (GLIBC|GLIBCXX|CXXABI|GCC)_([\d.]+)", part):
                    assert tuple(map(int, version.split("."))) <= newest[family], library.name


def test_the_demo_needs_only_numpy_and_equals_the_native_one(bare):
    assert sorted(bare.run("pip", "list", "--format=freeze").lower().replace("==", " ").split()[::2]) == [
        "incompat",
        "numpy",
        "pip",
    ]
    assert "digit 3" in bare.run("incompat", "demo")
    tool("demo", "--out", "native")
    assert close(indices(report_in("incompat-demo")), indices(report_in("native")), 1e-9)


def test_it_loads_no_library_from_the_build(bare):
    loaded = bare.run("python", "-c", "import incompat; print(open('/proc/self/maps').read())")
    for name in ("openblas", "gomp", "hwy", "jpeg", "png", "tiff", "webp", "fmt", "zip", "iconv"):
        paths = set(re.findall(rf"/\S*/lib{name}\S*", loaded))
        assert paths
        assert all(Path(path).is_relative_to(bare.folder) for path in paths), paths


@pytest.mark.parametrize(
    ("model", "line"),
    [
        (DIGIT_MODEL, "pip install torch"),
        ("m.onnx", "pip install onnxruntime"),
        ("timm/resnet18", "install torch timm"),
    ],
)
def test_a_missing_package_gets_its_line(bare, model, line):
    Path("m.onnx").write_bytes(b"\x08\x07")
    words = ["report", "--model", model, "--input", saved("x.npy", DIGITS[0]), "--out", "out"]
    assert line in bare.run("incompat", *words, status=2)


@pytest.mark.parametrize(
    "order", ["incompat, torch, onnxruntime, sklearn.svm", "sklearn.svm, onnxruntime, torch, incompat"]
)
def test_beside_pypis_torch_a_report_agrees_with_the_native_tool(beside_peers, resnet, order):
    expected = run_report(*resnet, "native", "--samples", 64, "--search", 0, "--methods", "gradcam,occlusion")
    call = f"'{resnet[0]}', '{resnet[1]}', samples=64, search=0, methods='gradcam,occlusion', out='out'"
    beside_peers.run("python", "-c", f"import {order}; incompat.report({call})")
    assert close(indices(report_in("out")), indices(expected), 1e-3)
    for method in ("gradcam", "occlusion"):
        assert close(*(np.load(f"{out}/attributions/cat.png/{method}.npy") for out in ("out", "native")), 1e-4)


def test_a_build_with_pip_fetches_its_libraries():
    """The step of a source build that a new release of rattler can break, without the minutes of compiling."""
    environment = Environment(Path("new").resolve())
    environment.run("pip", "install", "py-rattler")
    fetch = f"import libraries, pathlib; assert libraries.fetch(pathlib.Path({str(Path('prefix').resolve())!r}))"
    environment.run("python", "-B", "-c", fetch, cwd=ROOT / "packaging")
    assert Path("prefix/include/eigen3/Eigen/Core").is_file()
    assert list(Path("prefix/conda-meta").glob("openblas-*-openmp*.json"))


def test_the_source_package_builds_with_only_a_compiler():
    subprocess.run([sys.executable, "-m", "build", "--sdist", "--no-isolation", "-x", "-o", ".", ROOT], check=True)
    (source,) = Path().glob("*.tar.gz")
    with tarfile.open(source) as archive:
        assert not [name for name in archive.getnames() if "/build" in name or "/.env" in name]
    environment = Environment(Path("new").resolve())
    if not shutil.which("g++", path=PLAIN["PATH"]):
        environment.variables["CXX"] = shutil.which("g++")
    # Without optimisation, which halves the build.
    environment.run("pip", "install", "-Ccmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0", source)
    environment.run("python", "-c", "import incompat; incompat.report(lambda x: x.prod(1), [1., 2, 3], out='out')")
    assert report_in("out")["inputs"][0]["pairs"][0]["verdict"] == "conflict"
