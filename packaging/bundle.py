"""Puts the shared libraries that a wheel needs into it, with their licences."""

from __future__ import annotations

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

#: The conda packages whose code ends up in the wheel, as a library or compiled into ours.
_PACKAGES = (
    *("libopenblas", "libgfortran5", "libgomp", "libgcc", "libstdcxx", "libhwy", "libjpeg-turbo", "libpng", "libzlib"),
    *("fmt", "eigen", "libboost-headers", "nlohmann_json", "cli11"),
)


def _run(*words: str | Path, libraries: str = "") -> None:
    subprocess.run(words, check=True, env={**os.environ, "LD_LIBRARY_PATH": libraries} if libraries else None)


def _add_highway(prefix: Path, folder: Path, module: Path) -> None:
    """It takes one conversion of half floats from a libgcc that older systems lack, so it gets a copy of its own.

    auditwheel cannot do this, since it takes any need of that version for a need of the system's libgcc.
    """
    highway, runtime = "libhwy-incompat.so.1", "libgcc_s-incompat.so.1"
    for name, private in (("libhwy.so.1", highway), ("libgcc_s.so.1", runtime)):
        shutil.copy(prefix / "lib" / name, folder / private)
        _run("patchelf", "--set-soname", private, folder / private)
    _run("patchelf", "--replace-needed", "libgcc_s.so.1", runtime, folder / highway)
    _run("patchelf", "--replace-needed", "libhwy.so.1", highway, module)


def _add_openmp(prefix: Path, folder: Path) -> None:
    """It keeps its name, so that PyTorch and we share one. Each of two would spin threads on the other's cores."""
    shutil.copy(prefix / "lib/libgomp.so.1.0.0", folder / "libgomp.so.1")


def _add_licences(prefix: Path, folder: Path) -> None:
    records = [json.loads(path.read_text(encoding="utf-8")) for path in (prefix / "conda-meta").glob("*.json")]
    rows = ["| bundled | version | licence |", "|---|---|---|"]
    for record in sorted((one for one in records if one["name"] in _PACKAGES), key=lambda one: one["name"]):
        rows.append(f"| {record['name']} | {record['version']} | {record['license']} |")
        texts = folder / record["name"]
        # Most packages keep their texts beside their files, and GCC's among them.
        if (beside := Path(record["extracted_package_dir"], "info/licenses")).is_dir():
            shutil.copytree(beside, texts)
        texts.mkdir(parents=True, exist_ok=True)
        for name in record["files"]:
            if name.startswith("share/licenses/"):
                shutil.copy(prefix / name, texts)
    shutil.copytree(Path(__file__).parent / "licences", folder, dirs_exist_ok=True)  # which GCC's texts only name

    nanobind = importlib.metadata.distribution("nanobind")
    (folder / "nanobind").mkdir()
    shutil.copy(next(file for file in nanobind.files or [] if file.name == "LICENSE").locate(), folder / "nanobind")
    rows += [f"| nanobind | {nanobind.version} | BSD-3-Clause |", "| Spectra | | MPL-2.0, as in eigen/ |"]
    rows += ["", "libquadmath, which comes with libgfortran5, is under the LGPL-2.1-or-later, whose text is here too."]
    (folder / "README.md").write_text("\n".join(rows) + "\n", encoding="utf-8")


def with_libraries(bare: Path, prefix: Path, destination: Path, platform: str) -> str:
    """Returns the name of the new wheel."""
    from auditwheel.wheeltools import InWheel

    repaired = bare.parent / "repaired"
    repair = ["auditwheel", "repair", "--strip", "--only-plat", "--plat", platform, "--wheel-dir", str(repaired)]
    by_hand = ["--exclude", "libgomp.so.1", "--exclude", "libhwy.so.1"]
    _run(sys.executable, "-m", *repair, *by_hand, bare, libraries=str(prefix / "lib"))
    (wheel,) = repaired.glob("*.whl")
    destination.mkdir(exist_ok=True)
    with InWheel(wheel, destination.resolve() / wheel.name) as root:
        folder = Path(root, "incompat.libs")
        _add_openmp(prefix, folder)
        _add_highway(prefix, folder, next(Path(root).glob("incompat/_core*.so")))
        _add_licences(prefix, next(Path(root).glob("*.dist-info")) / "licenses/bundled")
    return wheel.name
