"""The scikit-learn selector over ``eliminate_by_vif``."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._storage import VersionedMixin
from ._vif import eliminate_by_vif


class VIFSelector(VersionedMixin, SelectorMixin, BaseEstimator):
    """Remove collinear features, the one with the largest variance inflation factor first.

    Parameters
    ----------
    threshold : float, default=10.0
        The largest factor that a kept feature may have. At least 1.

    Attributes
    ----------
    vif_ : ndarray of shape (n_features_in_,)
        The factor of each kept feature among the kept features; NaN for a dropped one.
    dropped_ : list of dict
        In the order of removal: the ``"feature"`` name, its ``"column"`` index, the ``"reason"``
        (``"constant"``, ``"duplicate"``, ``"linear combination"`` or ``"high VIF"``) and its
        ``"vif"`` then. ``pandas.DataFrame(dropped_)`` makes a table of it.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had string column names.

    See Also
    --------
    eliminate_by_vif : The same elimination as a function, and its exact rules.

    Examples
    --------
    >>> from embryokit.selection import VIFSelector
    >>> X = [[1, 7, 1.1], [2, 7, 1.9], [3, 7, 3.1], [4, 7, 4.0]]
    >>> selector = VIFSelector().fit(X)
    >>> [(drop["feature"], drop["reason"]) for drop in selector.dropped_]
    [('x1', 'constant'), ('x2', 'high VIF')]
    """

    def __init__(self, threshold: float = 10.0) -> None:
        self.threshold = threshold

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Choose the features to keep.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite values, in at least two rows.
        y : ignored

        Returns
        -------
        self : VIFSelector
        """
        validate_data(self, X, skip_check_array=True)
        vif, dropped = eliminate_by_vif(X, self.threshold)
        if len(dropped) == len(vif):
            raise ValueError("Every feature of X is constant, so there is none to keep.")
        names = getattr(self, "feature_names_in_", [f"x{column}" for column in range(len(vif))])
        self.vif_ = vif
        self.dropped_ = [{"feature": names[drop["column"]], **drop} for drop in dropped]
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "vif_")
        return ~np.isnan(self.vif_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
