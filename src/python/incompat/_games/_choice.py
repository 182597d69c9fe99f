"""Choosing the setup for whatever was given as the input."""

import os
import re
from collections.abc import Mapping
from typing import Any

from incompat import _options
from incompat._arrays import is_frame, is_instance, is_series, is_sparse, is_tensor
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter
from incompat._models._choice import adapter_for
from incompat._options import Options

from ._game import are_games
from ._loaders import StreamSetup, is_stream, readers_of
from ._own_games import GameSetup
from ._setup import Setup
from ._several_inputs import SeveralInputsSetup
from ._sparse import SparseSetup
from ._tensor import TensorSetup
from ._text import TextSetup


def _parts_of_pipeline(pipeline: Any) -> Options:
    """The options that a Hugging Face pipeline implies: its tokenizer or processor, and what its outputs are."""
    kind = type(pipeline).__name__
    found: Options = {}
    if kind == "TextClassificationPipeline":
        found["tokenizer"] = pipeline.tokenizer
    elif kind == "ImageClassificationPipeline":
        found["preprocessing"] = pipeline.image_processor
    else:
        raise InvalidInput(
            f"a {kind} does not give one score for each class.",
            "Give a function or a module that does, with `tokenizer`.",
        )
    applied = pipeline._postprocess_params.get("function_to_apply")
    by_function = {"sigmoid": "independent_logits", "softmax": "logits", "none": "values"}
    if applied is not None:
        found["returns"] = by_function[str(getattr(applied, "value", applied)).lower()]
    return found


def _are_several(adapter: Adapter, x: Any) -> bool:
    """Whether `x` holds several arguments. A tuple is a stack, unless the model needs several or its items differ."""
    if not isinstance(x, tuple) or len(x) < 2:
        return isinstance(x, Mapping)
    signature = adapter.signature()
    are_unlike = len({tuple(item.shape) for item in x if hasattr(item, "shape")}) > 1
    return signature.required > 1 or (are_unlike and all(is_tensor(item) or hasattr(item, "dtype") for item in x))


def _require_no_sentence(x: Any) -> None:
    """Without a tokenizer a string is a path, and the error about a missing file would not help."""
    is_prose = isinstance(x, str) and " " in x and not re.search(r"/|\.\w+$", x)
    if is_prose and not os.access(x, os.F_OK):
        raise InvalidInput(f"{x[:40]!r} is no file.", "For a sentence, pass `tokenizer`, or a pipeline as the model.")


def setup_for(model: Any, x: Any, options: Options) -> Setup:
    _options.check(options)
    if are_games(model):
        return GameSetup(model, x, options)
    if are_games(x):
        raise InvalidInput("`x` is a game, which takes the place of both `model` and `x`.", "Leave the model out.")
    if x is None:
        raise InvalidInput("there is no input.", "Give `x` after the model, or an incompat.Game in place of both.")
    if options.get("baseline", "") is None:
        options = options.copy()
        del options["baseline"]
    if is_instance(model, "transformers.pipelines.base", "Pipeline"):
        model, options = model.model, {**_parts_of_pipeline(model), **options}
    adapter = adapter_for(model, options)
    if is_stream(x) and options.get("tokenizer") is None:
        return StreamSetup(adapter, x, options)
    if is_stream(x):  # sentences are small, and so are all read at once
        items = [read() for read in readers_of(x)]
        labels = [item.target.item() if is_tensor(item.target) else item.target for item in items]
        x, options = [item.input for item in items], {"target": None if None in labels else labels, **options}
    if options.get("tokenizer") is not None:
        return TextSetup(adapter, x, options)
    _require_no_sentence(x[0] if isinstance(x, list | tuple) and x else x)
    if is_frame(x) or is_series(x):
        from ._frame import setup_for_frame

        return setup_for_frame(adapter, x, options)
    if is_sparse(x):
        return SparseSetup(adapter, x, options)
    return (SeveralInputsSetup if _are_several(adapter, x) else TensorSetup)(adapter, x, options)
