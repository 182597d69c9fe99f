"""What pip calls to build the package: scikit-build-core, with the C++ libraries fetched before and bundled after.

INCOMPAT_LIBRARIES=system builds against the machine's own libraries instead, and the wheel then needs those. Its other
values name a conda prefix that has them already. INCOMPAT_PLATFORM is a manylinux tag that the wheel must earn.
"""

from __future__ import annotations

import os
import sys
import tempfile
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
    for_bundling = [] if _SOURCE == "system" else ["py-rattler>=0.20", "auditwheel>=6.2", "patchelf"]
    return plain.get_requires_for_build_wheel(config_settings) + for_bundling


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        prefix = None if _SOURCE == "system" else Path(_SOURCE) if _SOURCE else libraries.fetch(scratch / "prefix")
        if prefix is None:
            return plain.build_wheel(wheel_directory, config_settings, metadata_directory)
        ours = {"cmake.define.CMAKE_PREFIX_PATH": str(prefix), "cmake.define.INCOMPAT_BUNDLES": "ON"}
        bare = scratch / plain.build_wheel(name, {**ours, **(config_settings or {})})
        return bundle.with_libraries(bare, prefix, Path(wheel_directory), os.environ.get("INCOMPAT_PLATFORM", "auto"))
