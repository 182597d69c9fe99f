"""Adapters that the core calls: for functions and ONNX files here, and for PyTorch in _torch.py."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import _core, _metadata
from ._adapter import Adapter
from ._arrays import Floats, is_instance
from ._errors import InvalidInput


class Function(Adapter):
    """A function from a batch of NumPy inputs to one row of scores for each."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        super().__init__()
        self.function = function
        self.name = getattr(function, "__qualname__", type(function).__name__)
        self.precision = "fp64"
        # A scikit-learn estimator that was fitted to a data frame wants one.
        self.columns = getattr(getattr(function, "__self__", None), "feature_names_in_", None)
        if getattr(function, "__name__", "") == "predict_proba":
            classes = getattr(getattr(function, "__self__", None), "classes_", None)
            self.description = {"output": "probabilities", "labels": None if classes is None else list(classes)}

    def forward(self, batch: Floats) -> Floats:
        with self.guarded(batch.shape[1:]):
            given: Any = batch.astype(self.dtype, copy=False)
            if self.columns is not None:
                import pandas as pd

                given = pd.DataFrame(given, columns=self.columns)
            return self.batch_from(self.function(given), len(batch))


def _name_of_scores(session: Any, path: Path) -> str:
    real = ("tensor(float)", "tensor(double)", "tensor(float16)")
    outputs: list[tuple[str, bool]] = [(output.name, output.type in real) for output in session.get_outputs()]
    if (chosen := _core.output_to_explain(outputs)) is not None:
        return outputs[chosen][0]
    # Whole numbers may still be scores, as a quantised model's are.
    name = outputs[_core.output_to_explain([(name, True) for name, _ in outputs]) or 0][0]
    warnings.warn(
        f"{path} has no output of real numbers, so '{name}' is explained, which may be a class's number. "
        "Export its scores as a tensor, without ZipMap.",
        stacklevel=2,
    )
    return name


def _description_in(session: Any, path: Path) -> _metadata.Json:
    """Without the entries that are null, which say nothing."""
    stored = session.get_modelmeta().custom_metadata_map
    text = next((stored[key] for key in _core.onnx_metadata_keys() if key in stored), "")
    try:
        return {key: value for key, value in json.loads(text or "{}").items() if value is not None}
    except (ValueError, AttributeError) as error:
        raise InvalidInput(
            f"{path}: the model's stored description is damaged ({error}).", "Export it again."
        ) from error


class Onnx(Adapter):
    def __init__(self, path: Path, device: str, precision: str) -> None:
        import onnxruntime

        super().__init__()
        if precision != "fp32":
            raise InvalidInput("an ONNX model runs in the precision that it was saved in.", "Leave `precision` out.")
        has_gpu = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
        if device.startswith("cuda") and not has_gpu:
            raise InvalidInput(
                "no CUDA device is available to ONNX Runtime.", "Install onnxruntime-gpu, or use the CPU."
            )
        gpu = ("CUDAExecutionProvider", {"device_id": device.partition(":")[2] or "0", "use_tf32": "0"})
        providers = [gpu] * (has_gpu and device != "cpu") + ["CPUExecutionProvider"]
        try:
            self.session = onnxruntime.InferenceSession(str(path), providers=providers)
        except Exception as error:
            raise InvalidInput(f"{path}: ONNX Runtime cannot load it ({error}).", "Export it again.") from error
        if self.session.get_providers()[0] == gpu[0]:
            self.device = "cuda" if device == "auto" else device
        elif device.startswith("cuda"):
            raise InvalidInput(
                "ONNX Runtime could not start on the CUDA device.", "Check its installation, or use the CPU."
            )
        if len(self.session.get_inputs()) != 1:
            raise InvalidInput(
                f"{path} takes {len(self.session.get_inputs())} inputs.", "Export a model that takes one."
            )
        self.input = self.session.get_inputs()[0]
        self.dtype = {"tensor(double)": np.float64, "tensor(float16)": np.float16}.get(self.input.type, np.float32)
        sizes = [size if isinstance(size, int) and size > 0 else -1 for size in self.input.shape]
        self.fixed_batch = sizes[0] if sizes and sizes[0] > 0 else None
        self.output = _name_of_scores(self.session, path)
        self.description = {"input_shape": sizes[1:] or None, **_description_in(self.session, path)}
        self.name, self.path = str(path), path

    def forward(self, batch: Floats) -> Floats:
        step = self.fixed_batch or len(batch)
        padded = np.resize(batch.astype(self.dtype), (-(-len(batch) // step) * step, *batch.shape[1:]))
        with self.guarded(batch.shape[1:]):
            parts = [
                self.session.run([self.output], {self.input.name: part})[0]
                for part in np.split(padded, len(padded) // step)
            ]
            return np.concatenate([self.batch_from(part, step) for part in parts])[: len(batch)]

    def fingerprint(self) -> str:
        return _core.fingerprint_of_file(self.path)


def _from_file(path: Path, device: str, precision: str) -> Adapter:
    if not path.is_file():
        raise InvalidInput(f"{path} is not a file.", "Check the path; incompat.export makes a file from a hub name.")
    try:
        if _core.is_onnx_file(path):
            return Onnx(path, device, precision)
        from ._torch import TorchFile

        return TorchFile(path, device, precision)
    except ModuleNotFoundError as error:
        raise InvalidInput(f"{path} needs {error.name}.", f"Run: pip install {error.name}") from error


def adapter_for(model: Any, device: str, precision: str) -> Adapter:
    _core.require_precision(str(precision), on_cpu=False)
    gpu = _core.gpu_named(device)
    if ":" in device:
        device = f"cuda:{gpu}"  # as PyTorch spells it
    if isinstance(model, str) or hasattr(model, "__fspath__"):
        return _from_file(Path(model), device, precision)
    if is_instance(model, "torch.nn", "Module"):
        from ._torch import Torch

        return Torch(model, device, precision)
    function = model if callable(model) else getattr(model, "predict_proba", None) or getattr(model, "predict", None)
    if function is None:
        raise InvalidInput(f"a {type(model).__name__} is not a model.", "Give a torch.nn.Module, a function or a file.")
    if device not in ("auto", "cpu") or precision != "fp32":
        raise InvalidInput("a function chooses its own device and precision.", "Leave those arguments out.")
    return Function(function)
