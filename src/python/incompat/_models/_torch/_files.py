"""PyTorch models that we load ourselves: TorchScript, torch.export's programs, and the hubs' models by name."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch

from incompat import _core
from incompat._arrays import Floats
from incompat._errors import InvalidInput
from incompat._interop._hub import Pretrained
from incompat._models import _metadata, _processors

from . import _jit, _scripts, _sharing
from ._module import Torch, place_of
from ._wrappers import InBatchesOf


def _device_for(runtime: _core.RuntimeOptions) -> str:
    gpu = _core.gpu_for(runtime, torch.cuda.device_count() if torch.cuda.is_available() else 0, "PyTorch")
    return "cpu" if gpu is None else f"cuda:{gpu}"


def _cannot_load(path: Path, error: Exception) -> InvalidInput:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
    return InvalidInput(
        f"{path}: PyTorch {torch.__version__} cannot load the model ({cause}).",
        "Export it again with this PyTorch, or pass the live module to incompat.report.",
    )


class Loaded(Torch):
    def __init__(self, name: str, module: torch.nn.Module, device: str, precision: str) -> None:
        super().__init__(module, "auto", precision)
        self.name = name
        self.place, self.device = torch.device(device), device  # a module without weights has no place of its own


class ModelFile(Loaded):
    def __init__(self, path: Path, module: torch.nn.Module, device: str, precision: str, description: Any) -> None:
        super().__init__(str(path), module, device, precision)
        try:
            self.description = dict(json.loads(description or "{}"))
        except (TypeError, ValueError) as error:
            raise InvalidInput(
                f"{path}: the model's stored description is damaged ({error}).", "Export it again."
            ) from error

    def forward(self, batch: Floats) -> Floats:
        """A file does not say whether it takes whole numbers, so those are tried if it has never taken floats."""
        try:
            return super().forward(batch)
        except InvalidInput as error:
            if self.is_examined or not error._by_model:
                raise
            on_codes = self.on_whole_numbers(np.int64)
            try:
                on_codes.forward(np.zeros_like(batch[:1]))
            except InvalidInput:
                self.failures[:] = [error.__cause__] if isinstance(error.__cause__, Exception) else []
                raise error from error.__cause__
        vars(self).update(vars(on_codes))
        return super().forward(batch)

    def fingerprint(self) -> str:
        return _core.fingerprint_of_file(Path(self.name))


class ScriptFile(ModelFile):
    def __init__(self, path: Path, runtime: _core.RuntimeOptions) -> None:
        device, extras = _device_for(runtime), {_metadata.FILE_NAME: ""}
        try:
            module = _jit.load(str(path), device, extras)
        except (RuntimeError, ValueError) as error:
            raise _cannot_load(path, error) from error
        _scripts.move_constants(module, device)
        if place_of(module)[1].itemsize < 4:
            _scripts.widen_short_floats(module)
        super().__init__(path, module, device, runtime.precision, extras[_metadata.FILE_NAME])


class ProgramFile(ModelFile):
    """A .pt2 file. It runs unflattened, so that its layers have their names."""

    def __init__(self, path: Path, runtime: _core.RuntimeOptions) -> None:
        device, extras = _device_for(runtime), {_metadata.FILE_NAME: ""}
        try:
            # As an open file, since PyTorch would take only a path that ends in .pt2.
            with _sharing.ignoring(Warning), path.open("rb") as file:
                from torch.export.passes import move_to_device_pass

                program = move_to_device_pass(torch.export.load(file, extra_files=extras), device)
                module = torch.export.unflatten(program)
        except Exception as error:
            raise _cannot_load(path, error) from error
        examples = [
            node.meta["val"] for node in program.graph.nodes if node.name in program.graph_signature.user_inputs
        ]
        least, most = self._sizes_of_batch(program, examples[0].shape[0])
        whole = module if (least, most) == (1, None) or len(examples) > 1 else InBatchesOf(module, least, most)
        super().__init__(path, whole, device, runtime.precision, extras[_metadata.FILE_NAME])
        self.description.setdefault("input_shape", [n if isinstance(n, int) else -1 for n in examples[0].shape[1:]])
        if least == most:
            text = f"{path} takes batches of exactly {least}, which can be slow. Export it with a dynamic first axis."
            self.notices.append(_core.Notice(text, False))

    @staticmethod
    def _sizes_of_batch(program: Any, size: Any) -> tuple[int, int | None]:
        """The least and the most."""
        if isinstance(size, int):
            return size, size
        bounds = program.range_constraints[size.node.expr]
        # PyTorch writes 2 for a free axis, and takes 1 all the same.
        return 1 if bounds.lower <= 2 else int(bounds.lower), int(bounds.upper) if bounds.upper.is_Integer else None


class Named(Loaded):
    def __init__(self, name: str, found: Pretrained, runtime: _core.RuntimeOptions) -> None:
        device = _device_for(runtime)
        super().__init__(name, found.module.eval().to(device), device, runtime.precision)
        self.description = {
            "input_shape": [found.shape[0], -1, -1] if found.output == "detections" else found.shape,
            "preprocessing": found.preprocessing if found.is_exact else None,
            "labels": found.labels,
            "output": found.output,
        }
        if not found.is_exact:
            self.notices.append(_core.Notice(_processors.UNMATCHED, True))
