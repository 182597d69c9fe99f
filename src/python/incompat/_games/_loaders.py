"""PyTorch's data sets and loaders, and other streams of inputs. Only one batch is held at a time."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import is_tensor
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter
from incompat._options import Options

from ._batches import PartOfTheWholeBatch, is_of_torch, items_in
from ._regions import region_in
from ._targets import IMAGENET_CLASSES, OwnLabels, renumbering, targets_in
from ._tensor import TensorSetup

_INPUT_KEYS = ("pixel_values", "image", "img", "input", "x", "text", "sentence")
_TARGET_KEYS = ("label", "labels", "target", "y")
_SECOND_TEXT_KEYS = ("hypothesis", "sentence2", "question", "question2", "text2", "text_b", "context", "passage")


def is_stream(x: Any) -> bool:
    return is_of_torch(x, "Dataset", "DataLoader") or isinstance(x, Iterator)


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
        if isinstance(found, PartOfTheWholeBatch):
            raise InvalidInput("the loader's inputs are not listed on their first axis.", "Give the loader's data set.")
        return found

    @property
    def sentence(self) -> Any:
        """The text, or the pair of texts. A second text under another key would be lost."""
        if not isinstance(self.parts, Mapping):
            return self.input
        if "text_pair" in self.parts:
            return {"text": self.input, "text_pair": self.parts["text_pair"]}
        for key in _SECOND_TEXT_KEYS:
            if isinstance(self.parts.get(key), str):
                raise InvalidInput(
                    f"an item of the data set has a second text, '{key}'.", "Use the keys text and text_pair."
                )
        return self.input

    @property
    def target(self) -> Any:
        found = self.part(1, _TARGET_KEYS)
        return found.item() if is_tensor(found) and found.numel() == 1 else found


def _classes_of(data: Any) -> list[str]:
    """The names that a data set has for its labels' numbers, as torchvision and Hugging Face keep them; or none."""
    if is_of_torch(data, "DataLoader", "Subset"):
        return _classes_of(data.dataset)
    if is_of_torch(data, "ConcatDataset"):
        named = [classes for classes in map(_classes_of, data.datasets) if classes]
        if any(classes != named[0] for classes in named):
            raise InvalidInput(
                "the joined data sets number their classes differently.", "Report on each apart, or pass `target`."
            )
        return named[0] if named else []
    if getattr(data, "target_transform", None) is not None:
        return []  # the numbers are then the user's own
    features = getattr(data, "features", None)
    label = Item(features).part(1, _TARGET_KEYS) if isinstance(features, Mapping) else None
    classes = getattr(data, "classes", getattr(label, "names", None))
    numbered = getattr(data, "class_to_idx", None)
    if len(getattr(data, "wnids", ())) == IMAGENET_CLASSES:
        classes = data.wnids
    elif isinstance(numbered, Mapping) and not hasattr(data, "wnids"):
        # A user who has renumbered the classes, and left gaps, has done so to match the model.
        is_dense = sorted(numbered.values()) == list(range(len(numbered)))
        classes = sorted(numbered, key=numbered.__getitem__) if is_dense else None
    if not isinstance(classes, list | tuple):
        return []
    return [str(one[0] if isinstance(one, tuple) else one) for one in classes]


def _require_one_numbering(x: Any, target: Any, labels: list[str]) -> None:
    """Refuses a number for each input, such as `data.targets`, if the data set and the model number classes apart."""
    given = np.asarray(target.cpu() if is_tensor(target) else target)
    if given.size < 2 or given.dtype.kind not in "fiub":
        return
    try:
        positions = renumbering(_classes_of(x), labels)
    except InvalidInput:
        return  # the names do not fit, so the numbers can only be the model's
    if positions is not None and positions != list(range(len(positions))):
        raise InvalidInput(
            "`target` holds numbers, and the data set numbers its classes otherwise than the model does.",
            "Give the classes' names, or leave `target` out to take the data set's labels.",
        )


def _item_at(data: Any, position: int) -> Item:
    try:
        return Item(data[position])
    except (OSError, ValueError) as error:  # a bad file is one failed input
        raise InvalidInput(f"the data set cannot give item {position}: {error}") from error


def readers_of(x: Any) -> Iterator[Callable[[], Item]]:
    """For each input, a function that gives it. A data set reads an item only when that is called."""
    if is_of_torch(x, "Dataset") and not is_of_torch(x, "IterableDataset"):
        return (partial(_item_at, x, position) for position in range(len(x)))
    is_batched = is_of_torch(x, "DataLoader") and x.batch_sampler is not None
    return (partial(Item, parts) for parts in (items_in(x) if is_batched else x))


def sentences_in(x: Any, options: Options) -> tuple[list[Any], Options]:
    """A stream's sentences, which are small and so are all read at once, and the options with their targets."""
    items = [read() for read in readers_of(x)]
    sentences, labels = [item.sentence for item in items], [item.target for item in items]
    if "target" in options or all(label is None for label in labels):
        return sentences, options
    own: Any = OwnLabels(labels, _classes_of(x))
    return sentences, {**options, "target": own}


def _count_of(x: Any) -> int | None:
    is_loader = is_of_torch(x, "DataLoader")
    if is_of_torch(x.dataset if is_loader else x, "IterableDataset") or not isinstance(x, Sized):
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
        self.positions = defaultdict(int)
        self.targets = []
        self.of_data_set = None if "target" in options else renumbering(_classes_of(x), self.labels)
        _require_one_numbering(x, options.get("target"), self.labels)
        self.listed_targets: list[int] = []
        self.fatal: InvalidInput | None = None
        self.position, self.read, self.item = -1, first, Item(None)

    def source_at(self, position: int) -> _core.Source:
        return _core.named_source(f"input-{position}")

    def own_regions(self, key: Any) -> Callable[[int], _core.Region | None] | None:
        parts = self.read().parts
        if not isinstance(key, int) and not (isinstance(parts, Mapping) and isinstance(key, str) and key in parts):
            return None
        if isinstance(key, int) and (not isinstance(parts, list | tuple) or not 0 <= key < len(parts)):
            raise InvalidInput(f"`regions` is {key}, and the data set's items have no such part.", "Count them from 0.")
        return lambda at: region_in(self.item.parts[key], self.source_at(at), self.encoding)

    def _next(self) -> str | None:
        if self.fatal is not None:
            raise self.fatal
        reader = next(self.readers, None)
        if reader is None:
            return None
        self.position, self.read = self.position + 1, reader
        return self.source_at(self.position).name

    def _target(self) -> int | None:
        if "target" in self.options:
            targets = self.listed_targets
            return targets[min(self.position, len(targets) - 1)] if targets else None
        try:
            found = targets_in(self.item.target, self.labels, 1, self.of_data_set)
            if len(found) > 1:
                raise InvalidInput(f"it holds {len(found)} values.")
        except InvalidInput as error:
            remedy = f"{error.remedy} Or pass `target`, or target=None for the prediction.".lstrip()
            refusal = InvalidInput(f"an item's second part is no certain class: {error.cause}", remedy)
            # Leaving out only the items of some classes would bias the means, so this ends the run.
            self.fatal = refusal
            raise refusal from error
        return found[0] if found else None

    def _load(self) -> tuple[_core.Input, int | None]:
        self.item = self.read()
        return self.input_of(self.item.input, self.source_at(self.position).name), self._target()

    def report(self, run: _core.ReportOptions) -> _core.Report:
        self.listed_targets = self.given_targets()
        if len(self.listed_targets) > 1 and len(self.listed_targets) != self.count:
            raise InvalidInput(
                f"there are {len(self.listed_targets)} targets for {self.count or 'a stream of'} inputs.",
                "Give one, or one for each.",
            )
        return _core.report_on_stream(self.model, self._next, self._load, self.count, run)
