"""timm's and Hugging Face's image models."""

import copy
from functools import partial

import torch

from referee import Case

SIDE = 64

#: Each family's name in timm, and the arguments that make it small.
TIMM = {
    "resnet": ("test_resnet", {}),
    "efficientnet": ("test_efficientnet", {}),
    "efficientnet with group norm": ("test_efficientnet_gn", {}),
    "byobnet": ("test_byobnet", {}),
    "nfnet": ("test_nfnet", {}),
    "convnext": ("test_convnext", {}),
    "mambaout": ("test_mambaout", {}),
    "mobilenet": ("mobilenetv3_small_050", {}),
    "regnet": ("regnetx_002", {}),
    "densenet": ("densenet121", {"growth_rate": 4, "block_config": (1, 2, 1, 1)}),
    "vit": ("test_vit", {"img_size": SIDE}),
    "distilled deit": ("deit_tiny_distilled_patch16_224", {"img_size": SIDE, "depth": 2, "embed_dim": 24}),
    "swin": (
        "swin_tiny_patch4_window7_224",
        {"img_size": SIDE, "embed_dim": 12, "depths": (1, 2), "num_heads": (1, 2), "window_size": 4},
    ),
    "levit": ("levit_128s", {"img_size": SIDE, "embed_dim": (32, 32, 32), "num_heads": (2, 2, 2), "depth": (1, 1, 1)}),
    "tiny vit": ("tiny_vit_5m_224", {"embed_dims": [8, 8, 16, 16], "depths": [1] * 4, "num_heads": [1] * 4}),
    "pit": ("pit_ti_224", {"img_size": SIDE}),
    "mobilevit": ("mobilevit_xxs", {}),
    "sequencer": ("sequencer2d_s", {"layers": [1] * 4, "embed_dims": [12] * 4, "hidden_sizes": [4] * 4}),
}

_BLOCKS = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}

#: The prefix of each family's classes in transformers, and its configuration.
HUGGING_FACE = {
    "ViT": {**_BLOCKS, "image_size": SIDE, "hidden_dropout_prob": 0.3},
    "Beit": {**_BLOCKS, "image_size": SIDE, "use_relative_position_bias": True},
    "Dinov2": {**_BLOCKS, "image_size": SIDE, "patch_size": 16},
    "Swin": {"image_size": SIDE, "embed_dim": 8, "depths": [1, 2], "num_heads": [1, 2], "window_size": 4},
    "ResNet": {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1], "layer_type": "basic"},
    "ConvNext": {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1], "drop_path_rate": 0.3},
}


def as_if_trained(model):
    """Many blocks and heads start switched off, and would hide a fault in all that comes before them."""
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    return model


def from_timm(family):
    import timm

    name, sizes = TIMM[family]
    torch.manual_seed(0)
    return as_if_trained(timm.create_model(name, num_classes=5, drop_rate=0.3, **sizes))


def from_hugging_face(family):
    import transformers

    torch.manual_seed(0)
    configuration = getattr(transformers, f"{family}Config")(num_labels=5, **HUGGING_FACE[family])
    return as_if_trained(getattr(transformers, f"{family}ForImageClassification")(configuration))


def _case(make, family, is_training):
    model = make(family).train(is_training)
    x = torch.randn(3, SIDE, SIDE)
    without_a_corner = x.clone()
    without_a_corner[:, : SIDE // 2, SIDE // 2 :] = 0
    own = copy.deepcopy(model).eval()
    with torch.no_grad():
        whole, masked = (getattr(result, "logits", result)[0] for result in (own(x[None]), own(without_a_corner[None])))
    target, options = int(whole.argmax()), {"features": "grid:2", "output": "logit"}
    return Case(model, x, target, whole[target].item(), options, ([1, 0, 1, 1], masked[target].item()))


CASES = {
    f"{library} {family}{' in training' * is_training}": partial(_case, make, family, is_training)
    for library, make, families in (("timm", from_timm, TIMM), ("transformers", from_hugging_face, HUGGING_FACE))
    for family in families
    for is_training in (False, True)
}
