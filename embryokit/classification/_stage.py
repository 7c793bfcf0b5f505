"""Telling an embryo's stage from its image."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from .._detection.embryo.outline import trace_embryo
from .._detection.embryo.stage import call_stage, measure_cues
from .._specimen import Specimen
from .._typing import Cache, Images, Targets
from ..base import SampleEstimator, as_samples
from ..regions import STAGES

_SORTED_STAGES, _SORTING = np.unique(STAGES, return_index=True)
_MIN_PROBABILITY = 0.01  # so that a few labels can overrule the surest call


def stage_probabilities(image: np.ndarray) -> dict[str, float]:
    """Return the probability of each stage for one grey image. See :class:`StageClassifier`.

    Raises
    ------
    UnusableImageError
        If the image is blank or shows no embryo.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> stage_probabilities(make_blastocysts(1, random_state=0)[0][0].image)["blastocyst"] > 0.9
    True
    """
    return dict(zip(STAGES, call_stage(trace_embryo(image)).probabilities.tolist(), strict=True))


class StageClassifier(ClassifierMixin, SampleEstimator):
    """Tell one cell, cleavage, morula and blastocyst apart in images, with no training needed.

    A blastocyst is known by a cavity within a grainy rim, a smooth outline and a thin zona. The
    earlier stages are told apart by the borders of their cells.

    ``fit`` adapts it to a lab's labels, which may have any names and any number of classes, by a
    logistic regression on the untrained call and the cues behind it.

    Parameters
    ----------
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to work on at once.

    Attributes
    ----------
    classes_ : ndarray
        The columns of ``predict_proba``, sorted: the labels that ``fit`` saw, or the four stages.
    coef_, intercept_ : ndarray
        The regression, with a row for each class. Only after ``fit`` with labels.

    Examples
    --------
    >>> from embryokit.datasets import make_embryos
    >>> specimens, _ = make_embryos(4, random_state=0)
    >>> StageClassifier().predict(specimens).tolist()
    ['one-cell', 'cleavage', 'morula', 'blastocyst']
    """

    def __init__(self, *, memory: Cache = None, n_jobs: int | None = None) -> None:
        self.memory = memory
        self.n_jobs = n_jobs

    @property
    def classes_(self) -> np.ndarray:
        return getattr(self, "labels_", _SORTED_STAGES.copy())

    def fit(self, X: Images, y: Targets = None) -> Self:
        """Adapt to the labels ``y``. Without them, go back to the untrained calls."""
        from sklearn.linear_model import LogisticRegression

        samples = as_samples(X)
        for name in ("labels_", "coef_", "intercept_"):
            if hasattr(self, name):
                delattr(self, name)
        if y is None:
            return self
        y = column_or_1d(y, warn=True)
        check_consistent_length(samples, y)
        check_classification_targets(y)
        if len(np.unique(y)) < 2:
            raise ValueError(f"y holds one class, {y[0]}; at least two are needed.")
        evidence = np.array(self._map(self._measure, samples))
        # The calls keep their large scale, so they are penalized less, and lead with few labels.
        mean, scale = evidence.mean(axis=0), 2 * evidence.std(axis=0) + 1e-6
        scale[: len(STAGES)] = 1
        model = LogisticRegression(max_iter=1000).fit((evidence - mean) / scale, y)
        coef = model.coef_ / scale
        intercept = model.intercept_ - coef @ mean
        if len(model.classes_) == 2:
            coef, intercept = np.vstack([0 * coef, coef]), np.append(0, intercept)
        self.labels_, self.coef_, self.intercept_ = model.classes_, coef, intercept
        return self

    def predict_proba(self, X: Images) -> np.ndarray:
        """Return the probabilities of ``classes_``, of shape (n_samples, n_classes)."""
        if not hasattr(self, "coef_"):
            return np.reshape(self._map(self._call, X), (-1, len(STAGES)))[:, _SORTING]
        evidence = np.reshape(self._map(self._measure, X), (-1, self.coef_.shape[1]))
        return softmax(evidence @ self.coef_.T + self.intercept_, axis=1)

    def predict(self, X: Images) -> np.ndarray:
        """Return the most probable class of each sample."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _call(self, specimen: Specimen) -> np.ndarray:
        return np.array(list(stage_probabilities(specimen.image).values()))

    def _measure(self, specimen: Specimen) -> np.ndarray:
        embryo = trace_embryo(specimen.image)
        call = call_stage(embryo)
        calls = np.log(call.probabilities + _MIN_PROBABILITY)
        return np.array([*calls, *measure_cues(embryo, call).values()])
