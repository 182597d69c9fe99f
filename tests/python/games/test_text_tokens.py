"""Words, pairs and gradients under many tokenizers, on small random models."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import incompat
from helpers import close
from referee.text_models import FAMILIES, SECOND, TEXT, built, pipeline_of


def logits_of(model, tokenizer, *texts):
    return model(**tokenizer(*texts, return_tensors="pt")).logits[0].detach().numpy()


@pytest.mark.parametrize("family", ["roberta", "gpt2_without_pad", "llama", "gemma", "byt5"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("  the  ferry\nleft ", ["the", "ferry", "left"]),
        ("паром ушёл", ["паром", "ушёл"]),
        ("नाव चली गई", ["नाव", "चली", "गई"]),
        ("the 渡轮ferry 走了", ["the", "渡", "轮", "ferry", "走", "了"]),
        ("เรอ", ["เ", "ร", "อ"]),
    ],
    ids=["spaces", "russian", "hindi", "chinese", "thai"],
)
def test_words_are_spans_of_the_text(family, text, words):
    model, tokenizer = built(family)
    probe = incompat.Probe(model, text, tokenizer=tokenizer, baseline="delete", target=0)
    assert probe.feature_names == words
    assert close(probe.value, logits_of(model, tokenizer, text)[0], 1e-5)


@pytest.mark.parametrize("family", [name for name in FAMILIES if name not in ("gpt2_left_pad", "qwen2")])
def test_integrated_gradients_sum_to_what_masking_all_words_changes(family):
    model, tokenizer = built(family)
    probe = incompat.Probe(model.double(), [(TEXT, SECOND)], tokenizer=tokenizer, baseline="mask", target=0)
    whole, masked = probe.values([[1] * 8, [0] * 8])
    values = probe.explain("integrated_gradients:rule=gauss_legendre:steps=64").values
    assert values.sum() == pytest.approx(whole - masked, abs=0.02 * np.abs(values).sum())


@pytest.mark.parametrize("family", ["gpt2_left_pad", "qwen2"])
def test_a_decoder_whose_filler_is_its_padding_has_gradients(family):
    model, tokenizer = built(family)
    vectors = model.get_input_embeddings()(tokenizer("the", return_tensors="pt").input_ids).detach().requires_grad_()
    (gradient,) = torch.autograd.grad(model(inputs_embeds=vectors).logits[0, 0], vectors)
    expected = (gradient * (vectors - model.get_input_embeddings().weight[0])).sum().item()
    found = incompat.explain(model, "the", "gradient_input", tokenizer=tokenizer, baseline="mask", target=0)
    assert close(found.values, [expected], 1e-4)


class Leaky(nn.Module):
    """Half of what a word does reaches the output beside the gradient of its embedding."""

    def __init__(self, leak):
        super().__init__()
        torch.manual_seed(0)
        self.embed, self.other, self.leak = nn.Embedding(20, 2), nn.Embedding(30, 2), leak

    def forward(self, ids):
        vectors = self.embed(ids)
        return (vectors + (self.other(ids) if self.leak == "table" else vectors.detach())).sum(1)


@pytest.mark.parametrize("leak", ["table", "detach"])
def test_gradients_that_miss_a_path_are_refused(leak):
    model, tokenizer = Leaky(leak), built("bert")[1]
    probe = incompat.Probe(model, TEXT, tokenizer=tokenizer, target=0, returns="logits")
    assert close(probe.value, model(tokenizer(TEXT, return_tensors="pt").input_ids)[0, 0].item(), 1e-5)
    with pytest.raises(incompat.InvalidInput, match="gradient"):
        probe.explain("integrated_gradients")


def test_a_model_that_answers_differently_each_time_is_not_taken_for_another():
    model, tokenizer = built("bert")
    model.classifier.register_forward_hook(lambda _, __, logits: logits + torch.randn_like(logits))
    assert incompat.Probe(pipeline_of(model, tokenizer), TEXT).explain("gradient_input").values.shape == (4,)


def test_a_function_of_tensors_gets_what_it_takes():
    model, tokenizer = built("bert")
    pair, options = {"text": TEXT, "text_pair": SECOND}, {"tokenizer": tokenizer, "target": 0, "returns": "logits"}
    expected = incompat.explain(model, pair, "gradient_input", **options).values
    for function in (lambda **all_: model(**all_), lambda ids, token_type_ids: model(ids, None, token_type_ids).logits):
        probe = incompat.Probe(function, pair, **options)
        assert close(probe.value, logits_of(model, tokenizer, TEXT, SECOND)[0], 1e-5)
        assert close(probe.explain("gradient_input").values, expected, 1e-5)


@pytest.mark.parametrize(
    "x",
    [
        {"text": TEXT, "text_pair": SECOND},
        {"text": [TEXT], "text_pair": [SECOND]},
        [[TEXT, SECOND]],
        [[[TEXT, SECOND]]],
        np.array([[TEXT, SECOND]]),
        pd.DataFrame({"text_pair": [SECOND], "text": [TEXT]}),
    ],
    ids=["dict", "columns", "list", "nested", "array", "frame"],
)
def test_the_forms_of_a_pair(x):
    model, tokenizer = built("bert")
    probe = incompat.Probe(pipeline_of(model, tokenizer), x, target=0)
    assert probe.feature_names == f"{TEXT} {SECOND}".split()
    expected = logits_of(model, tokenizer, "the ferry left [MASK]", "[MASK] boat has gone")[0]
    assert close(probe.values([1, 1, 1, 0, 0, 1, 1, 1]), [expected], 1e-5)
    assert probe.pool(np.ones(12)).tolist() == [1, 2, 1, 1, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ((TEXT, SECOND), "one pair or two"),
        (pd.DataFrame({"a": [TEXT], "b": [SECOND]}), "which of"),
        ({TEXT}, "no order"),
    ],
    ids=["tuple", "frame", "set"],
)
def test_texts_in_doubt_are_refused(x, cause):
    with pytest.raises(incompat.InvalidInput, match=cause):
        incompat.Probe(pipeline_of(*built("bert")), x)


@pytest.mark.parametrize(("side", "words"), [("right", ["the", "fer"]), ("left", ["left", "early"])])
def test_a_pipeline_that_truncates_has_the_words_that_it_reads(side, words):
    model, tokenizer = built("bert")
    tokenizer.truncation_side = side
    assert incompat.Probe(pipeline_of(model, tokenizer, truncation=True, max_length=4), TEXT).feature_names == words


def test_a_pipeline_with_steps_of_its_own_is_right_or_refused():
    from transformers import TextClassificationPipeline

    class Plain(TextClassificationPipeline):
        pass

    class Prompted(Plain):
        def preprocess(self, inputs, **arguments):
            return super().preprocess(f"no {inputs}", **arguments)

    class Tempered(Plain):
        def postprocess(self, outputs, **arguments):
            return super().postprocess({"logits": outputs["logits"] / 3}, **arguments)

    parts = dict(zip(("model", "tokenizer"), built("bert"), strict=True), device="cpu")
    assert close(
        incompat.Probe(Plain(**parts), TEXT, output="probability").value, Plain(**parts)(TEXT)[0]["score"], 1e-5
    )
    for kind, cause in ((Prompted, "rewrites its text"), (Tempered, "the pipeline gives")):
        with pytest.raises(incompat.InvalidInput, match=cause):
            incompat.Probe(kind(**parts), TEXT)


def test_maps_of_one_word_and_of_other_tokens():
    probe = incompat.Probe(pipeline_of(*built("bert", num_labels=2)), "boat", target=1)
    by_class = np.array([[0, 0], [3, 5], [0, 0]])
    for given in (by_class, by_class[None], by_class[1:2], by_class[None, :, 1], [0, 5, 0, 0]):
        assert probe.pool(given).tolist() == [5]
    with pytest.raises(incompat.InvalidInput, match="not zeros of padding"):
        probe.pool([0, 2, 3, 1])


@pytest.mark.parametrize(
    ("x", "split", "kept", "expected"),
    [
        ("to all,\n\nhi  there :-)", re.compile(r"\w+").findall, [0, 1, 1, 1], "all,\n\nhi  there :-)"),
        ("to all\n\nhi", str.split, [1, 0, 1], "to\n\nhi"),
        ("渡轮走了", list, [1, 0, 1, 1], "渡走了"),
        ("a b", list, [1, 1, 0], "a "),
        ("This is it", lambda text: text.lower().split()[1:], [0, 1], "This it"),
        (("a b", "c\td"), str.split, [1, 0, 0, 1], ("a", "\td")),
        ({"text": "a b", "text_pair": "c"}, str.split, [0, 1, 1], {"text": "b", "text_pair": "c"}),
    ],
)
def test_a_model_of_strings_gets_all_that_is_not_removed(x, split, kept, expected):
    probe = incompat.Probe(lambda texts: [(one == x) + 2.0 * (one == expected) for one in texts], [x], tokenizer=split)
    assert probe.values([np.ones(len(kept)), kept]).tolist() == [1, 2]


def test_texts_that_differ_only_between_their_words_are_two_inputs():
    def smiles(texts):
        return [text.count(":-)") + text.count("well") for text in texts]

    options = {"methods": "occlusion", "metrics": "none", "scores": "deletion_auc", "progress": False, "out": "out"}
    for text, value in (("oh well :-)", 2), ("oh well :-(", 1)):
        report = incompat.report(smiles, text, tokenizer=re.compile(r"\w+").findall, returns="values", **options)
        assert report.data["inputs"][0]["value"] == value
