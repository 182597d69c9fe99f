"""Which tokens of a text form a word, and where in the text it lies."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from incompat._errors import InvalidInput

Span = tuple[int, int]

#: How the Unicode names of the scripts without spaces between words begin.
_UNSPACED = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "FULLWIDTH", "BOPOMOFO", "YI "),
    *("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "TAI ", "NEW TAI LUE", "JAVANESE", "BALINESE"),
)


class Piece(NamedTuple):
    """Where a token lies in its text."""

    start: int
    end: int
    word: int | None = None  # the tokenizer's own number for its word


def _is_unspaced(letter: str) -> bool:
    return unicodedata.name(letter, "").startswith(_UNSPACED)


def _is_mark(letter: str) -> bool:
    """Whether it belongs to the letter before it, as an accent, a vowel sign or a joiner does."""
    return unicodedata.category(letter).startswith("M") or letter in "\u200c\u200d"


def _are_apart(text: str, before: Piece, after: Piece) -> bool:
    """Whether a word ends between two tokens.

    The tokenizer's own words are not enough. Llama's takes a whole text for one word, and GPT-2's cuts at vowel signs.
    """
    if after.start < before.end:  # the bytes of one letter
        return False
    last, first = text[before.end - 1], text[after.start]
    if any(map(str.isspace, text[before.end : after.start])) or _is_unspaced(last) or _is_unspaced(first):
        return True
    return before.word != after.word and not (_is_mark(first) or (_is_mark(last) and first.isalpha()))


def words_of(text: str, pieces: Sequence[Piece]) -> tuple[list[Span], list[int]]:
    """The words' spans, and each token's word. A token of white space joins the next word, or else the last."""
    words: list[Piece] = []
    owners: list[int] = []
    for position, (start, end, word) in enumerate(pieces):
        letters = text[start:end]
        if not letters.strip():
            continue
        piece = Piece(end - len(letters.lstrip()), start + len(letters.rstrip()), word)
        if not words or _are_apart(text, words[-1], piece):
            words.append(piece)
        words[-1] = Piece(words[-1].start, max(words[-1].end, piece.end), word)
        owners += [len(words) - 1] * (position + 1 - len(owners))
    spans = []
    for (start, end, _), limit in zip(words, [*(one.start for one in words[1:]), len(text)], strict=False):
        # A tokenizer that strips accents leaves the last ones out of its offsets.
        spans.append((start, next((at for at in range(end, limit) if not _is_mark(text[at])), limit)))
    return spans, owners + [len(words) - 1] * (len(pieces) - len(owners))


def pieces_by_prefixes(text: str, encode: Callable[[str], list[int]]) -> list[Piece]:
    """Places the tokens of a tokenizer that gives no offsets.

    A word may end wherever the tokens of the text so far begin those of the whole text.
    """
    ids = encode(text)
    ends = [
        at
        for at in range(1, len(text))
        if not text[at - 1].isspace() and (text[at].isspace() or any(map(_is_unspaced, text[at - 1 : at + 1])))
    ]
    pieces: list[Piece] = []
    for end in (*ends, len(text)):
        so_far = encode(text[:end])
        if so_far == ids[: len(so_far)]:
            pieces += [Piece(pieces[-1].end if pieces else 0, end)] * (len(so_far) - len(pieces))
    return pieces


def spans_of(text: str, words: Sequence[Any]) -> list[Span]:
    """Finds the words that a function has cut from a text.

    Whole words are tried first, so that "is" is not found inside a "this" that the function has dropped.
    """
    for before, after in ((r"(?!(?<=\w)\w)", r"(?!(?<=\w)\w)"), ("", "")):
        spans: list[Span] = []
        for word in words:
            # The text is not put in lower case, since that changes the length of some letters.
            pattern = re.compile(before + re.escape(word) + after, re.IGNORECASE) if isinstance(word, str) else None
            found = pattern and pattern.search(text, spans[-1][1] if spans else 0)
            if not found:
                break
            spans.append(found.span())
        else:
            return spans
    raise InvalidInput(
        f"`tokenizer` gives {words[len(spans)]!r}, which is not in the text.",
        "It must return the text's words, or be one of Hugging Face's.",
    )


def without(text: str, spans: Sequence[Span], removed: Sequence[bool]) -> str:
    """The text without some words. Each takes along one space that it would leave over, and nothing else changes."""
    starts = [*(start for start, _ in spans), len(text)]
    done, between = "", text[: starts[0]]
    for (start, end), following, is_removed in zip(spans, starts[1:], removed, strict=True):
        gap = text[end:following]
        if not is_removed:
            done, between = done + between + text[start:end], gap
        elif gap.startswith(" ") and (between[-1:].isspace() or not (done or between)):
            between += gap[1:]
        elif gap[:1].isspace() or end == len(text):
            between = between.removesuffix(" ") + gap
        else:
            between += gap
    return done + between
