"""Puts the shared libraries that a wheel needs into it, with their licences."""

from __future__ import annotations

import importlib.metadata
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

#: The conda packages whose code ends up in the wheel, as a library or compiled into ours.
_PACKAGES = (
    *("libopenblas", "libgfortran5", "libgomp", "libgcc", "libstdcxx", "libhwy", "libjpeg-turbo", "libpng", "libzlib"),
    *("libtiff", "libwebp-base", "libdeflate", "liblzma", "zstd"),
    *("libzip", "bzip2", "openssl", "libiconv"),
    *("fmt", "eigen", "libboost-headers", "nlohmann_json", "cli11"),
)
_MODULE = "incompat/_core*.so"


def _run(*words: str | Path, libraries: str = "") -> None:
    subprocess.run(words, check=True, env={**os.environ, "LD_LIBRARY_PATH": libraries} if libraries else None)


def _add_highway(prefix: Path, folder: Path, module: Path) -> None:
    """Adds Highway with a private libgcc, because it needs a conversion of half floats that older systems' lacks.

    auditwheel cannot do this, since it takes any need of that version for a need of the system's libgcc.
    """
    highway, runtime = "libhwy-incompat.so.1", "libgcc_s-incompat.so.1"
    for name, private in (("libhwy.so.1", highway), ("libgcc_s.so.1", runtime)):
        shutil.copy(prefix / "lib" / name, folder / private)
        _run("patchelf", "--set-soname", private, folder / private)
    _run("patchelf", "--replace-needed", "libgcc_s.so.1", runtime, folder / highway)
    _run("patchelf", "--replace-needed", "libhwy.so.1", highway, module)


def _leave_out_lerc(folder: Path) -> None:
    """Gives libtiff a Lerc that reports failure, because the real one needs a newer libstdc++ than older systems have.

    Lerc compresses maps of terrain. A TIFF file that uses it is then refused like any other that cannot be decoded.
    """
    name = "libLerc-incompat.so.4"
    code = "".join(f"unsigned lerc_{call}() {{ return 1; }}" for call in ("decode", "encodeForVersion", "getBlobInfo"))
    compiler = [*shlex.split(os.environ.get("CXX", "c++")), "-x", "c", "-", "-shared", "-fPIC", "-nostdlib"]
    subprocess.run([*compiler, f"-Wl,-soname,{name}", "-o", folder / name], input=code, text=True, check=True)
    _run("patchelf", "--remove-rpath", folder / name)
    tiff = next(folder.glob("libtiff-*"))
    _run("patchelf", "--replace-needed", "libLerc.so.4", name, tiff)
    _run("patchelf", "--set-rpath", "$ORIGIN", tiff)


def _add_openmp(prefix: Path, folder: Path) -> None:
    """Adds OpenMP under its own name, so that PyTorch shares it. Two copies would spin threads on the same cores."""
    shutil.copy(prefix / "lib/libgomp.so.1.0.0", folder / "libgomp.so.1")


def _add_licences(prefix: Path, folder: Path) -> None:
    records = [json.loads(path.read_text(encoding="utf-8")) for path in (prefix / "conda-meta").glob("*.json")]
    rows = ["| bundled | version | licence |", "|---|---|---|"]
    for record in sorted((one for one in records if one["name"] in _PACKAGES), key=lambda one: one["name"]):
        rows.append(f"| {record['name']} | {record['version']} | {record['license']} |")
        texts = folder / record["name"]
        # Most packages keep their licence in their metadata. GCC's packages install theirs as files.
        if (beside := Path(record["extracted_package_dir"], "info/licenses")).is_dir():
            shutil.copytree(beside, texts)
        texts.mkdir(parents=True, exist_ok=True)
        for name in record["files"]:
            if name.startswith("share/licenses/"):
                shutil.copy(prefix / name, texts)
    # GCC's licences refer to the GPL and the LGPL without including them.
    shutil.copytree(Path(__file__).parent / "licences", folder, dirs_exist_ok=True)

    nanobind = importlib.metadata.distribution("nanobind")
    files = {file.name: file for file in nanobind.files or []}
    # nanobind compiles robin_map in, and ships its notice only as the first comment of its header.
    notice = files["robin_map.h"].read_text(encoding="utf-8").partition("*/")[0]
    licences = {
        "nanobind": files["LICENSE"].read_text(encoding="utf-8"),
        "robin_map": re.sub(r"(?m)^ ?/?\*+ ?", "", notice),
    }
    for name, text in licences.items():
        (folder / name).mkdir()
        (folder / name / "LICENSE").write_text(text.strip() + "\n", encoding="utf-8")
    rows += [f"| nanobind | {nanobind.version} | BSD-3-Clause |", "| robin_map | as in nanobind | MIT |"]
    rows += ["| Spectra | | MPL-2.0, as in eigen/ |"]
    rows += ["", "libquadmath, which comes with libgfortran5, is under the LGPL-2.1-or-later, whose text is here too."]
    (folder / "README.md").write_text("\n".join(rows) + "\n", encoding="utf-8")


def _machine_code(library: Path) -> bytes:
    from elftools.elf.elffile import ELFFile

    with library.open("rb") as file:
        return bytes(ELFFile(file).get_section_by_name(".text").data())


def require_copies_from(prefix: Path, folder: Path) -> None:
    """Fails unless each library in the folder has the code of its original in the prefix.

    Two releases of a library can share a file name, so the names prove nothing. auditwheel adds a hash to each name
    and edits the file, but leaves its code alone.
    """
    for copy in folder.iterdir():
        original = prefix / "lib" / re.sub(r"-[0-9a-f]{8}(?=\.)", "", copy.name)
        if not original.is_file() or _machine_code(original) != _machine_code(copy):
            raise SystemExit(
                f"incompat: the wheel would carry a {original.name} that is not from {prefix}, which the module was "
                "compiled against. Unset CXXFLAGS and LDFLAGS, or build with INCOMPAT_LIBRARIES=system."
            )


def with_libraries(bare: Path, prefix: Path, platform: str) -> Path:
    """Makes a wheel that carries the prefix's libraries, in a folder beside the bare one, and returns its path."""
    from auditwheel.wheeltools import InWheel

    without_rpath, repaired, finished = (bare.parent / step for step in ("without-rpath", "repaired", "finished"))
    without_rpath.mkdir()
    finished.mkdir()
    # A conda compiler writes its own environment into the module's RPATH. auditwheel searches that before the prefix,
    # and would bundle that environment's versions.
    with InWheel(bare, without_rpath / bare.name) as root:
        _run("patchelf", "--remove-rpath", next(Path(root).glob(_MODULE)))

    repair = ["auditwheel", "repair", "--strip", "--only-plat", "--plat", platform, "--wheel-dir", str(repaired)]
    by_hand = ["--exclude", "libgomp.so.1", "--exclude", "libhwy.so.1", "--exclude", "libLerc.so.4"]
    _run(sys.executable, "-m", *repair, *by_hand, without_rpath / bare.name, libraries=str(prefix / "lib"))
    (wheel,) = repaired.glob("*.whl")  # its name now has the platform's tag
    with InWheel(wheel, finished / wheel.name) as root:
        folder = Path(root, "incompat.libs")
        require_copies_from(prefix, folder)
        _add_openmp(prefix, folder)
        _leave_out_lerc(folder)
        _add_highway(prefix, folder, next(Path(root).glob(_MODULE)))
        _add_licences(prefix, next(Path(root).glob("*.dist-info")) / "licenses/bundled")
    return finished / wheel.name
