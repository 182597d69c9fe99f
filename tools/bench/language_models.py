"""A ContextGame's masks against a plain loop, and against Captum's LLMAttribution."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import incompat
from harness import Bench, timed

TEMPLATE = "Context: {context}\n\nQuestion: {question}\n\nAnswer:"
QUESTION, ANSWER = "In which year was the bridge over the river Aln finished?", " in the year 1873"


def sentences(count: int) -> list[str]:
    """Each has about 25 tokens, as an encyclopaedia's do."""
    things = ("bridge", "chapel", "harbour", "market hall", "school", "mill", "lighthouse")
    rivers = ("Aln", "Tees", "Wear")
    return [
        f"The {things[i % 7]} by the river {rivers[i % 3]} was finished in {1873 + 7 * i}, after {3 + i} years of "
        "work that the town paid for by a tax."
        for i in range(count)
    ]


def plain_loop(model: Any, tokenizer: Any, sources: list[str], masks: Any) -> list[float]:
    answer, values = tokenizer(ANSWER).input_ids, []
    for mask in masks:
        context = " ".join(source for source, kept in zip(sources, mask, strict=True) if kept)
        prompt = tokenizer(TEMPLATE.format(context=context, question=QUESTION)).input_ids
        with torch.no_grad():
            logits = model(torch.tensor([prompt + answer])).logits[0, len(prompt) - 1 : -1]
        values.append(float(logits.log_softmax(-1)[range(len(answer)), answer].sum()))
    return values


def by_captum(model: Any, tokenizer: Any, sources: list[str]) -> Any:
    """Its ablation of each source, which is our occlusion, in its quickest mode: one pass for the whole answer."""
    from captum.attr import FeatureAblation, LLMAttribution, TextTemplateInput

    def prompt(*kept: str) -> str:
        return TEMPLATE.format(context=" ".join(filter(None, kept)), question=QUESTION)

    attribution = LLMAttribution(FeatureAblation(model), tokenizer)
    target = torch.tensor(tokenizer(ANSWER).input_ids)
    with torch.no_grad():
        return attribution.attribute(
            TextTemplateInput(prompt, sources), target=target, forward_in_tokens=False
        ).seq_attr.numpy()


def masks(bench: Bench) -> None:
    name = "distilbert/distilgpt2"
    loaders: tuple[Any, Any] = AutoModelForCausalLM, AutoTokenizer
    model, tokenizer = (loader.from_pretrained(name) for loader in loaders)

    def game(count: int) -> incompat.ContextGame:
        return incompat.ContextGame(model, tokenizer, sentences(count), QUESTION, ANSWER, TEMPLATE)

    def race(work: str, kept: Any, aim: float) -> None:
        loop = timed(partial(plain_loop, model, tokenizer, sentences(kept.shape[1]), kept))
        ours = timed(lambda: game(kept.shape[1]).values(kept))
        bench.race(f"DistilGPT-2, {work}", ours, {"a plain loop, batch 1": (loop, aim)}, 1e-4)

    race("all 128 masks of 7 sentences", np.arange(128)[:, None] >> np.arange(7) & 1, 4)
    race("64 random masks of 20 sentences", np.random.default_rng(0).random((64, 20)) < 0.5, 1.5)
    bench.race(
        "DistilGPT-2, occlusion of 20 sentences",
        timed(lambda: incompat.explain(game(20), "occlusion").values),
        {"Captum's `LLMAttribution`": (timed(partial(by_captum, model, tokenizer, sentences(20))), 1)},
    )
