"""ContextGame, against a plain loop on real and on tiny models."""

import json
import subprocess
import sys
from functools import cache
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sklearn.linear_model import Lasso

import incompat
from helpers import refusal, report_in
from incompat._games._prompts import sentences_of

GPT2, LLAMA, T5 = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"
TEMPLATE = "Context: {context}\nQuestion: {question}\nAnswer:"
SOURCES = [
    "The town lies on a river.",
    "Its mill burned down in 1902.",
    "The key to the tower is kept by Zorblat Quenby.",
    "Markets are held on Fridays (in summer).",
    "Many people cycle to work.",
]
QUESTION, ANSWER = "Who keeps the key to the tower?", " Zorblat Quenby"
MASKS = (np.arange(32)[:, None] >> np.arange(5) & 1).astype(bool)


@cache
def tokenizer_of(name):
    return transformers.AutoTokenizer.from_pretrained(name)


@cache
def pretrained(name):
    loader = transformers.AutoModelForSeq2SeqLM if name == T5 else transformers.AutoModelForCausalLM
    return loader.from_pretrained(name, dtype=torch.float32), tokenizer_of(name)


def tiny(kind="llama", **settings):
    """Its weights are random, and large enough that every token matters."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 50257}
    more = {"intermediate_size": 32, "num_key_value_heads": 2} if kind in ("llama", "mistral", "qwen2") else {}
    configuration = transformers.AutoConfig.for_model(kind, **sizes, **more, initializer_range=0.3, **settings)
    return transformers.AutoModelForCausalLM.from_config(configuration).eval(), tokenizer_of(GPT2)


def plain_value(model, tokenizer, mask, removal, answer=ANSWER):
    kept = [source for source, keeps in zip(SOURCES, mask, strict=True) if keeps or removal == "hide"]
    text = TEMPLATE.format(context=" ".join(kept), question=QUESTION)
    prompt, tokens = tokenizer(text, return_offsets_mapping=True), tokenizer(answer, add_special_tokens=False).input_ids
    hidden = [(text.index(one), text.index(one) + len(one)) for one in np.array(SOURCES)[~mask] if removal == "hide"]
    seen = [int(all(end <= left or right <= start for left, right in hidden)) for start, end in prompt.offset_mapping]
    with torch.no_grad():
        if model.config.is_encoder_decoder:
            logits = model(
                torch.tensor([prompt.input_ids]), torch.tensor([seen]), labels=torch.tensor([tokens])
            ).logits[0]
        else:
            result = model(
                torch.tensor([prompt.input_ids + tokens]), attention_mask=torch.tensor([seen + [1] * len(tokens)])
            )
            logits = result.logits[0, len(seen) - 1 : -1]
    return float(logits.double().log_softmax(-1)[range(len(tokens)), tokens].sum())


def game_on(model, tokenizer, removal="delete", **options):
    return incompat.ContextGame(model, tokenizer, SOURCES, QUESTION, ANSWER, TEMPLATE, removal, **options)


def tokens_run(model, work):
    sizes = []
    hook = model.get_input_embeddings().register_forward_pre_hook(lambda _, given: sizes.append(given[0].numel()))
    work()
    hook.remove()
    return sizes


@pytest.mark.parametrize("removal", ["delete", "hide"])
@pytest.mark.parametrize("name", [GPT2, LLAMA, T5])
def test_the_values_are_a_plain_loops(name, removal):
    masks = MASKS[[0, 31, 4, 27, 10, 21, 31]]
    game = game_on(*pretrained(name), removal, batch_tokens=150)
    assert game.values(masks) == pytest.approx(
        [plain_value(*pretrained(name), mask, removal) for mask in masks], abs=1e-3
    )
    assert game._model.shares_prefixes == (name != T5)


@pytest.mark.parametrize("removal", ["delete", "hide"])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", {}),
        ("qwen2", {}),
        ("gpt_neox", {"intermediate_size": 32}),
        ("opt", {"ffn_dim": 32, "word_embed_proj_dim": 32, "init_std": 0.3}),
        ("mistral", {"sliding_window": 16}),
        ("bloom", {}),
        ("mpt", {}),
    ],
)
def test_so_are_those_of_other_kinds_whatever_the_size_of_a_call(kind, settings, removal):
    loaded = tiny(kind, **settings)
    expected = [plain_value(*loaded, mask, removal) for mask in MASKS[::3]]
    for batch_tokens in (7, None):
        assert game_on(*loaded, removal, batch_tokens=batch_tokens).values(MASKS[::3]) == pytest.approx(
            expected, abs=1e-3
        )


def test_each_prefix_is_run_once_and_no_call_exceeds_its_tokens():
    model, tokenizer = tiny()
    game, prefixes = game_on(model, tokenizer, batch_tokens=40), set()
    game.values(MASKS[:1])
    for mask in MASKS:
        text = TEMPLATE.format(context=" ".join(np.array(SOURCES)[mask]), question=QUESTION)
        tokens = tokenizer(text).input_ids + tokenizer(ANSWER).input_ids[:-1]
        prefixes |= {tuple(tokens[: end + 1]) for end in range(len(tokens))}
    sizes = tokens_run(model, lambda: game.values(MASKS))
    assert (sum(sizes), max(sizes)) == (len(prefixes), 40)


def test_by_default_the_prompt_is_a_chat_and_the_answer_is_greedy():
    model, tokenizer = pretrained(LLAMA)
    sources = ["The mill burned down in 1902.", "The sky is blue."]
    game = incompat.ContextGame(model, tokenizer, " ".join(sources), "When did the mill burn?", max_new_tokens=4)
    with pytest.warns(UserWarning, match="had not ended after 4 tokens"):
        value = game.values([[1, 1]])
    turn = {"role": "user", "content": f"Context: {' '.join(sources)}\n\nQuestion: When did the mill burn?"}
    tokens, total = tokenizer.apply_chat_template([turn], add_generation_prompt=True, return_dict=True)["input_ids"], 0
    for _ in range(4):
        with torch.no_grad():
            best, token = model(torch.tensor([tokens])).logits[0, -1].log_softmax(-1).max(0)
        tokens, total = [*tokens, int(token)], total + float(best)
    assert (game.sources, game.answer) == (sources, tokenizer.decode(tokens[-4:]))
    assert value == pytest.approx([total], abs=1e-3)


def test_a_planted_sentence_comes_first_and_the_bests_are_those_by_enumeration():
    game = incompat.ContextGame(*pretrained(T5), SOURCES, QUESTION)
    report, table = incompat.report(game, progress=False), game.values(MASKS)
    result = report.input(0)
    assert "Quenby" in game.answer
    assert [one.score for one in result.ceilings] == ["top_k_drop", "lds", "deletion_auc", "insertion_auc"]
    assert [one.name for one in result.methods] == [
        "context_cite",
        "occlusion",
        "kernel_shap",
        "random",
        "smooth_random",
    ]
    for name in ("context_cite", "occlusion", "kernel_shap"):
        assert report.attribution(name).argmax() == 2
    assert result.ceiling("lds").attribution.argmax() == 2
    drops = [table[31] - table[31 - 2**i] for (i,) in combinations(range(5), 1)]
    curves = np.array([np.r_[0, np.cumsum(2 ** np.array(order))] for order in permutations(range(5))])
    assert result.ceiling("top_k_drop").best == pytest.approx(max(drops), abs=1e-3)
    assert result.ceiling("insertion_auc").best == pytest.approx(np.trapezoid(table[curves], dx=0.2).max(), abs=1e-3)
    assert result.ceiling("deletion_auc").best == pytest.approx(
        np.trapezoid(table[31 - curves], dx=0.2).min(), abs=1e-3
    )


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_context_cite_fits_the_answers_log_odds(scale):
    game, kept = game_on(*pretrained(T5)), MASKS[[1, 4, 7, 10, 12, 14, 17, 21, 22, 25, 27, 28]]
    np.save("masks.npy", kept)
    values = game.values(kept)
    spreads, tokens = (kept.std(0), len(game.answer_tokens)) if scale == "standard" else (1, 1)
    lasso = Lasso(alpha=0.01, tol=1e-12, max_iter=10**6).fit(
        kept / spreads, (values - np.log1p(-np.exp(values))) / tokens
    )
    found = incompat.explain(game, f"context_cite:masks=masks.npy:scale={scale}").values
    assert found == pytest.approx(lasso.coef_ / spreads * tokens, abs=1e-3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("way", ["no attention", "even attention on one value", "no context in the template"])
def test_a_model_that_ignores_its_context_gives_no_signal(way):
    model, tokenizer = tiny("qwen2")
    for layer in model.model.layers if way != "no context in the template" else ():
        layer.self_attn.v_proj.weight.data.zero_()
        # With a bias, the attention's weights sum to 1 only up to rounding, which differs from mask to mask.
        layer.self_attn.v_proj.bias.data.fill_(way != "no attention")
    template = "{question}" if way == "no context in the template" else TEMPLATE
    report = incompat.report(
        incompat.ContextGame(model, tokenizer, SOURCES, QUESTION, ANSWER, template), progress=False
    )
    assert {pair.verdict for pair in report.input(0).tradeoffs} == {"no signal"}
    assert not report.attribution("context_cite").any()


def test_a_model_in_training_mode_is_run_without_dropout_and_left_as_it_was():
    model, tokenizer = tiny(attention_dropout=0.5)
    expected = game_on(model, tokenizer).values(MASKS[:4])
    assert game_on(model.train(), tokenizer).values(MASKS[:4]) == pytest.approx(expected)
    assert model.training


def test_a_model_in_bfloat16_gets_a_report_with_the_same_leading_source():
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5, dtype=torch.bfloat16)
    report = incompat.report(game_on(model, tokenizer_of(T5)), progress=False)
    assert (
        report.input(0).ceiling("top_k_drop").attribution.argmax() == report.attribution("context_cite").argmax() == 2
    )


def test_a_model_whose_loss_is_not_its_logits_is_refused():
    model, tokenizer = tiny()

    def add_to_loss(_module, _arguments, result):
        if result.loss is not None:
            result.loss += 0.01

    model.register_forward_hook(add_to_loss)
    with pytest.raises(incompat.InvalidInput, match="its own loss gives"):
        game_on(model, tokenizer).values(MASKS[:1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sources": SOURCES * 3}, "the prompt has 1.. tokens, and .* takes 80 with the answer"),
        ({"answer": " very" * 30}, "the answer has 30 tokens"),
        ({"answer": ""}, "the answer is empty"),
        ({"answer": 1902}, "`answer` is a int"),
        ({"sources": " "}, "the context is empty"),
        ({"sources": ["one", None]}, "source 1 is a NoneType"),
        ({"template": "{context} {query}"}, "KeyError: 'query'"),
        ({"template": "{context}"}, "no last token"),
        ({"template": "{question} {context}", "removal": "hide"}, "no last token"),
        ({"removal": "mask"}, '"hide"'),
        ({"model": torch.nn.Linear(2, 2)}, "no language model"),
        ({"tokenizer": GPT2}, "no tokenizer"),
    ],
)
def test_what_cannot_be_explained_is_refused(changes, message):
    model, tokenizer = tiny(max_position_embeddings=80)
    given = {"model": model, "tokenizer": tokenizer, "sources": SOURCES, "question": QUESTION, "answer": ANSWER}
    with pytest.raises(incompat.InvalidInput, match=message):
        incompat.ContextGame(**given | changes)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. J. R. Smith left the U.S. in 1901.", "He paid $3.50, e.g. for No. 5.", "Why?", '"Go!" she said.'],
        ['He said "stop."', "It was 20 °C.", "Then it rained.[3]", "1902 was dry."],
        ["First things first.", "2. Then the rest."],
        ["all in lower case.", "it is cut too"],
        ["今天下雨。", "明天呢\uff1f"],
    ],
)
def test_a_text_is_cut_into_sentences(sentences):
    assert sentences_of(" ".join(sentences)) == sentences_of("\r\n\r\n".join(sentences) + "\n") == sentences


def test_a_bare_language_model_is_pointed_to_the_game():
    model, tokenizer = tiny()
    with pytest.raises(incompat.InvalidInput, match="ContextGame"):
        incompat.report(model, SOURCES[0], tokenizer=tokenizer)


def command(*words):
    words = [sys.executable, "-m", "incompat", "report", "--input", "asked.jsonl", "--out", "run", "--quiet", *words]
    return subprocess.run(words, capture_output=True, text=True, check=False)


def test_the_command_takes_questions_fails_a_long_one_alone_and_resumes():
    model, tokenizer = tiny(max_position_embeddings=100)
    model.save_pretrained("tiny")
    tokenizer.save_pretrained("tiny")
    lines = [
        {"context": " ".join(SOURCES), "question": QUESTION, "answer": ANSWER},
        {"id": "long", "context": SOURCES * 3, "question": QUESTION, "answer": ANSWER},
    ]
    Path("asked.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)), encoding="utf-8")
    assert command("--model", "tiny", "--template", TEMPLATE).returncode == 3
    found = report_in("run")
    assert [(one["name"], "the prompt has" in one["error"]) for one in found["failures"]] == [("long", True)]
    expected = incompat.report(game_on(model, tokenizer), progress=False).data["inputs"][0]
    assert found["inputs"][0]["name"] == "asked-0"
    assert [one["best"] for one in found["inputs"][0]["ceilings"]] == pytest.approx(
        [one["best"] for one in expected["ceilings"]]
    )

    records = {path: path.stat().st_mtime_ns for path in Path("run").rglob("asked-0*")}
    lines[1]["context"] = SOURCES[:3]
    Path("asked.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert command("--model", "tiny", "--template", TEMPLATE).returncode == 0
    assert [one["name"] for one in report_in("run")["inputs"]] == ["asked-0", "long"]
    assert records
    assert records == {path: path.stat().st_mtime_ns for path in records}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{'context': 1}", "line 2: it is not JSON"),
        ("[]", "it is no object"),
        ('{"context": "A."}', "it has no question"),
        ('{"context": "A.", "question": "B?", "answers": ["C"]}', "it has 'answers', and no answer"),
        ('{"context": "A.", "question": "B?", "answer": 308}', "no text"),
        ('{"context": "A.", "question": "B?", "id": "asked-0"}', "two questions are named"),
    ],
)
def test_a_bad_line_is_named_before_a_model_is_loaded(line, message):
    Path("asked.jsonl").write_text('{"context": "A.", "question": "B?"}\n' + line)
    done = command("--model", "no-such-folder/at/all")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_the_native_tool_names_the_command_that_can():
    assert "python -m incompat" in refusal("report", "--model", GPT2, "--input", "asked.jsonl", "--out", "run")
