"""Boosted trees in a pipeline, on a data frame with text and missing values: scikit-learn's diabetes data."""

from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import incompat

table, progress = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
table["sex"] = table["sex"].map({1: "group 1", 2: "group 2"})
table.loc[::5, "s6"] = None  # as if every fifth blood sugar had not been measured
outcome = (progress > progress.median()).map({False: "slow", True: "fast"})

encoder = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
model = make_pipeline(encoder, HistGradientBoostingClassifier(max_iter=40, random_state=0)).fit(table, outcome)

background = table.sample(20, random_state=0)
report = incompat.report(model, table.iloc[0], background=background, target="fast", out="table-report")
print(report)
