"""Making the adapter for a live module, a function of tensors, a file or a hub's model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from incompat import _core
from incompat._arrays import Floats
from incompat._errors import InvalidInput, first_line
from incompat._interop._hub import Pretrained
from incompat._models import _metadata, _processors
from incompat._models._adapter import Info, reader_for
from incompat._models._outputs import ResultReader

from . import _internals, _jit, _programs, _scripts, _shared_state, _weights
from ._module import Torch, place_of
from ._placement import Placement, copy_on, default_device
from ._wrappers import Calling, Detections, InBatchesOf


class TorchFile(Torch):
    """A file does not say whether its model takes integers, so those are tried if the first pass fails on floats."""

    def forward(self, batch: Floats) -> Floats:
        try:
            return super().forward(batch)
        except InvalidInput as error:
            if self.is_examined or not error._by_model:
                raise
            on_integers = self.on_integers(np.int64)
            try:
                on_integers.forward(np.zeros_like(batch[:1]))
            except InvalidInput:
                self.info.failures[:] = [error.__cause__] if isinstance(error.__cause__, Exception) else []
                raise error from error.__cause__
        self._place(on_integers.placement)
        return super().forward(batch)


def _with_graphs(module: Any, mend: Callable[[Any], Any]) -> Any:
    """Returns a copy if `mend` replaces a script or a program that the module is or holds, and else the module."""
    if isinstance(module, torch.jit.ScriptModule) or _programs.is_program(module):
        return mend(module)
    given = dict(_internals.uncompiled(module).named_children())
    children = {name: _with_graphs(child, mend) for name, child in given.items()}
    mended = {name: child for name, child in children.items() if child is not given[name]}
    if not mended:
        return module
    copied = _weights.copy_with(module, {})
    for name, child in mended.items():
        copied.add_module(name, child)
    return copied


def _in_evaluation_mode(graph: Any) -> Any:
    return (_scripts if isinstance(graph, torch.jit.ScriptModule) else _programs).in_evaluation_mode(graph)


def with_tf32(module: Any, allowed: bool, notices: list[_core.Notice]) -> Any:
    """Returns the module, or a copy if it holds a trace whose convolutions have the other setting."""

    def mend(graph: Any) -> Any:
        return _scripts.with_tf32(graph, allowed) if isinstance(graph, torch.jit.ScriptModule) else graph

    try:
        return _with_graphs(module, mend)
    except RuntimeError:  # a trace that calls Python cannot be saved
        text = f"The trace cannot be copied, so its convolutions keep TF32 {'off' if allowed else 'on'}, as traced."
        notices.append(_core.Notice(text, False))
        return module


def _adapter(
    module: torch.nn.Module,
    name: str,
    device: str,
    description: _metadata.Json,
    runtime: _core.RuntimeOptions,
    file: Path | None = None,
    home: torch.device | None = None,
) -> Torch:
    """`home` is the module's device, if it is to be copied from there."""
    mended = _with_graphs(module, _in_evaluation_mode)
    module, notices = mended, [_core.Notice(_core.TRACED_IN_TRAINING, False)] * (mended is not module)
    original = None if home is None else module
    if home is not None:
        module = copy_on(module, torch.device(device))
    if device.startswith("cuda"):
        module = with_tf32(module, runtime.precision == "tf32", notices)
    if isinstance(module, torch.jit.ScriptModule):
        # TorchScript caches its first inlined graph, and with the optimiser off it would inline only one level.
        getattr(module, "inlined_graph", None)
    placement = Placement(
        torch.device(device), place_of(module)[1], runtime.precision == "bf16", home=home, original=original
    )
    _core.require_precision(runtime.precision, on_cpu=placement.device.type != "cuda")
    precision = {torch.float16: "fp16", torch.bfloat16: "bf16"}.get(placement.dtype, runtime.precision)
    info = Info(name, device, precision, description, file, notices=notices)
    return (Torch if file is None else TorchFile)(module, info, reader_for(info, runtime), placement)


def from_module(module: torch.nn.Module, runtime: _core.RuntimeOptions) -> Torch:
    name, device, description = type(module).__name__, place_of(module)[0], _metadata.of_module(module)
    if runtime.result not in ("", "logits"):
        description.update(output=None, labels=None)  # those describe the logits
    elif not runtime.result and name.endswith("ForObjectDetection"):
        module, description["output"] = Detections(module), "detections"
    if runtime.device in ("auto", str(device), device.type):
        return _adapter(module, name, str(device), description, runtime)
    return _adapter(module, name, device_for(runtime), description, runtime, home=device)


def from_function(function: Callable[..., Any], name: str, reader: ResultReader, like: Any) -> Torch:
    """The function gets tensors with the device and the type of `like`, if that is a tensor."""
    placement = Placement(default_device(), torch.float32)
    if isinstance(like, torch.Tensor):
        placement = Placement(like.device, like.dtype if like.is_floating_point() else torch.float32)
    info = Info(name, str(placement.device), is_plain_function=True)
    return Torch(Calling(function), info, ResultReader(info.notices, reader.wanted, reader.detects), placement)


def device_for(runtime: _core.RuntimeOptions) -> str:
    gpu = _core.gpu_for(runtime, torch.cuda.device_count() if torch.cuda.is_available() else 0, "PyTorch")
    return "cpu" if gpu is None else f"cuda:{gpu}"


def _cannot_load(path: Path, error: Exception) -> InvalidInput:
    return InvalidInput(
        f"{path}: PyTorch {torch.__version__} cannot load the model ({first_line(error)}).",
        "Export it again with this PyTorch, or pass the live module to incompat.report.",
    )


def from_script_file(path: Path, runtime: _core.RuntimeOptions) -> Torch:
    device, extras = device_for(runtime), {_metadata.FILE_NAME: ""}
    try:
        module = _jit.load(str(path), device, extras)
    except (RuntimeError, ValueError) as error:
        raise _cannot_load(path, error) from error
    _scripts.move_constants(module, device)
    _scripts.set_tf32(module, runtime.precision == "tf32")
    if place_of(module)[1].itemsize < 4:
        _scripts.widen_to_float32(module)
    return _adapter(module, str(path), device, _metadata.decode(extras[_metadata.FILE_NAME], path), runtime, path)


def _batch_sizes(program: Any, size: Any) -> tuple[int, int | None]:
    """Returns the smallest and the largest batch that an exported program takes."""
    if isinstance(size, int):
        return size, size
    bounds = program.range_constraints[size.node.expr]
    # PyTorch writes 2 for a free axis, and takes 1 all the same.
    return 1 if bounds.lower <= 2 else int(bounds.lower), int(bounds.upper) if bounds.upper.is_Integer else None


def from_program_file(path: Path, runtime: _core.RuntimeOptions) -> Torch:
    """Loads a .pt2 file. It runs unflattened, so that its layers have their names."""
    device, extras = device_for(runtime), {_metadata.FILE_NAME: ""}
    try:
        # PyTorch takes a path only if it ends in .pt2, so it gets an open file.
        with _shared_state.ignoring_warnings(), path.open("rb") as file:
            from torch.export.passes import move_to_device_pass

            program = move_to_device_pass(torch.export.load(file, extra_files=extras), device)
            if was_training := _programs.is_training(program.graph_module):
                _programs.stop_training(program.graph_module)
            module = torch.export.unflatten(program)
            if was_training:
                _programs.stop_training(module)  # unflattening adds the steps that store new statistics
    except InvalidInput:
        raise
    except Exception as error:
        raise _cannot_load(path, error) from error
    examples = [node.meta["val"] for node in program.graph.nodes if node.name in program.graph_signature.user_inputs]
    least, most = _batch_sizes(program, examples[0].shape[0])
    whole = module if (least, most) == (1, None) or len(examples) > 1 else InBatchesOf(module, least, most)
    description = _metadata.decode(extras[_metadata.FILE_NAME], path)
    description.setdefault("input_shape", [n if isinstance(n, int) else -1 for n in examples[0].shape[1:]])
    adapter = _adapter(whole, str(path), device, description, runtime, path)
    if was_training:
        adapter.info.notices.append(_core.Notice(_core.TRACED_IN_TRAINING, False))
    if least == most:
        text = f"{path} takes batches of exactly {least}, which can be slow. Export it with a dynamic first axis."
        adapter.info.notices.append(_core.Notice(text, False))
    return adapter


def from_hub(name: str, found: Pretrained, runtime: _core.RuntimeOptions) -> Torch:
    device = device_for(runtime)
    description = {
        "input_shape": [found.shape[0], -1, -1] if found.output == "detections" else found.shape,
        "preprocessing": found.preprocessing if found.is_exact else None,
        "labels": found.labels,
        "output": found.output,
    }
    adapter = _adapter(found.module.eval().to(device), name, device, description, runtime)
    if not found.is_exact:
        adapter.info.notices.append(_core.Notice(_processors.UNMATCHED, False))  # an image is then refused
    return adapter
