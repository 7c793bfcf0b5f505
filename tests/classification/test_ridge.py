import numpy as np
import pytest
from sklearn.linear_model import Ridge

from embryokit.classification._held_out import deal_folds
from embryokit.classification._ridge import _PENALTIES, tuned_ridges


def reference(X, targets, penalty):
    """scikit-learn's ridge, on features that are scaled by their relevance."""
    centred = targets - targets.mean(axis=0)
    relevance = np.sqrt(np.square(X.T @ centred).sum(axis=1) / np.square(centred).sum() + 1)
    scale = np.sqrt(relevance / relevance.sum())
    return Ridge(penalty).fit(X * scale, targets).coef_.T * scale[:, None]


@pytest.mark.parametrize("shape", [(30, 1), (30, 8), (30, 29), (12, 40)])
def test_tall_and_wide_tables_give_scikit_learns_ridge(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    targets = X[:, :1] + rng.normal(size=(len(X), 2))
    folds = deal_folds(targets[:, 0], None, 3)
    [(coef, held_out)] = tuned_ridges(X, [targets], folds)
    [penalty] = [p for p in _PENALTIES if np.allclose(reference(X, targets, p), coef)]
    for held in folds:
        expected = (X[held] - X[~held].mean(axis=0)) @ reference(X[~held], targets[~held], penalty)
        np.testing.assert_allclose(held_out[held], expected)
