"""An RBF support vector machine that tunes and calibrates itself."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._storage import VersionedMixin
from ._held_out import deal_folds


class TunedSVMClassifier(VersionedMixin, ClassifierMixin, BaseEstimator):
    """An RBF SVM, with its grid search and its calibration on inner folds that keep groups whole.

    The most accurate setting wins, and of equals the first. A logistic regression turns the
    held-out margins into probabilities, and ``predict`` gives the likeliest class. Rare classes
    and few groups are allowed for. Scale the features first.

    Parameters
    ----------
    Cs : sequence of float, default=(1, 0.1, 10, 100)
        The costs to try.
    gammas : sequence of float, default=(0.01, 0.001, 0.1)
        The kernel widths to try. The first of each is the oocyte paper's choice.
    n_folds : int, default=5

    Attributes
    ----------
    best_params_ : dict
        The chosen ``C`` and ``gamma``.
    svm_ : SVC
        Fitted on all samples.
    calibrator_ : Pipeline
        From the SVM's margins to probabilities.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], ["poor"] * 10 + ["good"] * 10
    >>> TunedSVMClassifier().fit(X, y).predict([[2], [17]]).tolist()
    ['poor', 'good']
    """

    # With metadata routing on, groups arrive unasked.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self, Cs: Any = (1, 0.1, 10, 100), gammas: Any = (0.01, 0.001, 0.1), *, n_folds: int = 5
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.n_folds = n_folds

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Tune, calibrate and fit. Samples of one of the ``groups`` stay in one inner fold."""
        check_scalar(self.n_folds, "n_folds", Integral, min_val=2)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Training needs at least two classes; got 1 class.")
        folds = deal_folds(codes, groups, self.n_folds)
        folds = [held for held in folds if len(set(codes[~held])) == len(self.classes_)]

        def held_out(params: dict[str, float]) -> tuple[int, np.ndarray]:
            """The number right, and the margins: in-sample only where a class cannot be spared."""
            n_right, margins = 0, _margins(SVC(**params).fit(X, codes), X)
            for held in folds:
                svm = SVC(**params).fit(X[~held], codes[~held])
                n_right += int(np.sum(svm.predict(X[held]) == codes[held]))
                margins[held] = _margins(svm, X[held])
            return n_right, margins

        grid = ParameterGrid(
            {"C": np.ravel(self.Cs).tolist(), "gamma": np.ravel(self.gammas).tolist()}
        )
        trials = [(*held_out(params), params) for params in grid]
        _, margins, self.best_params_ = max(trials, key=lambda trial: trial[0])
        self.svm_ = SVC(**self.best_params_).fit(X, codes)
        self.calibrator_ = make_pipeline(StandardScaler(), LogisticRegression()).fit(margins, codes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return an array of shape (n_samples, n_classes)."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return self.calibrator_.predict_proba(_margins(self.svm_, X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def _margins(svm: SVC, X: np.ndarray) -> np.ndarray:
    return svm.decision_function(X).reshape(len(X), -1)
