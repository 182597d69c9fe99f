"""The plain boosters of XGBoost, LightGBM and CatBoost, whose objective says what their numbers are."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from incompat._arrays import is_instance

_TWO_CLASSES = (0, 1)


@dataclass
class Scores:
    """A function from rows to scores, with the kind of those and the classes that they are about."""

    function: Callable[[Any], Any]
    kind: str | None
    classes: tuple[Any, ...] = ()


def for_both_classes(margins: Any) -> Any:
    """Gives a binary classifier's margin a column for each class, as its probabilities would have."""
    margins = np.asarray(margins)
    return np.stack([-margins, margins], 1) if margins.ndim == 1 else margins


def _of_xgboost(booster: Any) -> Scores:
    learner = json.loads(booster.save_config())["learner"]
    objective = learner["objective"]["name"]
    has_one_target = int(learner["learner_model_param"].get("num_target", 1)) == 1
    # These two objectives predict a class's number, which is no quantity.
    wants_margins = objective in ("multi:softmax", "binary:hinge")

    def predict(rows: Any) -> Any:
        if learner["gradient_booster"]["name"] != "gblinear":
            return booster.inplace_predict(rows, predict_type="margin" if wants_margins else "value")
        # A linear booster cannot predict in place.
        return booster.predict(sys.modules["xgboost"].DMatrix(rows), output_margin=wants_margins)

    if objective == "binary:hinge" and has_one_target:
        return Scores(lambda rows: for_both_classes(predict(rows)), "values", _TWO_CLASSES)
    kind = {
        "binary:logistic": "probabilities",
        "reg:logistic": "probabilities",
        "multi:softprob": "probabilities",
        "binary:logitraw": "logits",
        "multi:softmax": "logits",
    }.get(objective, "values")
    if kind != "values" and not has_one_target:
        return Scores(predict, f"independent_{kind}")
    return Scores(predict, kind, _TWO_CLASSES if objective.startswith("binary") and has_one_target else ())


def _of_lightgbm(booster: Any) -> Scores:
    # An objective has many aliases in `params`, and one name here. A user's own objective has none.
    objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
    if objective in ("binary", "cross_entropy"):
        return Scores(booster.predict, "probabilities", _TWO_CLASSES)
    kinds = {"multiclass": "probabilities", "multiclassova": "independent_probabilities", "custom": None}
    return Scores(booster.predict, kinds.get(objective, "values"))


def _of_catboost(booster: Any) -> Scores:
    loss = str(booster.get_all_params().get("loss_function", "")).partition(":")[0]
    classes = tuple(booster.classes_)
    if loss in ("Logloss", "CrossEntropy", "Focal"):
        return Scores(booster.predict, "logits", classes or _TWO_CLASSES)
    if loss in ("MultiClass", "MultiClassOneVsAll"):
        return Scores(booster.predict, "logits" if loss == "MultiClass" else "independent_logits", classes)
    if loss in ("MultiLogloss", "MultiCrossEntropy"):
        return Scores(booster.predict, "independent_logits")
    return Scores(booster.predict, None if loss.startswith("PythonUserDefined") else "values")


def scores_of(model: Any) -> Scores | None:
    """The scores of a plain booster; None for any other model, such as its wrapper in scikit-learn's style."""
    if is_instance(model, "xgboost", "Booster"):
        return _of_xgboost(model)
    if is_instance(model, "lightgbm", "Booster"):
        return _of_lightgbm(model)
    is_wrapper = any(is_instance(model, "catboost", name) for name in ("CatBoostClassifier", "CatBoostRegressor"))
    return _of_catboost(model) if is_instance(model, "catboost", "CatBoost") and not is_wrapper else None


def has_categories(model: Any) -> bool:
    """Whether it was fitted to a frame's categories. It reads the numbers of an array as their positions."""
    if is_instance(model, "xgboost", "XGBModel"):
        model = model.get_booster() if model.__sklearn_is_fitted__() else None
    if is_instance(model, "xgboost", "Booster"):
        return "c" in (model.feature_types or ())
    return bool(getattr(getattr(model, "booster_", model), "pandas_categorical", None))
