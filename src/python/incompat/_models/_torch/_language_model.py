"""A Hugging Face language model's own answer to a prompt, and the log-probability of an answer after many prompts."""

from __future__ import annotations

import contextlib
import hashlib
import inspect
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from incompat import _core
from incompat._arrays import Floats
from incompat._errors import InvalidInput

from . import _internals, _modes, _prefix_tree, _shared_state

if TYPE_CHECKING:
    from incompat._games._prompts import Prompt

#: The tokens in one call. A CPU is fastest while the activations stay in its cache.
_TOKENS_ON_CPU, _TOKENS_ON_GPU = 512, 2048

#: A tokenizer that knows no limit states a huge one.
_NO_LIMIT = 10**9

#: Our value and the model's own loss may differ by this much, or by so many rounding errors in a short type.
_TOLERANCE, _ERRORS_ALLOWED = 1e-3, 8


def _log_probabilities(logits: torch.Tensor, tokens: torch.Tensor) -> Floats:
    """Works from the log-odds, which keep their digits where the probability is nearly 1. It overwrites the logits."""
    logits, tokens = logits.float(), tokens.to(logits.device)[..., None]
    own = logits.gather(-1, tokens)[..., 0]
    log_odds = own - logits.scatter_(-1, tokens, -torch.inf).logsumexp(-1)
    values: Floats = -np.logaddexp(0, -log_odds.cpu().double().numpy())
    return values


class LanguageModel:
    def __init__(self, model: Any, tokenizer: Any, batch_tokens: int | None) -> None:
        inner: Any = _internals.uncompiled(model) if isinstance(model, torch.nn.Module) else model
        if not (hasattr(inner, "config") and getattr(inner, "can_generate", bool)()):
            raise InvalidInput(
                f"a {type(inner).__name__} is no language model that generates text.",
                "Load one with AutoModelForCausalLM or AutoModelForSeq2SeqLM.",
            )
        self.model, self.tokenizer, self.config = model, tokenizer, inner.config.get_text_config()
        self.has_encoder = bool(inner.config.is_encoder_decoder)
        self.name = str(inner.config.name_or_path or type(inner).__name__)
        self.batch_tokens = batch_tokens
        base = getattr(inner, "get_base_model", lambda: inner)()  # under an adapter of PEFT's
        self.keeps_logits = "logits_to_keep" in inspect.signature(base.forward).parameters
        limit = getattr(self.config, "max_position_embeddings", None) or getattr(tokenizer, "model_max_length", None)
        self.limit = int(limit) if limit and 0 < limit < _NO_LIMIT else None
        self.shares_prefixes = False

    @property
    def weight(self) -> Any:
        """The table of embeddings, whose device the inputs go to."""
        return self.model.get_input_embeddings().weight

    def _sent(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(np.asarray(values, np.int64), device=self.weight.device)

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        full_precision = _shared_state.tf32(torch.backends, False) if self.weight.is_cuda else contextlib.nullcontext()
        with full_precision, _modes.evaluation_mode(list(self.model.modules())), torch.no_grad():
            yield

    def room_after(self, prompt: int) -> int | None:
        """The most tokens that an answer may have. Refuses a prompt that leaves none."""
        if self.limit is not None and prompt + (0 if self.has_encoder else 1) > self.limit:
            raise InvalidInput(
                f"the prompt has {prompt} tokens, and {self.name} takes {self.limit}"
                f"{'' if self.has_encoder else ' with the answer'}.",
                "Give fewer or shorter sources. Nothing is cut, since that would explain another prompt.",
            )
        return self.limit if self.has_encoder or self.limit is None else self.limit - prompt

    def fingerprint(self) -> str:
        """Hashes some values of every tensor, since all of a large model's would take as long as many passes."""
        digest = hashlib.sha256()
        for tensor in self.model.parameters():
            if not tensor.is_meta:
                flat = tensor.detach().reshape(-1)
                digest.update(flat[:: len(flat) // 256 + 1].float().cpu().numpy().tobytes())
        return digest.hexdigest()

    def greedy_answer(self, prompt: Prompt, most: int) -> tuple[list[int], bool]:
        """Returns the tokens before the first that ends the answer, and whether there was such a token."""
        ends = {*np.ravel(self.model.generation_config.eos_token_id).tolist(), self.tokenizer.eos_token_id} - {None}
        with self._running():
            tokens = self.model.generate(
                input_ids=self._sent([prompt.tokens]),
                attention_mask=self._sent([prompt.is_seen]),
                max_new_tokens=most,
                eos_token_id=sorted(ends) or None,
                pad_token_id=self.tokenizer.pad_token_id if self.has_encoder else min(ends, default=0),
                # A model's own settings may ask for sampling or for penalties, and the answer would not be greedy.
                do_sample=False,
                num_beams=1,
                repetition_penalty=1.0,
                no_repeat_ngram_size=0,
                min_length=0,
                return_dict_in_generate=False,
            )
        answer = tokens[0, 1 if self.has_encoder else len(prompt.tokens) :].tolist()
        end = next((i for i, token in enumerate(answer) if token in ends), len(answer))
        return answer[:end], end < len(answer)

    # The referee

    def _own_value(self, prompt: Prompt, answer: Sequence[int]) -> tuple[float, float]:
        """Returns the log-probability by the model's own loss, and the largest size of a logit."""
        tokens, is_seen, labels, more = list(prompt.tokens), list(prompt.is_seen), list(answer), {}
        if not self.has_encoder:
            ignored = 1 if self.keeps_logits else len(tokens)
            more = {"logits_to_keep": 1 + len(answer)} if self.keeps_logits else {}
            tokens, is_seen, labels = tokens + labels, is_seen + [True] * len(answer), [-100] * ignored + labels
        result = self.model(
            input_ids=self._sent([tokens]), attention_mask=self._sent([is_seen]), labels=self._sent([labels]), **more
        )
        logits = result.logits[0, -1 - len(answer) :]
        return -len(answer) * float(result.loss), float(logits[logits.isfinite()].abs().max())

    def _may_share_prefixes(self, length: int) -> bool:
        """A tree's mask would undo a window of attention, and some encodings depend on the longest position."""
        window = getattr(self.config, "sliding_window", None) or getattr(self.config, "window_size", None) or length
        rope = str(getattr(self.config, "rope_parameters", None) or getattr(self.config, "rope_scaling", None))
        takes_any_mask = getattr(self.config, "_attn_implementation", None) in ("sdpa", "eager")
        is_plain = window >= length and "dynamic" not in rope and "longrope" not in rope
        return not self.has_encoder and self.keeps_logits and takes_any_mask and is_plain

    def examine(self, prompts: Sequence[Prompt], answer: Sequence[int]) -> float:
        """Chooses the quickest way that agrees with the model's own loss on these prompts, of which the first is the
        whole one. Returns the rounding error of the answer's log-odds."""
        with self._running():
            expected, logits = np.array([self._own_value(prompt, answer) for prompt in prompts]).T
        if not np.isfinite(expected).all():
            raise InvalidInput(f"{self.name} gives the answer no finite loss.", "Load it in float32 or bfloat16.")
        epsilon = max(torch.finfo(self.weight.dtype).eps / 2, 4 * torch.finfo(torch.float32).eps)
        error = float(epsilon * logits.max() * np.sqrt(len(answer)))
        allowed = max(_TOLERANCE, _ERRORS_ALLOWED * error) + _ERRORS_ALLOWED * epsilon * np.abs(expected)
        self.shares_prefixes = self._may_share_prefixes(len(prompts[0].tokens) + len(answer))
        found = self.values(prompts, answer)
        if self.shares_prefixes and not (np.abs(found - expected) <= allowed).all():
            self.shares_prefixes = False
            found = self.values(prompts, answer)
        if not (np.abs(found - expected) <= allowed).all():
            worst = np.nan_to_num(np.abs(found - expected), nan=np.inf).argmax()
            raise InvalidInput(
                f"the logits of {self.name} give the answer a log-probability of {found[worst]:.4f}, and its own loss "
                f"gives {expected[worst]:.4f}.",
                "Write the value that you mean as an incompat.Game.",
            )
        return error

    # Many prompts

    def values(self, prompts: Sequence[Prompt], answer: Sequence[int]) -> Floats:
        piece = self.batch_tokens or (_TOKENS_ON_CPU if self.weight.device.type == "cpu" else _TOKENS_ON_GPU)
        with self._running():
            if self.shares_prefixes:
                try:
                    return self._as_tree(prompts, answer, piece)
                except Exception as error:  # models refuse the tree's arguments in many ways
                    if isinstance(error, MemoryError) or _core.is_out_of_memory(str(error)):
                        raise
                    self.shares_prefixes = False
            return self._in_batches(prompts, answer, piece)

    def _as_tree(self, prompts: Sequence[Prompt], answer: Sequence[int], piece: int) -> Floats:
        """A hidden token is left out, and the others keep their positions, which comes to the same."""
        sequences = []
        for prompt in prompts:
            tokens = np.r_[prompt.tokens, answer[:-1]].astype(np.int64)
            positions = np.flatnonzero(np.r_[prompt.is_seen, np.ones(len(answer) - 1, bool)])
            sequences.append(np.column_stack([tokens[positions], positions]))
        tree = _prefix_tree.tree_of(sequences, len(answer))
        found, wanted = np.empty(tree.tails.shape), np.array(answer)
        for places, logits in _prefix_tree.logits_at_tails(
            self.model, tree, piece, self.weight.device, self.weight.dtype
        ):
            found[places] = _log_probabilities(logits, self._sent(wanted[places[1]]))
        return found.sum(1)

    def _in_batches(self, prompts: Sequence[Prompt], answer: Sequence[int], piece: int) -> Floats:
        found = np.empty(len(prompts))
        waiting = sorted(range(len(prompts)), key=lambda i: -len(prompts[i].tokens))
        while waiting:
            count = max(1, piece // (len(prompts[waiting[0]].tokens) + len(answer)))
            chosen, waiting = waiting[:count], waiting[count:]
            found[chosen] = self._of_batch([prompts[i] for i in chosen], answer)
        return found

    def _of_batch(self, prompts: Sequence[Prompt], answer: Sequence[int]) -> Floats:
        """The padding goes last, where it moves no position and no causal model sees it."""
        fed = [] if self.has_encoder else list(answer[:-1])
        lengths = np.array([len(prompt.tokens) for prompt in prompts])
        tokens, is_seen = np.zeros((2, len(prompts), lengths.max() + len(fed)), np.int64)
        for row, prompt in enumerate(prompts):
            tokens[row, : lengths[row] + len(fed)] = [*prompt.tokens, *fed]
            is_seen[row, : lengths[row] + len(fed)] = [*prompt.is_seen, *[True] * len(fed)]
        labels = self._sent([answer] * len(prompts))
        given: dict[str, Any] = {
            "input_ids": self._sent(tokens),
            "attention_mask": self._sent(is_seen),
            "use_cache": False,
        }
        if self.has_encoder:
            logits = self.model(**given, labels=labels).logits
        else:
            more = {"logits_to_keep": int(np.ptp(lengths)) + len(answer)} if self.keeps_logits else {}
            logits = self.model(**given, **more).logits
            from_end = (lengths - lengths.max())[:, None] + np.arange(-len(answer), 0)
            logits = logits[np.arange(len(prompts))[:, None].tolist(), from_end.tolist()]
        values: Floats = _log_probabilities(logits, labels).sum(1)
        return values
