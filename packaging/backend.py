"""What pip calls to build the package: scikit-build-core, with the C++ libraries fetched before and bundled after.

INCOMPAT_LIBRARIES=system builds against the machine's own libraries instead, and the wheel then needs those. Its other
values name a conda prefix that has them already. INCOMPAT_PLATFORM is a manylinux tag that the wheel must earn.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from scikit_build_core import build as plain
from scikit_build_core.build import (
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
)

import bundle
import libraries

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

Settings = dict[str, Any] | None

_SOURCE = os.environ.get("INCOMPAT_LIBRARIES", "" if sys.platform == "linux" else "system")


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    for_bundling = [] if _SOURCE == "system" else ["py-rattler>=0.20,<1", "auditwheel>=6.2,<7", "patchelf<1"]
    return [*plain.get_requires_for_build_wheel(config_settings), *for_bundling, "numpy"]  # the trial import needs it


def require_import(wheel: Path) -> None:
    """Imports the package from a wheel in a new process, so that pip never installs one that cannot load."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
        program = f"import sys; sys.path.insert(0, {folder!r}); import incompat"
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(
            f"incompat: the wheel was built, but its module does not load:\n{done.stderr}\n"
            "It may have found other versions of its libraries than it was compiled against. "
            "Unset LD_LIBRARY_PATH, CXXFLAGS and LDFLAGS, and build again."
        )


def _build_with_libraries(prefix: Path, scratch: Path, settings: Settings) -> Path:
    for name in libraries.variables_that_add_libraries(os.environ):
        del os.environ[name]
    ours = {"cmake.define.CMAKE_PREFIX_PATH": str(prefix), "cmake.define.INCOMPAT_BUNDLES": "ON"}
    bare = scratch / plain.build_wheel(str(scratch), {**ours, **(settings or {})})
    return bundle.with_libraries(bare, prefix, os.environ.get("INCOMPAT_PLATFORM", "auto"))


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        prefix = None if _SOURCE == "system" else Path(_SOURCE) if _SOURCE else libraries.fetch(scratch / "prefix")
        if prefix is None:
            wheel = scratch / plain.build_wheel(name, config_settings, metadata_directory)
        else:
            wheel = _build_with_libraries(prefix.resolve(), scratch, config_settings)
        require_import(wheel)
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.copy(wheel, wheel_directory)
        return wheel.name
