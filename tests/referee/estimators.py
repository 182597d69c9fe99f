"""The estimators and objectives of scikit-learn, XGBoost, LightGBM and CatBoost."""

CASES = {}  # by name, a function that makes a Case
