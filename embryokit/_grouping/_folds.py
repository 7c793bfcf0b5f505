"""Keeping each patient on one side of every split."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator, GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils.multiclass import type_of_target

from .._public import public
from .._typing import Matrix, Seed, Targets
from .._validation import group_codes

Fold = tuple[np.ndarray, np.ndarray]


@public("embryokit.evaluation")
class PatientFolds(BaseCrossValidator):
    """Folds that never divide a group, whatever the splitter proposes.

    Parameters
    ----------
    cv : int, splitter or list of folds, default=5
        A number gives shuffled, stratified folds, or fewer if there are fewer groups. Under a
        splitter, such as ``KFold`` for blocks of consecutive files, each group goes where its
        first sample goes.
    random_state : int or RandomState, default=0
        For the shuffle.

    Examples
    --------
    >>> from sklearn.model_selection import KFold
    >>> [test.tolist() for _, test in PatientFolds(KFold(2)).split(range(4), groups=list("abbc"))]
    [[0, 1, 2], [3]]
    """

    __metadata_request__split: ClassVar = {"groups": True}
    # True while fit_with_groups runs, when a split without groups would leak.
    _needs_groups = False

    def __init__(self, cv: Any = 5, random_state: Seed = 0) -> None:
        self.cv = cv
        self.random_state = random_state

    def split(self, X: Matrix, y: Targets = None, groups: Any = None) -> Iterator[Fold]:
        """Yield the positions to train on and to test on. Without groups, each sample is one."""
        if groups is None and self._needs_groups:
            raise ValueError(
                "The groups cannot reach an inner split: an estimator around it does not pass "
                "them on. Make it a step of the Pipeline itself."
            )
        codes = group_codes(groups, count_samples(X))
        _, firsts = np.unique(codes, return_index=True)
        if len(firsts) < 2:
            raise ValueError("Validation needs at least two groups, but all images are in one.")
        with warnings.catch_warnings():
            # Rare grades are allowed for, and a splitter may ignore the groups.
            warnings.simplefilter("ignore", UserWarning)
            proposed = list(self._propose(y, codes))
        for sides in proposed:
            train, test = (np.flatnonzero(np.isin(firsts[codes], side)) for side in sides)
            if len(train) and len(test):
                yield train, test

    def get_n_splits(self, X: Matrix = None, y: Targets = None, groups: Any = None) -> int:
        """Count the folds."""
        if X is None:
            return check_cv(self.cv).get_n_splits()
        return sum(1 for _ in self.split(X, y, groups))

    def _propose(self, y: Targets, groups: np.ndarray) -> Iterator[Fold]:
        if not isinstance(self.cv, Integral):
            return check_cv(self.cv).split(groups, y, groups)
        n_splits = min(self.cv, groups.max() + 1)
        shuffle = {"shuffle": True, "random_state": self.random_state}
        has_classes = y is not None and type_of_target(y) in ("binary", "multiclass")
        if has_classes and np.unique(y, return_counts=True)[1].max() >= n_splits:
            return StratifiedGroupKFold(n_splits, **shuffle).split(groups, y, groups)
        return GroupKFold(n_splits, **shuffle).split(groups, groups=groups)


def count_samples(X: Matrix) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)
