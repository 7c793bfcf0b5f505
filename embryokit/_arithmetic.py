"""Ratios and means that are NaN, with no warning, where they are undefined."""

from typing import Any

import numpy as np


def safe_divide(part: Any, whole: Any) -> Any:
    """Return ``part / whole``: NaN where the whole is zero, and a float for scalars."""
    ratio = np.divide(part, np.where(np.equal(whole, 0), np.nan, whole))
    return ratio if ratio.ndim else float(ratio)


def mean_of_defined(scores: np.ndarray) -> Any:
    """Return ``nanmean`` over the last axis."""
    return safe_divide(np.nansum(scores, axis=-1), (~np.isnan(scores)).sum(axis=-1))
