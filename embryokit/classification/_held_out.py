"""Inner folds that keep groups whole.

scikit-learn's stratified group splitter refuses the rare classes and few groups of a small study.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length, column_or_1d


def deal_folds(values: np.ndarray, groups: Any, n_folds: int) -> list[np.ndarray]:
    """Masks of held-out rows. Groups are dealt round in the order of their mean value."""
    check_consistent_length(values, groups)
    if groups is None:
        codes = np.arange(len(values))
    else:
        codes = pd.factorize(column_or_1d(groups), use_na_sentinel=False)[0]
    sizes = np.bincount(codes)
    if len(sizes) < 2:
        raise ValueError(
            f"Validation needs at least two groups, but the {len(values)} sample(s) form one."
        )
    turns = np.argsort(np.bincount(codes, values) / sizes, kind="stable").argsort()
    return [turns[codes] % n_folds == fold for fold in range(min(n_folds, len(sizes)))]
