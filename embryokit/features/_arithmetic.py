"""Arithmetic that gives 0, never NaN, for an empty region."""

from typing import Any

import numpy as np


def ratio(numerator: Any, denominator: Any) -> np.ndarray:
    """Divide, with 0 wherever there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def entropy(p: np.ndarray) -> np.ndarray:
    """Shannon entropy in bits of probabilities along the last axis."""
    return 0.0 - (p * np.log2(np.where(p > 0, p, 1))).sum(axis=-1)


def shares(counts: np.ndarray) -> np.ndarray:
    """Counts divided by their sum along the last axis."""
    return ratio(counts, counts.sum(axis=-1, keepdims=True))
