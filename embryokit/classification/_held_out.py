"""Inner splits that keep groups whole.

scikit-learn's group splitters refuse the rare classes and few groups of a small study, or leave a
class with no training row.
"""

from typing import Any

import numpy as np

from .._validation import group_codes


def deal_folds(values: np.ndarray, groups: Any, n_folds: int) -> list[np.ndarray]:
    """Return masks of held-out rows. Groups go to the folds in turn, by their mean value."""
    codes = group_codes(groups, len(values))
    sizes = np.bincount(codes)
    if len(sizes) < 2:
        raise ValueError(
            f"Validation needs at least two groups, but the {len(values)} sample(s) form one."
        )
    turns = np.argsort(np.bincount(codes, values) / sizes, kind="stable").argsort()
    return [turns[codes] % n_folds == fold for fold in range(min(n_folds, len(sizes)))]


def validation_rows(
    classes: np.ndarray, groups: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Return a mask of whole groups with about ``fraction`` of each class, and never all of one.

    ``classes`` and ``groups`` are integer codes that start at 0.
    """
    counts = np.zeros((groups.max() + 1, classes.max() + 1), dtype=int)
    np.add.at(counts, (groups, classes), 1)
    totals = counts.sum(axis=0)
    spare = np.flatnonzero((counts < totals).all(axis=1))
    if not spare.size:
        raise ValueError(
            f"No validation rows can be set aside: each of the {len(counts)} group(s) holds all "
            "the samples of some class (without groups, each sample is one). Add samples or "
            "groups, or merge rare classes."
        )

    def misfit(held: np.ndarray) -> float:
        return np.square(held - fraction * totals).sum()

    chosen, held = [], np.zeros_like(totals)
    for group in rng.permutation(spare):
        more = held + counts[group]
        if (more < totals).all() and misfit(more) <= misfit(held):
            chosen.append(group)
            held = more
    return np.isin(groups, chosen or min(spare, key=lambda group: misfit(counts[group])))
