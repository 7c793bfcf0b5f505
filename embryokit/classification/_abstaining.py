"""Declining to grade what a model does not know."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MetaEstimatorMixin,
    RegressorMixin,
    clone,
    is_classifier,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._storage import VersionedMixin
from .._typing import Matrix, Targets
from ..grades import choose_grades
from ._continuous import ScoreRegressor
from ._familiarity import distance_limit, distances, fit_spread
from ._matrix import checked_matrix
from ._ordinal import OrdinalClassifier

_OUTSIDE, _SHARPNESS = "quality_outside", "quality_sharpness"
# The estimate runs low, since the outline of a cut embryo bends inwards. This catches a fifth.
_MAX_OUTSIDE = 0.14
# However alike the training images are, a smaller loss of sharpness is no blur.
_MIN_SHARPNESS_LOSS = 0.2


def _estimator_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self._inner()), method))


class _Abstaining(VersionedMixin, MetaEstimatorMixin, BaseEstimator):
    # With metadata routing on, these arrive unasked.
    __metadata_request__fit: ClassVar = {"groups": True, "votes": True}

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def fit(self, X: Matrix, y: Targets, groups: Any = None, votes: Any = None) -> Self:
        """Fit the estimator, with ``groups`` and ``votes`` if it takes them, and set the limits."""
        from .._grouping import fit_with_groups  # slow to load, and predicting does without

        measures, quality = self._split(X, reset=True)
        self.estimator_ = fit_with_groups(
            clone(self._inner()), measures, y, groups=groups, votes=votes
        )
        if is_classifier(self):
            self.classes_ = self.estimator_.classes_
        values = np.asarray(X, float)
        self.training_ranges_ = np.c_[values.min(axis=0), values.max(axis=0)]
        self.spread_ = fit_spread(np.asarray(measures))
        self.distance_limit_ = distance_limit(np.asarray(measures), groups)
        self.sharpness_limit_ = _blur_limit(quality[_SHARPNESS]) if _SHARPNESS in quality else None
        return self

    def abstention_reasons(self, X: Matrix) -> np.ndarray:
        """Return an object array: for each sample None, or the reason to give it no grade."""
        measures, quality = self._split(X)
        reasons = np.full(len(measures), None)
        is_unfamiliar = distances(np.asarray(measures), self.spread_) > self.distance_limit_
        # A plainer reason overwrites a vaguer one.
        reasons[is_unfamiliar] = "unlike the training images"
        if _SHARPNESS in quality:
            reasons[quality[_SHARPNESS] < self.sharpness_limit_] = "out of focus"
        if _OUTSIDE in quality:
            reasons[quality[_OUTSIDE] > _MAX_OUTSIDE] = "partly outside the frame"
        return reasons

    def predict(self, X: Matrix) -> np.ndarray:
        """Return the estimator's answer, for every sample."""
        return self._delegate("predict", X)

    def _inner(self) -> Any:
        raise NotImplementedError

    def _delegate(self, method: str, X: Matrix, *args: Any, **kwargs: Any) -> Any:
        measures, _ = self._split(X)
        return getattr(self.estimator_, method)(measures, *args, **kwargs)

    def _split(self, X: Matrix, *, reset: bool = False) -> tuple[Any, dict[str, np.ndarray]]:
        """Return the estimator's columns, and those of the image's quality by name."""
        if not reset:
            check_is_fitted(self, "estimator_")
        values = checked_matrix(self, X, reset=reset)
        if not hasattr(self, "feature_names_in_"):
            return values, {}
        names = self.feature_names_in_
        # A ColumnTransformer or a FeatureUnion puts its own names in front.
        plain = np.array([name.rpartition("__")[2] for name in names], object)
        is_quality = (plain == _OUTSIDE) | (plain == _SHARPNESS)
        index = X.index if isinstance(X, pd.DataFrame) else None
        columns = pd.Index(names[~is_quality], object)
        measures = pd.DataFrame(values[:, ~is_quality], index, columns, copy=False)
        return measures, dict(zip(plain[is_quality], values[:, is_quality].T, strict=True))


class AbstainingClassifier(ClassifierMixin, _Abstaining):
    """A classifier that can also say which samples it should not grade.

    ``predict`` always answers, so that a grid search runs. :func:`~embryokit.batch.run_batch`
    asks ``abstention_reasons``, and gives no grade where there is one.

    In a DataFrame it knows the columns of :class:`~embryokit.features.QualityFeatures` by name,
    judges framing and focus by them, and keeps them from the estimator. All other columns serve
    to judge whether a sample is like those of training.

    Parameters
    ----------
    estimator : classifier, optional
        By default an :class:`OrdinalClassifier`.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone.
    classes_ : ndarray of shape (n_classes,)
    training_ranges_ : ndarray of shape (n_features_in_, 2)
        The lowest and highest training value of each of ``feature_names_in_``.
    spread_ : dict of ndarray
        The training features' means, scales and main correlations.
    distance_limit_ : float
        The Mahalanobis distance beyond which a sample is unfamiliar, from held-out groups.
    sharpness_limit_ : float or None
        The ``quality_sharpness`` below which an image is out of focus.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> model = AbstainingClassifier().fit([[x] for x in range(20)], [1] * 10 + [2] * 10)
    >>> model.predict([[3], [99]]).tolist()
    [1, 2]
    >>> model.abstention_reasons([[3], [99]]).tolist()
    [None, 'unlike the training images']
    """

    @_estimator_has("predict_proba")
    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Return the estimator's probabilities, for every sample."""
        return self._delegate("predict_proba", X)

    @_estimator_has("predict_part_proba")
    def predict_part_proba(self, X: Matrix) -> dict[str, pd.DataFrame]:
        """Return the estimator's probabilities for each part of a Gardner grade."""
        return self._delegate("predict_part_proba", X)

    def score(self, X: Matrix, y: Targets, sample_weight: Any = None) -> float:
        """Return the estimator's score, on every sample."""
        return self._delegate("score", X, y, sample_weight=sample_weight)

    def choose_grades(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the grade that the estimator's rule gives for each row of ``predict_proba``."""
        return choose_grades(self.estimator_, probabilities)

    def _inner(self) -> Any:
        return OrdinalClassifier() if self.estimator is None else self.estimator


class AbstainingRegressor(RegressorMixin, _Abstaining):
    """As :class:`AbstainingClassifier`, for a continuous target.

    Parameters
    ----------
    estimator : regressor, optional
        By default a :class:`ScoreRegressor`.

    Examples
    --------
    >>> model = AbstainingRegressor().fit([[x] for x in range(20)], range(20))
    >>> model.abstention_reasons([[3], [99]]).tolist()
    [None, 'unlike the training images']
    """

    def _inner(self) -> Any:
        return ScoreRegressor() if self.estimator is None else self.estimator


def _blur_limit(sharpness: np.ndarray) -> float:
    """Return the lowest sharpness to accept. The median ignores a few blurred training images."""
    spread = median_abs_deviation(sharpness, scale="normal") * (1 + len(sharpness) ** -0.5)
    return float(np.median(sharpness) - max(3 * spread, _MIN_SHARPNESS_LOSS))
