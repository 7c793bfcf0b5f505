"""An RBF support vector machine that tunes and calibrates itself."""

from itertools import product
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .._jobs import map_in_threads
from .._typing import Matrix, Targets
from ._base import ProbabilisticClassifier
from ._held_out import deal_folds
from ._matrix import checked_matrix

# Up to here a whole kernel matrix is no larger than the 200 MB that libsvm keeps of it.
_MAX_PRECOMPUTED = 5000


class TunedSVMClassifier(ProbabilisticClassifier):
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
    n_jobs : int, optional
        How many inner folds to fit at once, in threads.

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
        self,
        Cs: Any = (1, 0.1, 10, 100),
        gammas: Any = (0.01, 0.001, 0.1),
        *,
        n_folds: int = 5,
        n_jobs: int | None = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.n_folds = n_folds
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: Targets, groups: Any = None) -> Self:
        """Tune, calibrate and fit. Samples of one of the ``groups`` stay in one inner fold."""
        check_scalar(self.n_folds, "n_folds", Integral, min_val=2)
        Cs, gammas = _positive(self.Cs, "Cs"), _positive(self.gammas, "gammas")
        X, codes = self._start_fit(X, y)
        folds = deal_folds(codes, groups, self.n_folds)
        folds = [held for held in folds if len(set(codes[~held])) == len(self.classes_)]
        self.best_params_, margins = _search(X, codes, folds, Cs, gammas, self.n_jobs)
        self.svm_ = SVC(**self.best_params_).fit(X, codes)
        # In-sample only where a class cannot be spared.
        if (unheld := np.isnan(margins[:, 0])).any():
            margins[unheld] = _margins(self.svm_, X[unheld])
        self.calibrator_ = make_pipeline(StandardScaler(), LogisticRegression()).fit(margins, codes)
        return self

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Return an array of shape (n_samples, n_classes)."""
        check_is_fitted(self)
        return self.calibrator_.predict_proba(_margins(self.svm_, checked_matrix(self, X)))


def _positive(values: Any, name: str) -> list[float]:
    numbers = np.ravel(values)
    if not numbers.size or numbers.dtype.kind not in "iuf" or not np.all(numbers > 0):
        raise ValueError(f"{name} must hold one or more positive numbers; got {values!r}.")
    return numbers.tolist()


def _search(
    X: np.ndarray,
    codes: np.ndarray,
    folds: list[np.ndarray],
    Cs: list[float],
    gammas: list[float],
    n_jobs: int | None,
) -> tuple[dict[str, float], np.ndarray]:
    """The best setting and its held-out margins, which are NaN for rows in no fold."""
    trials = list(product(range(len(gammas)), folds))
    found = map_in_threads(
        lambda trial: _held_out_margins(X, codes, trial[1], Cs, gammas[trial[0]]), trials, n_jobs
    )
    n_margins = codes.max() + 1 if codes.max() > 1 else 1
    margins = np.full((len(Cs), len(gammas), len(X), n_margins), np.nan)
    n_right = np.zeros((len(Cs), len(gammas)), int)
    for (column, held), values in zip(trials, found, strict=True):
        margins[:, column, held] = values
        n_right[:, column] += (_votes_winner(values) == codes[held]).sum(axis=1)
    row, column = divmod(int(n_right.argmax()), len(gammas))
    return {"C": Cs[row], "gamma": gammas[column]}, margins[row, column]


def _held_out_margins(
    X: np.ndarray, codes: np.ndarray, held: np.ndarray, Cs: list[float], gamma: float
) -> np.ndarray:
    """For each cost, the margins of the held rows under an SVM of the others."""
    known, new, kernel = X[~held], X[held], "rbf"
    with config_context(assume_finite=True, skip_parameter_validation=True):
        if len(known) <= _MAX_PRECOMPUTED:
            known, new = rbf_kernel(known, gamma=gamma), rbf_kernel(new, known, gamma)
            kernel = "precomputed"
        svms = (SVC(C=C, kernel=kernel, gamma=gamma).fit(known, codes[~held]) for C in Cs)
        return np.array([_margins(svm, new) for svm in svms])


def _votes_winner(margins: np.ndarray) -> np.ndarray:
    """What ``SVC.predict`` gives. Of several classes, a margin rounds to the number of votes."""
    return margins[..., 0] >= 0 if margins.shape[-1] == 1 else margins.round().argmax(axis=-1)


def _margins(svm: SVC, X: np.ndarray) -> np.ndarray:
    return svm.decision_function(X).reshape(len(X), -1)
