"""A scikit-learn classifier on one row of its breast-cancer table."""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import incompat

table, labels = load_breast_cancer(return_X_y=True, as_frame=True)
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(table, labels)

report = incompat.report(model.predict_proba, table.iloc[0], baseline=table.mean(), out="table-report")
print(report.table()[["first", "second", "verdict", "relative_estimate"]])
