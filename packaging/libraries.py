"""Fetches the C++ libraries from conda-forge, with no need of conda or of root."""

from __future__ import annotations

import asyncio
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def _wanted() -> list[str]:
    """Those of the development environment, so that there is one list."""
    text = (HERE.parent / "environment.yml").read_text(encoding="utf-8")
    lines = text.partition("# Libraries")[2].partition("#")[0].split()
    return [*(word for word in lines if word != "-"), "libgomp"]


async def _install(prefix: Path, names: list[str]) -> None:
    import rattler

    # The list is in conda's spelling, name=version=build, which the strict parser refuses.
    specs = [rattler.MatchSpec(name, strict=False) for name in names]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def fetch(prefix: Path) -> Path | None:
    """None if conda-forge is out of reach. CMake then looks on the machine, and names what it lacks."""
    try:
        asyncio.run(_install(prefix, _wanted()))
    except Exception as error:
        print(f"incompat: conda-forge gave no libraries ({error}), so the machine's own are used.", file=sys.stderr)
        return None
    # Without it, CMake fetches Spectra from its authors.
    subprocess.run(["bash", HERE / "debian-spectra", prefix], check=False)
    return prefix
