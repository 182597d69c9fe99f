"""The forms in which a user gives sentences, and pairs of them."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from incompat._arrays import as_pandas, is_frame, is_series
from incompat._errors import InvalidInput

_KEYS = ("text", "text_pair")
_FORMS = 'Give a string, a pair as {"text": ..., "text_pair": ...}, or a list of either.'


@dataclass(frozen=True)
class Text:
    """One input: a sentence, or a pair of them."""

    parts: tuple[str, ...]
    given: Any

    def like_given(self, parts: Sequence[str]) -> Any:
        """Other sentences in the form that these came in, which is the form that a model of strings takes."""
        if isinstance(self.given, str):
            return parts[0]
        if isinstance(self.given, Mapping):
            return {**self.given, **dict(zip(_KEYS, parts, strict=False))}
        return tuple(parts) if isinstance(self.given, tuple) else list(parts)

    def for_pipeline(self) -> str | dict[str, str]:
        return self.parts[0] if len(self.parts) == 1 else dict(zip(_KEYS, self.parts, strict=True))


def _require_keys(keys: Iterable[Any]) -> None:
    if set(keys) not in ({"text"}, set(_KEYS)):
        raise InvalidInput(f"it is not clear which of {list(keys)} the model reads.", _FORMS)


def _text_of(item: Any) -> Text:
    if isinstance(item, list) and len(item) == 1 and isinstance(item[0], list):
        item = item[0]  # a pipeline's older form of a pair is [[first, second]]
    if isinstance(item, Mapping):
        _require_keys(item)
        parts = [item["text"]] if item.get("text_pair") is None else [item[key] for key in _KEYS]
    else:
        is_pair = isinstance(item, list | tuple | np.ndarray) and len(item) == 2
        parts = list(item) if is_pair else [item]
    if not all(isinstance(part, str) for part in parts):
        raise InvalidInput(f"with a tokenizer, the input is text, and {item!r:.40} is none.", _FORMS)
    return Text(tuple(map(str, parts)), item)


def plain_texts(x: Any) -> tuple[Any, list[str] | None]:
    """Any library's table or column of sentences as Python's own containers, and its index if it has one."""
    x = as_pandas(x)
    if is_series(x) and set(x.index) == set(_KEYS):  # one row of a frame of pairs
        return x.to_dict(), None
    if not is_series(x) and not is_frame(x):
        return x.to_pylist() if hasattr(x, "to_pylist") else x, None
    is_column = is_series(x) or x.shape[1] == 1
    return x.to_numpy().ravel().tolist() if is_column else x.to_dict("list"), [str(name) for name in x.index]


def is_one_text(x: Any) -> bool:
    return isinstance(x, str) or (isinstance(x, Mapping) and isinstance(x.get("text"), str))


def _rows_of(columns: Mapping[Any, Any]) -> list[dict[str, Any]]:
    _require_keys(columns)
    first: Any = columns["text"]
    if not isinstance(columns["text"], Iterable):
        return [dict(columns)]
    if any(isinstance(one, str) or np.shape(one) != np.shape(first) for one in columns.values()):
        raise InvalidInput("`text` and `text_pair` differ in length.", "Give one second sentence for each first.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def texts_in(x: Any) -> list[Text]:
    if is_one_text(x):
        return [_text_of(x)]
    if isinstance(x, tuple) and len(x) == 2 and all(isinstance(part, str) for part in x):
        raise InvalidInput(
            "a tuple of two strings may be one pair or two inputs.",
            "Give [(first, second)] for a pair, or [first, second] for two inputs.",
        )
    if isinstance(x, Set):
        raise InvalidInput("a set of sentences has no order.", "Give a list.")
    items = _rows_of(x) if isinstance(x, Mapping) else x
    texts = [_text_of(item) for item in items] if isinstance(items, Iterable) else []
    if not texts:
        raise InvalidInput("with a tokenizer, the input is text.", _FORMS)
    return texts
