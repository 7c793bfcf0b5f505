"""Keeping each patient on one side of every split."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, GroupKFold, StratifiedGroupKFold
from sklearn.utils.multiclass import type_of_target

from .._public import public
from .._typing import Matrix, Seed, Targets

Fold = tuple[np.ndarray, np.ndarray]


@public("embryokit.evaluation")
class PatientFolds(BaseCrossValidator):
    """Folds that never divide a group, whatever the splitter proposes.

    Parameters
    ----------
    cv : int or splitter, default=5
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

    def __init__(self, cv: Any = 5, random_state: Seed = 0) -> None:
        self.cv = cv
        self.random_state = random_state
        # Matrices and their groups, while fit_with_groups runs: some estimators hand their
        # splitter nothing but X and y.
        self._known: list[tuple[Any, np.ndarray]] = []

    def split(self, X: Matrix, y: Targets = None, groups: Any = None) -> Iterator[Fold]:
        """Yield the positions to train on and to test on. Without groups, each sample is one."""
        groups = self._recall(X) if groups is None else pd.factorize(np.asarray(groups))[0]
        _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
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
            return int(self.cv) if isinstance(self.cv, Integral) else self.cv.get_n_splits()
        return sum(1 for _ in self.split(X, y, groups))

    def _propose(self, y: Targets, groups: np.ndarray) -> Iterator[Fold]:
        if not isinstance(self.cv, Integral):
            return self.cv.split(groups, y, groups)
        n_splits = min(self.cv, groups.max() + 1)
        shuffle = {"shuffle": True, "random_state": self.random_state}
        has_classes = y is not None and type_of_target(y) in ("binary", "multiclass")
        if has_classes and np.unique(y, return_counts=True)[1].max() >= n_splits:
            return StratifiedGroupKFold(n_splits, **shuffle).split(groups, y, groups)
        return GroupKFold(n_splits, **shuffle).split(groups, groups=groups)

    def _recall(self, X: Matrix) -> np.ndarray:
        """The groups of X, which holds all the known samples, or rows of a known matrix."""
        n_samples = count_samples(X)
        if not self._known:
            return np.arange(n_samples)
        everyone = self._known[0][1]
        if n_samples == len(everyone):
            if not any(X is matrix for matrix, _ in self._known):
                self._known.append((X, everyone))
            return everyone
        rows = _row_keys(X)
        for matrix, groups in reversed(self._known):
            group_of = dict(zip(_row_keys(matrix), groups, strict=False))
            if rows and group_of.keys() >= set(rows):
                return np.array([group_of[row] for row in rows])
        raise ValueError(
            "The groups cannot reach an inner split: a wrapper around it changes some of the "
            "samples and does not pass groups on. Make it a step of the Pipeline itself."
        )

    def __sklearn_clone__(self) -> Self:
        return self


def count_samples(X: Matrix) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def _row_keys(X: Matrix) -> list[bytes]:
    is_matrix = getattr(X, "ndim", 0) == 2 and np.asarray(X).dtype.kind in "biuf"
    # In single precision, since some estimators convert to it.
    return [row.tobytes() for row in np.asarray(X, np.float32)] if is_matrix else []
