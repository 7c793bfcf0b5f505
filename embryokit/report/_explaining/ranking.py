"""Ranking embryos by their grades."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...grades import best_first as best_first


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
