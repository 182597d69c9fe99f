"""A Hugging Face pipeline that classifies images."""

from typing import Any

from incompat._options import Options


def parts_of(pipeline: Any, options: Options) -> tuple[Any, Options]:
    """The model to explain, and the user's options with those that the pipeline implies."""
    return pipeline.model, {"preprocessing": pipeline.image_processor, **options}
