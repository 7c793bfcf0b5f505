"""Putting embryos in order, best first."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...batch._table import _are_whole_gardner_grades
from ...grades import GARDNER_PARTS, NOT_ASSESSABLE, grade_order, split_gardner
from ...grades._gardner import EARLY
from ...grades._order import _by_expansion, _by_maturity, _by_number

_BEST_IETS, _WORST_IETS = 1, 4
_DEVELOPMENT = re.compile(r"(?!.*qualit).*(expan[sd]|stage|(?<![a-z])exp(?![a-z]))", re.IGNORECASE)


def best_first(grades: Any) -> list[Any]:
    """A model's grades from best to worst, without those that have no place, such as ``ND``.

    Letters, words and IETS codes follow :func:`~embryokit.grades.grade_order`. Of numbers the
    highest is best, as are MII and ``True``, except for IETS qualities, of which 1 is. Numbers
    within 1 to 4 are taken for those, unless they run up to 4 without a 1, or the model learned
    them from a column whose name says expansion or stage. Gardner grades go by the sum of their
    letters and then by expansion, with early blastocysts and morulae last. Labels that have no
    order give an empty list.

    Parameters
    ----------
    grades : fitted model, or array-like of its classes
        A model from :func:`~embryokit.evaluation.train_grader` knows the name of its ``y``.

    Examples
    --------
    >>> best_first([3, 1, 2]), best_first([2, 3, 4]), best_first(["5BB", "EB", "3AA", "4AA"])
    ([1, 2, 3], [4, 3, 2], ['4AA', '3AA', '5BB', 'EB'])
    """
    classes, target = getattr(grades, "classes_", grades), getattr(grades, "embryokit_target", "")
    labels = [label for label in np.asarray(classes).tolist() if label != NOT_ASSESSABLE]
    if _are_whole_gardner_grades(labels):
        keys = dict(zip(labels, map(_gardner_key, split_gardner(labels).to_numpy()), strict=True))
        return sorted((label for label in labels if keys[label]), key=keys.__getitem__)
    order = grade_order(labels) or []
    return order[::-1] if _improves(order, target) else order


def rank_grades(
    order: Sequence[Any], grades: Sequence[Any], chances: Sequence[dict[Any, float]]
) -> list[int | None]:
    """Rank from 1 by grade, and within a grade by the expected grade. Equals share a rank."""
    places = {label: place for place, label in enumerate(order)}

    def key(grade: Any, chance: dict[Any, float]) -> tuple[int, float] | None:
        if grade not in places:
            return None
        weights = [chance.get(label, label == grade) for label in order]
        # Rounded, since the last digits of a probability can differ from run to run.
        return places[grade], round(float(np.average(range(len(order)), weights=weights)), 6)

    keys = list(map(key, grades, chances))
    ranked = sorted(filter(None, keys))
    return [None if key is None else bisect_left(ranked, key) + 1 for key in keys]


def _improves(order: list[Any], target: str) -> bool:
    """Whether the natural order runs from worst to best."""

    def are_all(read: Any) -> bool:
        try:
            return None not in map(read, order)
        except ValueError:
            return False

    if are_all(_by_number):
        numbers = set(map(_by_number, order))
        fits_iets = all(_BEST_IETS <= number <= _WORST_IETS for number in numbers)
        lacks_best = _WORST_IETS in numbers and _BEST_IETS not in numbers
        return not fits_iets or lacks_best or bool(_DEVELOPMENT.match(target))
    return are_all(_by_maturity) or are_all(_by_expansion)


def _gardner_key(parts: np.ndarray) -> tuple[int, ...]:
    """Lower is better, and empty is no place."""
    expansion, *letters = (
        values.index(part) if part in values else None
        for part, values in zip(parts, GARDNER_PARTS.values(), strict=True)
    )
    if expansion is None:
        return ()
    given = [letter for letter in letters if letter is not None]
    if parts[0] in EARLY:
        return (1, -expansion, -len(given), sum(given), *given)
    return (0, sum(given), -expansion, *given) if len(given) == 2 else ()
