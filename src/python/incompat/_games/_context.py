"""The public `ContextGame`: a language model's answer, as a function of which sources its context keeps."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats
from incompat._errors import InvalidInput, blaming_model, first_line, require_packages, warn
from incompat._options import whole

from ._game import Game, Masks
from ._prompts import REMOVALS, Prompts, sentences_of

LABELS = ["the answer's log-probability"]

#: Masks share their prefixes only within one call, and a report shows its progress between calls.
_MASKS_AT_ONCE = 256


def _require_text(what: str, text: Any) -> None:
    if not isinstance(text, str):
        raise InvalidInput(f"{what} is a {type(text).__name__}.", "It must be a text.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InvalidInput(f"{what} holds half of a surrogate pair.", "Decode it from its bytes again.") from error


def sources_in(given: Any) -> list[str]:
    if isinstance(given, Mapping | Set | bytes) or not isinstance(given, Iterable):
        raise InvalidInput(f"`sources` is a {type(given).__name__}.", "Give a list of texts, or one text to cut.")
    sources = sentences_of(given) if isinstance(given, str) else list(given)
    for i, source in enumerate(sources):
        _require_text(f"source {i}", source)
    if not any(map(str.strip, sources)):
        raise InvalidInput("the context is empty.", "Give at least one source.")
    return sources


class ContextGame(Game):
    """Which sources of its context a language model's answer rests on. It takes the place of `model, x` in every call.

    The value of a mask is the summed log-probability of the answer's tokens, given a prompt with the kept sources. The
    model runs on its own device and in its own type, and the values are checked against its own loss.

    Parameters
    ----------
    model, tokenizer
        A Hugging Face causal or encoder-decoder model, and its tokenizer.
    sources : sequence of str, or str
        The sources, or a text to cut into sentences.
    question : str
        What the model is asked.
    answer : str, optional
        The answer to explain, which is tokenised apart from the prompt and without special tokens. By default it is the
        model's greedy answer to the whole prompt.
    template : str, optional
        The prompt is template.format(context=" ".join(kept), question=question). By default the two make a user's turn
        in the tokenizer's chat template, or else a plain prompt that ends in "Answer:".
    removal : str
        "delete" leaves a source out of the prompt. "hide" hides its tokens from attention, and moves no other.
    name : str, optional
        The name of this game among a report's inputs.
    max_new_tokens : int
        The longest greedy answer.
    batch_tokens : int, optional
        The most tokens in one call of the model, which bounds the memory: by default 512 on a CPU, and 2,048 elsewhere.

    Examples
    --------
    >>> game = incompat.ContextGame(model, tokenizer, paragraph, "Who won the final?")
    >>> print(game.answer, incompat.explain(game, "context_cite").values)
    >>> incompat.report(game, out="run")
    """

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        sources: Iterable[str] | str,
        question: str,
        answer: str | None = None,
        template: str | None = None,
        removal: str = "delete",
        *,
        name: str | None = None,
        max_new_tokens: int = 64,
        batch_tokens: int | None = None,
    ) -> None:
        require_packages("a ContextGame", "torch", "transformers")
        from incompat._models._torch._language_model import LanguageModel

        self.sources, self.question, self.removal = sources_in(sources), question, removal
        super().__init__(self._values_of, self.sources, labels=LABELS, name=name)
        _require_text("`question`", question)
        _require_text("`answer`", "" if answer is None else answer)
        _require_text("`template`", "" if template is None else template)
        if not isinstance(removal, str) or removal not in REMOVALS:
            raise InvalidInput(f"`removal` is {removal!r}.", 'Use "delete", or "hide" to hide sources from attention.')
        if not (callable(tokenizer) and hasattr(tokenizer, "decode")):
            raise InvalidInput(f"a {type(tokenizer).__name__} is no tokenizer.", "Load one with AutoTokenizer.")
        for what, count in (("max_new_tokens", max_new_tokens), ("batch_tokens", batch_tokens)):
            if count is not None and whole(count, what) < 1:
                raise InvalidInput(f"`{what}` is {count}.", "It must be at least 1.")

        self._model = LanguageModel(model, tokenizer, batch_tokens)
        self._prompts = Prompts(tokenizer, self.sources, question, template, removal)
        self._require_prompt_beside_sources()
        room = self._model.room_after(len(self._prompts.whole))
        self._longest = max_new_tokens if room is None else min(max_new_tokens, room)
        self._given_answer = answer
        if answer is not None and room is not None and len(self.answer_tokens) > room:
            raise InvalidInput(
                f"the answer has {len(self.answer_tokens)} tokens, and after a prompt of {len(self._prompts.whole)} "
                f"{self._model.name} has room for {room}.",
                "Give fewer or shorter sources. Nothing is cut, since that would explain another prompt.",
            )

    def _require_prompt_beside_sources(self) -> None:
        """A causal model reads the answer's first token off the prompt's last, which therefore cannot be hidden."""
        is_seen = self._prompts(np.zeros((1, self.features), bool))[0].is_seen
        if not (is_seen.any() and (self._model.has_encoder or is_seen[-1])):
            raise InvalidInput(
                "with no source kept, the prompt has no last token to answer from.", "Put some text after {context}."
            )

    @cached_property
    def answer_tokens(self) -> list[int]:
        """The ids of the answer's tokens. A greedy answer is generated when it is first needed."""
        if self._given_answer is None:
            return self._greedy_answer()
        # A word that follows "Answer:" has its space in its first token.
        lacks_space = self._prompts.is_plain and not self._model.has_encoder and not self._given_answer[:1].isspace()
        text = " " + self._given_answer if lacks_space else self._given_answer
        tokens = self._prompts.tokenizer(text, add_special_tokens=False, truncation=False, verbose=False)["input_ids"]
        if not (tokens and self._given_answer):
            raise InvalidInput("the answer is empty.", "Give one, or leave it out for the model's own.")
        return list(tokens)

    def _greedy_answer(self) -> list[int]:
        with blaming_model([], lambda error: f"the model failed to answer: {first_line(error)}"):
            tokens, has_ended = self._model.greedy_answer(
                self._prompts(np.ones((1, self.features), bool))[0], self._longest
            )
        if not tokens:
            raise InvalidInput("the model's greedy answer is empty.", "Give `answer`, or another `template`.")
        if not has_ended:
            warn(f"The model's answer had not ended after {len(tokens)} tokens, and only those are explained.")
        return tokens

    @property
    def answer(self) -> str:
        """The answer that is explained."""
        if self._given_answer is not None:
            return self._given_answer
        return str(self._prompts.tokenizer.decode(self.answer_tokens, skip_special_tokens=True))

    @property
    def prompt(self) -> str:
        """The prompt with every source."""
        return self._prompts.text

    @cached_property
    def _error(self) -> float:
        """Checks the model on the whole prompt and on a shorter one, and returns the log-odds' rounding error.

        The second prompt keeps every other source, so it shares a prefix with the first and then departs from it.
        A lone source is removed, since the two prompts would otherwise be the same.
        """
        every_other = np.arange(self.features) % 2 == 0 if self.features > 1 else np.zeros(1, bool)
        trial = np.stack([np.ones(self.features, bool), every_other])
        with blaming_model([], lambda error: f"the model failed on the prompt: {first_line(error)}"):
            return self._model.examine(self._prompts(trial), self.answer_tokens)

    def _values_of(self, kept: Masks) -> Floats:
        _ = self._error  # which runs the referee first
        found = np.empty(len(kept))
        in_order = np.lexsort(kept.T[::-1])
        for first in range(0, len(kept), _MASKS_AT_ONCE):
            rows = in_order[first : first + _MASKS_AT_ONCE]
            found[rows] = self._model.values(self._prompts(kept[rows]), self.answer_tokens)
        return found

    # What the core is told

    def _identity_and_fingerprint(self) -> tuple[bytes, str]:
        identity = json.dumps([self.sources, self.question, self.answer]).encode()
        run = [self._prompts.whole.tolist(), self.answer_tokens, self.removal, self._model.fingerprint()]
        return identity, hashlib.sha256(json.dumps(run).encode()).hexdigest()

    def _answer(self) -> _core.Answer:
        return _core.Answer(self.question, self.answer, len(self.answer_tokens), self._error)

    def _describe(self, info: _core.ModelInfo) -> None:
        describe(self._model, info)


def describe(model: Any, info: _core.ModelInfo) -> None:
    """Fills in what a report needs to know of a LanguageModel."""
    info.name, info.fingerprint = model.name, model.fingerprint()
    info.device, info.batch = str(model.weight.device), _MASKS_AT_ONCE
    info.precision = {"torch.bfloat16": "bf16", "torch.float16": "fp16"}.get(str(model.weight.dtype), "fp32")
    info.usual_scores = ["top_k_drop", "lds", "deletion_auc", "insertion_auc"]
    info.usual_methods = ["context_cite", "occlusion", "kernel_shap", "random", "smooth_random"]
