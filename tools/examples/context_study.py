"""How good context attributions are on real questions, and whether their two scores conflict.

    python context_study.py xquad.en.json

The file is in SQuAD's format. The study takes the first question of each paragraph that has 7 to 9 sentences, so that
every mask can be run, and 64 passes are at most half of them. It explains the model's own greedy answers.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

import incompat

SCORES = ["top_k_drop:k=3", "lds", "top_k_drop:k=1", "deletion_auc", "insertion_auc"]
BUDGETED = [f"{method}:samples={passes}" for method in ("context_cite", "kernel_shap") for passes in (32, 64)]


def games_in(file: Path, name: str) -> Iterator[incompat.ContextGame]:
    has_encoder = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
    loader: Any = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
    tokenizers: Any = transformers.AutoTokenizer
    model, tokenizer = loader.from_pretrained(name, dtype=torch.float32), tokenizers.from_pretrained(name)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    for article in json.loads(file.read_text(encoding="utf-8-sig"))["data"]:
        for paragraph in article["paragraphs"]:
            asked = paragraph["qas"][0]
            try:
                game = incompat.ContextGame(model, tokenizer, paragraph["context"], asked["question"], name=asked["id"])
            except incompat.InvalidInput:
                continue  # it is too long for the model
            if 7 <= game.features <= 9:
                yield game


def top(count: int, result: Any, score: str) -> set[int]:
    """The leading sources of the best attribution on a score."""
    return set(np.argsort(-result.ceiling(score).attribution)[:count])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--model", default="google/flan-t5-small")
    parser.add_argument("--count", type=int, default=22)
    parser.add_argument("--out", default="context-study")
    arguments = parser.parse_args()
    games = list(islice(games_in(arguments.questions, arguments.model), arguments.count))
    methods = ["occlusion", *BUDGETED, "random", "smooth_random"]
    report = incompat.report(games, methods=methods, scores=SCORES, search="exact", out=arguments.out)
    print(report)

    # These show why the scores agree or not.
    results = [report.input(i) for i in range(len(report.input_names))]
    first, three = "top_k_drop:k=1", "top_k_drop:k=3"
    for count, drop in ((1, first), (3, three)):
        same = sum(top(count, one, drop) == top(count, one, "lds") for one in results)
        print(f"The bests on {drop} and on lds lead with the same sources on {same} of {len(results)} questions.")
    part = np.median([one.ceiling(first).best / one.ceiling(three).best for one in results])
    print(f"The best top-1 drop is a median {part:.0%} of the best top-3 drop.")
    redundant = sum(one.ceiling(first).best < one.ceiling(three).best / 2 for one in results)
    print(f"It is under half of that on {redundant} questions, where other sources stand in for the first.")


if __name__ == "__main__":
    main()
