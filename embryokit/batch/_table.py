"""The columns in which grades are written."""

import numpy as np
import pandas as pd


def grade_table(probabilities: np.ndarray, classes: np.ndarray) -> pd.DataFrame:
    """The likeliest class as ``grade``, and a column ``p_<class>`` for each class."""
    labels = pd.Series(classes).convert_dtypes()
    table = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in labels])
    table.insert(0, "grade", labels.array[probabilities.argmax(axis=1)])
    return table
