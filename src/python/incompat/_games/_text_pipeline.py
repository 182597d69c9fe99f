"""A Hugging Face pipeline that classifies text."""

from typing import Any

import numpy as np

from incompat._arrays import Floats
from incompat._errors import InvalidInput
from incompat._models._adapter import Adapter

from . import _referee
from ._texts import Text

AS_FUNCTION = "Give a function from a list of strings to their scores, with tokenizer=str.split."


def returns_of(pipeline: Any) -> str:
    """What the pipeline takes its model's outputs for, by the function that it applies to them."""
    config, applied = pipeline.model.config, pipeline._postprocess_params.get("function_to_apply")
    if applied is not None:
        by_function = {"sigmoid": "independent_logits", "softmax": "logits", "none": "values"}
        return by_function[str(getattr(applied, "value", applied)).lower()]
    if config.problem_type == "regression":
        return "values"
    is_independent = config.problem_type == "multi_label_classification" or config.num_labels == 1
    return "independent_logits" if is_independent else "logits"


def tokenizer_of(pipeline: Any, given: Any) -> Any:
    own = pipeline.tokenizer
    if (
        given is not None
        and given is not own
        and not (type(given) is type(own) and given.get_vocab() == own.get_vocab())
    ):
        raise InvalidInput("a pipeline has its own tokenizer.", "Leave `tokenizer` out, or give the pipeline's model.")
    return own


def encode(pipeline: Any, text: Text) -> Any:
    """What the pipeline gives its model, under the arguments that it was made with. It has no public name for those."""
    from transformers import TextClassificationPipeline

    given, arguments = text.for_pipeline(), pipeline._preprocess_params
    encoded = pipeline.preprocess(given, **arguments)
    plain = TextClassificationPipeline.preprocess(pipeline, given, **arguments)
    if encoded["input_ids"].tolist() != plain["input_ids"].tolist():
        raise InvalidInput("the pipeline rewrites its text, so its tokens are not those of the words.", AS_FUNCTION)
    return encoded


def require_agreement(pipeline: Any, text: Text, adapter: Adapter, outputs: Floats) -> None:
    """Refuses a text on which the pipeline's scores do not follow from the model's outputs here."""

    def own_call() -> Floats:
        with adapter.undisturbed(), adapter.guarded(()):
            return np.sort([one["score"] for one in pipeline(text.for_pipeline(), top_k=None)])

    ours, returns = np.sort(outputs.ravel()), returns_of(pipeline)
    if returns != "values":
        ours = np.exp(ours - (np.logaddexp.reduce(ours) if returns == "logits" else np.logaddexp(0, ours)))
    theirs, rounding = own_call(), _referee.rounding_of(adapter)
    # A model that answers differently each time can be compared with nothing.
    if not _referee.agree(ours, theirs, rounding) and _referee.agree(own_call(), theirs, rounding):
        _referee.require_agreement(ours, theirs, "the pipeline", AS_FUNCTION, rounding)
