"""A regressor for scores and other continuous targets."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import lsq_linear
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._jobs import libraries_on_one_thread
from .._storage import VersionedMixin
from .._typing import Matrix, Targets
from ._held_out import deal_folds
from ._matrix import checked_matrix, column_blocks, mean_and_scale, standardized
from ._ridge import CLIP_SD, N_FOLDS, ridges_by_block

# A score that needs more weight than this follows the target only by chance.
_MAX_WEIGHT = 2


class ScoreRegressor(VersionedMixin, RegressorMixin, BaseEstimator):
    """The ridge regression of :class:`OrdinalClassifier`, for a continuous target.

    Held-out groups choose the penalty, and weigh the blocks of a ``ColumnTransformer``. Features
    need no scaling.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_features_in_,)
        What standardizes the features, which are then clipped at ±3.
    coef_ : ndarray of shape (n_features_in_,)
    intercept_ : float
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> model = ScoreRegressor().fit([[x] for x in range(12)], [2.0 * x for x in range(12)])
    >>> model.predict([[4]]).round().tolist()
    [8.0]
    """

    # With metadata routing on, groups arrive unasked.
    __metadata_request__fit: ClassVar = {"groups": True}

    @libraries_on_one_thread()
    def fit(self, X: Matrix, y: Targets, groups: Any = None) -> Self:
        """Fit and tune. Samples of one of the ``groups`` stay in one inner fold."""
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self.mean_, self.scale_ = mean_and_scale(X)
        X = standardized(X, self.mean_, self.scale_, CLIP_SD)
        folds = deal_folds(y, groups, N_FOLDS)
        ridges = ridges_by_block(X, column_blocks(self), [y[:, None]], folds)
        coef, held_out = map(np.hstack, zip(*ridges, strict=True))
        self.coef_ = coef @ lsq_linear(held_out, y - y.mean(), (0, _MAX_WEIGHT), "bvls").x
        self.intercept_ = float(y.mean() - self.coef_ @ X.mean(axis=0))
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        """Return the value of each sample."""
        check_is_fitted(self)
        X = standardized(checked_matrix(self, X), self.mean_, self.scale_, CLIP_SD)
        return X @ self.coef_ + self.intercept_
