"""Choosing the adapter for whatever was given as the model."""

from pathlib import Path
from typing import Any

from incompat import _core
from incompat._arrays import is_instance, is_path
from incompat._errors import InvalidInput, require_packages
from incompat._options import Options

from . import _estimators
from ._adapter import Adapter, Info, reader_for
from ._function import Function, name_of
from ._onnx import Onnx

_FILE_SUFFIXES = (".pt", ".pt2", ".pth", ".ts", ".jit", ".onnx", ".bin", ".ckpt", ".safetensors", ".zip")


def _from_file(path: Path, runtime: _core.RuntimeOptions) -> Adapter:
    if not path.is_file():
        raise InvalidInput(
            f"{path} is not a file.", "Check the path, or give a hub name such as timm/resnet18.a1_in1k."
        )
    kind = _core.format_of_file(path)
    require_packages(str(path), "onnxruntime" if kind == _core.ModelFormat.onnx else "torch")
    if kind == _core.ModelFormat.onnx:
        return Onnx(path, runtime)
    from ._torch._loading import from_program_file, from_script_file

    return (from_script_file if kind == _core.ModelFormat.torchscript else from_program_file)(path, runtime)


def _from_path(path: Path, runtime: _core.RuntimeOptions) -> Adapter:
    """The path is a model's file, or the name or the folder of a model of timm or Hugging Face."""
    could_be_name = not path.is_absolute() and len(path.parts) <= 2 and path.suffix.lower() not in _FILE_SUFFIXES
    if path.is_file() or not (path.is_dir() or could_be_name):
        return _from_file(path, runtime)
    from incompat._interop._hub import load

    found = load(str(path))  # this comes first, since it says what to install if PyTorch is missing
    from ._torch._loading import from_hub

    return from_hub(str(path), found, runtime)


def _from_function(model: Any, runtime: _core.RuntimeOptions, are_values: bool) -> Adapter:
    function = model if callable(model) else _estimators.method_of(model)
    if function is None:
        raise InvalidInput(f"a {type(model).__name__} is not a model.", "Give a torch.nn.Module, a function or a file.")
    if runtime.device not in ("auto", "cpu") or runtime.precision != "fp32":
        raise InvalidInput("a function chooses its own device and precision.", "Leave those arguments out.")
    if _estimators.is_method(function):
        return _estimators.from_method(function, runtime, function is model, are_values)
    info = Info(name_of(function), precision="fp64", is_plain_function=True)
    return Function(function, info, reader_for(info, runtime))


def adapter_from(model: Any, runtime: _core.RuntimeOptions, are_values: bool = False) -> Adapter:
    _core.require_precision(runtime.precision, on_cpu=False)
    gpu = _core.gpu_named(runtime.device)
    if ":" in runtime.device:
        runtime.device = f"cuda:{gpu}"  # as PyTorch spells it
    if is_path(model):
        return _from_path(Path(model), runtime)
    if not is_instance(model, "torch.nn", "Module"):
        return _from_function(model, runtime, are_values)
    from ._torch._loading import from_module

    return from_module(model, runtime)


def adapter_for(model: Any, options: Options) -> Adapter:
    runtime = _core.RuntimeOptions()
    runtime.device, runtime.precision = str(options.get("device", "auto")), str(options.get("precision", "fp32"))
    runtime.result = str(options.get("result", ""))
    asks_for_boxes = options.get("output") == "detection" or options.get("returns") == "detections"
    runtime.detector = "box" in options or asks_for_boxes
    return adapter_from(model, runtime, options.get("returns") == "values")
