"""Arithmetic that gives 0, never NaN, for an empty region."""

import numpy as np


def divide_or_zero(numerator: np.ndarray | float, denominator: np.ndarray | float) -> np.ndarray:
    """Divide, with 0 wherever the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.inf)
