"""Checking and standardizing a matrix of features."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, validate_data

from .._typing import Matrix


def checked_matrix(estimator: Any, X: Matrix, *, reset: bool = False) -> np.ndarray:
    """As ``validate_data``, which spends longer on a wide table than measuring an image takes."""
    if not isinstance(X, pd.DataFrame):
        return validate_data(estimator, X, dtype=np.float64, reset=reset)
    validate_data(estimator, X, skip_check_array=True, reset=reset)
    values = X.to_numpy(na_value=np.nan)
    return check_array(values, dtype=np.float64, estimator=estimator, input_name="X")


def mean_and_scale(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and scale of ``StandardScaler``, which takes several times as long to find them."""
    mean = X.mean(axis=0)
    centred = X - mean
    scale = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(X))
    is_rounding = scale <= len(X) * np.finfo(float).eps * np.abs(mean)
    return mean, np.where(is_rounding, 1, scale)


def standardized(X: np.ndarray, mean: np.ndarray, scale: np.ndarray, limit: float) -> np.ndarray:
    """In standard deviations, of which no value has more than ``limit``."""
    standard = X - mean
    standard /= scale
    return standard.clip(-limit, limit, out=standard)
