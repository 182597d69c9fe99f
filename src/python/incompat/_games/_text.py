"""Sentences, whose features are words. A removed word's tokens are masked, or deleted."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_tensor
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter, Call, Signature, Wrapper
from incompat._options import Options

from . import _sentences
from ._game import Masks
from ._sentences import Sentence
from ._setup import names_for
from ._with_entries import GameWithEntries, Positions, SetupWithEntries

if TYPE_CHECKING:
    from incompat._models._torch._module import Torch


@dataclass(frozen=True)
class TextCaller:
    """Runs a model on a sentence without some of its tokens."""

    signature: Signature
    takes_ids: bool  # and otherwise strings
    filler: int  # the id that a masked token gets
    deletes: bool

    def call_with(self, ids: Any) -> Call:
        """The arguments for a batch of ids. No row is padded, so all tokens are attended to."""
        names = self.signature.names
        more = {"attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        named = {
            name: value
            for name, value in more.items()
            if name in names[: self.signature.required] or (name == "attention_mask" and name in names)
        }
        return Call([], {"input_ids": ids, **named}) if "input_ids" in names else Call([ids], named)

    def run(self, adapter: Adapter, sentence: Sentence, removed_inner: Masks) -> Floats:
        """`removed_inner` has a column for each token between the special ones at the sentence's ends."""
        removed = np.zeros((len(removed_inner), len(sentence.ids)), bool)
        removed[:, sentence.inner] = removed_inner
        with adapter.guarded(removed_inner.shape[1:]):
            if not self.takes_ids:
                words = np.array(sentence.words, object)
                return adapter.run(Call([[" ".join(words[~row]) for row in removed]]), len(removed))
            ids = np.where(removed, self.filler, sentence.ids)
            groups, order = _sentences.by_length(~(removed & self.deletes))
            parts = [adapter.run(self.call_with(ids[rows[:, None], places]), len(rows)) for rows, places in groups]
            return np.concatenate(parts)[order]


class SentenceGame(GameWithEntries):
    """Its features are words. It gives the model token ids or strings, as a user would."""

    def __init__(self, adapter: Adapter, entries: _core.Entries, sentence: Sentence, caller: TextCaller) -> None:
        super().__init__(adapter, entries)
        self.sentence, self.caller = sentence, caller

    def play(self, kept: Masks, background_rows: Positions) -> Floats:
        return self.caller.run(self.adapter, self.sentence, ~kept[:, self.sentence.word_of] & ~self.sentence.is_special)


class _OnIds(Wrapper):
    """Where no embeddings can be reached, the entries are the tokens' ids, and a token with another id is removed."""

    def __init__(self, adapter: Adapter, sentence: Sentence, caller: TextCaller) -> None:
        super().__init__(adapter)
        self.sentence, self.caller = sentence, caller

    def forward(self, batch: Floats) -> Floats:
        return self.caller.run(self.inner, self.sentence, batch[..., 0] != self.sentence.ids[self.sentence.inner])


def _texts_in(x: Any) -> list[str]:
    texts = [x] if isinstance(x, str) else list(x) if isinstance(x, Iterable) and not isinstance(x, dict) else []
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InvalidInput("with a tokenizer, the input is text.", "Give a string, or a list of strings.")
    return texts


class TextSetup(SetupWithEntries):
    uses_stated_shape = False
    inputs_differ = True
    table: Any = None  # the model's embeddings, where they can be reached

    def __init__(self, adapter: Adapter, x: Any, options: Options) -> None:
        super().__init__(adapter, options)
        self.tokenizer, self.texts = options["tokenizer"], _texts_in(x)
        self.has_ids = hasattr(self.tokenizer, "all_special_ids")
        if not self.has_ids and not (callable(self.tokenizer) and adapter.takes_objects):
            raise InvalidInput(
                "`tokenizer` is not one of Hugging Face's.",
                "For a model that takes strings, give a function such as str.split.",
            )
        for name in ("features", "background", "layout", "feature_names"):
            if options.get(name) is not None:
                raise InvalidInput(f"`{name}` does not apply to text, whose features are words.", "Leave it out.")
        self.use(adapter)
        self.torch: Torch | None = adapter.as_torch()
        self.caller = self._caller_for(options.get("baseline"))
        self.sentence_at = lru_cache(8)(self._read)
        if self.has_ids and self.torch is not None:
            with self.with_tracebacks():
                self._find_embeddings(self.torch)
        self.sources = self.sources_named(names_for(len(self.texts), not isinstance(x, str)))

    def _caller_for(self, baseline: Any) -> TextCaller:
        if baseline is not None and not (isinstance(baseline, str) and baseline in ("mask", "delete")):
            raise InvalidInput(f"`baseline` is {baseline!r}.", 'For text it must be "mask" or "delete".')
        kinds = ("mask", "unk", "pad", "eos") if self.has_ids else ()
        kind = next((one for one in kinds if getattr(self.tokenizer, f"{one}_token_id", None) is not None), None)
        if kind is None and baseline == "mask":
            raise InvalidInput("the tokenizer has no token to mask a word with.", 'Pass baseline="delete".')
        if kind not in (None, "mask") and baseline is None:
            token = getattr(self.tokenizer, f"{kind}_token")
            self.warn(
                f'The tokenizer has no mask token, so {token} stands in. Pass baseline="mask" or "delete" to choose.'
            )
        filler = 0 if kind is None else getattr(self.tokenizer, f"{kind}_token_id")
        return TextCaller(self.adapter.signature(), self.has_ids, filler, deletes=baseline == "delete" or kind is None)

    def _read(self, position: int) -> Sentence:
        if not self.has_ids:
            return _sentences.by_function(self.texts[position], self.tokenizer)
        config = None if self.torch is None else getattr(self.torch.module, "config", None)
        most = min(self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", None) or 2**31)
        return _sentences.by_tokenizer(self.texts[position], self.tokenizer, most)

    def _find_embeddings(self, adapter: Torch) -> None:
        import torch

        from ._embeddings import table_of

        ids = torch.tensor([self.tokenizer("a few plain words to try")["input_ids"]], device=adapter.placement.device)
        with adapter.running(tuple(ids.shape[1:])):
            self.table = table_of(adapter.module, self.caller.call_with(ids))

    def _values_of(self, ids: Any) -> Floats:
        """The entries: one row for each token, with its embedding or else its id."""
        return floats(ids[:, None] if self.table is None else self.table[ids], "the embeddings")

    def input_at(self, position: int, name: str) -> _core.Input:
        sentence = self.sentence_at(position)
        found = _core.Input(self._values_of(sentence.ids[sentence.inner]), name, "tokens")
        found.entry_names = sentence.words
        size = found.values().shape
        stays = np.broadcast_to(sentence.is_special[:, None] | (self.table is None), size)
        found.discrete = np.flatnonzero(stays).tolist()
        return found

    def _on_entries(self, sentence: Sentence) -> Adapter:
        torch, caller = self.torch, self.caller
        if torch is None or self.table is None:
            return _OnIds(self.adapter, sentence, caller)
        from ._embeddings import OnEmbeddings

        def run(ids: Any) -> Any:
            return torch.scores(caller.call_with(ids))

        return torch.around(OnEmbeddings(run, self.table, sentence, caller.filler, caller.deletes), self.table.dtype)

    def set_removal(self, options: _core.ProbeOptions) -> None:
        """This only names the removal among a report's settings, since each sentence has its own baseline."""
        options.baseline = "delete" if self.caller.deletes else "mask"

    def record_removal(self, run: _core.ReportOptions) -> None:
        """Text has no background, and no file of features."""

    def game_at(self, position: int, given: _core.Input) -> GameWithEntries:
        sentence, removal = self.sentence_at(position), _core.ProbeOptions()
        removal.labels = sentence.word_of.astype(np.float64)
        masked = np.where(sentence.is_special, sentence.ids[sentence.inner], self.caller.filler)
        removal.baseline_values = self._values_of(masked)
        adapter = self._on_entries(sentence)
        entries = _core.entries_of(self.model_of(adapter), given, _core.Removal(removal))
        return SentenceGame(adapter, entries, sentence, self.caller)

    def native(self, position: int, values: Floats) -> Any:
        return [self.texts[position]]

    def map_for(self, position: int, given: Any, what: str) -> Floats:
        """Takes a map of words or of tokens, and drops the values of special tokens and of padding."""
        sentence = self.sentence_at(position)
        values = floats(given if is_tensor(given) else np.asarray(np.asarray(given).tolist()), what)
        values = values[0] if values.ndim > 1 and len(values) == 1 and len(sentence.spans) > 1 else values
        extra = len(values) - len(sentence.ids) if values.ndim > 0 else -1
        if extra < 0 or not self.has_ids:
            return values
        return values[extra * (self.tokenizer.padding_side == "left") :][: len(sentence.ids)][sentence.inner]
