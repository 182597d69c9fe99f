"""Sentences as words and tokens."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incompat._errors import InvalidInput

Whole = NDArray[np.int64]


@dataclass
class Sentence:
    """A text as words and tokens. The special tokens at its two ends belong to no word. One in between belongs to the
    word before it, and is never removed."""

    text: str
    spans: list[tuple[int, int]]  # where each word starts and ends in the text
    word_of: Whole  # the word of each inner token
    ids: Whole  # the ids of all tokens
    inner: slice  # the tokens between the special ones at the ends
    is_special: NDArray[np.bool_]  # for each inner token

    @property
    def words(self) -> list[str]:
        return [self.text[start:end].strip() for start, end in self.spans]


def _require_words(text: str, count: int) -> None:
    if count == 0:
        raise InvalidInput(f"the sentence {text[:40]!r} has no word.", "Leave it out.")


def by_tokenizer(text: str, tokenizer: Any, most_tokens: int) -> Sentence:
    """Splits a text into words and tokens with a Hugging Face tokenizer."""
    if not getattr(tokenizer, "is_fast", False):
        raise InvalidInput(
            "the tokenizer does not say which word each token belongs to.", "Load it with use_fast=True."
        )
    found = tokenizer(text, return_offsets_mapping=True, verbose=False)
    ids = np.array(found["input_ids"], np.int64)
    if len(ids) > most_tokens:
        raise InvalidInput(
            f"the sentence has {len(ids)} tokens, and the model takes {most_tokens}.", "Shorten or split it."
        )
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    spans: list[tuple[int, int]] = []
    owners, last_word = [], None
    for token, word, (start, end) in zip(ids.tolist(), found.word_ids(), found["offset_mapping"], strict=True):
        if word is None or token in special:
            owners.append(-1)
            continue
        # Some tokenizers make a word of a space. A picture could not show it, so it joins the next word.
        if word != last_word and (not spans or text[slice(*spans[-1])].strip()):
            spans.append((start, end))
        spans[-1], last_word = (spans[-1][0], end), word
        owners.append(len(spans) - 1)
    _require_words(text, sum(bool(text[start:end].strip()) for start, end in spans))
    in_words = np.flatnonzero(np.array(owners) >= 0)
    inner = slice(int(in_words[0]), int(in_words[-1]) + 1)
    own = np.array(owners[inner], np.int64)
    return Sentence(text, spans, np.maximum.accumulate(own), ids, inner, own < 0)


def by_function(text: str, split: Any) -> Sentence:
    """Splits a text into words with a function such as `str.split`. Each word is one token."""
    spans, end = [], 0
    for word in split(text):
        # The text is not put in lower case, since that changes the length of some letters.
        found = re.compile(re.escape(word), re.IGNORECASE).search(text, end) if isinstance(word, str) else None
        if found is None:
            raise InvalidInput(
                f"`tokenizer` gives {word!r}, which is not in the text.",
                "It must return the text's words, or be one of Hugging Face's.",
            )
        end = found.end()
        spans.append(found.span())
    _require_words(text, len(spans))
    # A word's id is a checksum of its letters. It only has to differ from 0, and to tell sentences apart.
    ids = np.array([1 + sum(i * ord(letter) for i, letter in enumerate(text[slice(*span)], 1)) for span in spans])
    return Sentence(text, spans, np.arange(len(spans)), ids, slice(None), np.zeros(len(spans), bool))


def by_length(kept: NDArray[np.bool_]) -> tuple[list[tuple[Whole, Whole]], Whole]:
    """Groups the rows that keep equally many tokens, so that no batch needs padding.

    It returns each group's rows and the positions of their tokens, and the order that puts the groups' joined results
    back into the rows' order. A row that keeps nothing gets its first token, since no model takes an empty sequence.
    """
    kept = kept.copy()
    kept[~kept.any(1), 0] = True
    lengths = kept.sum(1)
    groups = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
    places = [np.nonzero(kept[rows])[1].reshape(len(rows), -1) for rows in groups]
    return list(zip(groups, places, strict=True)), np.argsort(np.concatenate(groups))
