"""Checking a matrix of features."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, validate_data


def checked_matrix(estimator: Any, X: Any, *, reset: bool = False) -> np.ndarray:
    """As ``validate_data``, which spends longer on a wide table than measuring an image takes."""
    if not isinstance(X, pd.DataFrame):
        return validate_data(estimator, X, dtype=np.float64, reset=reset)
    validate_data(estimator, X, skip_check_array=True, reset=reset)
    values = X.to_numpy(na_value=np.nan)
    return check_array(values, dtype=np.float64, estimator=estimator, input_name="X")
