"""Backgrounds as SHAP holds them: a masker, or the weighted rows of `shap.kmeans`."""

from typing import Any

import numpy as np

from incompat._arrays import floats, is_instance
from incompat._errors import InvalidInput

#: Each row costs one pass for each mask.
_MOST_ROWS = 2000


def _repeats_for(weights: Any) -> Any:
    """The least whole numbers in proportion to the weights. Those of k-means are the sizes of its clusters."""
    shares = floats(weights, "the background's weights", 1)
    counts = np.arange(1, _MOST_ROWS + 1)[:, None] * (shares / shares.sum())
    are_whole = (np.abs(counts - counts.round()) < 1e-6).all(1) & (shares >= 0).all()
    if not are_whole.any():
        raise InvalidInput(
            f"the background has weights, which would take more than {_MOST_ROWS} repeated rows.",
            "Give a sample of the data as `background`, or the summary's `data` to weigh its rows alike.",
        )
    return counts[are_whole.argmax()].round().astype(int)


def rows_in_summary(given: Any) -> Any:
    """The rows of a summary, repeated by their weights and under their names. All else is returned as it is."""
    if is_instance(given, "shap.maskers", "Masker") and hasattr(given, "data"):
        rows, names = floats(given.data, "`background`"), getattr(given, "feature_names", None)
    elif all(hasattr(given, name) for name in ("data", "weights", "group_names")):
        rows = floats(given.data, "`background`")
        rows = np.repeat(rows.T if getattr(given, "transposed", False) else rows, _repeats_for(given.weights), 0)
        names = given.group_names
    else:
        return given
    # SHAP numbers the columns of an array.
    if names is None or len(names) != rows.shape[1] or all(str(name) == str(i) for i, name in enumerate(names)):
        return rows
    import pandas as pd

    return pd.DataFrame(rows, columns=list(names))
