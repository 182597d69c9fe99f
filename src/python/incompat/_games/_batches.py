"""What a PyTorch loader does to its data set's items: how it orders them, and how it collates them."""

import copy
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import numpy as np

from incompat._arrays import is_instance, is_tensor
from incompat._errors import InvalidInput

#: How a batch is built. A dict or a list has a layout for each part, True stands for a part whose first axis lists the
#: items, and False for any other.
Layout = dict[Any, "Layout"] | list["Layout"] | bool


class PartOfTheWholeBatch:
    """Stands for a part that cannot be told apart by item. It is an error only if it is used."""


def is_of_torch(value: Any, *kinds: str) -> bool:
    return any(is_instance(value, "torch.utils.data", kind) for kind in kinds)


def _keeps_order(sampler: Any) -> bool:
    if is_of_torch(sampler, "BatchSampler"):
        return _keeps_order(sampler.sampler)
    if is_of_torch(sampler, "DistributedSampler"):
        return not sampler.shuffle
    if isinstance(sampler, list | tuple | range | np.ndarray) or is_tensor(sampler):
        positions = np.concatenate([np.ravel(one) for one in sampler])
        return positions.dtype.kind in "iu" and bool((np.diff(positions) > 0).all())
    return is_of_torch(sampler, "SequentialSampler")


def may_shuffle(x: Any) -> bool:
    """Whether `x` is a loader that is not known to keep its data set's order. Any sampler of a user's may shuffle."""
    if not is_of_torch(x, "DataLoader"):
        # A loader's iterator does not show its sampler.
        return isinstance(x, Iterator) and type(x).__module__.startswith("torch.utils.data")
    if is_of_torch(x.dataset, "IterableDataset"):
        return bool(x.num_workers > 1)  # the workers' batches take turns
    if x.num_workers > 1 and not getattr(x, "in_order", True):
        return True
    return not _keeps_order(x.sampler if x.batch_sampler is None else x.batch_sampler)


def _length_of(part: Any) -> int | None:
    is_single = isinstance(part, str | bytes) or getattr(part, "ndim", 1) == 0
    return len(part) if isinstance(part, Sized) and not is_single else None


def _layout_by_rule(batch: Any, is_default: bool, is_top: bool = True) -> Layout:
    """PyTorch's own collation turns a list inside each item into a list of batches, and leaves strings as they are."""
    if isinstance(batch, Mapping):
        return {key: _layout_by_rule(part, is_default, False) for key, part in batch.items()}
    if not isinstance(batch, list | tuple) or all(isinstance(part, str | bytes) for part in batch):
        return True
    if is_default or is_top:
        return [_layout_by_rule(part, is_default, False) for part in batch]
    return not all(getattr(part, "shape", None) == (len(batch),) for part in batch)  # a square could be either way


def _layout_by_trial(two: Any, three: Any) -> Layout:
    """Compares batches of two and of three items. What grows by one lists the items."""
    if isinstance(two, Mapping):
        return {key: _layout_by_trial(part, three[key]) for key, part in two.items()}
    if isinstance(two, list | tuple) and len(two) == len(three):
        return [_layout_by_trial(*parts) for parts in zip(two, three, strict=True)]
    return (_length_of(two), _length_of(three)) == (2, 3)


def _tried_layout(loader: Any) -> Layout | None:
    """The layout that a user's own `collate_fn` makes; None if it cannot be tried."""
    if is_of_torch(loader.dataset, "IterableDataset"):
        return None  # reading an item might use it up
    try:
        item = loader.dataset[0]
        return _layout_by_trial(*(loader.collate_fn([copy.deepcopy(item) for _ in range(size)]) for size in (2, 3)))
    except Exception:  # such as a first item that is unreadable, and that the function would drop
        return None


def _sizes_in(batch: Any, layout: Layout) -> Iterator[int]:
    if isinstance(layout, bool):
        length = _length_of(batch) if layout else None
        yield from [] if length is None else [length]
        return
    for key, inner in layout.items() if isinstance(layout, dict) else enumerate(layout):
        yield from _sizes_in(batch[key], inner)


def _item_in(batch: Any, layout: Layout, position: int, size: int) -> Any:
    if isinstance(layout, dict):
        return {key: _item_in(batch[key], inner, position, size) for key, inner in layout.items()}
    if isinstance(layout, list):
        if len(layout) != len(batch):
            return PartOfTheWholeBatch()
        return [_item_in(part, inner, position, size) for part, inner in zip(batch, layout, strict=True)]
    return batch[position] if layout and _length_of(batch) == size else PartOfTheWholeBatch()


def items_in(loader: Any) -> Iterator[Any]:
    """Each item of a loader that makes batches, with its parts as the loader's `collate_fn` left them."""
    from torch.utils.data import default_collate

    is_default = loader.collate_fn is default_collate
    tried = None if is_default else _tried_layout(loader)
    for batch in loader:
        layout = _layout_by_rule(batch, is_default) if tried is None else tried
        size = next(_sizes_in(batch, layout), None)
        if size is None:
            raise InvalidInput("no part of the loader's batches lists their items.", "Give the loader's data set.")
        for position in range(size):
            yield _item_in(batch, layout, position, size)
