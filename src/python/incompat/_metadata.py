"""What an exported model says of itself. docs/files.md describes the JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import InvalidInput

FORMAT = 1
FILE_NAME = "incompat.json"

Json = dict[str, Any]


def encode(
    input_shape: Sequence[int] | None,
    preprocessing: Json | None,
    labels: Sequence[str] | None,
    output: str | None,
    version: int = FORMAT,
) -> str:
    """The JSON text, with null for what is unknown."""
    return json.dumps(
        {
            "format": version,
            "input_shape": None if input_shape is None else [int(size) for size in input_shape],
            "preprocessing": preprocessing,
            "labels": None if labels is None else [str(label) for label in labels],
            "output": output,
        }
    )


def from_timm(config: Json) -> Json:
    """timm's evaluation transform, from its resolved data configuration."""
    height, width = config["input_size"][1:]
    share = config.get("crop_pct") or 0.875
    resize = [int(height / share), int(width / share)]
    return {
        "resize": resize[:1] if height == width and config.get("crop_mode") != "squash" else resize,
        "crop": [height, width],
        "interpolation": config["interpolation"],
        "mean": list(config["mean"]),
        "std": list(config["std"]),
    }


def _sides(size: Any) -> list[int]:
    if isinstance(size, int):
        return [size, size]
    if size.get("height"):
        return [size["height"], size["width"]]
    return [size["shortest_edge"]]


def from_processor(processor: Any) -> Json:
    """The steps of a Hugging Face image processor."""
    resize, crop = _sides(processor.size), []
    share = getattr(processor, "crop_pct", None)
    if getattr(processor, "do_center_crop", None):
        crop = _sides(processor.crop_size)
    elif share and len(resize) == 1:
        # ConvNeXt's processor, which ResNet shares, crops small images and squashes large ones.
        resize, crop = ([int(resize[0] / share)], resize * 2) if resize[0] < 384 else (resize * 2, [])
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else ([0.0], [1.0])
    # Our pixels are already divided by 255.
    scale = 255 * processor.rescale_factor if processor.do_rescale else 255
    return {
        "resize": resize,
        "crop": crop,
        "crop_rounds_down": True,
        "interpolation": {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}[int(processor.resample)],
        "mean": [value / scale for value in mean],
        "std": [value / scale for value in std],
    }


def steps_in(given: Any, stored: Json | None) -> Json | None:
    """A user's preprocessing, a mapping or a Hugging Face image processor, laid over what the model stores."""
    if given is None:
        return stored
    if hasattr(given, "do_rescale"):
        return from_processor(given)
    known = ("resize", "crop", "interpolation", "mean", "std", "crop_rounds_down")
    if not isinstance(given, Mapping) or not set(given) <= set(known):
        raise InvalidInput(
            f"`preprocessing` is a Hugging Face image processor, or a dict with any of: {', '.join(known)}."
        )
    lists = {name: np.ravel(given[name]).tolist() for name in ("resize", "crop", "mean", "std") if name in given}
    return {**(stored or {}), **given, **lists}


def timm_labels(model: Any) -> list[str] | None:
    """The class names in a timm model's configuration, or ImageNet's."""
    from timm.data import ImageNetInfo, infer_imagenet_subset

    if names := model.pretrained_cfg.get("label_names"):
        return list(names)
    subset = infer_imagenet_subset(model)
    if subset is None:
        return None
    info = ImageNetInfo(subset)
    return [info.index_to_description(i) for i in range(info.num_classes())]


def of_module(module: Any) -> Json:
    """What a live timm or Hugging Face model carries: any of preprocessing and labels."""
    if getattr(module, "pretrained_cfg", None):
        from timm.data import resolve_model_data_config

        return {"preprocessing": from_timm(resolve_model_data_config(module)), "labels": timm_labels(module)}
    names = getattr(getattr(module, "config", None), "id2label", None)
    return {"labels": [names.get(i, str(i)) for i in range(max(names) + 1)]} if names else {}
