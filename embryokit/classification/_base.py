"""What the classifiers share."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .._storage import VersionedMixin
from .._typing import Matrix, Targets


class ProbabilisticClassifier(VersionedMixin, ClassifierMixin, BaseEstimator):
    """A classifier whose answer follows from its probabilities."""

    classes_: np.ndarray

    def predict_proba(self, X: Matrix) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Matrix) -> np.ndarray:
        """Return the class that :meth:`choose_grades` gives each sample."""
        return self.choose_grades(self.predict_proba(X))

    def choose_grades(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the most probable class for each row of ``predict_proba``."""
        return self.classes_[probabilities.argmax(axis=1)]

    def _start_fit(
        self, X: Matrix, y: Targets, min_classes: int = 2
    ) -> tuple[np.ndarray, np.ndarray]:
        """Note the columns and classes. Returns X as floats, and y as positions in the classes."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < min_classes:
            raise ValueError(f"y holds one class, {self.classes_[0]}; at least two are needed.")
        return X, codes
