"""A PyTorch module as the core's model, on its own device. It is left as it was found."""

from __future__ import annotations

import contextlib
import copy
import hashlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from incompat import _core
from incompat._arrays import Floats, floats, numbers
from incompat._errors import InvalidInput
from incompat._models import _metadata
from incompat._models._adapter import Adapter, Call, Function, Signature

from . import _layers, _scripts, _sharing, _stem, _trunk, _weights
from ._dense import DenseLayers, blas_is_at_its_best
from ._wrappers import Calling, Unpacking

Weights = Callable[[Floats], Floats]
Result = TypeVar("Result")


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
        # Only CUDA keeps the host's copy alive while a transfer waits its turn.
        sent = host.pin_memory().to(self.x.device, non_blocking=True) if self.x.is_cuda else host.to(self.x.device)
        spread = sent.gather(1, (self.byte if packed else self.owner).expand(len(masks), -1))
        if packed:
            return torch.where((spread & self.bit).bool().view(self.shape), self.x, self.baseline)
        return torch.addcmul(self.baseline, self.x - self.baseline, spread.view(self.shape))


class HostExpander:
    """The same for packed masks, where the module takes floats on the CPU."""

    def __init__(self, x: Floats, baseline: Floats, owner: NDArray[np.int32], channels_last: bool) -> None:
        self.painter = _core.MaskPainter(x, baseline, owner, channels_last)
        self.shape, self.channels_last = x.shape, channels_last

    def __call__(self, masks: NDArray[Any]) -> torch.Tensor:
        order = torch.channels_last if self.channels_last else torch.contiguous_format
        batch = torch.empty((len(masks), *self.shape), dtype=torch.float32, device="cpu", memory_format=order)
        self.painter.paint(masks, (batch.permute(0, 2, 3, 1) if self.channels_last else batch).numpy())
        return batch


def _cuts_patches(module: torch.nn.Module) -> bool:
    """Whether its only convolution has a large window, as a vision transformer's has."""
    kernels = [tensor for tensor in module.parameters() if tensor.dim() == 4]
    return len(kernels) == 1 and min(kernels[0].shape[2:]) >= 14


def _last_operations(scores: torch.Tensor) -> list[str]:
    """The names of the last few of autograd's nodes, the last first."""
    names: list[str] = []
    node = scores.grad_fn
    while node is not None and len(names) < 8:
        names.append(node.name())
        node = node.next_functions[0][0] if node.next_functions else None
    return names


def _depends_on(scores: torch.Tensor, leaf: torch.Tensor) -> bool:
    """Whether autograd's graph leads from the scores back to the leaf."""
    seen, unvisited = set(), [scores.grad_fn]
    while unvisited:
        node = unvisited.pop()
        if node is None or node in seen:
            continue
        if getattr(node, "variable", None) is leaf:
            return True
        seen.add(node)
        unvisited += [before for before, _ in node.next_functions]
    return False


class Torch(Adapter):
    has_gradients = has_layers = True
    is_examined = False
    channels_last = False
    uses_dense_layers = False
    avoids_cudnn = False

    def __init__(self, module: torch.nn.Module, device: str, precision: str) -> None:
        super().__init__()
        self.module, self.name, self.precision = module, type(module).__name__, precision
        if isinstance(module, torch.jit.ScriptModule) and (mended := _scripts.in_evaluation_mode(module)) is not module:
            self.module = mended
            self.notices.append(_core.Notice(_core.TRACED_IN_TRAINING, False))
        self.place, self.kind = place_of(module)
        self.device = str(self.place)
        if device not in ("auto", self.device, self.place.type):
            raise InvalidInput(
                f"the module is on {self.device}, and it is run where it is.", f"Call model.to('{device}')."
            )
        _core.require_precision(precision, on_cpu=self.place.type != "cuda")
        self.autocasts = precision == "bf16"
        self.precision = {torch.float16: "fp16", torch.bfloat16: "bf16"}.get(self.kind, precision)
        self.description = _metadata.of_module(module)
        # TorchScript keeps the first inlined graph that it makes, and while we run it, it would inline only one level.
        getattr(self.module, "inlined_graph", None)
        self.parts = list(self.module.modules())
        self.layers: dict[Any, _layers.Choice] = {}
        # Its copies share these, so that sentences of many lengths rearrange the weights only once.
        self.dense_layers = None if self.autocasts else DenseLayers.among(self.parts)
        # Its wide layers fill a CPU's cache at half the batch that a CNN's do, but MKL at its best needs the rows.
        if _cuts_patches(self.module) and not blas_is_at_its_best():
            self.usual_batch = 4

    @classmethod
    def of_function(cls, function: Function, like: Any) -> Torch:
        """A function of tensors, which gets them on the device and in the type of `like`, if that is one."""
        adapter = cls(Calling(function.function), "auto", "fp32")
        adapter.name, adapter.result, adapter.detects = function.name, function.result, function.detects
        adapter.is_plain_function = True
        if isinstance(like, torch.Tensor):
            adapter.place, adapter.device = like.device, str(like.device)
            adapter.kind = like.dtype if like.is_floating_point() else torch.float32
        return adapter

    def around(self, wrapper: torch.nn.Module) -> Torch:
        """The same model, called through a module that holds it."""
        adapter = copy.copy(self)
        adapter.module, adapter.notices, adapter.layers = wrapper, list(self.notices), {}
        return adapter

    def on_whole_numbers(self, dtype: Any) -> Torch:
        adapter = self.around(self.module)
        adapter.kind = torch.int32 if dtype == np.int32 else torch.bool if dtype == np.bool_ else torch.int64
        adapter.has_gradients = adapter.has_layers = False
        adapter.takes_codes = adapter.is_examined = True
        return adapter

    def signature(self) -> Signature:
        if isinstance(self.module, Calling):
            return Signature.of(self.module.function)
        inner: Any = self.module
        while hasattr(inner, "_orig_mod") or isinstance(inner, torch.nn.DataParallel):
            inner = getattr(inner, "_orig_mod", None) or inner.module
        if not isinstance(inner, torch.jit.ScriptModule):
            return Signature.of(inner.forward)
        given = inner._c._get_method("forward").schema.arguments[1:]
        return Signature([one.name for one in given], sum(not one.has_default_value() for one in given))

    def native(self, values: Floats) -> torch.Tensor:
        if not self.kind.is_floating_point:
            _core.require_whole_numbers(values.reshape(1, -1))
        return torch.tensor(values[None], dtype=self.kind).to(self.place)

    @contextlib.contextmanager
    def running(self, shape: tuple[int, ...], gradients: bool = False) -> Iterator[None]:
        """Evaluation mode and the precision that was asked for, until the call ends."""
        on_gpu = self.place.type == "cuda"
        short = self.autocasts and not gradients
        with (
            _sharing.tf32(torch.backends, self.precision == "tf32") if on_gpu else contextlib.nullcontext(),
            _sharing.without_cudnn(torch.backends) if gradients and self.avoids_cudnn else contextlib.nullcontext(),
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
        batch = batch.to(memory_format=torch.channels_last) if self.channels_last else batch.contiguous()
        with self.dense_layers if self.dense_layers and self.uses_dense_layers else contextlib.nullcontext():
            return self.module(batch)

    def run(self, call: Call, count: int) -> Floats:
        positional = [torch.as_tensor(part, device=self.place) for part in call.positional]
        named = {name: torch.as_tensor(part, device=self.place) for name, part in call.named.items()}
        with self.running(tuple(np.shape(call.positional[0])[1:]) if positional else ()):
            return self.batch_from(self.module(*positional, **named), count)

    def examine(self, one: Floats) -> Floats:
        """A pass under autograd, which shows what the outputs are, and whether a gradient reaches the input."""
        with self.running(one.shape[1:], gradients=True):
            x = self.native(one)[0].requires_grad_()
            result = self.call(x.clone())
            if self.detects:
                return self.batch_from(result, 1)
            scores = self.scores_from(result, 1)
            is_tensor = isinstance(scores, torch.Tensor)
            self.returns = _core.kind_made_by(_last_operations(scores)) if is_tensor else ""
            self.takes_codes = not (is_tensor and _depends_on(scores, x))
            self.has_gradients = self.has_gradients and not self.takes_codes
            return self.rows_of(scores, 1)

    def forward(self, batch: Floats) -> Floats:
        if self.is_examined:
            with self.running(batch.shape[1:]):
                return self.batch_from(self.call(self.native(batch)[0]), len(batch))
        try:
            outputs = self.examine(batch[:1])
        except InvalidInput:
            # Some models fail only under autograd, as when they go through NumPy.
            with self.running(batch.shape[1:]):
                outputs = self.batch_from(self.call(self.native(batch)[0]), len(batch))
            self.is_examined, self.has_gradients, self.has_layers = True, False, False
            return outputs
        self.is_examined = True
        return outputs if len(batch) == 1 and not self.autocasts else self.forward(batch)

    def takes_floats(self) -> bool:
        return self.kind == torch.float32

    def expander_for(
        self, x: Floats, baseline: Floats, owner: NDArray[np.int32], is_packed: bool
    ) -> Callable[[NDArray[Any]], torch.Tensor]:
        if is_packed and self.place.type == "cpu" and self.takes_floats():
            return HostExpander(x, baseline, owner, self.channels_last)
        return MaskExpander(self.native(x), self.native(baseline), owner)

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
                take(self.batch_from(result, count) if event is None else self.rows_of(result, count))

        with self.running(x.shape):
            expand = self.expander_for(x, baseline, owner, is_packed=masks.dtype == np.uint8)
            while len(masks):
                part, event = masks[:step], None
                try:
                    result = self.call(expand(part))
                except RuntimeError as error:
                    if not _core.is_out_of_memory(str(error)) or len(part) == 1:
                        raise
                    step = len(part) // 2
                    continue
                if self.place.type == "cuda" and not self.detects:
                    # A GPU's results are collected two batches late, so that it never waits for us.
                    result = self.scores_from(result, len(part)).to("cpu", non_blocking=True)
                    event = torch.cuda.current_stream(self.place).record_event()
                pending.append((result, len(part), event))
                masks = masks[len(part) :]
                drain(0 if event is None else 2)
            drain(0)

    def differentiate(self, result: Any, source: torch.Tensor, count: int, weights: Weights) -> Floats:
        scores = self.scores_from(result, count)
        if not scores.requires_grad:
            raise InvalidInput("the model's output has no gradient.", "Use black-box methods and :reference=occlusion.")
        factors = weights(floats(scores, "the model's result").reshape(count, -1))
        seed = torch.tensor(factors, dtype=scores.dtype).to(scores.device).view(scores.shape)
        return np.ascontiguousarray(numbers(_stem.gradient_at(source, scores, seed), "the gradient"))

    def with_gradients(self, batch: Floats, work: Callable[[torch.Tensor], Result]) -> Result:
        """cuDNN's recurrent layers have no way back in evaluation mode, so a failure is tried once more without it."""
        try:
            with self.running(batch.shape[1:], gradients=True):
                # `work` hands the module a copy, so this one can share the batch's memory.
                return work(torch.from_numpy(batch).to(self.kind).to(self.place).requires_grad_())
        except InvalidInput as error:
            if self.avoids_cudnn or not error._by_model:
                raise
        self.avoids_cudnn = True
        return self.with_gradients(batch, work)

    def gradient(self, batch: Floats, weights: Weights) -> Floats:
        return self.with_gradients(batch, lambda x: self.differentiate(self.call(x.clone()), x, len(batch), weights))

    def layer_gradient(self, batch: Floats, weights: Weights, layer: str) -> tuple[_core.ChosenLayer, Floats, Floats]:
        def at_layer(x: torch.Tensor) -> tuple[_core.ChosenLayer, Floats, Floats]:
            chosen, result, values = _layers.tap(self.module, x, layer, not self.has_gradients, self.layers)
            return chosen, floats(values, "the layer"), self.differentiate(result, values, 1, weights)

        return self.with_gradients(batch, at_layer)

    def weights(self) -> list[tuple[str, list[int]]]:
        return [(name, list(one.shape)) for name, one in self.module.named_parameters() if one.is_floating_point()]

    def values_of_weights(self, name: str) -> Floats:
        return floats(dict(self.module.named_parameters())[name], "a weight")

    def with_weights(self, replaced: dict[str, Floats]) -> Torch:
        tensors = {
            name: torch.nn.Parameter(torch.tensor(replaced[name]).to(old).view(old.shape), old.requires_grad)
            for name, old in self.module.named_parameters()
            if name in replaced
        }
        adapter = self.around(_weights.twin_of(self.module, tensors))
        adapter.parts, adapter.layers = [], self.layers
        return adapter

    def activations(self, batch: Floats, layer: str) -> Floats:
        with self.running(batch.shape[1:]):
            results = _weights.results_of_layers(self.module, self.native(batch)[0], layer)
        return np.hstack([np.empty((len(batch), 0)), *(floats(one.flatten(1), "a layer") for one in results)])

    def split(self, shape: list[int]) -> tuple[_core.Trunk, _trunk.Head] | None:
        suits = len(shape) == 3 and self.place.type == "cpu" and self.kind == torch.float32 and not self.autocasts
        # One convolution makes no trunk, so a transformer is spared the pass that would show it.
        if not suits or _cuts_patches(self.module) or not _trunk.can_be_watched(self.module.modules()):
            return None
        try:
            return _trunk.split(self, tuple(shape))
        except InvalidInput:
            return None

    def rearranged(self, shape: list[int]) -> Torch | None:
        """Convolutions are quicker with channels last, and large dense layers in oneDNN."""
        kernels = sum(tensor.dim() == 4 for tensor in self.module.state_dict().values() if torch.is_tensor(tensor))
        is_in_colour = len(shape) == 3 and shape[0] > 1 and self.kind.is_floating_point
        adapter = copy.copy(self)
        adapter.channels_last = is_in_colour and kernels != 1  # a transformer's only convolution gains nothing
        adapter.uses_dense_layers = self.dense_layers is not None
        return adapter if adapter.channels_last or adapter.uses_dense_layers else None

    def as_given(self) -> Any:
        module = self.module.model if isinstance(self.module, Unpacking) else self.module
        return module.function if isinstance(module, Calling) else module

    def fingerprint(self) -> str | None:
        if self.is_plain_function:
            return None
        digest = hashlib.sha256(repr(self.module).encode())
        for tensor in (*self.module.parameters(), *self.module.buffers()):
            digest.update(floats(tensor, "a weight").tobytes())
        return digest.hexdigest()
