"""Ranking embryos by their expected grades."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from ...grades import expected_place, value_places
from .explain import Explanation


def rank_embryos(explanations: Sequence[Explanation], order: Sequence[Any]) -> list[int | None]:
    """Rank embryos from 1, by :func:`~embryokit.grades.expected_place`. Equals share a rank.

    Parameters
    ----------
    explanations : list of Explanation
    order : list
        The grades from best to worst, as from :func:`~embryokit.grades.ranking_order`.

    Returns
    -------
    list of int or None
        None for an embryo without a grade, or whose grade has no place in the order.

    Examples
    --------
    >>> rank_embryos([Explanation({"grade": grade}) for grade in (2, None, 1)], [1, 2, 3])
    [2, None, 1]
    """
    scores = [ranking_score(one, order) for one in explanations]
    ranked = sorted(score for score in scores if score is not None)
    return [None if score is None else bisect_left(ranked, score) + 1 for score in scores]


def ranking_score(explanation: Explanation, order: Sequence[Any]) -> float | None:
    """Return the number that embryos are sorted by, the best first, or None for no rank."""
    if (value := explanation.row.get("value")) is not None:
        return float(value_places([value], list(order))[0])
    grade = explanation.row.get("grade")
    # If only the best grade is known, all others share the next place.
    if grade is None or (grade not in order and len(order) != 1):
        return None
    chances = explanation.class_probabilities or {grade: 1}
    # Copies of an image share a rank, though their probabilities' last digits can differ.
    return round(float(expected_place([list(chances.values())], list(chances), order)[0]), 6)
