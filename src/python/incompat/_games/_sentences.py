"""Sentences as words and tokens."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incompat._arrays import numbers
from incompat._errors import InvalidInput

from . import _words
from ._texts import Text
from ._words import Piece, Span

Whole = NDArray[np.int64]


@dataclass
class Sentence:
    """A text, or a pair, as words and tokens. The special tokens at its two ends belong to no word. One in between
    belongs to the word before it, and is never removed."""

    text: Text
    spans_by_part: list[list[Span]]  # where each word starts and ends in its own sentence
    word_of: Whole  # the word of each inner token
    ids: Whole  # the ids of all tokens
    inner: slice  # the tokens between the special ones at the ends
    is_special: NDArray[np.bool_]  # for each inner token
    extras: dict[str, NDArray[Any]] = field(default_factory=dict)  # what else the tokenizer gives for each token

    @property
    def spans(self) -> list[Span]:
        """Where each word lies in the text, or in a pair's sentences joined by a space."""
        shifts = (0, len(self.text.parts[0]) + 1)
        return [(a + by, b + by) for by, spans in zip(shifts, self.spans_by_part, strict=False) for a, b in spans]

    @property
    def words(self) -> list[str]:
        joined = " ".join(self.text.parts)
        return [joined[start:end].strip() for start, end in self.spans]

    def without(self, removed: Sequence[bool]) -> Any:
        """The text in the form that it was given in, without some words."""
        count = len(self.spans_by_part[0])
        parts = zip(self.text.parts, self.spans_by_part, (removed[:count], removed[count:]), strict=False)
        return self.text.like_given([_words.without(*part) for part in parts])


def _require_words(text: Text, spans_by_part: list[list[Span]]) -> None:
    if not any(spans_by_part):
        raise InvalidInput(f"the sentence {text.parts[0][:40]!r} has no word.", "Leave it out.")


def _pieces_by_offsets(text: Text, encoding: Any, is_plain: list[bool]) -> list[dict[int, Piece]]:
    """For each sentence, its tokens by their positions."""
    found: list[dict[int, Piece]] = [{} for _ in text.parts]
    tokens = zip(encoding.sequence_ids, encoding.word_ids, encoding.offsets, strict=True)
    for position, (part, word, (start, end)) in enumerate(tokens):
        if is_plain[position] and word is not None:
            found[part or 0][position] = Piece(start, end, word)
    return found


def _pieces_without_offsets(text: Text, tokenizer: Any, ids: Whole, special: set[int]) -> list[dict[int, Piece]]:
    """For each sentence, its tokens by their positions, under a tokenizer that is written in Python."""

    def encode(part: str) -> list[int]:
        return [one for one in tokenizer.encode(part, add_special_tokens=False, verbose=False) if one not in special]

    positions = [position for position, one in enumerate(ids.tolist()) if one not in special]
    tokens = [
        (number, one, piece)
        for number, part in enumerate(text.parts)
        for one, piece in zip(encode(part), _words.pieces_by_prefixes(part, encode), strict=True)
    ]
    if len(text.parts) == 1:  # it may have been truncated
        tokens = tokens[len(tokens) - len(positions) :] if tokenizer.truncation_side == "left" else tokens
        tokens = tokens[: len(positions)]
    if [one for _, one, _ in tokens] != ids[positions].tolist():
        raise InvalidInput(
            "the tokenizer does not say where in the text its tokens lie.",
            "Load it with use_fast=True, or give a function of strings with tokenizer=str.split.",
        )
    found: list[dict[int, Piece]] = [{} for _ in text.parts]
    for position, (number, _, piece) in zip(positions, tokens, strict=True):
        found[number][position] = piece
    return found


def by_tokenizer(text: Text, tokenizer: Any, encoded: Any) -> Sentence:
    """Finds the words in what a Hugging Face tokenizer has made of a text, as a batch of one."""
    extras = {name: numbers(values, f"the tokenizer's {name}")[0] for name, values in encoded.items()}
    ids = extras.pop("input_ids").astype(np.int64)
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    if getattr(encoded, "encodings", None):
        parts = _pieces_by_offsets(text, encoded.encodings[0], [one not in special for one in ids.tolist()])
    else:
        parts = _pieces_without_offsets(text, tokenizer, ids, special)
    owners = np.full(len(ids), -1, np.int64)
    spans_by_part: list[list[Span]] = []
    for part, pieces in zip(text.parts, parts, strict=True):
        spans, of_pieces = _words.words_of(part, list(pieces.values()))
        if spans:
            owners[list(pieces)] = np.array(of_pieces) + sum(map(len, spans_by_part))
        spans_by_part.append(spans)
    _require_words(text, spans_by_part)
    in_words = np.flatnonzero(owners >= 0)
    inner = slice(int(in_words[0]), int(in_words[-1]) + 1)
    own = owners[inner]
    word_of = own[np.maximum.accumulate(np.where(own < 0, 0, np.arange(len(own))))]
    return Sentence(text, spans_by_part, word_of, ids, inner, own < 0, extras)


def by_function(text: Text, split: Any) -> Sentence:
    """Splits a text into words with a function such as `str.split`. Each word is one token."""
    spans = [_words.spans_of(part, [word for word in split(part) if word != ""]) for part in text.parts]
    _require_words(text, spans)
    words = [part[slice(*span)] for part, own in zip(text.parts, spans, strict=True) for span in own]
    # A word's id is a checksum of its letters. It only has to differ from 0, and to tell sentences apart.
    ids = np.array([1 + sum(i * ord(letter) for i, letter in enumerate(word, 1)) for word in words])
    if text.parts != (" ".join(words),):  # what lies between the words tells sentences apart too
        ids[0] += zlib.crc32(ascii(text.parts).encode()) % 2**23
    return Sentence(text, spans, np.arange(len(words)), ids, slice(0, len(words)), np.zeros(len(words), bool))
