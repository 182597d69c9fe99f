"""Pretrained models from the Hugging Face hub, and a scikit-learn classifier."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import incompat
from helpers import close, run_report

FEW = {"features": "grid:2", "metrics": "deletion_infidelity:samples=all,insertion_infidelity:samples=all"}


def test_timms_resnet():
    import timm

    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True)
    entry = incompat.report(model, Image.fromarray(data.chelsea()), methods="gradcam", **FEW).data["inputs"][0]
    assert "cat" in entry["label"]
    assert entry["methods"][0]["settings"]["layer"].startswith("layer4.1")


@pytest.mark.parametrize("name", ["google/vit-base-patch16-224", "microsoft/resnet-50"])
def test_hugging_face_models_live_and_exported(name):
    import transformers

    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    processor = transformers.AutoImageProcessor.from_pretrained(name, use_fast=False)
    cat = Image.fromarray(data.chelsea())
    pixels = processor(cat, return_tensors="pt")["pixel_values"]
    assert close(incompat.Probe(model, cat, preprocessing=processor).input, pixels, 1e-6)
    live = incompat.report(model, pixels, methods="gradient_input", **FEW).data["inputs"][0]
    with torch.no_grad():
        assert live["value"] == pytest.approx(model(pixels).logits.max().item(), abs=1e-4)
    cat.save("cat.png")
    for part in (model, processor):
        part.save_pretrained("folder")
    subprocess.run([sys.executable, "-m", "incompat", "export", "folder", "model.pt"], check=True)
    words = ["--features", FEW["features"], "--metrics", FEW["metrics"], "--methods", "gradient_input"]
    exported = run_report("model.pt", "cat.png", "out", *words)["inputs"][0]
    assert "cat" in exported["label"]
    assert exported["pairs"][0]["index"] == pytest.approx(live["pairs"][0]["index"], rel=1e-3)


def test_scikit_learn_on_its_breast_cancer_table():
    from sklearn.datasets import load_breast_cancer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    table, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(table, labels)
    entry = incompat.report(model.predict_proba, table.iloc[40], baseline=table.mean()).data["inputs"][0]
    assert entry["value"] == pytest.approx(model.predict_proba(table.iloc[[40]]).max())
    assert entry["feature_names"] == list(table.columns)
    # The log-odds are additive, so there the two infidelities share an optimum.
    additive = incompat.report(model.decision_function, table.iloc[40], baseline=table.mean()).data["inputs"][0]
    assert additive["pairs"][0]["verdict"] == "none detected"
    assert close(additive["metrics"][0]["optimum"], model[1].coef_ * model[0].transform(table.iloc[[40]]), 1e-9)
    assert np.isfinite(entry["pairs"][0]["index"])
