"""Declining to grade what a model does not know."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from .._storage import VersionedMixin

UNFAMILIAR = "unlike the training images"


class AbstainingClassifier(VersionedMixin, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """A classifier that can also say which samples it should not grade.

    ``predict`` always answers. :func:`~embryokit.batch.run_batch` asks ``abstention_reasons``.

    Fit it on a DataFrame, as ``make_grader`` does: it knows the columns of
    :class:`~embryokit.features.QualityFeatures` by name, judges focus and framing by them, and
    keeps them from the estimator. With a bare array it can only judge familiarity.
    """

    def __init__(self, estimator: Any = None):
        self.estimator = estimator

    def fit(self, X: Any, y: Any, groups: Any = None, votes: Any = None) -> Self:
        """Fit the estimator, with ``groups`` and ``votes`` if it takes them."""
        X = validate_data(self, X)
        estimator = LogisticRegression() if self.estimator is None else clone(self.estimator)
        given = {"groups": groups, "votes": votes}
        extras = {k: v for k, v in given.items() if has_fit_parameter(estimator, k)}
        self.estimator_ = estimator.fit(X, y, **extras)
        self.classes_ = self.estimator_.classes_
        self.training_ranges_ = np.stack([X.min(axis=0), X.max(axis=0)], axis=1)
        return self

    def abstention_reasons(self, X: Any) -> np.ndarray:
        """An object array: for each sample None, or the reason to give it no grade."""
        X = self._checked(X)
        low, high = self.training_ranges_.T
        beyond = (np.maximum(low - X, X - high) > (high - low) / 2).mean(axis=1)
        return np.where(beyond > 0.1, UNFAMILIAR, None)

    def predict(self, X: Any) -> np.ndarray:
        """The estimator's answer, for every sample."""
        X = self._checked(X)
        return self.estimator_.predict(X)

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The estimator's probabilities, for every sample."""
        X = self._checked(X)
        return self.estimator_.predict_proba(X)

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)
