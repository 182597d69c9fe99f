"""Choosing the setup for whatever was given as the input."""

import os
import re
import sys
from typing import Any

from incompat import _options
from incompat._arrays import is_instance, is_series, is_sparse, is_table
from incompat._errors import InvalidInput
from incompat._models._choice import adapter_for
from incompat._options import Options

from . import _image_pipeline, _text_pipeline
from ._game import are_games
from ._loaders import StreamSetup, is_stream, sentences_in
from ._own_games import GameSetup
from ._setup import Setup
from ._several_inputs import SeveralInputsSetup, are_several
from ._sparse import SparseSetup
from ._tensor import TensorSetup
from ._text import TextSetup


def _parts_of_image_pipeline(pipeline: Any, options: Options) -> tuple[Any, Options]:
    """The model to explain, and the user's options with those that a Hugging Face pipeline implies."""
    applied = pipeline._postprocess_params.get("function_to_apply")
    by_function = {"sigmoid": "independent_logits", "softmax": "logits", "none": "values"}
    if applied is not None:
        options = {"returns": by_function[str(getattr(applied, "value", applied)).lower()], **options}
    kind = type(pipeline).__name__
    if kind == "ImageClassificationPipeline":
        return _image_pipeline.parts_of(pipeline, options)
    raise InvalidInput(
        f"a {kind} does not give one score for each class.", "Give a function or a module that does, with `tokenizer`."
    )


def _require_no_sentence(x: Any) -> None:
    """Without a tokenizer a string is a path, and the error about a missing file would not help."""
    is_prose = isinstance(x, str) and " " in x and not re.search(r"/|\.\w+$", x)
    if is_prose and not os.access(x, os.F_OK):
        raise InvalidInput(f"{x[:40]!r} is no file.", "For a sentence, pass `tokenizer`, or a pipeline as the model.")


def _require_no_language_model(model: Any) -> None:
    kind = type(model)
    generates = kind.__name__.endswith(("ForCausalLM", "LMHeadModel", "TextGenerationPipeline"))
    if generates and kind.__module__.startswith("transformers."):
        raise InvalidInput(
            f"a {kind.__name__} does not give one score for each class.",
            "To explain its answer, pass incompat.ContextGame(model, tokenizer, sources, question) alone.",
        )


def setup_for(model: Any, x: Any, options: Options) -> Setup:
    _options.check(options)
    if are_games(model):
        return GameSetup(model, x, options)
    if are_games(x):
        raise InvalidInput("`x` is a game, which takes the place of both `model` and `x`.", "Leave the model out.")
    if x is None:
        raise InvalidInput("there is no input.", "Give `x` after the model, or an incompat.Game in place of both.")
    _require_no_language_model(model)
    if options.get("baseline", "") is None:
        options = options.copy()
        del options["baseline"]
    text_pipeline = None
    if is_instance(model, "transformers.pipelines.text_classification", "TextClassificationPipeline"):
        text_pipeline, tokenizer = model, _text_pipeline.tokenizer_of(model, options.get("tokenizer"))
        model, options = model.model, {"returns": _text_pipeline.returns_of(model), **options, "tokenizer": tokenizer}
    elif is_instance(model, "transformers.pipelines.base", "Pipeline"):
        model, options = _parts_of_image_pipeline(model, options)
    adapter = adapter_for(model, options)
    if is_stream(x) and options.get("tokenizer") is None:
        return StreamSetup(adapter, x, options)
    if is_stream(x):
        x, options = sentences_in(x, options)
    if options.get("tokenizer") is not None:
        return TextSetup(adapter, x, options, text_pipeline)
    _require_no_sentence(x[0] if isinstance(x, list | tuple) and x else x)
    if isinstance(x, list) and x and all(map(is_series, x)):
        x = sys.modules["pandas"].concat(x, axis=1).T.infer_objects()  # which matches the rows' entries by name
    if is_table(x):
        from ._frame import setup_for_frame

        return setup_for_frame(adapter, x, options)
    if is_sparse(x):
        return SparseSetup(adapter, x, options)
    return (SeveralInputsSetup if are_several(adapter, x) else TensorSetup)(adapter, x, options)
