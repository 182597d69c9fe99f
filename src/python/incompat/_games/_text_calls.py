"""Calling a model on a sentence without some of its tokens."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from incompat._arrays import Floats
from incompat._models._adapter import Adapter, Call, Signature, Wrapper

from ._game import Masks
from ._sentences import Sentence, Whole


@dataclass(frozen=True)
class TextCaller:
    signature: Signature
    takes_ids: bool  # and otherwise strings
    filler: int  # the id that a masked token gets
    deletes: bool
    takes_all: bool = True  # whether the model takes all that the tokenizer gives, or only what its signature names
    takes_batches: bool = True  # a decoder without a pad token does not

    def _call_with(self, sentence: Sentence, ids: Whole, places: Whole) -> Call:
        """The arguments for a batch of ids. `places` says which of the sentence's tokens each id stands for."""
        names = self.signature.names
        usual = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        named: dict[str, Any] = {name: usual[name] for name in names[: self.signature.required] if name in usual}
        named |= {name: one[places] for name, one in sentence.extras.items() if self.takes_all or name in names}
        by_name = "input_ids" in names or (self.takes_all and not names)
        return Call([], {"input_ids": ids, **named}) if by_name else Call([ids], named)

    def _places(self, sentence: Sentence, deleted: Masks) -> list[Whole]:
        """For each row, the positions of the tokens that the model gets."""
        copies = (~deleted).astype(np.int64)
        padding = np.flatnonzero(sentence.extras.get("attention_mask", np.ones(1)) == 0)
        if len(padding):  # a padded sentence keeps its length
            copies[:, padding[0]] += deleted.sum(1)
        copies[~copies.any(1), 0] = 1  # no model takes an empty sequence
        return [np.repeat(np.arange(len(row)), row) for row in copies]

    def batches(self, sentence: Sentence, removed_inner: Masks) -> list[tuple[Whole, Whole, Whole, Call]]:
        """Groups the rows that keep equally many tokens, so that no batch needs padding.

        `removed_inner` has a column for each token between the special ones at the sentence's ends. A batch comes as
        its rows, the positions of their tokens, their ids, and the model's arguments.
        """
        removed = np.zeros((len(removed_inner), len(sentence.ids)), bool)
        removed[:, sentence.inner] = removed_inner
        all_ids, of_rows = np.where(removed, self.filler, sentence.ids), self._places(sentence, removed & self.deletes)
        groups = np.array([len(one) for one in of_rows]) if self.takes_batches else np.arange(len(removed))
        found = []
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            places = np.stack([of_rows[row] for row in rows])
            ids = all_ids[rows[:, None], places]
            found.append((rows, places, ids, self._call_with(sentence, ids, places)))
        return found

    def run(self, adapter: Adapter, sentence: Sentence, removed_inner: Masks) -> Floats:
        with adapter.guarded(removed_inner.shape[1:]):
            if not self.takes_ids:
                texts = [sentence.without(row) for row in removed_inner.tolist()]
                return adapter.run(Call([texts]), len(texts))
            batches = self.batches(sentence, removed_inner)
            scores = np.concatenate([adapter.run(call, len(rows)) for rows, _, _, call in batches])
            return scores[np.argsort(np.concatenate([rows for rows, *_ in batches]))]

    def run_whole(self, adapter: Adapter, sentence: Sentence, copies: int = 1) -> Floats:
        return self.run(adapter, sentence, np.zeros((copies, len(sentence.word_of)), bool))


class OnIds(Wrapper):
    """Where no embeddings can be reached, the entries are the tokens' ids, and a token with another id is removed."""

    def __init__(self, adapter: Adapter, sentence: Sentence, caller: TextCaller) -> None:
        super().__init__(adapter)
        self.sentence, self.caller = sentence, caller

    def forward(self, batch: Floats) -> Floats:
        return self.caller.run(self.inner, self.sentence, batch[..., 0] != self.sentence.ids[self.sentence.inner])
