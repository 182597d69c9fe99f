"""Sentences, whose features are words. A removed word's tokens are masked, or deleted."""

from __future__ import annotations

import copy
from functools import lru_cache, partial
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats, is_tensor
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter, Call, Function
from incompat._models._outputs import scores_in
from incompat._options import Options

from . import _sentences
from ._model_setup import SetupOfGames
from ._sentences import Sentence
from ._setup import names_for


def _texts_in(x: Any) -> list[str]:
    texts = [x] if isinstance(x, str) else list(x) if hasattr(x, "__iter__") and not isinstance(x, dict) else []
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InvalidInput("with a tokenizer, the input is text.", "Give a string, or a list of strings.")
    return texts


class TextSetup(SetupOfGames):
    inputs_differ = True
    table: Any = None  # the model's embeddings, where they can be reached

    def __init__(self, adapter: Adapter, x: Any, options: Options) -> None:
        super().__init__(adapter, options)
        self.tokenizer, self.texts = options["tokenizer"], _texts_in(x)
        self.has_ids = hasattr(self.tokenizer, "all_special_ids")
        if not self.has_ids and not (callable(self.tokenizer) and isinstance(adapter, Function)):
            raise InvalidInput(
                "`tokenizer` is not one of Hugging Face's.",
                "For a model that takes strings, give a function such as str.split.",
            )
        for name in ("features", "background", "layout", "feature_names"):
            if options.get(name) is not None:
                raise InvalidInput(f"`{name}` does not apply to text, whose features are words.", "Leave it out.")
        adapter.description["input_shape"] = None
        self.use(adapter)
        self.arguments = adapter.signature().names
        self._choose_removal(options.get("baseline"))
        self.sentence_at = lru_cache(8)(self._read)
        if self.has_ids and hasattr(adapter, "around"):
            with self.with_tracebacks():
                self._find_embeddings(adapter)
        self.sources = self.sources_named(names_for(len(self.texts), not isinstance(x, str)))

    def _choose_removal(self, baseline: Any) -> None:
        if baseline is not None and not (isinstance(baseline, str) and baseline in ("mask", "delete")):
            raise InvalidInput(f"`baseline` is {baseline!r}.", 'For text it must be "mask" or "delete".')
        kinds = ("mask", "unk", "pad", "eos") if self.has_ids else ()
        kind = next((one for one in kinds if getattr(self.tokenizer, f"{one}_token_id", None) is not None), None)
        if kind is None and baseline == "mask":
            raise InvalidInput("the tokenizer has no token to mask a word with.", 'Pass baseline="delete".')
        self.deletes = baseline == "delete" or kind is None
        self.filler: int = 0 if kind is None else getattr(self.tokenizer, f"{kind}_token_id")
        if kind not in (None, "mask") and baseline is None:
            token = getattr(self.tokenizer, f"{kind}_token")
            self.warn(
                f'The tokenizer has no mask token, so {token} stands in. Pass baseline="mask" or "delete" to choose.'
            )

    def _read(self, position: int) -> Sentence:
        if not self.has_ids:
            return _sentences.by_function(self.texts[position], self.tokenizer)
        config = getattr(getattr(self.adapter, "module", None), "config", None)
        most = min(self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", None) or 2**31)
        return _sentences.by_tokenizer(self.texts[position], self.tokenizer, most)

    def _call_with(self, ids: Any) -> Call:
        """No row is padded, so all tokens are attended to."""
        more = {"attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        needed = self.arguments[: self.adapter.signature().required]
        named = {
            name: value
            for name, value in more.items()
            if name in needed or (name == "attention_mask" and name in self.arguments)
        }
        return Call([], {"input_ids": ids, **named}) if "input_ids" in self.arguments else Call([ids], named)

    def _find_embeddings(self, adapter: Any) -> None:
        import torch

        from ._embeddings import table_of

        ids = torch.tensor([self.tokenizer("a few plain words to try")["input_ids"]], device=adapter.place)
        with adapter.running(tuple(ids.shape[1:])):
            self.table = table_of(adapter.module, self._call_with(ids))

    def _values_of(self, ids: Any) -> Floats:
        """One row for each token: its embedding, or else its id."""
        return floats(ids[:, None] if self.table is None else self.table[ids], "the embeddings")

    def input_at(self, position: int, name: str) -> _core.Input:
        sentence = self.sentence_at(position)
        found = _core.Input(self._values_of(sentence.ids[sentence.inner]), name, "tokens")
        found.entry_names = sentence.words
        size = found.values().shape
        stays = np.broadcast_to(sentence.is_special[:, None] | (self.table is None), size)
        found.discrete = np.flatnonzero(stays).tolist()
        return found

    def _run_on_ids(self, sentence: Sentence, adapter: Adapter, batch: Floats) -> Floats:
        removed = np.zeros((len(batch), len(sentence.ids)), bool)
        removed[:, sentence.inner] = batch[..., 0] != sentence.ids[sentence.inner]
        with adapter.guarded(batch.shape[1:2]):
            if not self.has_ids:
                words = np.array(sentence.words, object)
                return adapter.run(Call([[" ".join(words[~row]) for row in removed]]), len(batch))
            ids, kept = np.where(removed, self.filler, sentence.ids), ~(removed & self.deletes)
            kept[~kept.any(1), 0] = True  # no model takes nothing at all
            groups = _sentences.by_length(kept)
            parts = [adapter.run(self._call_with(ids[rows[:, None], places]), len(rows)) for rows, places in groups]
            return np.concatenate(parts)[np.argsort(np.concatenate([rows for rows, _ in groups]))]

    def _adapter_for(self, sentence: Sentence) -> Any:
        base: Any = self.adapter
        if self.table is None:
            adapter = copy.copy(base)
            adapter.notices, adapter.has_gradients, adapter.has_layers = list(base.notices), False, False
            adapter.forward = partial(self._run_on_ids, sentence, adapter)
            return adapter
        from ._embeddings import OnEmbeddings

        def run(ids: Any) -> Any:
            call = self._call_with(ids)
            return scores_in(
                base.module(*call.positional, **call.named),
                base.result,
                None if adapter.is_examined else adapter.notices,
            )

        adapter = base.around(OnEmbeddings(run, self.table, sentence, self.filler, self.deletes))
        adapter.result, adapter.kind, adapter.has_layers = "", self.table.dtype, False
        return adapter

    def set_removal(self, options: _core.ProbeOptions) -> None:
        options.baseline = "delete" if self.deletes else "mask"  # for the record; each game has its own

    def game_of(self, position: int, given: _core.Input) -> _core.Game:
        sentence, removal = self.sentence_at(position), _core.ProbeOptions()
        removal.labels = sentence.word_of.astype(np.float64)
        removal.baseline_values = self._values_of(
            np.where(sentence.is_special, sentence.ids[sentence.inner], self.filler)
        )
        return _core.entries_of(self.model_of(self._adapter_for(sentence)), given, _core.Removal(removal))

    def native(self, position: int, values: Floats) -> Any:
        return [self.texts[position]]

    def map_for(self, position: int, given: Any, what: str) -> Floats:
        """A map of words or of tokens. Those of special tokens and of padding are left out."""
        sentence = self.sentence_at(position)
        values = floats(given if is_tensor(given) else np.asarray(np.asarray(given).tolist()), what)
        values = values[0] if values.ndim > 1 and len(values) == 1 and len(sentence.spans) > 1 else values
        extra = len(values) - len(sentence.ids) if values.ndim > 0 else -1
        if extra < 0 or not self.has_ids:
            return values
        return values[extra * (self.tokenizer.padding_side == "left") :][: len(sentence.ids)][sentence.inner]
