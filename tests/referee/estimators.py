"""The estimators and objectives of scikit-learn, XGBoost, LightGBM and CatBoost."""

from functools import partial

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
import xgboost
from scipy.special import expit, softmax
from sklearn import (
    calibration,
    cluster,
    discriminant_analysis,
    ensemble,
    linear_model,
    model_selection,
    multiclass,
    naive_bayes,
    neighbors,
    neural_network,
    svm,
    tree,
)
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from . import Case

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(120, 3)), columns=["a", "b", "c"], index=RNG.permutation(120) + 500)
GRADED = NUMBERS.assign(c=pd.Categorical(np.where(NUMBERS.c > 0.5, 2, np.where(NUMBERS.c > -0.5, 1, 3))))
MIXED = NUMBERS.assign(c=np.where(NUMBERS.c > 0, "town", "country"))
THREE = NUMBERS.to_numpy().argmax(1)
TWO = (NUMBERS.sum(axis=1) > 0).to_numpy(int)
AMOUNT = np.exp(NUMBERS.to_numpy() @ [0.5, 0.2, -0.4])
TAGS = (NUMBERS > 0).to_numpy(int)
WORDS = np.array(["oak", "ash", "elm"])[THREE]
ROW = int(np.flatnonzero((THREE == 2) & (TWO == 1) & (NUMBERS.c > 0.5))[0])

FORMS = {
    "frame": lambda frame: frame,
    "array": lambda frame: frame.to_numpy(),
    "sparse": lambda frame: scipy.sparse.csr_matrix(frame.to_numpy()),
    "polars": pl.from_pandas,
    "unnamed": lambda frame: frame.set_axis(range(3), axis=1),
}


def case(model, scores, target=None, table=NUMBERS, form="frame", row=ROW, is_usual=True, **options):
    """`scores` is the user's own call. The mask takes the first and the last column from another row."""
    convert = FORMS[form]
    x, other = table.iloc[[row]], table.iloc[[int(NUMBERS.c.argmin())]]
    outputs, masked = (np.ravel(scores(convert(rows))) for rows in (x, other.assign(b=x.b.to_numpy())))
    target = int(outputs.argmax()) if target is None else target
    column = min(target, len(outputs) - 1)
    options["background"] = convert(other)
    return Case(model, convert(x), target, outputs[column], options, ([0, 1, 0], masked[column]), is_usual)


def classifier(make, labels=WORDS, table=NUMBERS, form="frame", **more):
    model = make().fit(FORMS[form](table), labels)
    row = FORMS[form](table.iloc[[more.get("row", ROW)]])
    target = list(model.classes_).index(np.ravel(model.predict(row))[0])

    def scores(rows):
        if hasattr(model, "predict_proba"):
            return model.predict_proba(rows)
        if not hasattr(model, "decision_function"):
            return 1.0 * (model.predict(rows) == model.classes_)
        margins = model.decision_function(rows)
        return [-margins, margins] if margins.ndim == 1 else margins

    return case(model, scores, target, table, form, **more)


def regressor(make, labels=AMOUNT, table=NUMBERS, form="frame"):
    model = make().fit(FORMS[form](table), labels)
    return case(model, model.predict, 0, table, form)


def encoded(last):
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["c"]), remainder=StandardScaler()), last)


def one_against_one(wrap):
    """Each class's own score is that of the same machine, asked for one against the rest."""
    model, twin = (wrap(svm.SVC(decision_function_shape=shape)).fit(NUMBERS, WORDS) for shape in ("ovo", "ovr"))
    return case(model, twin.decision_function, list(model.classes_).index(model.predict(NUMBERS)[ROW]))


def under_a_threshold(make, form="frame"):
    """The row's likelier class is 0, and the classifier says 1."""
    chances = make().fit(NUMBERS, TWO).predict_proba(NUMBERS)[:, 1]
    row = int(np.abs(chances - 0.3).argmin())
    tuned = partial(model_selection.FixedThresholdClassifier, make(), threshold=0.1, response_method="predict_proba")
    found = classifier(tuned, TWO, form=form, row=row)
    assert (found.target, found.value < 0.5) == (1, True)
    return found


def margins_as_probabilities(make):
    model = make().fit(NUMBERS, WORDS)
    return case(model.decision_function, model.predict_proba, output="probability")


def clusters():
    model = cluster.KMeans(3, n_init=1, random_state=0).fit(NUMBERS)
    return case(model, lambda rows: -model.transform(rows), is_usual=False)


def outliers(make):
    model = make().fit(NUMBERS)
    return case(model, model.decision_function)


def of_xgboost(objective, labels, link=None, target=None, table=NUMBERS, **parameters):
    """With a link, the probability is asked for, and is that function of the margin."""
    matrix = partial(xgboost.DMatrix, enable_categorical=True)
    model = xgboost.train({"objective": objective, "nthread": 1, **parameters}, matrix(table, labels), 4)
    if link is None:
        return case(model, lambda rows: model.predict(matrix(rows)), target, table)
    margins = partial(model.predict, output_margin=True)
    return case(model, lambda rows: link(margins(matrix(rows))), target, table, output="probability")


def hinge():
    model = xgboost.train({"objective": "binary:hinge"}, xgboost.DMatrix(NUMBERS, TWO), 4)
    return case(model, lambda rows: model.predict(xgboost.DMatrix(rows), output_margin=True) * [[-1], [1]])


def of_lightgbm(objective, labels, target=None, table=NUMBERS, output="", **parameters):
    settings = {"objective": objective, "verbose": -1, "min_data_in_leaf": 5, "num_threads": 1, **parameters}
    trained = lightgbm.train(settings, lightgbm.Dataset(table, labels), 4)
    model = lightgbm.Booster(model_str=trained.model_to_string())
    return case(model, model.predict, target, table, output=output)


CAT = {"iterations": 4, "verbose": 0, "allow_writing_files": False, "thread_count": 1, "depth": 3}


def of_catboost(loss, labels, link=None, target=None):
    model = catboost.CatBoost({"loss_function": loss, **CAT}).fit(NUMBERS, labels)
    if link is None:
        return case(model, model.predict, target)
    return case(model, lambda rows: link(model.predict(rows)), target, output="probability")


LOGISTIC = linear_model.LogisticRegression
FOREST = partial(ensemble.RandomForestClassifier, 5, random_state=0)
XGB = partial(xgboost.XGBClassifier, n_estimators=4, n_jobs=1, enable_categorical=True)
LGBM = partial(lightgbm.LGBMClassifier, n_estimators=4, verbose=-1, min_child_samples=5, n_jobs=1)
MEMBERS = [("linear", LOGISTIC()), ("forest", FOREST())]

CLASSIFIERS = {
    "logistic": LOGISTIC,
    "ridge": linear_model.RidgeClassifier,
    "sgd": partial(linear_model.SGDClassifier, random_state=0),
    "sgd huber": partial(linear_model.SGDClassifier, loss="modified_huber", random_state=0),
    "linear svc": svm.LinearSVC,
    "svc": svm.SVC,
    "calibrated svc": lambda: calibration.CalibratedClassifierCV(svm.SVC(), cv=2),
    "tree": partial(tree.DecisionTreeClassifier, max_depth=3, random_state=0),
    "forest": FOREST,
    "gradient boosting": partial(ensemble.GradientBoostingClassifier, n_estimators=4),
    "histogram boosting": partial(ensemble.HistGradientBoostingClassifier, max_iter=4),
    "adaboost": partial(ensemble.AdaBoostClassifier, n_estimators=4),
    "bagging": partial(ensemble.BaggingClassifier, n_estimators=3, random_state=0),
    "hard vote": partial(ensemble.VotingClassifier, MEMBERS),
    "soft vote": partial(ensemble.VotingClassifier, MEMBERS, voting="soft"),
    "stacking": partial(ensemble.StackingClassifier, MEMBERS, cv=2),
    "neighbours": neighbors.KNeighborsClassifier,
    "naive bayes": naive_bayes.GaussianNB,
    "lda": discriminant_analysis.LinearDiscriminantAnalysis,
    "qda": discriminant_analysis.QuadraticDiscriminantAnalysis,
    "mlp": partial(neural_network.MLPClassifier, 4, solver="lbfgs", tol=0.1, random_state=0),
    "one against the rest": lambda: multiclass.OneVsRestClassifier(LOGISTIC()),
    "one against one": lambda: multiclass.OneVsOneClassifier(svm.LinearSVC()),
    "output codes": lambda: multiclass.OutputCodeClassifier(LOGISTIC(), random_state=0),
    "search": lambda: model_selection.GridSearchCV(LOGISTIC(), {"C": [1]}, cv=2),
    "scaled": lambda: make_pipeline(StandardScaler(), LOGISTIC()),
    "LGBMClassifier": LGBM,
    "CatBoostClassifier": partial(catboost.CatBoostClassifier, **CAT),
}
REGRESSORS = {
    "least squares": linear_model.LinearRegression,
    "poisson": linear_model.PoissonRegressor,
    "svr": svm.SVR,
    "regression forest": partial(ensemble.RandomForestRegressor, 5, random_state=0),
    "XGBRegressor": partial(xgboost.XGBRegressor, n_estimators=4, objective="reg:gamma"),
    "LGBMRegressor": partial(lightgbm.LGBMRegressor, n_estimators=4, verbose=-1, objective="tweedie"),
    "CatBoostRegressor": partial(catboost.CatBoostRegressor, loss_function="Poisson", **CAT),
}
ON_CATEGORIES = {
    "XGBClassifier": XGB,
    "LGBMClassifier": LGBM,
    "CatBoostClassifier": partial(catboost.CatBoostClassifier, cat_features=[2], **CAT),
    "histogram boosting": CLASSIFIERS["histogram boosting"],
}

CASES = {  # by name, a function that makes a Case
    **{f"{name}, three classes": partial(classifier, make) for name, make in CLASSIFIERS.items()},
    **{f"{name}, two classes": partial(classifier, make, TWO, form="array") for name, make in CLASSIFIERS.items()},
    **{name: partial(regressor, make) for name, make in REGRESSORS.items()},
    **{
        f"{name}, numbered categories, {form}": partial(classifier, make, THREE, GRADED, form)
        for name, make in ON_CATEGORIES.items()
        for form in ("frame", "unnamed")
    },
    **{
        f"{name}, {form}": partial(classifier, make, THREE, form=form)
        for name, make in {"logistic": LOGISTIC, "forest": FOREST, "XGBClassifier": XGB, "LGBMClassifier": LGBM}.items()
        for form in ("sparse", "polars")
    },
    **{
        f"encoders, {form}": partial(classifier, lambda: encoded(LOGISTIC()), table=MIXED, form=form)
        for form in ("frame", "polars")
    },
    **{f"threshold, {form}": partial(under_a_threshold, LOGISTIC, form) for form in ("frame", "array", "sparse")},
    "svc in pairs": partial(one_against_one, lambda model: model),
    "svc in pairs, in a search": partial(
        one_against_one, lambda model: model_selection.GridSearchCV(make_pipeline(StandardScaler(), model), {}, cv=2)
    ),
    "logistic margins": partial(margins_as_probabilities, LOGISTIC),
    "k-means": clusters,
    "isolation forest": partial(outliers, partial(ensemble.IsolationForest, n_estimators=5, random_state=0)),
    "XGBClassifier multi:softmax": partial(classifier, partial(XGB, objective="multi:softmax"), THREE),
    "LGBMClassifier multiclassova": partial(classifier, partial(LGBM, objective="multiclassova")),
    "CatBoostClassifier on truth values": partial(classifier, CLASSIFIERS["CatBoostClassifier"], TWO == 1),
    **{
        f"xgboost {objective}": partial(of_xgboost, objective, labels)
        for objective, labels in [
            ("reg:squarederror", AMOUNT),
            ("reg:gamma", AMOUNT),
            ("count:poisson", THREE),
            ("survival:cox", AMOUNT),
            ("rank:pairwise", THREE),
        ]
    },
    "xgboost binary:logistic": partial(of_xgboost, "binary:logistic", TWO, expit, 1),
    "xgboost binary:logistic, categories": partial(of_xgboost, "binary:logistic", TWO, expit, 1, GRADED),
    "xgboost binary:logistic, linear": partial(of_xgboost, "binary:logistic", TWO, expit, 1, booster="gblinear"),
    "xgboost binary:logistic, tags": partial(of_xgboost, "binary:logistic", TAGS, expit),
    "xgboost binary:logitraw": partial(of_xgboost, "binary:logitraw", TWO, expit, 1),
    "xgboost binary:logitraw, tags": partial(of_xgboost, "binary:logitraw", TAGS, expit),
    "xgboost binary:hinge": hinge,
    "xgboost multi:softmax": partial(of_xgboost, "multi:softmax", THREE, softmax, num_class=3),
    "xgboost multi:softprob": partial(of_xgboost, "multi:softprob", THREE, softmax, num_class=3),
    **{f"lightgbm {name}": partial(of_lightgbm, name, AMOUNT) for name in ("l2", "mae", "fair", "mape", "poisson")},
    **{
        f"lightgbm {name}": partial(of_lightgbm, name, TWO, 1, output="probability")
        for name in ("binary", "xentropy", "cross_entropy")
    },
    **{
        f"lightgbm {name}": partial(of_lightgbm, name, THREE, output="probability", num_class=3)
        for name in ("multiclass", "softmax", "multiclassova", "ovr")
    },
    "lightgbm xentlambda": partial(of_lightgbm, "xentlambda", TWO),
    "lightgbm binary, categories": partial(of_lightgbm, "binary", TWO, 1, GRADED),
    "catboost RMSE": partial(of_catboost, "RMSE", AMOUNT),
    "catboost Quantile": partial(of_catboost, "Quantile:alpha=0.7", AMOUNT),
    "catboost Logloss": partial(of_catboost, "Logloss", TWO, expit, 1),
    "catboost CrossEntropy": partial(of_catboost, "CrossEntropy", 0.1 + 0.8 * TWO, expit, 1),
    "catboost MultiClass": partial(of_catboost, "MultiClass", WORDS, softmax),
    "catboost MultiClassOneVsAll": partial(of_catboost, "MultiClassOneVsAll", WORDS, expit),
    "catboost MultiLogloss": partial(of_catboost, "MultiLogloss", TAGS, expit),
}
