"""Ranking embryos by their grades."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from .explain import Explanation


def rank_embryos(explanations: Sequence[Explanation], order: Sequence[Any]) -> list[int | None]:
    """Rank embryos from 1, by grade and then by the probabilities. Equals share a rank.

    Parameters
    ----------
    explanations : list of Explanation
    order : list
        The grades from best to worst, such as ``best_first(model)``.

    Returns
    -------
    list of int or None
        None for an embryo without a grade, or whose grade has no place in the order.

    Examples
    --------
    >>> rank_embryos([Explanation({"grade": grade}) for grade in (2, None, 1)], [1, 2, 3])
    [2, None, 1]
    """
    places = {label: place for place, label in enumerate(order)}

    def sort_key(one: Explanation) -> tuple[int, float] | None:
        if (grade := one.row["grade"]) not in places:
            return None
        weights = [one.class_probabilities.get(label, label == grade) for label in order]
        # Rounded, since the last digits of a probability can differ from run to run.
        return places[grade], round(float(np.average(range(len(order)), weights=weights)), 6)

    keys = list(map(sort_key, explanations))
    ranked = sorted(filter(None, keys))
    return [None if key is None else bisect_left(ranked, key) + 1 for key in keys]
