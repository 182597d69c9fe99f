"""A PyTorch module as the core's model, on its own device. It is left as it was found."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from . import _core, _layers, _metadata, _sharing
from ._adapter import Adapter, batch_in, scores_in
from ._arrays import Floats, floats
from ._errors import InvalidInput

Weights = Callable[[Floats], Floats]


class Scores(torch.nn.Module):
    """A module that returns only its model's scores, which a trace needs."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: torch.Tensor) -> Any:
        return scores_in(self.model(batch))


def place_of(module: torch.nn.Module) -> tuple[torch.device, torch.dtype]:
    for tensor in (*module.parameters(), *module.buffers()):
        if tensor.is_floating_point():
            return tensor.device, tensor.dtype
    return torch.device("cpu"), torch.float32


class MaskExpander:
    """Builds masked inputs on a device. Only the masks are sent there for each batch."""

    def __init__(self, x: torch.Tensor, baseline: torch.Tensor, owner: NDArray[np.int32]) -> None:
        self.x, self.baseline = x, baseline
        owner = owner.reshape(x.shape[1:])
        if owner.ndim == 3 and (owner == owner[0]).all():
            owner = owner[:1]
        self.shape = (-1, *owner.shape)
        self.owner = torch.tensor(owner.ravel(), dtype=torch.long).to(x.device)
        self.byte, self.bit = self.owner >> 3, (2 ** (self.owner & 7)).to(torch.uint8)

    def __call__(self, masks: NDArray[Any]) -> torch.Tensor:
        """`masks` holds packed bits, or each feature's share."""
        packed = masks.dtype == np.uint8
        host = torch.tensor(masks, dtype=torch.uint8 if packed else self.x.dtype)
        sent = (host.pin_memory() if self.x.is_cuda else host).to(self.x.device, non_blocking=True)
        spread = sent.gather(1, (self.byte if packed else self.owner).expand(len(masks), -1))
        if packed:
            return torch.where((spread & self.bit).bool().view(self.shape), self.x, self.baseline)
        return torch.addcmul(self.baseline, self.x - self.baseline, spread.view(self.shape))


class Torch(Adapter):
    def __init__(self, module: torch.nn.Module, device: str, precision: str) -> None:
        super().__init__()
        self.module, self.name, self.precision = module, type(module).__name__, precision
        self.place, self.kind = place_of(module)
        self.device = str(self.place)
        if device not in ("auto", self.device, self.place.type):
            raise InvalidInput(
                f"the module is on {self.device}, and it is run where it is.", f"Call model.to('{device}')."
            )
        _core.require_precision(precision, on_cpu=self.place.type != "cuda")
        self.description = _metadata.of_module(module)
        # TorchScript keeps the first inlined graph that it makes, and while we run it, it would inline only one level.
        getattr(module, "inlined_graph", None)
        self.parts = list(module.modules())
        self.channels_last: dict[tuple[int, ...], bool] = {}

    def native(self, values: Floats) -> torch.Tensor:
        return torch.tensor(values[None], dtype=self.kind).to(self.place)

    @contextlib.contextmanager
    def running(self, shape: tuple[int, ...], gradients: bool = False) -> Iterator[None]:
        """Evaluation mode and the precision that was asked for, until the call ends."""
        backends = [torch.backends.cudnn, torch.backends.cuda.matmul]
        on_gpu = self.place.type == "cuda"
        short = self.precision == "bf16" and not gradients
        with (
            _sharing.tf32(backends, self.precision == "tf32") if on_gpu else contextlib.nullcontext(),
            _sharing.evaluation_mode(self.parts),
            self.guarded(shape),
            # The settings below are each thread's own.
            torch.inference_mode(False),  # which would leave tensors that the module caches unfit for training
            torch.set_grad_enabled(gradients),
            torch.autocast(self.place.type, torch.bfloat16) if short else contextlib.nullcontext(),
            torch.jit.optimized_execution(False),  # type: ignore[attr-defined]
        ):
            yield

    def undisturbed(self) -> contextlib.AbstractContextManager[None]:
        return _sharing.evaluation_mode(self.parts)

    def call(self, batch: torch.Tensor) -> Any:
        """Convolutions are quicker with channels last, but a module that calls `view` cannot take that."""
        shape = tuple(batch.shape[1:])
        if batch.dim() == 4 and self.channels_last.get(shape, True):
            try:
                return self.module(batch.contiguous(memory_format=torch.channels_last))
            except RuntimeError as error:
                if "out of memory" in str(error):
                    raise
                self.channels_last[shape] = False
        return self.module(batch.contiguous())

    def forward(self, batch: Floats) -> Floats:
        with self.running(batch.shape[1:]):
            return self.batch_from(self.call(self.native(batch)[0]), len(batch))

    def run_masks(
        self,
        x: Floats,
        baseline: Floats,
        owner: NDArray[np.int32],
        masks: NDArray[Any],
        step: int,
        take: Callable[[Floats], None],
    ) -> None:
        pending: deque[tuple[Any, int, Any]] = deque()

        def drain(left: int) -> None:
            while len(pending) > left:
                result, count, event = pending.popleft()
                if event is not None:
                    event.synchronize()
                take(batch_in(result, count, self.detects))

        with self.running(x.shape):
            expand = MaskExpander(self.native(x), self.native(baseline), owner)
            while len(masks):
                part, event = masks[:step], None
                try:
                    result = self.call(expand(part))
                except RuntimeError as error:
                    if "out of memory" not in str(error) or len(part) == 1:
                        raise
                    step = len(part) // 2
                    continue
                if self.place.type == "cuda" and not self.detects:
                    # A GPU's results are collected two batches late, so that it never waits for us.
                    result = scores_in(result).to("cpu", non_blocking=True)
                    event = torch.cuda.current_stream(self.place).record_event()
                pending.append((result, len(part), event))
                masks = masks[len(part) :]
                drain(0 if event is None else 2)
            drain(0)

    @staticmethod
    def differentiate(result: Any, source: torch.Tensor, weights: Weights) -> Floats:
        scores = scores_in(result)
        if not scores.requires_grad:
            raise InvalidInput("the model's output has no gradient.", "Use black-box methods and :reference=occlusion.")
        factors = weights(floats(scores, "the model's result").reshape(len(source), -1))
        seed = torch.tensor(factors, dtype=scores.dtype).to(scores.device).view(scores.shape)
        return floats(torch.autograd.grad(scores, source, seed)[0], "the gradient")

    def gradient(self, batch: Floats, weights: Weights) -> Floats:
        with self.running(batch.shape[1:], gradients=True):
            x = self.native(batch)[0].requires_grad_()
            return self.differentiate(self.call(x.clone()), x, weights)

    def layer_gradient(self, batch: Floats, weights: Weights, layer: str) -> tuple[str, Floats, Floats]:
        with self.running(batch.shape[1:], gradients=True):
            name, result, values = _layers.tap(self.module, self.native(batch)[0].requires_grad_(), layer)
            return name, floats(values[0], "the layer"), self.differentiate(result, values, weights)[0]

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr(self.module).encode())
        for tensor in (*self.module.parameters(), *self.module.buffers()):
            digest.update(floats(tensor, "a weight").tobytes())
        return digest.hexdigest()


class TorchFile(Torch):
    def __init__(self, path: Path, device: str, precision: str) -> None:
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        if device != "cpu" and int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
            raise InvalidInput(f"no CUDA device is available as {device}.", "Pass device='cpu' or 'auto'.")
        extras = {_metadata.FILE_NAME: ""}
        jit: Any = torch.jit
        try:
            with _sharing.ignoring(DeprecationWarning):
                module = jit.load(str(path), device, extras)
        except (RuntimeError, ValueError) as error:
            raise InvalidInput(
                f"{path} is not a whole TorchScript model; a state_dict or a .pt2 file is not one.",
                'Pass the live module, or export it with  incompat.export(model, "model.pt", example)',
            ) from error
        super().__init__(module.float() if place_of(module)[1].itemsize < 4 else module, "auto", precision)
        self.place = torch.device(device)  # a module without weights has no place of its own
        self.name, self.path, self.device = str(path), path, device
        self.description = json.loads(extras[_metadata.FILE_NAME] or "{}")

    def fingerprint(self) -> str:
        return _core.fingerprint_of_file(self.path)
