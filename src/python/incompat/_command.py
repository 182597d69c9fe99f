"""The `incompat` command. The core parses it and does the work, and this module loads the models."""

from __future__ import annotations

import os
import sys
import warnings
from pathlib import Path
from typing import Any

from incompat._games._questions import games_for_command
from incompat._models import _metadata
from incompat._models._adapter import Adapter
from incompat._models._choice import adapter_from

from . import _core
from ._errors import InvalidInput
from ._export import export


def _set_threads(runtime: _core.RuntimeOptions) -> None:
    if runtime.threads is not None and "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(runtime.threads)


class Host:
    def load(self, model: Path, runtime: _core.RuntimeOptions) -> tuple[Adapter, str, str]:
        """Returns the adapter, its description and its fingerprint."""
        adapter = adapter_from(model, runtime)
        _set_threads(runtime)
        if adapter.signature().required > 1:
            raise InvalidInput(
                f"{model} takes {adapter.signature().required} inputs, and the command gives it one.",
                "Call incompat.report from Python, with a tuple of them.",
            )
        known = adapter.info.description
        description = _metadata.encode(
            known.get("input_shape"),
            known.get("preprocessing"),
            known.get("labels"),
            "detections" if adapter.detects else known.get("output"),
            known.get("format", _metadata.FORMAT),
        )
        return adapter, description, adapter.fingerprint() or ""

    def questions(
        self, model: Path, files: list[Path], encoding: str, template: str, removal: str, runtime: _core.RuntimeOptions
    ) -> tuple[_core.ModelInfo, list[_core.Source], Any]:
        games = games_for_command(model, files, encoding, template, removal, runtime)
        _set_threads(runtime)
        return games

    def export(self, name: Path, file: Path, size: list[int]) -> None:
        export(name, file, size=size or None)


def main() -> int:
    warnings.formatwarning = lambda message, *_, **__: f"incompat: Warning: {message}\n"
    return _core.run_tool([os.fsencode(word) for word in sys.argv[1:]], Host())
