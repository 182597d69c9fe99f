"""The interface through which the core and the games call a model."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incompat import _core
from incompat._arrays import Floats
from incompat._errors import InvalidInput, blaming_model
from incompat._own_functions import parameters_of

from ._metadata import Json
from ._outputs import ResultReader

#: Maps a batch's outputs to their weights in the sum that is differentiated.
OutputWeights = Callable[[Floats], Floats]


@dataclass
class Call:
    """The arguments of one call of a model."""

    positional: list[Any]
    named: dict[str, Any] = field(default_factory=dict)


@dataclass
class Signature:
    """The names of a model's parameters, and how many of them have no default."""

    names: list[str]
    required: int = 1

    @classmethod
    def of(cls, function: Any) -> Signature:
        plain = [one for one in parameters_of(function) if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
        needed = [one for one in plain if one.default is one.empty and one.kind != one.KEYWORD_ONLY]
        return cls([one.name for one in plain], len(needed))


@dataclass(frozen=True)
class Info:
    """The facts about a model that do not depend on how it is called. Its adapters share one of these."""

    name: str
    device: str = "cpu"
    precision: str = "fp32"
    description: Json = field(default_factory=dict)  # in the form that an exported file stores
    file: Path | None = None
    columns: list[Any] | None = None  # the names of the columns that it was fitted to
    is_plain_function: bool = False  # it gets each array with its axes as given
    notices: list[_core.Notice] = field(default_factory=list)
    failures: list[Exception] = field(default_factory=list)  # the last exception that it raised, if any
    has_categories: bool = False  # it was fitted to a frame's categories, and reads an array's numbers as their codes
    predict: Callable[[Any], list[int] | None] | None = None  # a classifier's own choice of a class for each row


def reader_for(info: Info, runtime: _core.RuntimeOptions) -> ResultReader:
    detects = runtime.detector or info.description.get("output") == "detections"
    return ResultReader(info.notices, runtime.result, detects)


class Adapter(ABC):
    """A model of any kind, as a function from a batch of inputs to one row of scores for each.

    A subclass must define `signature` and `run`. The other methods have defaults for a black box. To call the model
    in another way, make a new adapter: with one of the methods that return one, or with `Wrapper` or `Packed`.
    """

    takes_objects = False  # whether it can be given data frames, strings and sparse matrices
    usual_batch: int | None = None  # its preferred batch size

    # The first pass may correct these three, and the core reads them again after it.
    has_gradients = False
    has_layers = False
    takes_codes = False  # whether integers in the input stand for tokens or categories

    def __init__(self, info: Info, reader: ResultReader, dtype: Any = np.float32) -> None:
        self.info, self.reader = info, reader
        self.dtype = dtype  # the NumPy type of the batches that the model gets

    @property
    def detects(self) -> bool:
        return self.reader.detects

    @property
    def rounding(self) -> float | None:
        """The machine epsilon of the scores, once the model has returned 16-bit floats."""
        return self.reader.rounding

    @property
    def returns(self) -> str:
        """The kind of the scores, such as "probabilities", if a pass has shown it."""
        return self.reader.returns

    # Forward passes

    @abstractmethod
    def signature(self) -> Signature: ...

    @abstractmethod
    def run(self, call: Call, count: int) -> Floats:
        """Calls the model on its own arguments, which hold `count` inputs, and returns their scores."""

    def call_for(self, batch: Floats) -> Call:
        """Returns the arguments that stand for a batch."""
        if np.dtype(self.dtype).kind != "f":
            _core.require_whole_numbers(batch.reshape(len(batch), -1))
        return Call([batch.astype(self.dtype, copy=False)])

    def forward(self, batch: Floats) -> Floats:
        call = self.call_for(batch)
        with self.guarded(batch.shape[1:]):
            return self.run(call, len(batch))

    def takes_float32(self) -> bool:
        """Whether the core may build batches in float32, which saves converting them."""
        return False

    def takes_channels_last(self) -> bool:
        """Whether a batch of images is best stored with its channels last. Its axes stay in their order."""
        return False

    def weights_on_cpu(self) -> int:
        """The number of weights of a model on the CPU, by which the core judges its size; 0 if that is unknown."""
        return 0

    def consume(self, batch: NDArray[Any]) -> Floats:
        """As `forward`, for a batch in float32 that nothing else reads, so that the model needs no copy of it."""
        return self.forward(batch)

    def expands_masks(self) -> bool:
        """Whether masks go to `run_masks`. Otherwise the core builds the masked inputs."""
        return False

    def run_masks(
        self,
        x: Floats,
        baseline: Floats,
        owner: NDArray[np.int32],
        masks: NDArray[Any],
        batch_size: int,
        take: Callable[[Floats], None],
    ) -> None:
        """Builds the masked inputs on the model's device, and passes each batch's scores to `take`.

        `owner` is the feature of each entry. A row of `masks` holds packed bits, or the fraction kept of each feature.
        """
        raise NotImplementedError

    def guarded(self, shape: tuple[int, ...]) -> contextlib.AbstractContextManager[None]:
        """Turns an exception of the model into an InvalidInput that names the input's shape."""

        def describe(error: Exception) -> str:
            # TorchScript puts its traceback first, and other libraries put their advice last.
            lines = str(error).strip().splitlines() or [""]
            cause = lines[-1] if "Traceback" in str(error) else lines[0]
            return f"the model failed on an input of shape {shape}: {type(error).__name__}: {cause}"

        return blaming_model(self.info.failures, describe)

    # Gradients, layers and weights, as `Model` in model.hpp describes them

    def gradient(self, batch: Floats, weights: OutputWeights) -> Floats:
        """Works if `has_gradients` is true."""
        raise InvalidInput("the model gives no gradients.", "Use a black-box method, such as occlusion or hsic.")

    def layer_gradient(
        self, batch: Floats, weights: OutputWeights, layer: str
    ) -> tuple[_core.ChosenLayer, Floats, Floats]:
        """Returns the layer, its values and its gradient, if `has_layers` is true."""
        raise InvalidInput("the model does not show its layers.", "Use a method other than Grad-CAM.")

    def activations(self, batch: Floats, layer: str) -> Floats:
        return np.empty((len(batch), 0))

    def weights(self) -> list[tuple[str, list[int]]]:
        """Returns each tensor's name and shape. The next two methods take only these names."""
        return []

    def values_of_weights(self, name: str) -> Floats:
        raise NotImplementedError

    def with_weights(self, replaced: dict[str, Floats]) -> Adapter:
        raise NotImplementedError

    # Faster forms of the model, which the core checks against it before it uses them

    def split(self, shape: list[int]) -> tuple[_core.Trunk, Adapter] | None:
        """Returns the first layers, for the core's kernels, and an adapter for the rest."""
        return None

    def rearranged(self, shape: list[int]) -> Adapter | None:
        """Returns the model arranged to suit its own library's kernels."""
        return None

    # Other ways to call the model

    def in_float64(self) -> Adapter:
        """Returns an adapter that passes float64, or this one if the model has a type of its own."""
        return self

    def on_integers(self, dtype: Any) -> Adapter | None:
        """Returns an adapter that passes integers, or None if the model has stated its type."""
        return None

    def on_tensors(self, like: Any) -> Adapter | None:
        """Returns an adapter that passes tensors to a bare function, with the device and the type of `like`."""
        return None

    def as_torch(self) -> Any:
        """Returns this adapter if it is a `Torch`, and else None."""
        return None

    # For a user's own methods and scores, and for run folders

    def as_given(self) -> Any:
        """Returns the model as a user would call it, or None if it is no Python object."""
        return None

    def device_as_given(self) -> str:
        """Returns the device of that model. It is not `info.device` if a copy runs in its place."""
        return self.info.device

    def native(self, values: Floats) -> Any:
        """Returns one input as a batch that the model takes."""
        return self.call_for(values[None]).positional[0]

    def undisturbed(self) -> contextlib.AbstractContextManager[None]:
        """Holds the model in the state in which it is explained, while a user's own code calls it."""
        return contextlib.nullcontext()

    def fingerprint(self) -> str | None:
        """Returns a hash that differs between models, if there is one without running the model."""
        return None if self.info.file is None else _core.fingerprint_of_file(self.info.file)


class Wrapper(Adapter):
    """A black box that calls another adapter's model. A subclass overrides `call_for` or `forward`."""

    def __init__(self, inner: Adapter) -> None:
        super().__init__(inner.info, inner.reader, inner.dtype)
        self.inner, self.usual_batch, self.takes_objects = inner, inner.usual_batch, inner.takes_objects

    def signature(self) -> Signature:
        return self.inner.signature()

    def run(self, call: Call, count: int) -> Floats:
        return self.inner.run(call, count)

    def as_given(self) -> Any:
        return self.inner.as_given()

    def device_as_given(self) -> str:
        return self.inner.device_as_given()

    def undisturbed(self) -> contextlib.AbstractContextManager[None]:
        return self.inner.undisturbed()

    def fingerprint(self) -> str | None:
        return self.inner.fingerprint()


class Packed(Wrapper):
    """A model that does not take one array. `pack` makes its arguments from a batch."""

    def __init__(self, inner: Adapter, pack: Callable[[Floats], Call], usual_batch: int | None = None) -> None:
        super().__init__(inner)
        self.pack, self.usual_batch = pack, usual_batch or inner.usual_batch

    def call_for(self, batch: Floats) -> Call:
        return self.pack(batch)
