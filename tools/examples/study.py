"""A paper's whole table on the bundled digits, and the least set of scores that it needs."""

from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

import incompat

DEMO = Path(__file__).parents[1] / "demo"
images = torch.tensor(np.load(DEMO / "digits.npz")["pixels"] / 255, dtype=torch.float32)
labels = torch.arange(len(images)) % 10
strokes = images > 0.5

report = incompat.report(
    DEMO / "digits.pt",
    DataLoader(TensorDataset(images, labels, strokes), batch_size=20),
    regions=2,  # each item's third part
    methods=[
        *("saliency", "gradient_input", "integrated_gradients", "gradcam", "occlusion", "kernel_shap:samples=256"),
        *("input_magnitude", "random"),
    ],
    scores=[
        *("deletion_auc", "insertion_auc", "comprehensiveness", "sufficiency", "road", "faithfulness_correlation"),
        *("average_sensitivity", "max_sensitivity"),
        *("pointing_game", "relevance_rank", "region_auc", "relevance_mass"),
        *("gini_sparseness", "entropy"),
        "model_randomisation:inert=count",  # as Quantus has it; the page shows what the blank cells do to it
    ],
    metrics="none",
    out="study",
)
print(report)
