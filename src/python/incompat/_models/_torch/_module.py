"""The adapter for a PyTorch module. It runs the module on its device, and leaves it as it was found."""

from __future__ import annotations

import contextlib
import hashlib
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from incompat import _core
from incompat._arrays import Floats, floats
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter, Call, Info, OutputWeights, Signature
from incompat._models._outputs import ResultReader

from . import _autograd, _internals, _layers, _modes, _order, _shared_state, _trunk, _weights
from ._masks import MaskExpander
from ._placement import Placement, copy_on, default_device
from ._wrappers import Calling, Unpacking

Result = TypeVar("Result")

_NUMPY_TYPES = {torch.float64: np.float64, torch.int64: np.int64, torch.int32: np.int32, torch.bool: np.bool_}

#: Fused kernels, which run only without autograd, sum in another order. That moves outputs by far less than this share.
_PATH_TOLERANCE = 1e-3
_TF32_EPSILON = 2**-10


def place_of(module: torch.nn.Module) -> tuple[torch.device, torch.dtype]:
    """Returns the device and the type of a module's weights."""
    tensors = (*module.parameters(), *module.buffers())
    for tensor in tensors:
        if tensor.is_floating_point():
            return tensor.device, tensor.dtype
    return tensors[0].device if tensors else default_device(), torch.float32


def _is_vision_transformer(module: torch.nn.Module) -> bool:
    """Whether its only convolution has a large window, which cuts an image into patches."""
    kernels = [tensor for tensor in module.parameters() if tensor.dim() == 4]
    return len(kernels) == 1 and min(kernels[0].shape[2:]) >= 14


class Torch(Adapter):
    def __init__(
        self,
        module: torch.nn.Module,
        info: Info,
        reader: ResultReader,
        placement: Placement,
        *,
        entry: torch.nn.Module | None = None,
        gives_scores: bool = False,
        has_gradients: bool = True,
        like: Torch | None = None,
    ) -> None:
        """`module` is the user's. `entry` takes the core's batches in its place, if the module cannot.

        `gives_scores` says that `entry` has already chosen the scores among the module's results. `like` is an adapter
        of the same model, whose first pass holds for this one too.
        """
        super().__init__(info, reader)
        self.module, self.entry, self.gives_scores = module, module if entry is None else entry, gives_scores
        self.parts = list(module.modules())
        self.has_gradients: bool = has_gradients if like is None else like.has_gradients
        self.has_layers: bool = self.entry is module and (like is None or like.has_layers)
        self.is_examined: bool = like is not None and like.is_examined
        self.avoids_cudnn: bool = like is not None and like.avoids_cudnn
        self.chosen_layers: dict[Any, _layers.Choice] = {} if like is None else like.chosen_layers
        self.example: torch.Tensor | None = None if like is None else like.example  # an input that it has run on
        self.listed_weights: list[tuple[str, list[int]]] | None = None if like is None else like.listed_weights
        self._place(placement)
        # A transformer's wide layers fill the cache at half a CNN's batch, but MKL on Intel needs the larger batch.
        if _is_vision_transformer(module) and not (torch.backends.mkl.is_available() and _core.is_intel_processor()):
            self.usual_batch = 4

    def _place(self, placement: Placement) -> None:
        self.placement, self.dtype = placement, _NUMPY_TYPES.get(placement.dtype, np.float32)
        if not placement.dtype.is_floating_point:
            self.has_gradients = self.has_layers = False
            self.takes_codes = self.is_examined = True

    # Other ways to call the module

    def as_torch(self) -> Torch:
        return self

    def _variant(self, module: torch.nn.Module, entry: torch.nn.Module, **changes: Any) -> Torch:
        """Returns an adapter of the same model, with these changes to its placement."""
        placement = replace(self.placement, **changes)
        return Torch(module, self.info, self.reader, placement, entry=entry, gives_scores=self.gives_scores, like=self)

    def on_integers(self, dtype: Any) -> Torch:
        integers = torch.int32 if dtype == np.int32 else torch.bool if dtype == np.bool_ else torch.int64
        return self._variant(self.module, self.entry, dtype=integers)

    def unpacking(self, pack: Callable[[torch.Tensor], Call], has_gradients: bool = True) -> Torch:
        """Returns an adapter for a module that does not take one tensor. `pack` makes its arguments from a batch.

        The batch is in float64, which holds any token's id exactly, unless the device lacks that type.
        """
        dtype = torch.float32 if self.placement.device.type == "mps" else torch.float64
        placement, entry = replace(self.placement, dtype=dtype), Unpacking(self.module, pack)
        return Torch(self.module, self.info, self.reader, placement, entry=entry, has_gradients=has_gradients)

    def around(self, wrapper: torch.nn.Module, dtype: torch.dtype) -> Torch:
        """Returns an adapter whose batches, of type `dtype`, go to `wrapper`. That gets its result from `scores`."""
        placement = replace(self.placement, dtype=dtype)
        return Torch(self.module, self.info, self.reader, placement, entry=wrapper, gives_scores=True)

    def rearranged(self, shape: list[int]) -> Torch | None:
        """Convolutions on colour images are faster with channels last. A transformer's only one gains nothing."""
        if len(shape) != 3 or shape[0] == 1 or not self.placement.dtype.is_floating_point:
            return None
        kernels = sum(tensor.dim() == 4 for tensor in self.module.state_dict().values() if torch.is_tensor(tensor))
        return None if kernels == 1 else self._variant(self.module, self.entry, channels_last=True)

    def split(self, shape: list[int]) -> tuple[_core.Trunk, Adapter] | None:
        is_supported = self.placement.device.type == "cpu" and self.takes_float32() and not self.placement.autocasts
        # One convolution makes no trunk, so a transformer is spared the pass that would show it.
        if len(shape) != 3 or not is_supported or self.entry is not self.module or _is_vision_transformer(self.module):
            return None
        # A hook must see its layer's true values, and compiled code hides its operators.
        if _internals.has_hooks(self.module) or _internals.is_compiled(self.module):
            return None
        try:
            return _trunk.split(self, self.module, self.running, tuple(shape))
        except InvalidInput:
            return None

    # Forward passes

    def signature(self) -> Signature:
        if isinstance(self.module, Calling):
            return Signature.of(self.module.function)
        inner = _internals.uncompiled(self.module)
        while isinstance(inner, torch.nn.DataParallel):
            inner = _internals.uncompiled(inner.module)
        forward: Any = inner.forward
        if not isinstance(inner, torch.jit.ScriptModule):
            return Signature.of(forward)
        given = forward.schema.arguments[1:]
        return Signature([one.name for one in given], sum(not one.has_default_value() for one in given))

    @contextlib.contextmanager
    def running(self, shape: tuple[int, ...], gradients: bool = False) -> Iterator[None]:
        """Holds the module in evaluation mode and in the precision that was asked for, and guards its errors."""
        on_gpu, unchanged = self.placement.device.type == "cuda", contextlib.nullcontext()
        in_bf16 = self.placement.autocasts and not gradients
        with (
            _shared_state.tf32(torch.backends, self.info.precision == "tf32") if on_gpu else unchanged,
            _shared_state.without_cudnn(torch.backends) if gradients and self.avoids_cudnn else unchanged,
            _modes.evaluation_mode(self.parts),
            self.guarded(shape),
            # The settings below are each thread's own.
            torch.inference_mode(False),  # which would leave tensors that the module caches unfit for training
            torch.set_grad_enabled(gradients),
            torch.autocast(self.placement.device.type, torch.bfloat16) if in_bf16 else unchanged,
            torch.jit.optimized_execution(False),  # type: ignore[attr-defined]
        ):
            yield

    def scores(self, call: Call) -> Any:
        """Calls the module on tensors, and returns the result to explain with its graph."""
        return self.reader.choose(self.module(*call.positional, **call.named), None)

    def run(self, call: Call, count: int) -> Floats:
        def moved(part: Any) -> Any:
            return torch.as_tensor(part, device=self.placement.device) if isinstance(part, np.ndarray) else part

        positional, named = list(map(moved, call.positional)), {name: moved(part) for name, part in call.named.items()}
        shapes = (tuple(part.shape[1:]) for part in (*positional, *named.values()) if torch.is_tensor(part))
        with self.running(next(shapes, ())):
            return self.reader.read(self.module(*positional, **named), count)

    def _tensor(self, batch: Floats, device: torch.device | None = None) -> torch.Tensor:
        if not self.placement.dtype.is_floating_point:
            _core.require_whole_numbers(batch.reshape(1, -1))
        return torch.tensor(batch, dtype=self.placement.dtype, device=device or self.placement.device)

    def _call(self, batch: torch.Tensor) -> Any:
        channels_last = self.placement.channels_last
        example = batch[:1].detach().clone() if self.example is None else self.example
        result = self.entry(batch.to(memory_format=torch.channels_last) if channels_last else batch.contiguous())
        self.example = example
        return result

    def _choose(self, result: Any, count: int) -> Any:
        return result if self.gives_scores else self.reader.choose(result, count)

    def _read(self, result: Any, count: int) -> Floats:
        return self.reader.convert(result, count) if self.gives_scores else self.reader.read(result, count)

    def _examine(self, one: Floats) -> Floats:
        """Runs one input under autograd, which shows what the outputs are, and whether a gradient reaches the input."""
        with self.running(one.shape[1:], gradients=True):
            x = self._tensor(one).requires_grad_()
            result = self._call(x.clone())
            if self.detects:
                return self._read(result, 1)
            scores = self._choose(result, 1)
            is_tensor = isinstance(scores, torch.Tensor)
            self.reader.returns = _core.kind_made_by(_autograd.last_operations(scores)) if is_tensor else ""
            self.takes_codes = not (is_tensor and _autograd.depends_on(scores, x))
            self.has_gradients = self.has_gradients and not self.takes_codes
            return self.reader.convert(scores, 1)

    def _plain_forward(self, batch: Floats) -> Floats:
        with self.running(batch.shape[1:]):
            return self._read(self._call(self._tensor(batch)), len(batch))

    def forward(self, batch: Floats) -> Floats:
        if self.is_examined:
            return self._plain_forward(batch)
        try:
            outputs = self._examine(batch[:1])
        except InvalidInput:
            # Some models fail only under autograd, as when they go through NumPy.
            outputs = self._plain_forward(batch)
            self.is_examined, self.has_gradients, self.has_layers = True, False, False
            return outputs
        self.is_examined = True
        is_network = self.entry is self.module and not (self.info.is_plain_function or self.detects)
        if is_network and self.has_gradients and not self.placement.autocasts:
            with contextlib.suppress(InvalidInput):  # the made-up input may be one that the model does not take
                self._compare_paths(np.abs(np.sin(np.arange(1, batch[0].size + 1) ** 2.0)).reshape(batch[:1].shape))
        return outputs if len(batch) == 1 and not self.placement.autocasts else self._plain_forward(batch)

    def _compare_paths(self, one: Floats) -> None:
        """Masks run without autograd. A model that is another function under it has no gradients that fit them.

        The first pass is often on zeros, which hide a difference, so this takes an input of its own.
        """
        with self.running(one.shape[1:], gradients=True):
            under_autograd = self._read(self._call(self._tensor(one).requires_grad_().clone()), 1)
        plain = self._plain_forward(one)
        if self._agree(under_autograd, plain) or not self._agree(self._plain_forward(one), plain):
            return  # a model that is merely random is measured as that
        self.has_gradients = self.has_layers = False
        text = "The model gives other outputs under autograd than without, so its gradients are not used."
        self.info.notices.append(_core.Notice(text, False))

    def _agree(self, first: Floats, second: Floats) -> bool:
        rounding = self.rounding or (_TF32_EPSILON if self.info.precision == "tf32" else 0)
        allowed = max(_PATH_TOLERANCE, 8 * rounding) * np.abs(second[np.isfinite(second)]).max(initial=1)
        return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=allowed, equal_nan=True)

    def takes_float32(self) -> bool:
        return self.placement.dtype == torch.float32

    def takes_channels_last(self) -> bool:
        return self.placement.channels_last

    def weights_on_cpu(self) -> int:
        if self.placement.device.type != "cpu":
            return 0
        return sum(one.numel() for one in self.module.parameters() if not torch.nn.parameter.is_lazy(one))

    def consume(self, batch: NDArray[Any]) -> Floats:
        if not self.is_examined:
            return self.forward(batch)
        with self.running(batch.shape[1:]):
            return self._read(self._call(torch.from_numpy(batch).to(self.placement.device)), len(batch))

    def expands_masks(self) -> bool:
        """On the CPU, the core builds float32 inputs faster than PyTorch, and while the module runs another input."""
        return self.placement.device.type != "cpu" or not self.takes_float32()

    def run_masks(
        self,
        x: Floats,
        baseline: Floats,
        owner: NDArray[np.int32],
        masks: NDArray[Any],
        batch_size: int,
        take: Callable[[Floats], None],
    ) -> None:
        pending: deque[Callable[[], Floats]] = deque()
        with self.running(x.shape):
            expand = MaskExpander(self._tensor(x[None]), self._tensor(baseline[None]), owner)
            while len(masks):
                part = masks[:batch_size]
                try:
                    result = self._call(expand(part))
                except RuntimeError as error:
                    if not _core.is_out_of_memory(str(error)) or len(part) == 1:
                        raise
                    batch_size = len(part) // 2
                    continue
                rows, is_on_its_way = self._fetch(result, len(part))
                pending.append(rows)
                masks = masks[len(part) :]
                # A GPU's results are collected two batches late, so that it never waits for us.
                while len(pending) > (2 if is_on_its_way and len(masks) else 0):
                    take(pending.popleft()())

    def _fetch(self, result: Any, count: int) -> tuple[Callable[[], Floats], bool]:
        """Returns a function that gives the result's rows, and whether they are still on their way from a GPU.

        Wherever a model runs, it may return an array, or a tensor on the host or on another GPU.
        """
        if self.detects:
            return lambda: self._read(result, count), False
        scores = self._choose(result, count)
        if not (isinstance(scores, torch.Tensor) and scores.is_cuda):
            return lambda: self.reader.convert(scores, count), False
        on_host = scores.to("cpu", non_blocking=True)
        copied = torch.cuda.current_stream(scores.device).record_event()

        def rows() -> Floats:
            copied.synchronize()
            return self.reader.convert(on_host, count)

        return rows, True

    # Gradients, layers and weights

    def _with_gradients(self, batch: Floats, work: Callable[[torch.Tensor], Result]) -> Result:
        """cuDNN's recurrent layers have no backward pass in evaluation mode, so a failure is retried without cuDNN."""
        try:
            with self.running(batch.shape[1:], gradients=True):
                # `work` hands the module a copy, so this tensor can share the batch's memory.
                return work(torch.from_numpy(batch).to(self.placement.dtype).to(self.placement.device).requires_grad_())
        except InvalidInput as error:
            if self.avoids_cudnn or not error._by_model:
                raise
        self.avoids_cudnn = True
        return self._with_gradients(batch, work)

    def gradient(self, batch: Floats, weights: OutputWeights) -> Floats:
        def at_input(x: torch.Tensor) -> Floats:
            return _autograd.gradient(self._choose(self._call(x.clone()), len(batch)), x, len(batch), weights)

        return self._with_gradients(batch, at_input)

    def layer_gradient(
        self, batch: Floats, weights: OutputWeights, layer: str
    ) -> tuple[_core.ChosenLayer, Floats, Floats]:
        def at_layer(x: torch.Tensor) -> tuple[_core.ChosenLayer, Floats, Floats]:
            chosen, result, values = _layers.tap(self.entry, x, layer, not self.has_gradients, self.chosen_layers)
            return chosen, floats(values, "the layer"), _autograd.gradient(self._choose(result, 1), values, 1, weights)

        return self._with_gradients(batch, at_layer)

    def activations(self, batch: Floats, layer: str) -> Floats:
        with self.running(batch.shape[1:]):
            results = _weights.results_of_layers(self.entry, self._tensor(batch), layer)
        return np.hstack([np.empty((len(batch), 0)), *(floats(one.flatten(1), "a layer") for one in results)])

    def weights(self) -> list[tuple[str, list[int]]]:
        if self.listed_weights is None:
            named = dict(self.entry.named_parameters())
            names = [name for name, one in named.items() if one.is_floating_point() and one.layout == torch.strided]
            self.listed_weights = [(name, list(named[name].shape)) for name in self._in_running_order(names)]
        return self.listed_weights

    def _in_running_order(self, names: list[str]) -> list[str]:
        if self.example is None or not names:
            return names
        # A copy is not compiled and has empty caches, so it reads each weight in plain sight.
        copied, given = _weights.copy_with(self.entry, {}), {_internals.uncompiled_name(name): name for name in names}
        tensors = [(given[name], one) for name, one in copied.named_parameters() if name in given]
        with self.running(tuple(self.example.shape[1:]), gradients=self.has_gradients):
            x = self.example.clone().requires_grad_(self.has_gradients).clone()  # under autograd, no layers are fused
            with _order.WeightReads([*tensors, *self.entry.named_parameters()], x) as reads:
                copied(x)
        return reads.in_order(names) or names

    def values_of_weights(self, name: str) -> Floats:
        named = {_internals.uncompiled_name(path): one for path, one in self.entry.named_parameters()}
        return floats(named[_internals.uncompiled_name(name)], "a weight")

    def with_weights(self, replaced: dict[str, Floats]) -> Torch:
        # A copy is never compiled, and still gets the original's names.
        values = {_internals.uncompiled_name(name): one for name, one in replaced.items()}
        tensors = {
            name: torch.nn.Parameter(old.new_tensor(new).view(old.shape), old.requires_grad)
            for name, old in self.entry.named_parameters()
            if (new := values.get(_internals.uncompiled_name(name))) is not None
        }
        entry = _weights.copy_with(self.entry, tensors)
        parts = dict(entry.named_modules())  # a script has no `get_submodule`
        paths = (path for path, part in self.entry.named_modules() if part is self.module)
        copies = (parts[_internals.uncompiled_name(f"{path}.").rstrip(".")] for path in paths)
        return self._variant(next(copies, self.module), entry, original=None)

    # For a user's own methods and scores, and for run folders. A user's code may hold the original of a module
    # that runs as a copy, so it gets that one, and inputs on its device.

    def as_given(self) -> Any:
        if self.placement.home is None:
            return self.module.function if isinstance(self.module, Calling) else self.module
        if self.placement.original is None:
            self.placement = replace(self.placement, original=copy_on(self.module, self.placement.home))
        return self.placement.original

    def device_as_given(self) -> str:
        return str(self.placement.home or self.placement.device)

    def native(self, values: Floats) -> torch.Tensor:
        return self._tensor(values[None], self.placement.home)

    def undisturbed(self) -> contextlib.AbstractContextManager[None]:
        original = self.placement.original
        return _modes.evaluation_mode(self.parts if original is None else list(original.modules()))

    def fingerprint(self) -> str | None:
        if self.info.is_plain_function or self.info.file is not None:
            return super().fingerprint()
        digest = hashlib.sha256(repr(self.module).encode())
        for tensor in (*self.module.parameters(), *self.module.buffers()):
            for values in _weights.bytes_of(tensor):
                digest.update(values)
        return digest.hexdigest()
