"""Scores of predicted grades that scikit-learn lacks.

Each takes a matrix of sample weights too, which scores all the resamples of a bootstrap at once.
"""

from collections.abc import Sequence, Sized
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from .._arithmetic import safe_divide

# Values that span more steps than this are no scale of consecutive grades.
_MAX_STEPS = 10


def calibration_error(
    y_true: Any, y_proba: Any, *, labels: Any = None, n_bins: int = 10, sample_weight: Any = None
) -> Any:
    """Return the expected calibration error of the likeliest class.

    Samples are binned by their highest probability. The error is the gap between that
    probability and the accuracy in each bin, averaged over the samples. Chance alone makes it
    positive: about 0.05 for 400 samples of three classes.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
    y_proba : array-like of shape (n_samples, n_classes)
        Or, for two classes, the probability of the second, as scorers pass it.
    labels : array-like of shape (n_classes,), optional
        The class of each column. By default, the sorted values of ``y_true``.
    n_bins : int, default=10
        Of equal width, from 0 to 1.
    sample_weight : array-like of shape (n_samples,) or (n_resamples, n_samples), optional
        A matrix gives one error for each of its rows.

    Examples
    --------
    >>> calibration_error([1, 2], [[0.75, 0.25], [0.75, 0.25]])
    0.25
    """
    confidence, is_right, bins = confidence_bins(y_true, y_proba, labels, n_bins)
    weights = as_weights(sample_weight, len(bins))
    terms = np.zeros((len(bins), n_bins))
    terms[np.arange(len(bins)), bins] = is_right - confidence
    return safe_divide(np.abs(weights @ terms).sum(axis=-1), weights.sum(axis=-1))


def serious_error_rate(
    y_true: Any, y_pred: Any, *, labels: Any = None, sample_weight: Any = None
) -> Any:
    """Return the share of predictions that are two or more grades from the truth.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
    labels : array-like, optional
        Every grade of the scale, in order. Numbers and single letters need none.
    sample_weight : array-like of shape (n_samples,) or (n_resamples, n_samples), optional
        A matrix gives one rate for each of its rows.

    Examples
    --------
    >>> serious_error_rate([1, 1, 2, 3], [3, 2, 2, 3])
    0.25
    """
    true, predicted = _as_grades(y_true), _as_grades(y_pred)
    _check_lengths(true, predicted)
    grades = {*true, *predicted}
    scale = whole_scale(list(grades)) if labels is None else list(labels)
    if scale is None:
        raise ValueError("The order of these grades is unknown: list them in order as labels.")
    if unknown := grades.difference(scale):
        raise ValueError(f"The grade {min(unknown, key=str)!r} is not among the labels.")
    steps = np.array(
        [scale.index(a) - scale.index(b) for a, b in zip(true, predicted, strict=True)]
    )
    weights = as_weights(sample_weight, len(true))
    return safe_divide(weights @ (np.abs(steps) >= 2), weights.sum(axis=-1))


def whole_scale(grades: Sequence[Any]) -> list[Any] | None:
    """Sort numbers or single letters and fill in the missing steps. Return None for others."""
    if all(isinstance(grade, str) and len(grade) == 1 for grade in grades):
        codes = sorted(map(ord, grades))
        is_short = codes[-1] - codes[0] < _MAX_STEPS
        return list(map(chr, range(codes[0], codes[-1] + 1))) if is_short else None
    if any(isinstance(grade, str) for grade in grades):
        return None
    low, high = min(grades), max(grades)
    if high - low < _MAX_STEPS and all(grade == int(grade) for grade in grades):
        return list(range(int(low), int(high) + 1))
    return sorted(grades)


def confidence_bins(
    y_true: Any, y_proba: Any, labels: Any, n_bins: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each sample's highest probability, whether its class is right, and its bin."""
    check_scalar(n_bins, "n_bins", Integral, min_val=1)
    truth, probabilities = np.asarray(y_true), np.asarray(y_proba, float)
    _check_lengths(truth, probabilities)
    if probabilities.ndim == 1:
        probabilities = np.c_[1 - probabilities, probabilities]
    labels = np.sort(pd.unique(truth)) if labels is None else np.asarray(labels)
    if probabilities.shape[1] != len(labels):
        raise ValueError(
            f"There are {probabilities.shape[1]} columns of probabilities but {len(labels)} "
            "classes. Pass the class of each column as labels."
        )
    if not 0 <= probabilities.min() <= probabilities.max() <= 1 + 1e-6:
        raise ValueError("Probabilities lie between 0 and 1.")
    likeliest = probabilities.argmax(axis=1)
    confidence = probabilities[np.arange(len(truth)), likeliest]
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return confidence, labels[likeliest] == truth, bins


def as_weights(sample_weight: Any, n_samples: int) -> np.ndarray:
    return np.ones(n_samples) if sample_weight is None else np.asarray(sample_weight, float)


def _as_grades(grades: Any) -> list[Any]:
    grades = np.ravel(grades)
    if (is_missing := pd.isna(grades)).any():
        raise ValueError(f"The grade at position {is_missing.argmax()} is missing.")
    return grades.tolist()


def _check_lengths(truth: Sized, predictions: Sized) -> None:
    if not 0 < len(truth) == len(predictions):
        raise ValueError(f"There are {len(truth)} true grades and {len(predictions)} predictions.")
