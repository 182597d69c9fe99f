"""Adapters that the core calls: for functions and ONNX files here, and for PyTorch in _torch.py."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _core, _metadata
from ._arrays import Floats, InvalidInput, floats, is_instance


def scores_in(result: Any) -> Any:
    """A model's scores: the result itself, a mapping's "logits", or the first item of a tuple or mapping."""
    if isinstance(result, Mapping) and result:
        return scores_in(result["logits"] if "logits" in result else next(iter(result.values())))
    if isinstance(result, tuple | list) and result and (isinstance(result, tuple) or hasattr(result[0], "detach")):
        return scores_in(result[0])
    return result


def batch_in(result: Any, count: int, detects: bool) -> Floats:
    """One row for each input. A detector's list of boxes for each input is padded with zeros."""
    if detects and isinstance(result, list) and len(result) == count:
        found = [np.atleast_2d(floats(boxes, "a detector's result")) for boxes in result]
        padded = np.zeros((count, *np.max([boxes.shape if boxes.size else (0, 0) for boxes in found], axis=0)))
        for row, boxes in zip(padded, found, strict=True):
            if boxes.size:
                row[: len(boxes)] = boxes
        return padded
    scores = floats(scores_in(result), "the model's result")
    # A model that squeezes its output loses the batch axis when there is one input.
    lost = (scores.ndim == 1 and len(scores) != 1) or (detects and scores.ndim == 2)
    return scores[None] if scores.ndim == 0 or (count == 1 and lost) else scores


class Adapter:
    name = "model"
    device = "cpu"
    precision = "fp32"
    detects = False
    dtype: Any = np.float32  # of the batches that a function gets

    def __init__(self) -> None:
        self.description: _metadata.Json = {}
        self.failure: Exception | None = None

    def forward(self, batch: Floats) -> Floats:
        raise NotImplementedError

    def native(self, values: Floats) -> Any:
        """One input as a batch that the model takes."""
        return values[None].astype(self.dtype)

    def fingerprint(self) -> str | None:
        """What differs between models, if that can be told without running one."""
        return None

    @contextlib.contextmanager
    def guarded(self, shape: tuple[int, ...]) -> Iterator[None]:
        try:
            yield
        except (InvalidInput, MemoryError):
            raise
        except Exception as error:
            if "out of memory" in str(error):
                raise
            self.failure = error
            cause = (str(error).strip().splitlines() or [""])[-1]
            raise InvalidInput(
                f"the model failed on an input of shape {shape}: {type(error).__name__}: {cause}"
            ) from error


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
            return batch_in(self.function(given), len(batch), self.detects)


class Onnx(Adapter):
    def __init__(self, path: Path, device: str, precision: str) -> None:
        import onnxruntime

        super().__init__()
        if precision != "fp32":
            raise InvalidInput("an ONNX model runs in the precision that it was saved in. Leave `precision` out.")
        has_gpu = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
        if device.startswith("cuda") and not has_gpu:
            raise InvalidInput("no CUDA device is available to ONNX Runtime. Install onnxruntime-gpu, or use the CPU.")
        gpu = ("CUDAExecutionProvider", {"device_id": device.partition(":")[2] or "0", "use_tf32": "0"})
        providers = [gpu] * (has_gpu and device != "cpu") + ["CPUExecutionProvider"]
        try:
            self.session = onnxruntime.InferenceSession(str(path), providers=providers)
        except Exception as error:
            raise InvalidInput(f"{path}: ONNX Runtime cannot load it ({error}). Export it again.") from error
        if self.session.get_providers()[0] == gpu[0]:
            self.device = "cuda" if device == "auto" else device
        elif device.startswith("cuda"):
            raise InvalidInput(
                "ONNX Runtime could not start on the CUDA device. Check its installation, or use the CPU."
            )
        if len(self.session.get_inputs()) != 1:
            raise InvalidInput(f"{path} takes {len(self.session.get_inputs())} inputs. Export a model that takes one.")
        self.input = self.session.get_inputs()[0]
        self.dtype = {"tensor(double)": np.float64, "tensor(float16)": np.float16}.get(self.input.type, np.float32)
        sizes = [size if isinstance(size, int) and size > 0 else -1 for size in self.input.shape]
        self.fixed_batch = sizes[0] if sizes and sizes[0] > 0 else None
        stored = self.session.get_modelmeta().custom_metadata_map.get(_metadata.FILE_NAME, "{}")
        self.description = {"input_shape": sizes[1:] or None, **json.loads(stored)}
        self.name, self.path = str(path), path

    def forward(self, batch: Floats) -> Floats:
        step = self.fixed_batch or len(batch)
        names = [output.name for output in self.session.get_outputs()]
        padded = np.resize(batch.astype(self.dtype), (-(-len(batch) // step) * step, *batch.shape[1:]))
        with self.guarded(batch.shape[1:]):
            parts = [
                self.session.run(["logits" if "logits" in names else names[0]], {self.input.name: part})[0]
                for part in np.split(padded, len(padded) // step)
            ]
            return np.concatenate([batch_in(part, step, self.detects) for part in parts])[: len(batch)]

    def fingerprint(self) -> str:
        return _core.fingerprint_of_file(self.path)


def _from_file(path: Path, device: str, precision: str) -> Adapter:
    if not path.is_file():
        raise InvalidInput(f"{path} is not a file. Check the path; incompat.export makes a file from a hub name.")
    with path.open("rb") as file:
        is_onnx = path.suffix.lower() == ".onnx" or file.read(1) == b"\x08"
    try:
        if is_onnx:
            return Onnx(path, device, precision)
        from ._torch import TorchFile

        return TorchFile(path, device, precision)
    except ModuleNotFoundError as error:
        raise InvalidInput(f"{path} needs {error.name}. Run: pip install {error.name}") from error


def adapter_for(model: Any, device: str, precision: str) -> Adapter:
    if precision not in ("fp32", "bf16", "tf32"):
        raise InvalidInput(f"'{precision}' is not a precision. Use fp32, bf16, or on a GPU tf32.")
    kind, _, number = device.partition(":")
    if device not in ("auto", "cpu", "cuda") and not (kind == "cuda" and number.isdigit()):
        raise InvalidInput(f"'{device}' is not a device. Use auto, cpu, cuda or cuda:K.")
    if isinstance(model, str) or hasattr(model, "__fspath__"):
        return _from_file(Path(model), device, precision)
    if is_instance(model, "torch.nn", "Module"):
        from ._torch import Torch

        return Torch(model, device, precision)
    function = model if callable(model) else getattr(model, "predict_proba", None) or getattr(model, "predict", None)
    if function is None:
        raise InvalidInput(f"a {type(model).__name__} is not a model. Give a torch.nn.Module, a function or a file.")
    if device not in ("auto", "cpu") or precision != "fp32":
        raise InvalidInput("a function chooses its own device and precision. Leave those arguments out.")
    return Function(function)
