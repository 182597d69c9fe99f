"""A text model as a function of its words' embeddings, so that gradients have something to reach."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from incompat._models._adapter import Call

from ._sentences import Sentence, by_length


class _Lookup(TorchFunctionMode):
    """Notes the table in which a model looks these ids up, and gives it other vectors if there are any.

    This works on modules that take no `inputs_embeds`. Unlike a hook, it leaves a shared module unchanged.
    """

    def __init__(self, ids: torch.Tensor, vectors: torch.Tensor | None = None) -> None:
        self.ids, self.vectors = ids, vectors
        self.table: torch.Tensor | None = None

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.embedding and self.table is None and torch.equal(args[0], self.ids):
            self.table = args[1]
            if self.vectors is not None:
                return self.vectors.to(args[1].dtype)
        return func(*args, **(kwargs or {}))


def table_of(module: torch.nn.Module, call: Call) -> torch.Tensor | None:
    """The embeddings of the first argument's ids, if the module looks them up where that can be seen."""
    with _Lookup([*call.positional, *call.named.values()][0]) as lookup:
        module(*call.positional, **call.named)
    return None if lookup.table is None else lookup.table.detach()


class OnEmbeddings(torch.nn.Module):
    """Maps a batch of one sentence's embeddings to the scores. A token at the embedding of `filler` counts as removed,
    so that this agrees with the sentence's game on every mask."""

    def __init__(
        self, run: Callable[[torch.Tensor], Any], table: torch.Tensor, sentence: Sentence, filler: int, deletes: bool
    ) -> None:
        super().__init__()
        self.run, self.table, self.sentence, self.filler, self.deletes = run, table, sentence, filler, deletes

    def forward(self, batch: torch.Tensor) -> Any:
        inner, device = self.sentence.inner, batch.device
        ids = torch.as_tensor(self.sentence.ids, device=device).repeat(len(batch), 1)
        vectors = torch.cat([self.table[ids[:, : inner.start]], batch, self.table[ids[:, inner.stop :]]], 1)
        removed = torch.zeros_like(ids, dtype=torch.bool)
        removed[:, inner] = (batch == self.table[self.filler]).all(-1) & ~torch.as_tensor(
            self.sentence.is_special, device=device
        )
        ids = ids.masked_fill(removed, self.filler)
        # Integrated gradients starts at the filler's embedding, and its path would jump if tokens were deleted there.
        if not self.deletes or batch.requires_grad:
            return self._scores(ids, vectors)
        groups, order = by_length(~removed.cpu().numpy())
        scores = torch.cat(
            [self._scores(ids[rows[:, None], places], vectors[rows[:, None], places]) for rows, places in groups]
        )
        return scores[order]

    def _scores(self, ids: torch.Tensor, vectors: torch.Tensor) -> Any:
        with _Lookup(ids, vectors):
            scores = self.run(ids)
        return scores.reshape(len(ids), -1) if scores.ndim < 2 else scores
