"""The description that an exported model stores, as docs/files.md specifies it."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from incompat._errors import InvalidInput

FORMAT = 1
FILE_NAME = "incompat.json"

# A description has format 2 only if it uses these, which a release that reads format 1 would silently ignore.
STEPS_OF_FORMAT_2 = ("fit_inside", "padding", "reverse_channels")
_OUTPUTS_OF_FORMAT_2 = ("independent_logits", "independent_probabilities", "values")
OUTPUTS = ("logits", "probabilities", "detections", *_OUTPUTS_OF_FORMAT_2)

Json = dict[str, Any]


def encode(
    input_shape: Sequence[int] | None,
    preprocessing: Json | None,
    labels: Sequence[str] | None,
    output: str | None,
    version: int = FORMAT,
) -> str:
    """Returns the JSON text, with null for what is unknown."""
    if output in _OUTPUTS_OF_FORMAT_2 or set(preprocessing or ()) & set(STEPS_OF_FORMAT_2):
        version = max(version, 2)
    return json.dumps(
        {
            "format": version,
            "input_shape": None if input_shape is None else [int(size) for size in input_shape],
            "preprocessing": preprocessing,
            "labels": None if labels is None else [str(label) for label in labels],
            "output": output,
        }
    )


def decode(text: str, file: Path) -> Json:
    """Returns the description that a file stores. Its text is empty if there is none."""
    try:
        return dict(json.loads(text or "{}"))
    except (TypeError, ValueError) as error:
        raise InvalidInput(
            f"{file}: the model's stored description is damaged ({error}).", "Export it again."
        ) from error


def from_timm(config: Json) -> Json:
    """Returns the steps of timm's evaluation transform, from its resolved data configuration."""
    height, width = config["input_size"][1:]
    crop_fraction = config.get("crop_pct") or 0.875
    resize = [int(height / crop_fraction), int(width / crop_fraction)]
    steps = {
        "resize": resize[:1] if height == width and config.get("crop_mode") != "squash" else resize,
        "crop": [height, width],
        "interpolation": config["interpolation"],
        "mean": list(config["mean"]),
        "std": list(config["std"]),
    }
    if config.get("crop_mode") == "border":
        steps |= {"resize": resize, "fit_inside": True, "padding": [round(255 * one) / 255 for one in config["mean"]]}
    return steps


def _in_order(names: Mapping[Any, Any], count: int = 0) -> list[str]:
    """Lists names that are given by their classes' numbers. JSON turns those into text, and some may be missing."""
    if all(isinstance(value, int) for value in names.values()) and not all(str(key).isdigit() for key in names):
        names = {number: name for name, number in names.items()}
    by_number = {int(key): str(name) for key, name in names.items() if str(key).isdigit()}
    return [by_number.get(i, str(i)) for i in range(max(count, max(by_number, default=-1) + 1))]


def timm_labels(model: Any) -> list[str] | None:
    """Returns the class names in a timm model's configuration, or ImageNet's."""
    from timm.data import ImageNetInfo, infer_imagenet_subset

    if names := model.pretrained_cfg.get("label_names"):
        labels = _in_order(names, model.num_classes) if isinstance(names, Mapping) else list(names)
        return labels if len(labels) == model.num_classes else None  # a new head keeps the old configuration
    subset = infer_imagenet_subset(model)
    if subset is None:
        return None
    info = ImageNetInfo(subset)
    return [info.index_to_description(i) for i in range(info.num_classes())]


def _output_of(module: Any) -> str | None:
    """Returns the kind of output that a Hugging Face model's head was trained for, as its pipeline reads it."""
    by_problem = {"regression": "values", "multi_label_classification": "independent_logits"}
    if getattr(module.config, "problem_type", None) in by_problem:
        return by_problem[module.config.problem_type]
    return "logits" if "Classification" in type(module).__name__ and len(module.config.id2label) > 1 else None


def of_module(module: Any) -> Json:
    """Returns whatever a live timm or Hugging Face model states of its preprocessing, labels and kind of output."""
    if getattr(module, "pretrained_cfg", None):
        from timm.data import resolve_model_data_config

        steps = from_timm(resolve_model_data_config(module))
        # Only a head of the size that it was published with is known to have been trained with a softmax.
        is_as_published = getattr(module, "num_classes", 0) == module.pretrained_cfg.get("num_classes")
        return {"preprocessing": steps, "labels": timm_labels(module), "output": "logits" if is_as_published else None}
    names = getattr(getattr(module, "config", None), "id2label", None)
    if not names:
        return {}
    return {"labels": _in_order(names), "output": _output_of(module)}
