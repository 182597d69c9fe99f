"""Choosing the adapter for whatever was given as the model."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from . import _core, _estimators
from ._adapter import Adapter, Function
from ._arrays import is_instance, is_path
from ._errors import InvalidInput
from ._onnx import Onnx
from ._options import Options


def _from_file(path: Path, device: str, precision: str, result: str) -> Adapter:
    if not path.is_file():
        raise InvalidInput(f"{path} is not a file.", "Check the path; incompat.export makes a file from a hub name.")
    try:
        if _core.is_onnx_file(path):
            return Onnx(path, device, precision, result)
        from ._torch import TorchFile

        return TorchFile(path, device, precision)
    except ModuleNotFoundError as error:
        raise InvalidInput(f"{path} needs {error.name}.", f"Run: pip install {error.name}") from error


def _from_module(module: Any, device: str, precision: str, result: str) -> Adapter:
    from ._hub import Detections
    from ._torch import Torch

    adapter = Torch(module, device, precision)
    if result not in ("", "logits"):
        adapter.description.update(output=None, labels=None)  # those are the logits'
    elif not result and type(module).__name__.endswith("ForObjectDetection"):
        adapter = adapter.around(Detections(module))
        adapter.description["output"] = "detections"
    return adapter


def _from_function(model: Any, device: str, precision: str) -> Adapter:
    function = model if callable(model) else _estimators.method_of(model)
    if function is None:
        raise InvalidInput(f"a {type(model).__name__} is not a model.", "Give a torch.nn.Module, a function or a file.")
    if device not in ("auto", "cpu") or precision != "fp32":
        raise InvalidInput("a function chooses its own device and precision.", "Leave those arguments out.")
    if _estimators.is_method(function):
        return _estimators.Estimator(function, was_chosen=function is not model)
    return Function(function)


def adapter_for(model: Any, options: Options) -> Adapter:
    device, precision = str(options.get("device", "auto")), options.get("precision", "fp32")
    _core.require_precision(precision, on_cpu=False)
    gpu = _core.gpu_named(device)
    if ":" in device:
        device = f"cuda:{gpu}"  # as PyTorch spells it
    result = str(options.get("result", ""))
    if is_path(model):
        adapter = _from_file(Path(model), device, precision, result)
    elif is_instance(model, "torch.nn", "Module"):
        adapter = _from_module(model, device, precision, result)
    else:
        adapter = _from_function(model, device, precision)
    if not isinstance(adapter, Onnx):  # which has chosen its output already
        adapter.result = result
    says_so = options.get("output") == "detection" or options.get("returns") == "detections"
    adapter.detects = "box" in options or says_so or adapter.description.get("output") == "detections"
    return adapter
