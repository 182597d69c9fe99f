"""A scikit-learn classifier on the row of its breast-cancer table that it is least sure of."""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

import incompat

table, labels = load_breast_cancer(return_X_y=True, as_frame=True)
table = (table - table.mean()) / table.std()  # so that the baseline 0 is the mean, and noise suits every column
model = LogisticRegression().fit(table, labels)
row = table.iloc[abs(model.decision_function(table)).argmin()]

report = incompat.report(model.predict_proba, row, out="table-report")
print(report.table()[["first", "second", "verdict", "relative_estimate"]])
