"""The inner validation split.

scikit-learn's group splitters can leave a rare class with no training row.
"""

import numpy as np


def validation_rows(
    classes: np.ndarray, groups: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """A mask of whole groups with about ``fraction`` of each class, and never all of one.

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
