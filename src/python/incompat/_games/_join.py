"""Brings Python's indexes and keys to the core's join."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

from incompat import _core
from incompat._arrays import as_pandas, index_of, is_frame
from incompat._errors import InvalidInput


@contextlib.contextmanager
def concerning(what: str) -> Iterator[None]:
    """Puts the name of what was being read before the cause of any refusal."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{what}: {error.cause}", error.remedy) from None


def with_names(given: Any) -> tuple[Any, list[Any] | None]:
    """The things, and their names: a mapping's keys, a column of names, or an index."""
    if isinstance(given, Mapping):
        return list(given.values()), list(given)
    index, table = index_of(given), as_pandas(given)
    for column in table.columns if is_frame(table) and table.shape[1] > 1 else ():
        if _core.heads_names(str(column)):
            return table.drop(columns=column), table[column].tolist()
    return table, None if index is None else list(index)


def rows_by_name(names: Sequence[Any], inputs: list[_core.Source], are_listed: bool) -> list[int] | None:
    """Each input's row, for inputs that have no index. It is None if the names say nothing about these inputs.

    `are_listed` says whether the user chose the inputs' order, as they do not for a folder.
    """
    given, in_order = [str(name) for name in names], list(range(len(inputs)))
    if given == [str(i) for i in in_order]:
        return None
    things, are_files = _core.NamedThings(given), any(map(_core.is_file, inputs))
    matched, are_numbers = things.matched(inputs), all(isinstance(name, Integral) for name in names)
    may_be_in_order = are_listed and len(given) == len(inputs) and (are_numbers or not (are_files or matched))
    if not may_be_in_order:
        return things.one_for(inputs)
    # What is left is the index of a frame from which the inputs were taken too, unless it can be read as their names.
    is_other_order = things.one_for(inputs) != in_order if matched == len(inputs) else set(names) == set(in_order)
    if is_other_order:
        raise InvalidInput(
            "its index could name the inputs, in another order than its rows have.",
            "Give an array in the inputs' order, or index it by their whole names.",
        )
    return None
