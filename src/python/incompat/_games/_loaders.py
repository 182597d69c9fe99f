"""PyTorch's data sets and loaders, and other streams of inputs. Only one batch is held at a time."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any

from incompat import _core
from incompat._arrays import floats, is_instance, is_path, is_tensor, numbers
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter
from incompat._options import Options

from ._regions import region_in
from ._targets import targets_in
from ._tensor import TensorSetup, from_image, is_image

_INPUT_KEYS = ("pixel_values", "image", "img", "input", "x", "text", "sentence")
_TARGET_KEYS = ("label", "labels", "target", "y")
_SHUFFLERS = ("RandomSampler", "SubsetRandomSampler", "WeightedRandomSampler")


def _is_of_torch(value: Any, *kinds: str) -> bool:
    return any(is_instance(value, "torch.utils.data", kind) for kind in kinds)


def is_stream(x: Any) -> bool:
    return _is_of_torch(x, "Dataset", "DataLoader") or isinstance(x, Iterator)


@dataclass
class Item:
    """What a data set holds for one input."""

    parts: Any

    def part(self, position: int, keys: tuple[str, ...]) -> Any:
        if isinstance(self.parts, Mapping):
            return next((self.parts[key] for key in keys if key in self.parts), None)
        listed = self.parts if isinstance(self.parts, list | tuple) else [self.parts]
        return listed[position] if position < len(listed) else None

    @property
    def input(self) -> Any:
        found = self.part(0, _INPUT_KEYS)
        if found is None:
            raise InvalidInput(
                "an item of the data set has no input.",
                f"Give a pair, or use one of the keys {', '.join(_INPUT_KEYS)}.",
            )
        return found

    @property
    def target(self) -> Any:
        return self.part(1, _TARGET_KEYS)


def _items_in(batch: Any) -> Iterator[Item]:
    for i in range(len(Item(batch).input)):
        if isinstance(batch, Mapping):
            yield Item({key: part[i] for key, part in batch.items() if not isinstance(part, Mapping)})
        else:
            yield Item([part[i] for part in batch] if isinstance(batch, list | tuple) else batch[i])


def _item_at(data: Any, position: int) -> Item:
    try:
        return Item(data[position])
    except (OSError, ValueError) as error:  # a bad file is one failed input
        raise InvalidInput(f"the data set cannot give item {position}: {error}") from error


def readers_of(x: Any) -> Iterator[Callable[[], Item]]:
    """For each input, a function that gives it. A data set reads an item only when that is called."""
    if _is_of_torch(x, "Dataset") and not _is_of_torch(x, "IterableDataset"):
        return (partial(_item_at, x, position) for position in range(len(x)))
    is_batched = _is_of_torch(x, "DataLoader") and x.batch_sampler is not None
    items = itertools.chain.from_iterable(map(_items_in, x)) if is_batched else map(Item, x)
    return (partial(Item, item.parts) for item in items)


def sentences_in(x: Any, options: Options) -> tuple[list[Any], Options]:
    """A stream's sentences, which are small and so are all read at once, and the options with their targets."""
    items = [read() for read in readers_of(x)]
    labels = [item.target.item() if is_tensor(item.target) else item.target for item in items]
    return [item.input for item in items], {"target": None if None in labels else labels, **options}


def _count_of(x: Any) -> int | None:
    is_loader = _is_of_torch(x, "DataLoader")
    if _is_of_torch(x.dataset if is_loader else x, "IterableDataset") or not isinstance(x, Sized):
        return None
    loader: Any = x
    if not is_loader or loader.batch_sampler is None:
        return len(x)
    if loader.batch_size is None:
        return None
    return int(len(x) * loader.batch_size if loader.drop_last else len(loader.sampler))


class StreamSetup(TensorSetup):
    """The first input settles how the model is called, and is the only one among the sources."""

    is_stream = True

    def __init__(self, adapter: Adapter, x: Any, options: Options) -> None:
        readers = readers_of(x)
        first = next(readers, None)
        if first is None:
            raise InvalidInput("the data set is empty.", "Give at least one input.")
        super().__init__(adapter, first().input, {**options, "stack": False})
        self.readers, self.count = itertools.chain([first], readers), _count_of(x)
        self.is_shuffled = _is_of_torch(getattr(x, "sampler", None), *_SHUFFLERS)
        if self.is_shuffled:
            self.warn("The loader shuffles, so an input's name is its place in this run alone. Pass shuffle=False.")
        self.positions = defaultdict(int)
        self.targets = []
        self.given_targets = targets_in(options.get("target"), self.labels, self.count or 1, self.warn)
        self.arrangements: dict[tuple[int, ...], _core.Arrangement] = {}
        self.position, self.read, self.item = -1, first, Item(None)

    def name_at(self, position: int) -> str:
        return f"input-{position}"

    def require_order(self, what: str) -> None:
        if self.is_shuffled:
            raise InvalidInput(
                f"the loader shuffles, so {what} cannot be paired with its inputs.", "Pass shuffle=False."
            )

    def set_regions(self, run: _core.ReportOptions) -> None:
        """`regions` may also be the position or the key of a part of each item."""
        key = self.options.get("regions")
        parts = None if key is None else self.read().parts
        if not isinstance(key, int) and not (isinstance(parts, Mapping) and isinstance(key, str) and key in parts):
            return super().set_regions(run)
        if isinstance(key, int) and (not isinstance(parts, list | tuple) or not 0 <= key < len(parts)):
            raise InvalidInput(f"`regions` is {key}, and the data set's items have no such part.", "Count them from 0.")
        return _core.set_regions(run, lambda at: region_in(self.item.parts[key], self.name_at(at), self.encoding))

    def _next(self) -> str | None:
        reader = next(self.readers, None)
        if reader is None:
            return None
        self.position, self.read = self.position + 1, reader
        return self.name_at(self.position)

    def _input_of(self, given: Any, name: str) -> _core.Input:
        if is_image(given):
            return from_image(self.model, self.reading(False), given, name)
        if is_path(given):
            return self._sources_in_files(given, False)[0].load()
        shape = numbers(given, name).shape
        if shape not in self.arrangements:
            self.arrangements[shape] = _core.arrange(shape, self.model, self.reading(False))
        found = self.arrangements[shape].input_of(floats(given, name), name)
        found.entry_names = self.names
        return found

    def _target(self) -> int | None:
        if "target" in self.options:
            targets = self.given_targets
            return targets[min(self.position, len(targets) - 1)] if targets else None
        label = self.item.target
        try:
            found = targets_in(
                label.item() if is_tensor(label) and label.numel() == 1 else label, self.labels, 1, self.warn
            )
            if len(found) > 1:
                raise InvalidInput(f"it holds {len(found)} values.")
        except InvalidInput as error:
            raise InvalidInput(
                f"an item's second part is no class: {error.cause}", "Pass `target`, or target=None for the prediction."
            ) from error
        return found[0] if found else None

    def _load(self) -> tuple[_core.Input, int | None]:
        self.item = self.read()
        return self._input_of(self.item.input, self.name_at(self.position)), self._target()

    def report(self, run: _core.ReportOptions) -> _core.Report:
        if len(self.given_targets) > 1 and len(self.given_targets) != self.count:
            raise InvalidInput(
                f"there are {len(self.given_targets)} targets for {self.count or 'a stream of'} inputs.",
                "Give one, or one for each.",
            )
        return _core.report_on_stream(self.model, self._next, self._load, self.count, run)
