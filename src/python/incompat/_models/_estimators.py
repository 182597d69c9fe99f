"""Estimators in scikit-learn's style, and the boosters of XGBoost and LightGBM. None of those is imported here."""

import json
import re
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, is_instance

from ._adapter import Call, Info, Signature
from ._function import Function, name_of
from ._metadata import Json
from ._outputs import ResultReader

#: These are in order of preference. `predict` is last, since the number of a predicted class means nothing.
METHODS = ("predict_proba", "decision_function", "inplace_predict", "predict")


def method_of(model: Any) -> Any:
    return next((getattr(model, name) for name in METHODS if hasattr(model, name)), None)


def is_method(function: Any) -> bool:
    return getattr(function, "__name__", "") in (*METHODS, "predict_log_proba") and hasattr(function, "__self__")


def _columns_of(owner: Any) -> list[Any] | None:
    """Returns the names of the fitted columns, or None if the library made them up for an array."""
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


def _kind_of_output(owner: Any, method: str, classifies: bool, has_several_labels: bool) -> str | None:
    if method == "predict_proba":
        return None if has_several_labels else "probabilities"
    if method == "predict_log_proba":
        return "logits"
    if method == "decision_function":
        # Whether margins are logits depends on the loss, which only a classifier with probabilities may have.
        return None if hasattr(owner, "predict_proba") else "values"
    objective = _objective_of(owner)
    if re.fullmatch("binary(:logistic)?|reg:logistic|multi:softprob|multiclass(ova)?|cross_entropy", objective):
        return "probabilities"
    is_quantity = re.match("reg|count|poisson|huber|quantile|gamma|tweedie", objective) or _is_regressor(owner)
    return "values" if is_quantity or classifies else None


class _ProbabilityReader(ResultReader):
    """Reads `predict_proba`, which for several labels gives a list with two columns for each label."""

    def read(self, result: Any, count: int) -> Floats:
        if not self.wanted and isinstance(result, list) and all(np.shape(one) == (count, 2) for one in result):
            self.returns = "independent_probabilities"
            return np.stack([one[:, 1] for one in result], 1).astype(np.float64)
        self.returns = "probabilities"
        return super().read(result, count)


class _BinaryMarginReader(ResultReader):
    """Gives a binary classifier's margin a column for each class, as its probabilities would have."""

    def read(self, result: Any, count: int) -> Floats:
        scores = super().read(result, count)
        return np.stack([-scores, scores], 1) if scores.ndim == 1 else scores


class Estimator(Function):
    """One of an estimator's methods."""

    usual_batch = 8192  # a pipeline's overhead for one call costs as much as a few thousand rows

    def signature(self) -> Signature:
        return Signature([])

    def call_for(self, batch: Floats) -> Call:
        """An estimator that was fitted to a data frame gets one."""
        columns = self.info.columns
        if columns is None or batch.shape[1:] != (len(columns),):
            return super().call_for(batch)
        import pandas as pd

        return Call([pd.DataFrame(batch.astype(self.dtype, copy=False), columns=columns)])

    def on_tensors(self, like: Any) -> None:
        return None


def from_method(method: Any, runtime: _core.RuntimeOptions, named_by_user: bool) -> Estimator:
    """`named_by_user` says that the method itself was given as the model, so that its result must keep its shape."""
    owner, name = method.__self__, method.__name__
    classes = getattr(owner, "classes_", None)
    classes = [] if classes is None else list(classes)
    has_several_labels = any(np.ndim(one) > 0 for one in classes)
    widens_margin = not named_by_user and name == "decision_function" and len(classes) == 2
    description: Json = {"output": _kind_of_output(owner, name, bool(classes), has_several_labels)}
    if name != "predict" and (name != "decision_function" or widens_margin or len(classes) > 2):
        description["labels"] = None if has_several_labels or not classes else classes
    info = Info(name_of(method), "cpu", "fp64", description, columns=_columns_of(owner), is_plain_function=True)
    if name == "predict" and classes:
        text = "`predict` gives a class, and its number is explained as if it were a quantity."
        info.notices.append(_core.Notice(f"{text} Pass the estimator itself, or its scores.", True))
    reader = _ProbabilityReader if name == "predict_proba" else _BinaryMarginReader if widens_margin else ResultReader
    return Estimator(method, info, reader(info.notices, runtime.result, runtime.detector))
