"""The base of stages that measure specimens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from .._specimen import Specimen
from .._typing import Images, Targets
from ._coercion import reusable
from ._estimator import SampleEstimator


class FeatureExtractor(TransformerMixin, SampleEstimator):
    """Maps specimens to a float matrix with named columns.

    A subclass implements ``_measure`` and ``_feature_names``, which list the same values in
    the same order.
    """

    def _measure(self, specimen: Specimen) -> np.ndarray:
        raise NotImplementedError

    def _feature_names(self) -> Sequence[str]:
        raise NotImplementedError

    def transform(self, X: Images) -> np.ndarray:
        """Return an array of shape (n_samples, n_features)."""
        rows = self._map(self._measure, X)
        return np.array(rows, dtype=np.float64).reshape(len(rows), len(self._feature_names()))

    def fit_transform(self, X: Images, y: Targets = None, **fit_params: Any) -> np.ndarray:
        """Fit, then transform."""
        X = reusable(X)
        return self.fit(X, y, **fit_params).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns."""
        self._check_params()
        return np.asarray(self._feature_names(), dtype=object)
