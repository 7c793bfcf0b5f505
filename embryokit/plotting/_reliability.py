"""Whether a grader is right as often as it says."""

from typing import Any, Self

import numpy as np

from .._typing import Images, Targets
from ..metrics import confidence_bins
from ._canvas import axes_or_new


class ReliabilityDisplay:
    """Accuracy against the probability of the likeliest class, for any number of classes.

    It shows the bins of :func:`~embryokit.metrics.calibration_error`. Make one with
    :meth:`from_estimator` or :meth:`from_predictions`.

    Parameters
    ----------
    confidence, accuracy, counts : ndarray of shape (n_bins,)
        For each bin that is not empty.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : matplotlib Axes

    Examples
    --------
    >>> ReliabilityDisplay.from_predictions([1, 2], [[0.75, 0.25], [0.75, 0.25]]).accuracy
    array([0.5])
    """

    def __init__(self, confidence: np.ndarray, accuracy: np.ndarray, counts: np.ndarray) -> None:
        self.confidence = confidence
        self.accuracy = accuracy
        self.counts = counts

    @classmethod
    def from_estimator(cls, estimator: Any, X: Images, y: Targets, **params: Any) -> Self:
        """Plot a fitted classifier's reliability on samples that it has not seen."""
        probabilities = estimator.predict_proba(X)
        return cls.from_predictions(y, probabilities, labels=estimator.classes_, **params)

    @classmethod
    def from_predictions(
        cls, y_true: Any, y_proba: Any, *, labels: Any = None, n_bins: int = 10, ax: Any = None
    ) -> Self:
        """Plot. The parameters are those of :func:`~embryokit.metrics.calibration_error`."""
        confidence, is_right, bins = confidence_bins(y_true, y_proba, labels, n_bins)
        _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
        means = (np.bincount(bins, values) / counts for values in (confidence, is_right))
        return cls(next(means), next(means), counts).plot(ax=ax)

    def plot(self, *, ax: Any = None) -> Self:
        """Draw each bin as a dot, with its number of samples."""
        ax = axes_or_new(ax)
        ax.plot([0, 1], [0, 1], ":", color="grey")
        sizes = 12 + 150 * self.counts / self.counts.max()
        ax.scatter(self.confidence, self.accuracy, sizes, clip_on=False, zorder=3)
        for x, y, count in zip(self.confidence, self.accuracy, self.counts, strict=True):
            rise = 8 if y < 0.9 else -14  # clear of the frame
            ax.annotate(count, (x, y), (0, rise), textcoords="offset points", ha="center", size=8)
        ax.set(xlabel="Probability of the grade given", ylabel="Share right", aspect="equal")
        ax.set(xlim=(0, 1), ylim=(0, 1))
        self.ax_, self.figure_ = ax, ax.figure
        return self
