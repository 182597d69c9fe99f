"""Estimators in scikit-learn's style, and plain boosters. None of their libraries is imported here."""

import copy
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from incompat import _core
from incompat._arrays import Floats, is_instance
from incompat._errors import InvalidInput

from . import _boosters
from ._adapter import Call, Info, Signature
from ._boosters import Scores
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


def _type_of(owner: Any) -> str:
    """scikit-learn's word for what an estimator does, such as "regressor" or "clusterer"."""
    if type(owner).__name__.endswith(("Regressor", "Ranker")):
        return "regressor"
    tags = getattr(owner, "__sklearn_tags__", None)
    try:
        return str(tags().estimator_type if tags else getattr(owner, "_estimator_type", ""))
    except AttributeError:  # an estimator that does not derive from scikit-learn's
        return str(getattr(owner, "_estimator_type", ""))


def _innermost(owner: Any) -> Any:
    """The estimator whose scores a pipeline, a search or another wrapper passes on."""
    if getattr(owner, "steps", None):
        return _innermost(owner.steps[-1][1])
    names = ("best_estimator_", "final_estimator_", "estimator_", "estimator")
    inner = next((one for name in names if (one := getattr(owner, name, None)) is not None), None)
    return owner if inner is None else _innermost(inner)


def _positions_predicted(owner: Any, classes: tuple[Any, ...], rows: Any) -> list[int] | None:
    """The position of the class that `predict` gives for each row; None if it gives anything else."""
    predicted = np.asarray(owner.predict(rows))
    if predicted.shape[1:] not in ((), (1,)):
        return None
    # CatBoost returns truth values as text.
    known = {key: i for i, one in enumerate(classes) for key in (one, str(one))}
    labels = predicted.ravel().tolist()
    return [known[label] for label in labels] if all(label in known for label in labels) else None


def _are_logits(margins: Floats, probabilities: Any) -> bool:
    """The comparison is relative, since only the tiny probabilities tell two links apart on a confident row."""
    if margins.ndim == 1:
        expected, probabilities = np.exp(-np.logaddexp(0, -margins)), probabilities[:, -1]
    else:
        expected = np.exp(margins - np.logaddexp.reduce(margins, 1, keepdims=True))
    least = float(np.finfo(np.result_type(probabilities, np.float32)).tiny)
    return expected.shape == probabilities.shape and np.allclose(expected, probabilities, rtol=1e-3, atol=least)


class _ProbabilityReader(ResultReader):
    """Reads `predict_proba`, which for several labels gives a list with two columns for each label."""

    def read(self, result: Any, count: int) -> Floats:
        if not self.wanted and isinstance(result, list) and all(np.shape(one) == (count, 2) for one in result):
            self.returns = "independent_probabilities"
            return np.stack([one[:, 1] for one in result], 1).astype(np.float64)
        rows = super().read(result, count)
        if (np.abs(rows - 0.5) > 0.51).any():
            raise InvalidInput(
                "`predict_proba` gives numbers outside 0 to 1, as a booster's does with an objective of your own.",
                "Give a function that returns the raw scores, and say what they are with `returns`.",
            )
        if not self.returns:
            # Several labels, or a model for each class alone, give probabilities that need not sum to 1.
            are_exclusive = rows.ndim != 2 or rows.shape[1] == 1 or np.allclose(rows.sum(1), 1, atol=1e-4)
            self.returns = "probabilities" if are_exclusive else "independent_probabilities"
        return rows


def _require_probabilities(owner: Any) -> None:
    if is_instance(owner, "xgboost", "XGBModel") and owner.objective == "binary:logitraw":
        raise InvalidInput(
            "with binary:logitraw, XGBoost's `predict_proba` gives no probabilities.", "Pass `model.get_booster()`."
        )


def _margins(owner: Any, classes: tuple[Any, ...], is_named: bool, reader: ResultReader) -> Scores:
    if len(classes) > 2 and getattr(_innermost(owner), "decision_function_shape", None) == "ovo":
        if is_named:
            return Scores(owner.decision_function, "values")  # one for each pair of classes
        # The setting changes only the shape of the result, so a copy gives each class's own score without a new fit.
        owner = copy.deepcopy(owner)
        _innermost(owner).decision_function_shape = "ovr"
    if not hasattr(owner, "predict_proba"):
        if len(classes) == 2 and not is_named:
            return Scores(lambda rows: _boosters.for_both_classes(owner.decision_function(rows)), "values", classes)
        return Scores(owner.decision_function, "values", classes if len(classes) > 2 else ())

    def margins(rows: Any) -> Any:
        """Whether they are logits depends on the loss, so the first call compares them with the probabilities."""
        found = owner.decision_function(rows)
        if not reader.returns:
            are_logits = _are_logits(np.asarray(found, float), np.asarray(owner.predict_proba(rows)))
            reader.returns = "logits" if are_logits else "values"
        return found

    return Scores(margins, None, classes if len(classes) > 2 else ())


def _predictions(owner: Any, classes: tuple[Any, ...], is_named: bool, are_values: bool) -> Scores:
    kind = _type_of(owner)
    if are_values or kind == "regressor":
        return Scores(owner.predict, "values")
    if classes and not is_named:

        def is_each_class(rows: Any) -> Floats:
            positions = _positions_predicted(owner, classes, rows)
            if positions is None:
                raise InvalidInput("`predict` does not give one of `classes_` for each row.", "Give a function.")
            return np.eye(len(classes))[positions]

        return Scores(is_each_class, "probabilities", classes)
    # Between two classes the number is a step from one to the other, which is a quantity.
    if len(classes) > 2 or kind in ("clusterer", "density_estimator"):
        raise InvalidInput(
            f"`predict` gives the number of a {'class' if classes else 'cluster'}, which is no quantity.",
            f"Pass {'the estimator itself' if classes else 'a function with a score for each cluster'}, "
            'or returns="values" if the numbers are ordered.',
        )
    return Scores(owner.predict, "values" if classes else None)


class Estimator(Function):
    """One of an estimator's methods."""

    usual_batch = 8192  # a pipeline's overhead for one call costs as much as a few thousand rows

    def signature(self) -> Signature:
        return Signature([])

    def call_for(self, batch: Floats) -> Call:
        """An estimator that was fitted to a data frame gets one, unless the array holds codes of its categories."""
        columns = self.info.columns
        if columns is None or self.info.has_categories or batch.shape[1:] != (len(columns),):
            return super().call_for(batch)
        import pandas as pd

        return Call([pd.DataFrame(batch.astype(self.dtype, copy=False), columns=columns)])

    def on_tensors(self, like: Any) -> None:
        return None


def from_method(method: Any, runtime: _core.RuntimeOptions, is_named: bool, are_values: bool) -> Estimator:
    """`is_named` says that the method itself was given as the model, so that its result must keep its shape.
    `are_values` says that the user has declared the result to be a quantity."""
    owner, name = method.__self__, method.__name__
    known = getattr(owner, "classes_", None)
    has_several_labels = known is not None and any(np.ndim(one) > 0 for one in known)
    classes = () if known is None or has_several_labels else tuple(known)
    notices: list[_core.Notice] = []
    reader = (_ProbabilityReader if name == "predict_proba" else ResultReader)(
        notices, runtime.result, runtime.detector
    )
    predict: Callable[[Any], list[int] | None] | None = None
    if (scores := _boosters.scores_of(owner)) is None:
        if name == "predict_proba":
            _require_probabilities(_innermost(owner))
            scores = Scores(method, None if has_several_labels else "probabilities", classes)
        elif name == "predict_log_proba":
            scores = Scores(method, "logits", classes)
        elif name == "decision_function":
            scores = _margins(owner, classes, is_named, reader)
        else:
            scores = _predictions(owner, classes, is_named, are_values) if name == "predict" else Scores(method, None)
        if scores.classes and hasattr(owner, "predict"):
            predict = partial(_positions_predicted, owner, classes)
    description: Json = {"output": scores.kind, "labels": list(scores.classes) or None}
    info = Info(
        name_of(method),
        "cpu",
        "fp64",
        description,
        columns=_columns_of(owner),
        has_categories=_boosters.has_categories(getattr(owner, "best_estimator_", owner)),
        predict=predict,
        is_plain_function=True,
        notices=notices,
    )
    return Estimator(scores.function, info, reader)
