"""A language model's prompt for each mask of its context's sources."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incompat._errors import InvalidInput, first_line, warn

from ._game import Masks

REMOVALS = ("delete", "hide")

#: The user's turn in a chat template, and the whole prompt for a tokenizer that has none.
_MESSAGE = "Context: {context}\n\nQuestion: {question}"
_PLAIN_TEMPLATE = _MESSAGE + "\n\nAnswer:"

#: Stands for the context while its place in the prompt is found. It is a character for private use.
_PLACE = "\U0010fffd"

#: Closing quotes and brackets, and the marks that end a sentence in Chinese and Japanese, where no space follows.
_CLOSERS, _WIDE_MARKS = "\"'\u201d\u2019\u00bb)\\]\u300d\u300f\uff09", "\u3002\uff01\uff1f"
_BETWEEN_SENTENCES = re.compile(rf"[.!?…][{_CLOSERS}]*(?:\[\w+\])*\s+|[{_WIDE_MARKS}]+[{_CLOSERS}]*\s*|\n\s*")
_TITLES = "Mrs?|Ms|Dr|Prof|Rev|St|Mt|Gen|Col|Lt|Sgt|Gov|Sen"
_ABBREVIATION = re.compile(rf"(?:(?<![\w°'\u2019])[A-Z]|\b(?:[a-z]\.[a-z]|{_TITLES}|Fig|Eq|vs?|cf|ca?|al|approx))\.$")
_BEFORE_NUMBER = re.compile(r"\b(?:No|Vol|pp?|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)\.$")


def sentences_of(text: str) -> list[str]:
    """Cuts at line breaks, and after a sentence's last mark unless that ends an initial or a common abbreviation."""
    has_capitals = text != text.lower()
    sentences, start = [], 0
    for gap in _BETWEEN_SENTENCES.finditer(text):
        sentence, following = text[start : gap.end()].strip(), text[gap.end() : gap.end() + 1]
        ending = sentence[-12:]
        goes_on = _ABBREVIATION.search(ending) or (following.isdigit() and _BEFORE_NUMBER.search(ending))
        has_words = any(map(str.isalpha, sentence))  # a list's number belongs to what follows
        if "\n" in gap.group() or (has_words and not goes_on and not (has_capitals and following.islower())):
            sentences.append(sentence)
            start = gap.end()
    return [sentence for sentence in (*sentences, text[start:].strip()) if sentence]


@dataclass
class Prompt:
    tokens: NDArray[np.int64]
    is_seen: NDArray[np.bool_]  # False where a token is hidden from attention


class Prompts:
    def __init__(
        self, tokenizer: Any, sources: Sequence[str], question: str, template: str | None, removal: str
    ) -> None:
        self.tokenizer, self.sources, self.question = tokenizer, sources, question
        self.is_chat = template is None and bool(getattr(tokenizer, "chat_template", None))
        self.template = template if template is not None else _MESSAGE if self.is_chat else _PLAIN_TEMPLATE
        self.is_plain = template is None and not self.is_chat
        self.text = self._text_for(" ".join(sources))
        if _PLACE not in self._text_for(_PLACE):
            warn("The template has no {context}, so no source can matter.")
        self.whole = self._tokens_of([self.text])[0]
        self.owners = self._owners() if removal == "hide" else None

    def _text_for(self, context: str) -> str:
        try:
            text = self.template.format(context=context, question=self.question)
        except (KeyError, IndexError, ValueError, AttributeError) as error:
            raise InvalidInput(
                f"the template cannot be filled in ({type(error).__name__}: {first_line(error)}).",
                "Use only {context} and {question}, and write any other brace twice.",
            ) from error
        if not self.is_chat:
            return text
        turn = [{"role": "user", "content": text}]
        return str(self.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True))

    def _encoded(self, texts: list[str], **options: Any) -> Any:
        """Tokenizes the texts. A chat template has already written its special tokens, so none are added to it."""
        return self.tokenizer(texts, add_special_tokens=not self.is_chat, truncation=False, verbose=False, **options)

    def _tokens_of(self, texts: list[str]) -> list[NDArray[np.int64]]:
        return [np.array(tokens, np.int64) for tokens in self._encoded(texts)["input_ids"]]

    def _owners(self) -> NDArray[np.int64]:
        """The first source that each token of the whole prompt overlaps, or -1."""
        context, around = " ".join(self.sources), self._text_for(_PLACE).split(_PLACE)
        if not getattr(self.tokenizer, "is_fast", False) or context.join(around) != self.text:
            raise InvalidInput(
                "the sources' tokens cannot be found in the prompt.",
                'Use a fast tokenizer and a template that leaves the context as it is, or removal="delete".',
            )
        of_context = np.concatenate([np.r_[np.full(len(source), i), -1] for i, source in enumerate(self.sources)])[:-1]
        pieces = [piece for text in around for piece in (np.full(len(text), -1), of_context)]
        of_letters = np.concatenate(pieces[:-1])
        spans = self._encoded([self.text], return_offsets_mapping=True)["offset_mapping"][0]
        return np.array([next((i for i in of_letters[start:end] if i >= 0), -1) for start, end in spans], np.int64)

    def __call__(self, kept: Masks) -> list[Prompt]:
        if self.owners is not None:
            return [Prompt(self.whole, (self.owners < 0) | mask[self.owners]) for mask in kept]
        contexts = (" ".join(compress(self.sources, mask)) for mask in kept)
        return [Prompt(one, np.ones(len(one), bool)) for one in self._tokens_of(list(map(self._text_for, contexts)))]
