"""Checks of parameters that list scales."""

from typing import Any

import numpy as np


def as_scales(values: Any, name: str, *, whole: bool) -> list[Any]:
    """Check one distance in pixels, or several different ones, and return a list."""
    scales = np.atleast_1d(np.array(values, dtype=object)).tolist()
    types = (int, np.integer) if whole else (int, np.integer, float, np.floating)
    are_valid = all(isinstance(s, types) and 1 <= s < np.inf for s in scales)
    if not scales or not are_valid or len(set(scales)) < len(scales):
        kind = "whole numbers" if whole else "numbers"
        raise ValueError(f"{name} must be different {kind} of pixels, from 1; got {values!r}.")
    return scales
