"""The steps of a build with pip, on a module of one line whose library exists in two versions of one file name."""

import importlib
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from helpers import ROOT


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    return importlib.import_module


def compile_to(library, code, *flags):
    Path(library).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library, *flags], input=code, text=True, check=True)


@pytest.fixture
def bare_wheel():
    """Its module is compiled against fetched/, and has active/ in its RPATH, as a conda compiler would put it."""
    compile_to("fetched/lib/libpart.so", "int added(void) { return 2; }", "-Wl,-soname,libpart.so")
    compile_to("active/lib/libpart.so", "int older(void) { return 1; }", "-Wl,-soname,libpart.so")
    link = ["-Lfetched/lib", "-lpart", f"-Wl,--disable-new-dtags,-rpath,{Path('active/lib').resolve()}"]
    compile_to("_core.so", "int added(void); int call(void) { return added(); }", *link)
    files = {
        "incompat/__init__.py": "import ctypes; assert ctypes.CDLL(__path__[0] + '/_core.so').call() == 2",
        "incompat/_core.so": Path("_core.so").read_bytes(),
        "incompat-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: incompat\nVersion: 1\n",
        "incompat-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n",
    }
    files["incompat-1.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files)
    wheel = Path("incompat-1-py3-none-linux_x86_64.whl").resolve()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return wheel


def test_the_wheel_carries_the_version_that_was_compiled_against(load, bare_wheel, monkeypatch):
    backend, bundle = load("backend"), load("bundle")
    with pytest.raises(SystemExit, match="undefined symbol: added"):
        backend.require_import(bare_wheel)

    for step in ("_add_openmp", "_add_highway", "_leave_out_lerc", "_add_licences"):  # which need the real libraries
        monkeypatch.setattr(bundle, step, lambda *_: None)
    wheel = bundle.with_libraries(bare_wheel, Path("fetched").resolve(), "auto")
    shutil.rmtree("fetched")
    backend.require_import(wheel)


@pytest.mark.usefixtures("bare_wheel")
def test_a_library_from_elsewhere_is_refused(load):
    Path("bundled").mkdir()
    shutil.copy("active/lib/libpart.so", "bundled/libpart-0123abcd.so")
    load("bundle").require_copies_from(Path("active"), Path("bundled"))
    with pytest.raises(SystemExit, match=r"libpart\.so that is not from fetched"):
        load("bundle").require_copies_from(Path("fetched"), Path("bundled"))


def test_cmake_refuses_to_compile_a_wheel_against_libraries_outside_its_prefix():
    words = [
        "cmake",
        "-GNinja",
        "-S",
        ROOT,
        "-B",
        "build",
        "-DINCOMPAT_BUNDLES=ON",
        f"-DCMAKE_PREFIX_PATH={Path.cwd()}",
    ]
    failed = subprocess.run(words, capture_output=True, text=True, check=False)
    assert "but fmt_DIR is" in " ".join(failed.stderr.split())


def test_an_active_environment_loses_its_flags_and_the_user_keeps_theirs(load):
    environment = {
        "CONDA_PREFIX": "/envs/a",
        "CPATH": "/opt/include",
        "LDFLAGS": "-Wl,-rpath,/envs/a/lib",
        "CXXFLAGS": "-march=native",
        "CXX": "/envs/a/bin/g++",
    }
    assert set(load("libraries").variables_that_add_libraries(environment)) == {"CONDA_PREFIX", "CPATH", "LDFLAGS"}


def test_every_fetched_library_has_a_bound(load):
    wanted = load("libraries")._wanted()
    assert "fmt=12" in wanted
    assert [name for name in wanted if "=" not in name] == ["libgomp"]  # GCC's runtime stays compatible
