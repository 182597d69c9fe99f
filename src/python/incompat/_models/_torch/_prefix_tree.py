"""Running many sequences through a causal language model, with each shared prefix run once.

The sequences form a tree of tokens. Its nodes, in depth-first order, go to the model as one long sequence with their
true positions, and an attention mask lets each see only its ancestors. So there is no padding. The tree is run in
pieces, and between two pieces the cache keeps only the path that leads to the next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Integers = NDArray[np.int64]


@dataclass
class Tree:
    tokens: Integers
    positions: Integers
    ends: Integers  # node j is node i or an ancestor of it if j <= i < ends[j]
    tails: Integers  # the nodes of each sequence's last tokens


def tree_of(sequences: Sequence[Integers], tail: int) -> Tree:
    """A sequence has a row for each token, which holds its id and its position."""
    branches, tails = [], np.empty((len(sequences), tail), np.int64)
    ends = np.empty(sum(map(len, sequences)), np.int64)
    last, path, count = np.empty((0, 2), np.int64), np.empty(0, np.int64), 0
    for i in sorted(range(len(sequences)), key=lambda i: sequences[i].tobytes()):
        both = min(len(last), len(sequences[i]))
        shared = int(np.r_[(last[:both] != sequences[i][:both]).any(1), True].argmax())
        ends[path[shared:]] = count
        branches.append(sequences[i][shared:])
        path = np.r_[path[:shared], np.arange(count, count + len(branches[-1]))]
        last, count, tails[i] = sequences[i], count + len(branches[-1]), path[-tail:]
    ends[path] = count
    nodes = np.concatenate(branches)
    return Tree(nodes[:, 0], nodes[:, 1], ends[:count], tails)


def logits_at_tails(
    model: Any, tree: Tree, piece: int, device: torch.device, dtype: torch.dtype
) -> Iterator[tuple[tuple[Integers, ...], torch.Tensor]]:
    """Yields some places in `tree.tails` with the logits at each, from one call of the model on `piece` tokens."""
    from transformers import DynamicCache

    def sent(array: NDArray[Any]) -> torch.Tensor:
        return torch.as_tensor(np.ascontiguousarray(array), device=device)

    cache: Any = DynamicCache()
    path = np.empty(0, np.int64)
    for start in range(0, len(tree.tokens), piece):
        nodes = np.arange(start, min(start + piece, len(tree.tokens)))
        keys = np.r_[path, nodes]
        is_hidden = (keys > nodes[:, None]) | (tree.ends[keys] <= nodes[:, None])
        mask = torch.zeros(is_hidden.shape, dtype=dtype, device=device).masked_fill_(
            sent(is_hidden), torch.finfo(dtype).min
        )
        places = np.nonzero((tree.tails >= start) & (tree.tails <= nodes[-1]))
        read, which = np.unique(tree.tails[places] - start, return_inverse=True)
        logits = model(
            input_ids=sent(tree.tokens[nodes][None]),
            position_ids=sent(tree.positions[nodes][None]),
            attention_mask=mask[None, None],
            past_key_values=cache,
            use_cache=True,
            logits_to_keep=sent(read),
        ).logits
        if logits.shape[1] != len(read) or cache.get_seq_length() != len(keys):
            raise NotImplementedError("the model does not take logits_to_keep, or does not fill the cache")
        yield places, logits[0, torch.as_tensor(which, device=logits.device)]

        is_needed = tree.ends[keys] > nodes[-1] + 1
        path = keys[is_needed]
        for layer in cache.layers:
            needed = torch.as_tensor(np.flatnonzero(is_needed), device=layer.keys.device)
            layer.keys, layer.values = layer.keys[:, :, needed], layer.values[:, :, needed]
