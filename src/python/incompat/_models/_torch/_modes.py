"""Holding a module in evaluation mode through its own `eval` and `train`, and leaving it as it was found.

Many modules do more in those than set a flag: they empty a cache, merge an adapter into their weights or change a rate.
"""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from . import _shared_state

_TABLES = frozenset(vars(torch.nn.Module()))


def has_own_modes(part: Any) -> bool:
    """Whether a module has replaced PyTorch's `train` or `eval`."""
    kind = type(part)
    is_inherited = kind.train is torch.nn.Module.train and kind.eval is torch.nn.Module.eval
    return not is_inherited or "train" in vars(part) or "eval" in vars(part)


def _only_switches(part: Any) -> bool:
    """Some people call their training loop `train`, or their test loop `eval`. Those must never be run."""
    if isinstance(part, torch.fx.GraphModule):
        return False  # those of an exported program only raise
    first = next(iter(inspect.signature(part.train).parameters.values()), None)
    takes_mode = first is not None and (
        first.name == "mode"
        or isinstance(first.default, bool)
        or first.annotation in (bool, "bool")
        or first.kind == first.VAR_POSITIONAL
    )
    others = inspect.signature(part.eval).parameters.values()
    return takes_mode and all(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in others)


def switchable(parts: Sequence[Any]) -> list[Any]:
    """Returns the parts with modes of their own, or none if setting the flags is all that can be done."""
    own = list(filter(has_own_modes, parts))
    return own if all(map(_only_switches, own)) else []


def tensors_at_stake(part: Any) -> list[torch.Tensor]:
    """Returns the tensors that a part's own `train` may write to: its own, and its layers' if it holds no blocks."""
    is_small = all(next(child.children(), None) is None for child in part.children())
    return list(filter(_is_plain, (*part.parameters(is_small), *part.buffers(is_small))))


def caches_of(part: Any) -> dict[str, dict[Any, Any]]:
    """Returns a part's own dictionaries that are empty or hold only tensors, by name."""
    return {
        name: value
        for name, value in vars(part).items()
        if name not in _TABLES and type(value) is dict and all(map(torch.is_tensor, value.values()))
    }


def _is_plain(tensor: torch.Tensor) -> bool:
    is_dense = tensor.layout == torch.strided and not (tensor.is_meta or tensor.is_quantized)
    return is_dense and not torch.nn.parameter.is_lazy(tensor)


def _is_training(part: Any) -> bool:
    return bool(getattr(part, "training", False))  # a frozen script has no mode


@dataclass(eq=False)
class _Hold:
    """One call's claim on some modules, with the steps that put them back, of which the last comes first."""

    parts: set[int]
    undo: list[Callable[[], None]] = field(default_factory=list)
    has_ended: bool = False

    def keep_values(self, tensors: Sequence[torch.Tensor]) -> None:
        saved = [(tensor, tensor.detach().clone()) for tensor in tensors]

        def restore() -> None:
            for tensor, values in saved:
                if tensor.shape == values.shape and not torch.equal(tensor, values):
                    tensor.data.copy_(values)

        self.undo.append(restore)

    def keep_caches_empty(self, owners: Sequence[Any]) -> None:
        """A cache that our passes filled would outlive the weights that it was made from."""
        empty = [(part, name) for part in owners for name, cache in caches_of(part).items() if not cache]

        def restore() -> None:
            for part, name in empty:
                caches_of(part).get(name, {}).clear()

        if empty:
            self.undo.append(restore)

    def switch(self, parts: Sequence[Any], owners: Sequence[Any]) -> None:
        found = [(part, _is_training(part)) for part in parts]

        def restore() -> None:
            # A parent's `train` reaches its children, so each child is put right after it.
            for part, was_training in found:
                if owners and _is_training(part) != was_training:
                    part.train(was_training)
                if _is_training(part) != was_training:
                    part.training = was_training

        self.keep_values([tensor for part in owners for tensor in tensors_at_stake(part)])
        self.undo.append(restore)
        if not owners:
            for part in filter(_is_training, parts):
                part.training = False
            return
        parts[0].eval()
        # A normalisation that the model keeps in training would learn its statistics from our masked inputs.
        self.keep_values([one for part in filter(_is_training, parts) for one in part.buffers(False) if _is_plain(one)])


_holds: list[_Hold] = []  # the oldest first


def _release() -> None:
    """Undoes each hold that has ended, unless a call still runs on one of its parts. Two models may share a part."""
    needed = [hold for hold in _holds if not hold.has_ended]
    for hold in [hold for hold in reversed(_holds) if hold.has_ended]:
        if hold.undo and any(not hold.parts.isdisjoint(other.parts) for other in needed):
            needed.append(hold)
            continue
        _holds.remove(hold)
        while hold.undo:
            hold.undo.pop()()


@contextlib.contextmanager
def evaluation_mode(parts: Sequence[Any]) -> Iterator[None]:
    """`parts` are a module's `modules()`, which start with itself."""
    hold = _Hold(set(map(id, parts)))
    try:
        with _shared_state.lock():
            _holds.append(hold)
            owners = switchable(parts)
            hold.keep_caches_empty(owners)
            if any(map(_is_training, parts)):
                hold.switch(parts, owners)
        yield
    finally:
        with _shared_state.lock():
            hold.has_ended = True
            _release()
