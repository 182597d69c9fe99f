"""Sentences, on DistilBERT and on small models."""

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from torch import nn

import incompat
from helpers import close

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXT, WORDS = "Unfathomably dull, sadly", ["Unfathomably", "dull", ",", "sadly"]


@pytest.fixture(scope="module")
def classifier():
    from transformers import pipeline

    return pipeline("text-classification", NAME)


def test_a_pipeline_reports_on_sentences_of_unlike_lengths(classifier):
    sentences = [TEXT, "superb", "", "fun [SEP] too"]
    with pytest.warns(UserWarning, match="leaves out 1 that failed") as warned:
        report = incompat.report(classifier, sentences, progress=False, out="out")
    assert len(warned) == 1
    inputs = report.data["inputs"]
    assert [entry["feature_names"] for entry in inputs] == [WORDS, ["superb"], ["fun", "too"]]
    for entry, theirs in zip(inputs, classifier([text for text in sentences if text]), strict=True):
        assert (entry["label"], entry["probability"]) == (theirs["label"], pytest.approx(theirs["score"], abs=1e-5))
    assert "has no word" in report.data["failures"][0]["error"]
    assert "integrated_gradients" in [method["name"] for method in inputs[0]["methods"]]


@pytest.mark.parametrize("baseline", ["mask", "delete"])
def test_a_word_is_removed_with_all_its_pieces(classifier, baseline):
    def logit_without(removed):
        pieces = [classifier.tokenizer.tokenize(word) for word in WORDS]
        fillers = [" [MASK]" * len(one) if baseline == "mask" else "" for one in pieces]
        text = " ".join(fillers[i] if i in removed else word for i, word in enumerate(WORDS))
        return classifier.model(**classifier.tokenizer(text, return_tensors="pt")).logits[0, 0].item()

    sets = [[], [0], [1, 3], [2], [0, 1, 2, 3]]
    probe = incompat.Probe(classifier.model, TEXT, tokenizer=classifier.tokenizer, baseline=baseline, target="NEGATIVE")
    assert close(
        probe.values([[i not in removed for i in range(4)] for removed in sets]), list(map(logit_without, sets)), 1e-4
    )


def test_gradients_go_through_the_embeddings(classifier):
    tokens, table = classifier.tokenizer(TEXT, return_tensors="pt"), classifier.model.get_input_embeddings()
    vectors = table(tokens["input_ids"]).detach().requires_grad_()
    (gradient,) = torch.autograd.grad(classifier.model(inputs_embeds=vectors).logits[0, 0], vectors)
    of_tokens = (gradient * (vectors - table.weight[classifier.tokenizer.mask_token_id])).detach()
    expected = np.bincount(tokens.word_ids()[1:-1], of_tokens.sum(2)[0, 1:-1])
    probe = incompat.Probe(classifier, TEXT, target=0)
    assert close(probe.explain("gradient_input").values, expected, 1e-4)
    for given in (of_tokens, of_tokens.sum(2), of_tokens.sum(2)[0, 1:-1], np.r_[of_tokens.sum(2)[0], 0, 0], expected):
        assert close(probe.pool(given), expected, 1e-5)
    assert all(f">{word}<" in probe.explain("occlusion").svg() for word in WORDS)


class Bag(nn.Module):
    def __init__(self, size, pooled):
        super().__init__()
        torch.manual_seed(0)
        self.embed = nn.EmbeddingBag(size, 2, mode="sum") if pooled else nn.Embedding(size, 2)

    def forward(self, ids):
        found = self.embed(ids)
        return found if found.ndim == 2 else found.sum(1)


@pytest.mark.parametrize("kind", ["embedding", "bag", "function"])
@pytest.mark.parametrize("baseline", ["mask", "delete"])
def test_any_model_of_ids(classifier, kind, baseline):
    tokenizer = classifier.tokenizer
    model = Bag(len(tokenizer), kind == "bag")
    table = model.embed.weight.detach().numpy()
    given = (lambda ids: table[ids].sum(1)) if kind == "function" else model
    filler = table[tokenizer.mask_token_id, 1] * (baseline == "mask")
    expected = [(table[tokenizer.encode(word, add_special_tokens=False), 1] - filler).sum() for word in WORDS]
    options = {"tokenizer": tokenizer, "baseline": baseline, "target": 1, "returns": "logits", "progress": False}
    report = incompat.report(given, [TEXT, "so so"], attributions={"mine": [expected, [1, 2]]}, **options)
    assert close(report.attribution("occlusion"), expected, 1e-5)
    assert report.attribution("mine", 1).tolist() == [1, 2]
    assert ("gradient_input" in [method["name"] for method in report.data["inputs"][0]["methods"]]) == (
        kind == "embedding"
    )


def test_a_model_of_strings():
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(["good fine film", "bad film"], ["yes", "no"])
    weights = dict(zip(model[0].get_feature_names_out(), model[1].coef_[0], strict=True))
    found = incompat.explain(model, "good  bad film", "occlusion", tokenizer=str.split, target="yes", output="log_odds")
    assert close(found.values, [weights[word] for word in found.feature_names], 1e-9)


def test_another_sentence_in_the_same_folder_is_computed_anew(classifier):
    options = {"out": "out", "methods": "occlusion", "metrics": "none", "scores": "deletion_auc", "progress": False}
    labels = [incompat.report(classifier, text, **options).data["inputs"][0]["label"] for text in ("great", "awful")]
    assert labels == ["POSITIVE", "NEGATIVE"]


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        ("word " * 600, {}, "has 602 tokens"),
        ([1, 2], {}, "the input is text"),
        (TEXT, {"baseline": 0}, '"mask" or "delete"'),
    ],
    ids=["long", "numbers", "baseline"],
)
def test_what_is_refused(classifier, x, options, cause):
    with pytest.raises(incompat.InvalidInput, match=cause):
        incompat.explain(classifier, x, "occlusion", **options)
