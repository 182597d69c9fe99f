"""Estimators in scikit-learn's style, and the boosters of XGBoost and LightGBM. None of those is imported here."""

from __future__ import annotations

import json
import re
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, is_instance

from ._adapter import Call, Function, Signature

#: In the order of preference. A predicted label is a name, whose number means nothing.
METHODS = ("predict_proba", "decision_function", "inplace_predict", "predict")

#: One call costs a pipeline as much as a few thousand rows do.
_USUAL_BATCH = 8192


def method_of(model: Any) -> Any:
    return next((getattr(model, name) for name in METHODS if hasattr(model, name)), None)


def is_method(function: Any) -> bool:
    return getattr(function, "__name__", "") in (*METHODS, "predict_log_proba") and hasattr(function, "__self__")


def _columns_of(owner: Any) -> list[Any] | None:
    """Without the names that a library makes up for an array's columns."""
    for attribute in ("feature_names_in_", "feature_names_", "feature_names", "feature_name"):
        names = getattr(owner, attribute, None)
        names = names() if callable(names) else names
        if names is not None and len(names) > 0:
            are_made_up = all(re.fullmatch(rf"(Column_)?{i}", str(name)) for i, name in enumerate(names))
            return None if are_made_up else list(names)
    return None


def _objective_of(owner: Any) -> str:
    if is_instance(owner, "xgboost", "Booster"):
        return str(json.loads(owner.save_config())["learner"]["objective"]["name"])
    return str(owner.params.get("objective") or "regression") if is_instance(owner, "lightgbm", "Booster") else ""


def _is_regressor(owner: Any) -> bool:
    tags = getattr(owner, "__sklearn_tags__", None)
    try:
        kind = tags().estimator_type if tags else getattr(owner, "_estimator_type", "")
    except AttributeError:  # an estimator that does not derive from scikit-learn's
        kind = getattr(owner, "_estimator_type", "")
    return kind == "regressor" or type(owner).__name__.endswith("Regressor")


class Estimator(Function):
    """One of an estimator's methods. `was_chosen` is false if the user named it."""

    usual_batch = _USUAL_BATCH

    def __init__(self, method: Any, was_chosen: bool) -> None:
        super().__init__(method)
        owner, self.method = method.__self__, method.__name__
        self.columns = _columns_of(owner)
        classes = getattr(owner, "classes_", None)
        classes = [] if classes is None else list(classes)
        self.has_several_labels = any(np.ndim(one) > 0 for one in classes)
        labels = None if self.has_several_labels or not classes else classes
        # Only we choose to give a binary margin a column for each class, as the probabilities have.
        self.mirrors = was_chosen and self.method == "decision_function" and len(classes) == 2
        self.description = {"output": self._kind_of(owner, bool(classes))}
        if self.method != "predict" and (self.method != "decision_function" or self.mirrors or len(classes) > 2):
            self.description["labels"] = labels
        if self.method == "predict" and classes:
            text = "`predict` gives a class, and its number is explained as if it were a quantity."
            self.notices.append(_core.Notice(f"{text} Pass the estimator itself, or its scores.", True))

    def _kind_of(self, owner: Any, classifies: bool) -> str | None:
        if self.method == "predict_proba":
            return None if self.has_several_labels else "probabilities"
        if self.method == "predict_log_proba":
            return "logits"
        if self.method == "decision_function":
            # Whether margins are logits depends on the loss, which only a classifier with probabilities may have.
            return None if hasattr(owner, "predict_proba") else "values"
        objective = _objective_of(owner)
        if re.fullmatch("binary(:logistic)?|reg:logistic|multi:softprob|multiclass(ova)?|cross_entropy", objective):
            return "probabilities"
        is_quantity = re.match("reg|count|poisson|huber|quantile|gamma|tweedie", objective) or _is_regressor(owner)
        return "values" if is_quantity or classifies else None

    def signature(self) -> Signature:
        return Signature([])

    def call_for(self, batch: Floats) -> Call:
        """An estimator that was fitted to a data frame wants one."""
        if self.pack is not None or self.columns is None or batch.shape[1:] != (len(self.columns),):
            return super().call_for(batch)
        import pandas as pd

        return Call([pd.DataFrame(batch.astype(self.dtype, copy=False), columns=self.columns)])

    def batch_from(self, result: Any, count: int) -> Floats:
        is_binary = isinstance(result, list) and all(np.shape(one) == (count, 2) for one in result)
        if self.method == "predict_proba" and is_binary and not self.result:
            self.returns = "independent_probabilities"
            return np.stack([one[:, 1] for one in result], 1).astype(np.float64)
        if self.method == "predict_proba":
            self.returns = "probabilities"
        scores = super().batch_from(result, count)
        return np.stack([-scores, scores], 1) if self.mirrors and scores.ndim == 1 else scores
