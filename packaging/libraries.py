"""Fetches the C++ libraries from conda-forge, with no need of conda or of root, and keeps other copies out."""

from __future__ import annotations

import asyncio
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

HERE = Path(__file__).parent

#: These make the compiler, the linker or CMake search more folders, some of them before the fetched ones.
_SEARCH_PATHS = (
    *("CONDA_PREFIX", "CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH"),
    *("CMAKE_PREFIX_PATH", "CMAKE_INCLUDE_PATH", "CMAKE_LIBRARY_PATH", "AUDITWHEEL_LD_LIBRARY_PATH"),
)
#: Activating a conda environment that has a compiler puts its folders into these.
_FLAGS = ("CPPFLAGS", "CXXFLAGS", "LDFLAGS", "CMAKE_ARGS")


def variables_that_add_libraries(environment: Mapping[str, str]) -> list[str]:
    """Names the variables that could bring other versions of our libraries into a build. A user's own flags stay."""
    conda = environment.get("CONDA_PREFIX")
    from_conda = [name for name in _FLAGS if conda and conda in environment.get(name, "")]
    return [name for name in _SEARCH_PATHS if name in environment] + from_conda


def _wanted() -> list[str]:
    """Reads the libraries and their version bounds from the development environment, so that there is one list."""
    text = (HERE.parent / "environment.yml").read_text(encoding="utf-8")
    section = text.partition("# Libraries")[2].partition("# The demo needs nothing")[0]
    return [*re.findall(r"^ *- (\S+)", section, re.MULTILINE), "libgomp"]


async def _install(prefix: Path, names: list[str]) -> None:
    import rattler

    # The list is in conda's spelling, name=version=build, which the strict parser refuses.
    specs = [rattler.MatchSpec(name, strict=False) for name in names]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def fetch(prefix: Path) -> Path | None:
    """Returns the prefix, or None if conda-forge is out of reach. CMake then looks for the machine's own libraries."""
    try:
        asyncio.run(_install(prefix, _wanted()))
    except Exception as error:
        print(f"incompat: conda-forge gave no libraries ({error}), so the machine's own are used.", file=sys.stderr)
        return None
    # If this fails, CMake fetches Spectra from its authors.
    subprocess.run(["bash", HERE / "debian-spectra", prefix], check=False)
    return prefix
