"""Targets that are no grades: outcomes of two classes, and continuous scores."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ._ranking import best_first, find_label
from ._text import as_decimal, distinct_labels, tidy

#: What ``best`` is for a continuous target.
ENDS = ("highest", "lowest")
_MAX_CLASSES = 20
# Stage and quality of the IETS, and stage, ICM and TE of the Istanbul consensus.
_CODES = (re.compile(r"[1-9]\.?[1-4]"), re.compile(r"[1-6][1-4][1-4]"))
_POSITIVE = ("1", "true", "yes", "y", "positive", "pos")


def as_values(y: Any) -> pd.Series:
    """Return a continuous target as floats by position, with NaN for what is no number.

    Examples
    --------
    >>> as_values([1.5, "2,5", "12 %", "ND"]).tolist()
    [1.5, 2.5, 12.0, nan]
    """
    values = pd.Series([as_decimal(tidy(cell).rstrip("% ")) for cell in y], dtype=float)
    return values.where(np.isfinite(values))


def is_continuous(y: Any) -> bool:
    """Tell whether a target has over 20 distinct numbers that are not all codes of one scale.

    Examples
    --------
    >>> is_continuous(range(21)), is_continuous([1, 2, 3] * 9)
    (True, False)
    """
    if np.ndim(y) != 1:
        return False
    labels = distinct_labels(y)
    numbers = [f"{number:g}" for number in as_values(labels).dropna().unique()]
    are_codes = any(all(map(code.fullmatch, numbers)) for code in _CODES)
    return len(numbers) > max(_MAX_CLASSES, len(labels) / 2) and not are_codes


def positive_class(y: Any, positive: Any = None) -> Any:
    """Return the label of two that ``positive`` names, or else that is 1, True or yes, or None.

    Raises
    ------
    ValueError
        If ``positive`` is given, and is not one of exactly two classes.

    Examples
    --------
    >>> positive_class(["No", "Yes"]), positive_class(["born", "lost"], "Born")
    ('Yes', 'born')
    """
    labels = distinct_labels(np.ravel(np.array(y, object)))
    if positive is None:
        found = (find_label(name, labels) for name in _POSITIVE if len(labels) == 2)
        return next((label for label in found if label is not None), None)
    if len(labels) != 2 or (label := find_label(positive, labels)) is None:
        listed = ", ".join(map(str, labels[:_MAX_CLASSES]))
        raise ValueError(
            f"The positive class, {positive}, must be one of two; there are: {listed}."
        )
    return label


def ranking_order(model: Any) -> list[Any]:
    """Return what a model ranks by: :func:`best_first`, or else its positive class alone.

    For a regressor that is ``["highest"]`` or ``["lowest"]``. Empty if it cannot rank.
    """
    if not hasattr(model, "classes_"):
        return [getattr(model, "embryokit_best", None) or ENDS[0]]
    positive = getattr(model, "embryokit_positive", positive_class(model.classes_))
    return best_first(model) or ([] if positive is None else [positive])


def value_places(values: Any, order: list[Any]) -> np.ndarray:
    """Return numbers that are lowest for the best values, given a :func:`ranking_order`."""
    return np.asarray(values, float).round(9) * (1 if order == ["lowest"] else -1)


def rank_within(places: Any, groups: Any) -> pd.Series:
    """Rank samples from 1 within each group, the lowest place first. Equals share a rank.

    Examples
    --------
    >>> rank_within([0.7, 0.2, 0.9, None], ["a", "a", "b", "b"]).tolist()
    [2, 1, 1, <NA>]
    """
    by_group = pd.Series(list(places), dtype=float).groupby(pd.Series(list(groups), dtype=object))
    return by_group.rank(method="min").astype("Int64")
