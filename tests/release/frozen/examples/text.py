"""Tokens as features: text.py [SENTENCE]

The input is one number for each token. 1 keeps the token's embedding and 0 swaps in that of [MASK], so that masks and
gradients both work.
"""

import sys

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import incompat

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


class Tokens(torch.nn.Module):
    def __init__(self, sentence: str) -> None:
        super().__init__()
        tokenizer = AutoTokenizer.from_pretrained(NAME)
        self.model = AutoModelForSequenceClassification.from_pretrained(NAME)
        self.config = self.model.config  # it names the classes
        self.names = tokenizer.tokenize(sentence)
        embed = self.model.get_input_embeddings()
        self.words = embed(torch.tensor(tokenizer.encode(sentence))).detach()
        self.masked = embed(torch.tensor(tokenizer.mask_token_id)).detach()

    def forward(self, kept: torch.Tensor) -> torch.Tensor:
        kept = torch.nn.functional.pad(kept, (1, 1), value=1.0)  # [CLS] and [SEP] always stay
        logits: torch.Tensor = self.model(inputs_embeds=torch.lerp(self.masked, self.words, kept[..., None])).logits
        return logits


model = Tokens(sys.argv[1] if len(sys.argv) > 1 else "not a bad film at all")
report = incompat.report(model, torch.ones(len(model.names)), feature_names=model.names, out="text-report")
print(report)
