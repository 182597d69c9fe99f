"""What a model's outputs are, which of them is explained, and that what is in doubt is refused."""

import collections

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, log_softmax, logit, logsumexp, softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.svm import LinearSVC
from torch import nn

import incompat
from helpers import Function, close, refusal, run_explain, run_report, saved, silence, traced

RNG = np.random.default_rng(0)
W = np.array([[2.0, -1, 0.5], [0.3, 1, -2], [-1, 0.2, 1], [1, 1, 0]])
X = np.array([1.0, -0.5, 2, 0.7])
ALL = np.ones(4)
ROWS, CLASSES = 2 * np.eye(3)[np.arange(60) % 3] + 0.4 * RNG.normal(size=(60, 3)), np.arange(60) % 3
QUICK = {"samples": 32, "search": 0, "progress": False}


def linear(*after, weights=W):
    layer = nn.Linear(*weights.shape, bias=False, dtype=torch.float64)
    layer.weight.data = torch.tensor(weights.T)
    return nn.Sequential(layer, *after)


def by_hand(x, independent, output):
    z = x @ W
    log_p = np.log(expit(z[1])) if independent else log_softmax(z)[1]
    log_odds = z[1] if independent else z[1] - logsumexp(z[[0, 2]])
    return {"probability": np.exp(log_p), "log_probability": log_p, "log_odds": log_odds}[output]


@pytest.mark.parametrize("output", ["probability", "log_odds", "log_probability"])
@pytest.mark.parametrize(
    ("returns", "last"),
    [
        ("logits", nn.Identity()),
        ("probabilities", nn.Softmax(1)),
        ("independent_logits", nn.Identity()),
        ("independent_probabilities", nn.Sigmoid()),
    ],
)
def test_each_output_and_its_gradient(returns, last, output):
    def expected(x):
        return by_hand(x, "independent" in returns, output)

    with silence():
        probe = incompat.Probe(linear(last), X, returns=returns, output=output, target=1)
        assert probe.values(ALL)[0] == pytest.approx(expected(X), rel=1e-12)
        slopes = [(expected(X + step) - expected(X - step)) / 2e-6 for step in 1e-6 * np.eye(4)]
        assert close(probe.explain("gradient").values, slopes, 1e-7)


@pytest.mark.parametrize(
    ("last", "expected"),
    [(nn.Sigmoid(), expit(X @ W)), (nn.Softmax(1), softmax(X @ W)), (nn.LogSoftmax(1), softmax(X @ W))],
    ids=["sigmoid", "softmax", "log-softmax"],
)
def test_a_networks_last_operation_settles_it_everywhere(last, expected):
    with silence():
        found = incompat.report(linear(last), X, target=2, **QUICK).data
    file = traced("model.pt", linear(last), X[None])
    for report in (found, run_report(file, saved("x.npy", X), "out", "--target", 2, "--samples", 32)):
        assert report["inputs"][0]["probability"] == pytest.approx(expected[2])
        assert not any("Warning" in notice for notice in report["inputs"][0]["notices"])


def entry_for(model, x=X, **options):
    return incompat.report(model, x, methods="occlusion", metrics="none", **QUICK, **options).data["inputs"][0]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda b: b @ W, softmax(X @ W)),
        (lambda b: 0.5 + b @ W / 20, softmax(X @ W / 20)),
        (lambda b: expit(b @ W), expit(X @ W)),
        (lambda b: expit(b @ W / 10 - 2), expit(X @ W / 10 - 2)),
    ],
    ids=["logits", "logits that start out from 0 to 1", "several labels", "several rare labels"],
)
def test_the_model_shows_whether_it_returns_logits(function, expected):
    with silence():
        assert entry_for(function, scores="deletion_auc")["probability"] == pytest.approx(expected.max())


@pytest.mark.parametrize(
    "model",
    [lambda b: 0.5 + np.tanh(b @ W) / 4, lambda b: 100 * softmax(b @ W, axis=1), linear(weights=W[:, :1])],
    ids=["bounded", "percentages", "a network's one output"],
)
def test_a_doubt_is_refused_only_where_a_probability_is_needed(model):
    for call in (
        lambda: entry_for(model, scores="deletion_auc"),
        lambda: incompat.evaluate(model, X, ALL, "insertion_auc"),
    ):
        with pytest.raises(incompat.InvalidInput, match=r"(?s)a probability is needed.*logits.*values"):
            call()
    with silence():
        assert entry_for(model, scores="deletion_auc:output=logit")["probability"] is None
        assert entry_for(model, scores="deletion_auc", returns="logits")["probability"] is not None


@pytest.mark.parametrize("function", [lambda b: b @ W[:, 0], lambda b: expit(b @ W[:, 0])], ids=["logit", "sigmoid"])
def test_the_log_odds_of_one_number(function):
    with silence():
        assert incompat.Probe(function, X, output="log_odds").value == pytest.approx(X @ W[:, 0])


@pytest.mark.parametrize(
    "model",
    [
        linear(nn.Sigmoid(), weights=W[:, :1]),
        linear(weights=W[:, :1]),
        lambda b: expit(b @ W[:, 0]),
        lambda b: b @ W[:, 0],
    ],
    ids=["sigmoid network", "logit network", "sigmoid function", "logit function"],
)
@pytest.mark.parametrize("targets", [[0, 1], [1, 0]], ids=str)
def test_the_labels_of_two_classes_need_returns_where_there_is_one_output(model, targets):
    with pytest.raises(incompat.InvalidInput, match="could be a class or a position"):
        entry_for(model, np.stack([X, -X]), target=targets, stack=True, scores="deletion_auc:output=logit")


def test_the_target_0_of_a_function_is_its_one_value():
    assert incompat.Probe(lambda b: b @ W[:, 0], X, target=0).value == pytest.approx(X @ W[:, 0])


@pytest.mark.parametrize(("returns", "last"), [("logits", nn.Identity()), ("probabilities", nn.Sigmoid())])
def test_one_output_stands_for_two_classes(returns, last):
    model, z = linear(last, weights=W[:, :1]), X @ W[:, 0]
    options = {"returns": returns, "labels": ["no", "yes"]}
    for target, sign in ((None, 1), (1, 1), ("yes", 1), (0, -1), ("no", -1)):
        with silence():
            probe = incompat.Probe(model, X, target=target, output="log_odds", **options)
            entry = incompat.report(model, X, target=target, **options, **QUICK).data["inputs"][0]
        assert close(probe.explain("gradient").values, sign * W[:, 0], 1e-9)
        assert (entry["label"], entry["probability"]) == ("yes" if sign > 0 else "no", pytest.approx(expit(sign * z)))
    curve = expit(np.cumsum([z, *(-X * W[:, 0])]))
    area = incompat.evaluate(model, X, [4, 3, 2, 1], "deletion_auc", returns=returns)["deletion_auc"]
    assert area == pytest.approx(np.trapezoid(curve, dx=1 / 4))


def test_one_number_of_unknown_kind_is_used_as_it_is_with_a_warning():
    with pytest.warns(UserWarning, match="returns one number"):
        area = incompat.evaluate(lambda b: b.sum(1), ALL, [4, 3, 2, 1], "deletion_auc")["deletion_auc"]
    assert area == 2


def test_a_regressor_has_no_softmax():
    model = LinearRegression().fit(ROWS, ROWS @ [[3.0, 100], [2, 100], [1, 100]])
    with silence():
        area = incompat.evaluate(model, np.ones(3), [3, 2, 1], "deletion_auc", target=0)["deletion_auc"]
        report = incompat.report(model, np.ones(3), target=0, **QUICK)
    assert area == pytest.approx(np.trapezoid([6, 3, 1, 0], dx=1 / 3))
    assert report.data["inputs"][0]["probability"] is None
    assert str(report).startswith("input: output 0")
    with pytest.warns(UserWarning, match="the largest is explained"):
        incompat.Probe(model, np.ones(3))


@pytest.mark.parametrize("names", [[0, 1, 2], [100, 7, 30], ["b", "a"]], ids=str)
def test_a_classifier_without_probabilities_is_explained_on_its_margins(names):
    model = LinearSVC().fit(ROWS, np.array(names)[CLASSES % len(names)])
    chosen = list(model.classes_).index(model.predict(ROWS[2:3])[0])
    weights = model.coef_[chosen] if len(names) > 2 else (2 * chosen - 1) * model.coef_[0]
    with silence():
        assert close(incompat.explain(model, ROWS[2], "occlusion").values, weights * ROWS[2], 1e-9)
    if len(names) > 2:
        with pytest.raises(incompat.InvalidInput, match="no quantity"):
            incompat.Probe(model.predict, ROWS[2])


def test_a_multi_label_estimator():
    model = MultiOutputClassifier(LogisticRegression()).fit(ROWS, ROWS > 0.5)
    with silence():
        found = incompat.Probe(model, ROWS[0], target=2, output="log_odds").values([1, 1, 1])[0]
    assert found == pytest.approx(logit(model.predict_proba(ROWS[:1])[2][0, 1]))


def test_probabilities_have_no_logit_and_zero_has_no_logarithm():
    forest = RandomForestClassifier(5, random_state=0).fit(ROWS, CLASSES)
    with pytest.raises(incompat.InvalidInput, match="log_odds"):
        incompat.Probe(forest, ROWS[0], output="logit")
    with pytest.warns(UserWarning, match="cut off"):
        assert np.isfinite(incompat.explain(forest, ROWS[0], "occlusion", output="log_odds").values).all()


def test_targets_by_label():
    model = LogisticRegression().fit(ROWS, np.array(["ant", "bee", "cow"])[CLASSES])
    for target in ("bee", "BEE", 1, 1.0, torch.tensor([1]), [[0, 1, 0]], [0, 1, 0], np.array(["bee"])):
        with silence():
            assert incompat.Probe(model, ROWS[0], target=target).target == 1
    for target in (pd.Series(["cow", "ant"], index=[7, 3]), ["cow", 0], np.eye(3)[[2, 0]]):
        inputs = incompat.report(model, ROWS[:2], target=target, **QUICK).data["inputs"]
        assert [entry["label"] for entry in inputs] == ["cow", "ant"]
    with pytest.raises(incompat.InvalidInput, match=r"no class 'dog'.*ant; bee; cow"):
        incompat.Probe(model, ROWS[0], target="dog")


def test_a_number_that_could_be_a_label_or_a_position_is_refused():
    model = LogisticRegression().fit(ROWS, np.array([1, 2, 30])[CLASSES])
    with pytest.raises(incompat.InvalidInput, match="'label:1' or 'position:1'"):
        incompat.Probe(model, ROWS[0], target=1)
    with silence():
        assert [incompat.Probe(model, ROWS[0], target=target).target for target in ("1", 30)] == [0, 2]


Pair = collections.namedtuple("Pair", ["features", "scores"])


@pytest.mark.parametrize(
    ("wrap", "name"),
    [(lambda a, b: (a, b), 1), (Pair, "scores"), (lambda a, b: {"features": a, "scores": b}, "scores")],
    ids=["tuple", "named tuple", "dict"],
)
def test_one_of_several_results(wrap, name):
    model = Function(lambda x: wrap(x, 3 * x))
    with pytest.raises(incompat.InvalidInput, match="Choose one with `result`"):
        incompat.explain(model, X, "gradient", target=0)
    with silence():
        assert close(incompat.explain(model, X, "gradient", target=0, result=name).values, [3, 0, 0, 0], 0)
    torch.jit.trace(model, torch.ones(1, 4), strict=False).save("model.pt")
    name = 1 if wrap is Pair else name  # a trace keeps no tuple's names
    assert close(
        run_explain("model.pt", saved("x.npy", X), "gradient", "--target", 0, "--result", name), [3, 0, 0, 0], 0
    )
    words = ("explain", "--model", "model.pt", "--input", "x.npy", "--method", "gradient", "--out", "a.npy")
    assert "Choose one with --result" in refusal(*words)
    assert "no result 'other'" in refusal(*words, "--result", "other")


@pytest.mark.parametrize("model", [lambda b: (b, b @ W), Function(lambda x: {"hidden": x, "out": x @ x.new_tensor(W)})])
def test_the_result_that_fits_the_labels_is_explained(model):
    with silence():
        assert incompat.Probe(model, X, labels=["a", "b", "c"], target="b").value == pytest.approx(X @ W[:, 1])


def test_a_predicted_label_beside_the_scores_is_passed_over():
    with silence():
        assert incompat.explain(lambda b: (b.argmax(1), 2 * b), X, "occlusion").values.tolist() == [0, 0, 4, 0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"returns": "scores"}, "not what a model returns"),
        ({"returns": "probabilities"}, "so they are no probabilities"),
        ({"returns": "values", "output": "log_odds"}, "values have no log_odds"),
        ({"result": "aux"}, "has one result"),
        ({"target": "cat"}, "has no labels"),
        ({"target": 0.5}, "whole number"),
    ],
)
def test_what_is_refused(options, cause):
    with pytest.raises(incompat.InvalidInput, match=cause):
        incompat.explain(linear(), X, **options)


def test_a_live_detr_is_read_as_a_detector():
    import transformers

    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"]
    )
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    torch.manual_seed(0)
    config = transformers.DetrConfig(backbone_config=backbone, num_queries=5, num_labels=6, **sizes)
    model, x = transformers.DetrForObjectDetection(config).eval(), torch.rand(3, 64, 64)
    found = model(x[None])
    confidence = found.logits[0].softmax(-1)[:, :-1].amax(1)
    entry = incompat.report(model, x, features="grid:2", **QUICK).data["inputs"][0]
    assert (entry["output"], entry["probability"]) == ("detection", pytest.approx(confidence.max().item(), rel=1e-4))
    assert np.mean(entry["box"][::2]) == pytest.approx(64 * found.pred_boxes[0, entry["target"], 0].item(), rel=1e-4)
