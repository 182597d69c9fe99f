"""Hugging Face text models, with their own tokenizers."""

from functools import partial

import numpy as np
import torch

from referee import Case

WORDS = ["the", "ferry", "left", "early", "no", "boat", "has", "gone"]
LETTERS = sorted(set("".join(WORDS)))
TEXT, SECOND = "the ferry left early", "no boat has gone"
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def _numbered(tokens):
    return {token: i for i, token in enumerate(dict.fromkeys(tokens))}


def word_pieces(special=("[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]")):
    return {"vocab": _numbered([*special, *(word for word in WORDS if word != "ferry"), "fer", "##ry"])}


def byte_pairs(special=SPECIAL, space="Ġ"):
    from tokenizers.pre_tokenizers import ByteLevel

    merges = [(space, letter) for letter in LETTERS] + [("r", "y")]
    alphabet = (
        sorted(ByteLevel.alphabet()) if space == "Ġ" else [space, *LETTERS, *(f"<0x{i:02X}>" for i in range(256))]
    )
    return {"vocab": _numbered([*special, *alphabet, *map("".join, merges)]), "merges": merges}


def unigrams(special=SPECIAL):
    pieces = [*(f"▁{word}" for word in WORDS if word != "ferry"), "▁fer", "ry", "▁"]
    return {"vocab": [(piece, -1.0) for piece in (*special, *pieces)]}


ENCODER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
DECODER = {**ENCODER, "num_key_value_heads": 2, "head_dim": 8}
BOTH = {"d_model": 16, "init_std": 0.3} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 16}.items()
}
GPT2 = {"n_embd": 16, "n_layer": 1, "n_head": 2}
END = "<|endoftext|>"

#: By name: the model's type, its sizes, its tokenizer's class, and a function that gives the tokenizer's arguments.
FAMILIES = {
    "bert": ("bert", ENCODER, "Bert", word_pieces),
    "distilbert": ("distilbert", {"dim": 16, "n_layers": 1, "n_heads": 2, "hidden_dim": 16}, "DistilBert", word_pieces),
    "mpnet": ("mpnet", ENCODER, "MPNet", partial(word_pieces, ["<s>", "<pad>", "</s>", "[UNK]", "<mask>"])),
    "roberta": ("roberta", ENCODER, "Roberta", byte_pairs),
    "longformer": ("longformer", {**ENCODER, "attention_window": 8}, "Roberta", byte_pairs),
    "xlm_roberta": ("xlm-roberta", ENCODER, "XLMRoberta", unigrams),
    "albert": (
        "albert",
        {**ENCODER, "embedding_size": 8},
        "Albert",
        partial(unigrams, ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]"]),
    ),
    "deberta_v2": (
        "deberta-v2",
        {**ENCODER, "pooler_hidden_size": 16, "type_vocab_size": 2},
        "DebertaV2",
        partial(unigrams, ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]),
    ),
    "xlnet": (
        "xlnet",
        {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 16},
        "XLNet",
        partial(unigrams, ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>"]),
    ),
    "gpt2_without_pad": ("gpt2", GPT2, "GPT2", partial(byte_pairs, [END])),
    "gpt2_left_pad": ("gpt2", GPT2, "GPT2", lambda: {**byte_pairs([END]), "pad_token": END, "padding_side": "left"}),
    "gpt_neox": ("gpt_neox", ENCODER, "GPTNeoX", partial(byte_pairs, [END, "<|padding|>"])),
    "qwen2": ("qwen2", DECODER, "Qwen2", partial(byte_pairs, [END])),
    "llama": ("llama", DECODER, "Llama", partial(byte_pairs, ["<unk>", "<s>", "</s>"], "▁")),
    "gemma": ("gemma", DECODER, "Gemma", partial(byte_pairs, ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>"], "▁")),
    "bart": ("bart", BOTH, "Bart", byte_pairs),
    "mbart": ("mbart", BOTH, "MBart", unigrams),
    "t5": (
        "t5",
        {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0},
        "T5",
        lambda: {**unigrams(["<pad>", "</s>", "<unk>"]), "extra_ids": 0},
    ),
    "byt5": (
        "t5",
        {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0},
        "ByT5",
        lambda: {"extra_ids": 0},
    ),
}


def built(family, **settings):
    """A random classifier of this family, and its tokenizer."""
    import transformers

    kind, sizes, name, arguments = FAMILIES[family]
    tokenizer = getattr(transformers, f"{name}Tokenizer")(**arguments())
    ids = {f"{one}_token_id": getattr(tokenizer, f"{one}_token_id") for one in ("pad", "bos", "eos")}
    settings = {"vocab_size": len(tokenizer), "num_labels": 3, "initializer_range": 0.3, **ids, **sizes, **settings}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **settings)
    return transformers.AutoModelForSequenceClassification.from_config(config).eval(), tokenizer


def pipeline_of(model, tokenizer, **arguments):
    import transformers

    return transformers.pipeline("text-classification", model=model, tokenizer=tokenizer, device="cpu", **arguments)


def _as_model(family, *second):
    model, tokenizer = built(family)
    whole, shorter = (
        model(**tokenizer(text, *second, return_tensors="pt")).logits[0].detach().numpy()
        for text in (TEXT, "the left early")
    )
    target, kept = int(whole.argmax()), [1, 0, 1, 1] + [1, 1, 1, 1] * len(second)
    options = {"tokenizer": tokenizer, "baseline": "delete"}
    return Case(model, [(TEXT, *second)] if second else TEXT, target, whole[target], options, (kept, shorter[target]))


def _as_pipeline(family, is_pair=False, settings=None, **arguments):
    pipeline = pipeline_of(*built(family, **settings or {}), **arguments)
    x, shorter = ({"text": text, "text_pair": SECOND} if is_pair else text for text in (TEXT, "the left early"))
    best = pipeline(x, top_k=1)[0]
    scores = {one["label"]: one["score"] for one in pipeline(shorter, top_k=None)}
    masked = None if "truncation" in arguments else (np.arange(8 if is_pair else 4) != 1, scores[best["label"]])
    options = {"baseline": "delete"} | (
        {} if arguments.get("function_to_apply") == "none" else {"output": "probability"}
    )
    return Case(pipeline, x, pipeline.model.config.label2id[best["label"]], best["score"], options, masked)


CASES = {}  # by name, a function that makes a Case
for _family in FAMILIES:
    CASES[f"text_{_family}"] = partial(_as_model, _family)
    CASES[f"text_{_family}_pair"] = partial(_as_model, _family, SECOND)
    CASES[f"text_{_family}_pipeline"] = partial(_as_pipeline, _family)
CASES |= {
    "text_bert_pipeline_pair": partial(_as_pipeline, "bert", True),
    "text_xlnet_pipeline_padded_pair": partial(_as_pipeline, "xlnet", True, padding="max_length", max_length=16),
    "text_gpt2_pipeline_padded": partial(_as_pipeline, "gpt2_left_pad", padding="max_length", max_length=24),
    "text_bert_pipeline_truncated_pair": partial(_as_pipeline, "bert", True, truncation="only_second", max_length=10),
    "text_byt5_pipeline_truncated": partial(_as_pipeline, "byt5", truncation=True, max_length=8),
    "text_roberta_pipeline_without_specials": partial(_as_pipeline, "roberta", add_special_tokens=False),
    "text_bert_pipeline_one_label": partial(_as_pipeline, "bert", settings={"num_labels": 1}),
    "text_bert_pipeline_sigmoid": partial(_as_pipeline, "bert", function_to_apply="sigmoid"),
    "text_bert_pipeline_raw": partial(_as_pipeline, "bert", function_to_apply="none"),
    "text_bert_pipeline_multi_label": partial(
        _as_pipeline, "bert", settings={"problem_type": "multi_label_classification"}
    ),
}
