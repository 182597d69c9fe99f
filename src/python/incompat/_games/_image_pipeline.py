"""A Hugging Face pipeline that classifies images. It prepares each image itself, and is the referee of the result."""

from typing import Any

from incompat._arrays import Floats
from incompat._models._adapter import Adapter
from incompat._models._processors import Transform
from incompat._options import Options

from ._referee import require_agreement


class _PipelineTransform(Transform):
    turns_upright = True
    takes_only_colour = True

    def __init__(self, pipeline: Any, is_checked: bool) -> None:
        super().__init__(pipeline.preprocess, pipeline.image_processor)
        self.pipeline, self.is_checked = pipeline, is_checked

    def check(self, image: Any, outputs: Floats, adapter: Adapter) -> None:
        if not self.is_checked:
            return
        # Its parts are called, because its whole call sorts the classes, and their names need not differ.
        theirs = self.pipeline.forward(self.pipeline.preprocess(image))["logits"][0]
        remedy = "Give a function of pixel values that calls the model as the pipeline does, with `preprocessing`."
        require_agreement(outputs, theirs, "the pipeline", remedy, adapter.rounding)


def parts_of(pipeline: Any, options: Options) -> tuple[Any, Options]:
    """The model to explain, and the user's options with those that the pipeline implies."""
    config = pipeline.model.config
    takes_sigmoid = config.problem_type == "multi_label_classification" or config.num_labels == 1
    # With another result or precision, the user has asked for something other than the pipeline's call.
    is_checked = not options.get("result") and options.get("precision", "fp32") == "fp32"
    return pipeline.model, {
        "preprocessing": _PipelineTransform(pipeline, is_checked),
        "returns": "independent_logits" if takes_sigmoid else "logits",
        **options,
    }
