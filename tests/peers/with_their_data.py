"""Other libraries' models and results, as they come. `tools/dev peers` installs them and runs this."""

from pathlib import Path

import captum.attr
import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
import skl2onnx
import timm
import torch
import xgboost
from lime import lime_image, lime_tabular, lime_text
from PIL import Image
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from skimage import data
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression

import incompat
from helpers import close, run_report, saved, silence, small_cnn, small_image

QUICK = {"samples": 64, "search": 0, "progress": False}
WINE, KINDS = load_wine(return_X_y=True, as_frame=True)
WINE = ((WINE - WINE.mean()) / WINE.std()).iloc[:, :3]  # as many columns as classes, so that the axes can be confused
LINEAR = LogisticRegression().fit(WINE, KINDS)

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "mean size": np.where(RNG.random(200) < 0.2, np.nan, RNG.normal(size=200)),
        "town": pd.Categorical(RNG.choice(["Ayr", "Bath", "Cork"], 200)),
        "rooms": RNG.integers(1, 5, 200),
        "owner": RNG.random(200) < 0.5,
    }
)
LABELS = (TABLE["mean size"].isna() | (TABLE.town == "Bath") & TABLE.owner | (TABLE.rooms == 4)).astype(int)


def boosted(kind):
    """The model, and its probability of class 1."""
    if kind == "catboost":
        model = catboost.CatBoostClassifier(10, cat_features=["town", "rooms"], verbose=0, allow_writing_files=False)
    elif "xgboost" in kind:
        model = xgboost.XGBClassifier(n_estimators=10, enable_categorical=True)
    else:
        model = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1)
    model.fit(TABLE, LABELS)
    native = {"xgboost booster": lambda: model.get_booster(), "lightgbm booster": lambda: model.booster_}
    return native.get(kind, lambda: model)(), lambda rows: model.predict_proba(rows)[:, 1]


@pytest.mark.parametrize("kind", ["xgboost", "xgboost booster", "lightgbm", "lightgbm booster", "catboost"])
def test_boosted_trees_on_categories_and_gaps(kind):
    model, predict = boosted(kind)
    row, background = TABLE[TABLE["mean size"].isna()].iloc[[0]], TABLE[:8]
    without = [
        background.assign(**{other: row[other].repeat(8).array for other in TABLE if other != name}) for name in TABLE
    ]
    expected = [predict(row)[0] - predict(rows).mean() for rows in without]
    with silence():
        report = incompat.report(model, row.iloc[:, ::-1], background=background, target=1, **QUICK)
    assert close(report.attribution("occlusion")[::-1], expected, 1e-5)
    assert report.data["inputs"][0]["probability"] == pytest.approx(predict(row)[0])


def test_shaps_explanations_are_ours_with_the_same_background():
    rows, background = WINE.iloc[[0, 70, 150, 151]], WINE[::20]
    theirs = shap.explainers.Exact(LINEAR.predict_proba, background)(rows)
    turned = rows.iloc[:, ::-1]
    maps = {"whole": theirs, "each": list(theirs)}
    report = incompat.report(LINEAR, turned, background=background, methods="kernel_shap", attributions=maps, **QUICK)
    for name in maps:
        for i in range(4):
            assert close(report.attribution(name, i), report.attribution("kernel_shap", i), 1e-6)
    by_class = [theirs.values[..., k] for k in range(3)]
    assert close(
        incompat.report(LINEAR, rows, attributions={"old": by_class}, **QUICK).attribution("old", 2), by_class[2][2], 0
    )
    assert close(incompat.Probe(LINEAR, turned.iloc[1]).pool(theirs[1]), theirs.values[1, ::-1, 1], 0)


def test_limes_tables_images_and_texts():
    theirs = lime_tabular.LimeTabularExplainer(WINE.to_numpy(), feature_names=list(WINE), random_state=0)
    found = theirs.explain_instance(WINE.iloc[150].to_numpy(), LINEAR.predict_proba, top_labels=1, num_samples=200)
    weights = dict(found.local_exp[2])
    assert close(incompat.Probe(LINEAR, WINE.iloc[150, ::-1]).pool(found), [weights[i] for i in (2, 1, 0)], 0)
    with pytest.raises(incompat.InvalidInput, match=r"explains the classes \[2\]"):
        incompat.Probe(LINEAR, WINE.iloc[150], target=0).pool(found)

    model, x, halves = small_cnn(), small_image(), np.arange(28)[:, None] // 14 + np.zeros((28, 28), int)
    found = lime_image.LimeImageExplainer(random_state=0).explain_instance(
        x.transpose(1, 2, 0),
        lambda batch: model(torch.tensor(batch).permute(0, 3, 1, 2)).softmax(1).detach().numpy(),
        num_samples=20,
        segmentation_fn=lambda _: halves,
    )
    probe = incompat.Probe(model, x, features="grid:2")
    assert close(probe.pool(found), [dict(found.local_exp[probe.target])[i] / 2 for i in (0, 0, 1, 1)], 1e-9)

    def counts(texts):
        return np.array([[0.9 - 0.2 * text.count("good"), 0.1 + 0.2 * text.count("good")] for text in texts])

    found = lime_text.LimeTextExplainer(random_state=0).explain_instance("good film, good", counts, num_samples=50)
    weights = dict(found.as_list())
    pooled = incompat.Probe(counts, "good film, good", tokenizer=str.split, target=0).pool(found)
    assert close(pooled, [-weights["good"] / 2, -weights["film"], -weights["good"] / 2], 1e-12)


def test_captums_tuples():
    model, x = small_cnn(), torch.tensor(np.stack([small_image(0), small_image(1)]))
    theirs = captum.attr.IntegratedGradients(model)
    maps = {
        "tuple": theirs.attribute((x,), target=1),
        "with errors": theirs.attribute(x, target=1, return_convergence_delta=True),
        "by class": torch.stack([theirs.attribute(x, target=k) for k in range(5)], -1),
    }
    method = "integrated_gradients:rule=gauss_legendre"
    report = incompat.report(model, x, target=1, methods=method, attributions=maps, returns="logits", **QUICK)
    for name in maps:
        assert close(report.attribution(name, 1), report.attribution(method, 1), 1e-4)


def test_shap_and_captum_on_a_sentence():
    from transformers import pipeline

    classifier = pipeline(
        "text-classification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english", top_k=None
    )
    texts = ["an unfathomably dull film", "fine"]
    theirs = shap.Explainer(classifier)(texts, max_evals=30, silent=True)
    report = incompat.report(classifier, texts, attributions={"shap": theirs}, methods="none", metrics="completeness")
    tokens = theirs.values[0][:, 0]
    assert close(report.attribution("shap"), [tokens[1], tokens[2:-3].sum(), tokens[-3], tokens[-2]], 1e-9)

    ids = classifier.tokenizer(texts[0], return_tensors="pt")["input_ids"]
    masked = ids.clone()
    masked[:, 1:-1] = classifier.tokenizer.mask_token_id
    layer = captum.attr.LayerIntegratedGradients(
        lambda b: classifier.model(b).logits, classifier.model.get_input_embeddings()
    )
    probe = incompat.Probe(classifier, texts[0])
    expected = probe.pool(layer.attribute(ids, masked, target=0, n_steps=8))
    assert close(probe.explain("integrated_gradients:rule=gauss_legendre:steps=8").values, expected, 1e-3)


@pytest.mark.parametrize("zipmap", [True, False])
def test_scikit_learns_onnx_files_give_probabilities_to_both(zipmap):
    rows = WINE.to_numpy(np.float32)
    model = LogisticRegression().fit(rows, np.array(["ant", "bee", "cow"])[KINDS])
    converted = skl2onnx.to_onnx(model, rows[:1], options={"zipmap": zipmap}, target_opset=17)
    Path("model.onnx").write_bytes(converted.SerializeToString())
    with silence():
        found = incompat.report("model.onnx", rows[70], **QUICK).data
    for report in (found, run_report("model.onnx", saved("x.npy", rows[70]), "out")):
        entry = report["inputs"][0]
        assert entry["value"] == pytest.approx(model.predict_proba(rows[70:71]).max(), rel=1e-5)
        assert entry["label"] == ("bee" if zipmap else None)


def vit():
    from transformers import ViTForImageClassification

    class Logits(torch.nn.Sequential):
        def forward(self, x):
            return self[0](x).logits

    return Logits(ViTForImageClassification.from_pretrained("google/vit-base-patch16-224"))


@pytest.mark.parametrize(
    ("make", "as_plane"),
    [
        (vit, lambda tokens: tokens[:, 1:].unflatten(1, (14, 14)).permute(0, 3, 1, 2)),
        (lambda: timm.create_model("swin_tiny_patch4_window7_224"), lambda grid: grid.permute(0, 3, 1, 2)),
    ],
    ids=["vit", "swin"],
)
def test_grad_cam_on_transformers(make, as_plane):
    torch.manual_seed(0)
    model = make().eval()
    x = torch.tensor(np.array(Image.fromarray(data.chelsea()).resize((224, 224)))).permute(2, 0, 1) / 127.5 - 1
    found = incompat.explain(model, x, "gradcam", target=285)
    with GradCAM(model, [model.get_submodule(found.settings["layer"])], as_plane) as theirs:
        expected = theirs(x[None], [ClassifierOutputTarget(285)])[0]
    assert np.corrcoef(found.raw.ravel(), expected.ravel())[0, 1] > 0.999
