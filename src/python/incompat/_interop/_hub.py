"""Pretrained models from timm and Hugging Face, by name or folder."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from incompat._errors import InvalidInput, first_line, require_packages
from incompat._models import _metadata, _processors


@dataclass
class Pretrained:
    module: Any
    shape: list[int]
    preprocessing: _metadata.Json
    labels: list[str] | None
    output: str | None
    is_exact: bool  # whether the preprocessing reproduces the model's own


def _configuration(name: str) -> _metadata.Json:
    if Path(name).is_dir():
        path = Path(name, "config.json")
    else:
        # Either library brings the hub's client with it.
        require_packages(name, "torch", "timm" if name.startswith("timm/") else "transformers", "PIL")
        from huggingface_hub import hf_hub_download

        path = Path(hf_hub_download(name, "config.json"))
    return dict(json.loads(path.read_text(encoding="utf-8-sig")))


def _from_timm(name: str) -> Pretrained:
    require_packages(name.rpartition(":")[2], "torch", "timm")
    import timm

    model = timm.create_model(name, pretrained=True)
    known = _metadata.of_module(model)
    configuration = timm.data.resolve_model_data_config(model)
    shape, steps = list(configuration["input_size"]), known["preprocessing"]
    is_exact = shape[0] != 3 or _processors.reproduces(steps, timm.data.create_transform(**configuration))
    return Pretrained(model, shape, steps, known["labels"], known["output"], is_exact)


def _from_transformers(name: str, configuration: _metadata.Json) -> Pretrained:
    require_packages(name, "torch", "transformers", "PIL")
    import transformers

    from incompat._models._torch._wrappers import Detections, Logits

    kinds = " ".join(configuration.get("architectures") or [])
    detects = configuration.get("model_type") == "detr" and "ForObjectDetection" in kinds
    if not detects and "ForImageClassification" not in kinds:
        raise InvalidInput(
            f"{name} is a {kinds or 'model without a head'}, not an image classifier or DETR.",
            "Wrap it in a module that returns scores, and pass that to incompat.export. A language model takes "
            "questions, from a .jsonl file or as an incompat.ContextGame.",
        )
    loader: Any = transformers.AutoModelForObjectDetection if detects else transformers.AutoModelForImageClassification
    processors: Any = transformers.AutoImageProcessor
    model = loader.from_pretrained(name).float()
    steps, is_exact = _processors.from_processor(processors.from_pretrained(name))
    if not steps["crop"] and len(steps["resize"]) == 1:
        steps["resize"] *= 2  # a trace has one size
    shape = [configuration.get("num_channels", 3), *(steps["crop"] or steps["resize"])]
    known = _metadata.of_module(model)
    if detects:
        return Pretrained(Detections(model), shape, steps, known.get("labels"), "detections", is_exact)
    return Pretrained(Logits(model), shape, steps, known.get("labels"), known.get("output"), is_exact)


@contextlib.contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except ImportError as error:  # a model may need more than its library does, as DETR needs timm
        raise InvalidInput(
            f"{name} needs a package ({first_line(error)}).", "Run: pip install timm transformers"
        ) from error
    except Exception as error:
        raise InvalidInput(
            f"{name} cannot be loaded ({first_line(error)}).", "Check the name or path, and the network."
        ) from error


def load(name: str) -> Pretrained:
    """`name` is a hub name such as timm/resnet18.a1_in1k, a timm name, or a folder that one was saved to."""
    with _loading(name):
        is_folder = Path(name).is_dir()
        if "/" not in name and not is_folder:
            return _from_timm(name)
        configuration = _configuration(name)
        if "architecture" in configuration and configuration.get("model_type") is None:
            return _from_timm(f"{'local-dir' if is_folder else 'hf-hub'}:{name}")
        return _from_transformers(name, configuration)


def load_language_model(name: str, device: str, precision: str) -> tuple[Any, Any]:
    """Returns the model and its tokenizer. It is in float32, whatever its files hold, unless bf16 is asked for."""
    import torch
    import transformers

    if precision not in ("fp32", "bf16"):
        raise InvalidInput(f"a language model does not run in '{precision}'.", "Use fp32 or bf16.")
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    with _loading(name):
        configuration = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        # A classifier or a masked model would load too, with an output layer that was never trained for this.
        kinds = " ".join(configuration.architectures or [])
        if kinds and not re.search("ForCausalLM|LMHeadModel|ForConditionalGeneration", kinds):
            raise InvalidInput(
                f"{name} is a {kinds}, which generates no text.", "Name a causal or encoder-decoder model."
            )
        is_causal = not configuration.is_encoder_decoder
        loader: Any = transformers.AutoModelForCausalLM if is_causal else transformers.AutoModelForSeq2SeqLM
        tokenizers: Any = transformers.AutoTokenizer
        model = loader.from_pretrained(name, dtype=dtype, trust_remote_code=False).to(device)
        return model, tokenizers.from_pretrained(name, trust_remote_code=False)
