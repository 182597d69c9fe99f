"""State that a call borrows and that other threads may be using: a module's mode, TF32 and the warning filters.

Saving a flag and putting it back is wrong when calls overlap, since the first to end would undo it under the others.
So the first call in changes it and the last call out restores it. No lock is held while a model is explained: calls
run side by side, and one may start another.
"""

from __future__ import annotations

import contextlib
import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_books = threading.Condition()  # guards the counts below
_filters = threading.RLock()


def _after_fork() -> None:
    """A lock may have been held by a thread that the child lacks."""
    global _books, _filters
    _books, _filters = threading.Condition(), threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

# How many calls hold each module out of training mode, by id. Parts are counted, and not whole models, since two
# models may share a part.
_holders: dict[int, int] = {}


@contextlib.contextmanager
def evaluation_mode(parts: Iterable[Any]) -> Iterator[None]:
    held = []
    try:
        with _books:
            for part in parts:
                if id(part) in _holders or getattr(part, "training", False):
                    _holders[id(part)] = _holders.get(id(part), 0) + 1
                    held.append(part)
                    part.training = False
        yield
    finally:
        with _books:
            for part in held:
                _holders[id(part)] -= 1
                if not _holders[id(part)]:
                    del _holders[id(part)]
                    part.training = True


class _Tf32:
    """The flags belong to the whole process. Calls that want the same value share them, and the others wait."""

    def __init__(self) -> None:
        self.wishes: dict[int, bool] = {}  # by thread; all are equal
        self.found: list[tuple[Any, bool]] = []

    def withdraw(self) -> None:
        if self.wishes.pop(threading.get_ident(), None) is not None and not self.wishes:
            for backend, value in self.found:
                backend.allow_tf32 = value
            _books.notify_all()

    def enter(self, backends: Sequence[Any], allowed: bool) -> None:
        _books.wait_for(lambda: (not allowed) not in self.wishes.values())
        if not self.wishes:
            self.found = [(backend, backend.allow_tf32) for backend in backends]
        self.wishes[threading.get_ident()] = allowed
        for backend in backends:
            backend.allow_tf32 = allowed

    @contextlib.contextmanager
    def __call__(self, backends: Sequence[Any], allowed: bool) -> Iterator[None]:
        # A nested call sets the outer one's wish aside until it ends, so that no thread waits while it holds the flags.
        outer = self.wishes.get(threading.get_ident())
        try:
            with _books:
                self.withdraw()
                self.enter(backends, allowed)
            yield
        finally:
            with _books:
                self.withdraw()
                if outer is not None:
                    self.enter(backends, outer)


tf32 = _Tf32()


@contextlib.contextmanager
def ignoring(category: type[Warning]) -> Iterator[None]:
    """Hides warnings, for one thread at a time. TorchScript's tracer, which runs under it, needs that too."""
    with _filters, warnings.catch_warnings():
        warnings.simplefilter("ignore", category)
        yield
