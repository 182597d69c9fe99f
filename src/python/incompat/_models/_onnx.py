"""The adapter for an ONNX file."""

from pathlib import Path
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats
from incompat._errors import InvalidInput

from . import _metadata
from ._adapter import Adapter, Call, Info, Signature
from ._outputs import ResultReader

_CUDA = "CUDAExecutionProvider"
_TYPES: dict[str, Any] = {
    "tensor(double)": np.float64,
    "tensor(float16)": np.float16,
    "tensor(bool)": np.bool_,
    **{f"tensor({sign}int{bits})": np.dtype(f"{sign}int{bits}").type for sign in ("", "u") for bits in (8, 16, 32, 64)},
}

# scikit-learn's converter gives each input's probabilities as a map from the classes: its ZipMap.
_REAL = ("tensor(float)", "tensor(double)", "tensor(float16)", "seq(map(")


def _cast(values: Any, dtype: Any) -> Any:
    """Converts to an input's type, and refuses numbers that would be rounded or wrap around."""
    array = np.asarray(values)
    if np.dtype(dtype).kind != "f" and array.dtype != dtype and array.size:
        _core.require_whole_numbers(array.astype(float).reshape(1, -1))
        least, most = (0, 1) if dtype == np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not least <= array.min().item() <= array.max().item() <= most:
            raise InvalidInput(
                f"the model takes whole numbers from {least} to {most}, and was to get others.",
                f"Give it an input and a {_core.spelled('baseline')} in that range.",
            )
    return array.astype(dtype, copy=False)


def _description_in(session: Any, path: Path) -> _metadata.Json:
    """Returns the stored description without its null entries, which would hide the graph's own shape."""
    stored = session.get_modelmeta().custom_metadata_map
    text = next((stored[key] for key in _core.onnx_metadata_keys() if key in stored), "")
    return {key: value for key, value in _metadata.decode(text, path).items() if value is not None}


class Onnx(Adapter):
    def __init__(self, path: Path, runtime: _core.RuntimeOptions) -> None:
        import onnxruntime

        if runtime.precision == "bf16":
            raise InvalidInput(
                "an ONNX model runs in the precision that it was saved in.", f"Leave {_core.spelled('precision')} out."
            )
        has_cuda = _CUDA in onnxruntime.get_available_providers()
        gpu = _core.gpu_for(runtime, _core.gpus_of_driver() if has_cuda else 0, "ONNX Runtime")
        cuda_options = {"device_id": str(gpu), "use_tf32": str(int(runtime.precision == "tf32"))}
        providers = [(_CUDA, cuda_options)] * (gpu is not None) + ["CPUExecutionProvider"]
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = runtime.threads or 0
        try:
            self.session = onnxruntime.InferenceSession(str(path), settings, providers)
        except Exception as error:
            raise InvalidInput(f"{path}: ONNX Runtime cannot load it ({error}).", "Export it again.") from error
        is_on_gpu = self.session.get_providers()[0] == _CUDA
        if not is_on_gpu and runtime.device.startswith("cuda"):
            raise InvalidInput(
                "ONNX Runtime could not start on the CUDA device.", "Check its installation, or use the CPU."
            )
        self.inputs = self.session.get_inputs()
        sizes = [size if isinstance(size, int) and size > 0 else -1 for size in self.inputs[0].shape]
        self.fixed_batch = sizes[0] if sizes and sizes[0] > 0 else None
        description = {"input_shape": sizes[1:] or None, **_description_in(self.session, path)}
        device, precision = (f"cuda:{gpu}", runtime.precision) if is_on_gpu else ("cpu", "fp32")
        info = Info(str(path), device, precision, description, path)
        # The session is asked for one output only, so the reader has none to choose.
        reader = ResultReader(info.notices, detects=runtime.detector or description.get("output") == "detections")
        super().__init__(info, reader, _TYPES.get(self.inputs[0].type, np.float32))
        self.takes_codes = len(self.inputs) == 1 and np.dtype(self.dtype).kind != "f"
        self._choose_output(runtime.result, sizes)

    def _choose_output(self, wanted: str, sizes: list[int]) -> None:
        outputs = self.session.get_outputs()
        position, notice = _core.choose_result([(one.name, one.type.startswith(_REAL)) for one in outputs], wanted)
        self.output = outputs[position]
        self.info.notices.extend([notice] if notice else [])
        if not self.output.type.startswith(_REAL) and not (wanted and self.output.type in _TYPES):
            name = self.output.name
            raise InvalidInput(
                f"the model has no output of real numbers, or '{name}' is none.",
                "If it holds a class's number, export the scores. If its whole numbers are scores, as a quantised "
                f"model's are, name it with {_core.spelled('result')}.",
            )
        if self.output.type.startswith("seq(map(") and len(self.inputs) == 1 and -1 not in sizes[1:]:
            zeros = np.zeros([self.fixed_batch or 1, *sizes[1:]], self.dtype)  # only a pass shows the maps' keys
            keys = self.session.run([self.output.name], {self.inputs[0].name: zeros})[0][0]
            self.info.description.setdefault("labels", list(keys))

    def signature(self) -> Signature:
        return Signature([one.name for one in self.inputs], len(self.inputs))

    def call_for(self, batch: Floats) -> Call:
        return Call([_cast(batch, self.dtype)])

    def run(self, call: Call, count: int) -> Floats:
        given = {**dict(zip(self.signature().names, call.positional, strict=False)), **call.named}
        if len(given) < len(self.inputs):
            raise InvalidInput(f"{self.info.name} takes {len(self.inputs)} inputs.", "Give a tuple or a dict of them.")
        step = self.fixed_batch or count
        parts = []
        for first in range(0, count, step):
            rows = np.arange(first, first + step) % count  # the last batch is filled up with copies
            feed = {
                one.name: _cast(np.asarray(given[one.name])[rows], _TYPES.get(one.type, np.float32))
                for one in self.inputs
            }
            scores = self.session.run([self.output.name], feed)[0]
            if isinstance(scores, list) and isinstance(scores[0], dict):
                scores = np.array([list(of_one.values()) for of_one in scores], np.float32)
            parts.append(self.reader.read(scores, step))
        return np.concatenate(parts)[:count]
