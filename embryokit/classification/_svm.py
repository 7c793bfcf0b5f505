"""An RBF support vector machine that tunes and calibrates itself."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import parallel_config
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .._jobs import count_workers
from .._typing import Matrix, Targets
from ._held_out import deal_folds
from ._matrix import checked_matrix
from ._thresholds import ThresholdClassifier


class TunedSVMClassifier(ThresholdClassifier):
    """An RBF SVM, with its grid search and its calibration on inner folds that keep groups whole.

    The most accurate setting wins, and of equals the first. A logistic regression turns the
    held-out margins into probabilities. Rare classes and few groups are allowed for. Scale the
    features first.

    Parameters
    ----------
    Cs : sequence of float, default=(1, 0.1, 10, 100)
        The costs to try.
    gammas : sequence of float, default=(0.01, 0.001, 0.1)
        The kernel widths to try. The first of each is the oocyte paper's choice.
    n_folds : int, default=5
    rule : {"thresholds", "most_probable"}, default="thresholds"
        Of two classes, the first rule moves the threshold from one half if the held-out samples
        show that it neglects a class. Three or more get the most probable one.
    n_jobs : int, optional
        How many SVMs to fit at once, in threads.

    Attributes
    ----------
    best_params_ : dict
        The chosen ``C`` and ``gamma``.
    svm_ : SVC
        Fitted on all samples.
    calibrator_ : Pipeline
        From the SVM's margins to probabilities.
    thresholds_ : ndarray of shape (1,) or None
        The probability above which the second class is given.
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
        self,
        Cs: Any = (1, 0.1, 10, 100),
        gammas: Any = (0.01, 0.001, 0.1),
        *,
        n_folds: int = 5,
        rule: str = "thresholds",
        n_jobs: int | None = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.n_folds = n_folds
        self.rule = rule
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: Targets, groups: Any = None) -> Self:
        """Tune, calibrate and fit. Samples of one of the ``groups`` stay in one inner fold."""
        check_scalar(self.n_folds, "n_folds", Integral, min_val=2)
        Cs, gammas = _check_positive(self.Cs, "Cs"), _check_positive(self.gammas, "gammas")
        X, codes = self._start_fit(X, y)
        folds = [
            (np.flatnonzero(~held), np.flatnonzero(held))
            for held in deal_folds(codes, groups, self.n_folds)
            if len(set(codes[~held])) == len(self.classes_)
        ]
        self.best_params_ = {"C": Cs[0], "gamma": gammas[0]}
        if folds:
            n_right = make_scorer(accuracy_score, normalize=False)
            grid = {"C": Cs, "gamma": gammas}
            search = GridSearchCV(SVC(), grid, scoring=n_right, cv=folds, refit=False)
            with parallel_config("threading", n_jobs=count_workers(self.n_jobs)):
                self.best_params_ = search.fit(X, codes).best_params_
        self.svm_ = SVC(**self.best_params_).fit(X, codes)
        # A margin stays in-sample only where its fold cannot be spared.
        margins = _margins(self.svm_, X)
        for train, test in folds:
            margins[test] = _margins(clone(self.svm_).fit(X[train], codes[train]), X[test])
        self.calibrator_ = make_pipeline(StandardScaler(), LogisticRegression()).fit(margins, codes)
        self._set_thresholds(self.calibrator_.predict_proba(margins), codes, is_ordered=False)
        return self

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Return an array of shape (n_samples, n_classes)."""
        check_is_fitted(self)
        return self.calibrator_.predict_proba(_margins(self.svm_, checked_matrix(self, X)))


def _check_positive(values: Any, name: str) -> list[float]:
    numbers = np.ravel(values)
    if not numbers.size or numbers.dtype.kind not in "iuf" or not np.all(numbers > 0):
        raise ValueError(f"{name} must hold one or more positive numbers; got {values!r}.")
    return numbers.tolist()


def _margins(svm: SVC, X: np.ndarray) -> np.ndarray:
    return svm.decision_function(X).reshape(len(X), -1)
