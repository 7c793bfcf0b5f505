import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.vif import collinear_features, statsmodels_loop
from embryokit.selection import VIFSelector, eliminate_by_vif


def reasons(X):
    return {drop["column"]: drop["reason"] for drop in eliminate_by_vif(X)[1]}


def regression_vif(X, column):
    design = np.column_stack([np.ones(len(X)), np.delete(X, column, axis=1)])
    residual = X[:, column] - design @ np.linalg.lstsq(design, X[:, column])[0]
    return X[:, column].var() / residual.var()


@parametrize_with_checks([VIFSelector()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("seed", "threshold"), [(0, 10), (1, 10), (2, 5), (3, 2)])
def test_keeps_the_columns_that_statsmodels_keeps(seed, threshold):
    X = collinear_features(120, 15, seed)
    kept = VIFSelector(threshold).fit(X).get_support(indices=True).tolist()
    assert len(kept) < 15
    assert kept == statsmodels_loop(X, threshold)


@pytest.mark.parametrize("noise", [1e-1, 1e-5])
def test_every_reported_factor_is_that_of_a_regression(noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 4)) @ rng.normal(size=(4, 12)) + noise * rng.normal(size=(80, 12))
    vif, dropped = eliminate_by_vif(X)
    kept = list(range(12))
    for drop in dropped:
        expected = regression_vif(X[:, kept], kept.index(drop["column"]))
        assert drop["vif"] == pytest.approx(expected, rel=1e-6)
        kept.remove(drop["column"])
    assert_allclose(vif[kept], [regression_vif(X[:, kept], i) for i in range(len(kept))], 1e-6)


def test_degenerate_columns_go_with_their_reasons():
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    rounding = (a + 1) - a
    X = np.column_stack([a, np.full(50, 0.1), b, 3 - 2 * a, a + b, c, c, rounding, 0 * a])
    assert reasons(X) == {
        1: "constant",
        3: "duplicate",
        4: "linear combination",
        6: "duplicate",
        7: "constant",
        8: "constant",
    }


@pytest.mark.parametrize("shape", [(2, 5), (10, 10), (12, 60), (60, 400)])
def test_more_columns_than_rows(shape):
    X = np.random.default_rng(0).normal(size=shape)
    selector = VIFSelector().fit(X)
    kept = selector.transform(X)
    assert 0 < kept.shape[1] < len(X)
    assert kept.shape[1] + len(selector.dropped_) == X.shape[1]
    assert max(regression_vif(kept, i) for i in range(kept.shape[1])) <= 10
    assert reasons(X[::-1]) == reasons(X)


@pytest.mark.parametrize("seed", range(8))
def test_a_tie_drops_the_rightmost(seed):
    a, noise = np.random.default_rng(seed).normal(size=(2, 30))
    assert reasons(np.column_stack([a, a + 0.01 * noise])) == {1: "high VIF"}


def test_units_do_not_matter():
    X = collinear_features(100, 12)
    assert reasons(X * np.logspace(-200, 200, 12)) == reasons(X + 1e4) == reasons(X)


def test_a_threshold_of_one_keeps_a_column():
    assert VIFSelector(1).fit(collinear_features(50, 6)).get_support().sum() == 1


def test_names_are_recorded_and_survive_a_pickle():
    frame = pd.DataFrame({"radius": [1, 2, 4, 3], "diameter": [2, 4, 8, 6], "grey": [5, 1, 4, 2]})
    stored = pickle.dumps(VIFSelector().fit(frame))
    selector = pickle.loads(stored)
    assert b"embryokit.selection._" not in stored
    assert list(selector.get_feature_names_out()) == ["radius", "grey"]
    assert selector.dropped_ == [
        {"feature": "diameter", "column": 1, "reason": "duplicate", "vif": np.inf}
    ]


@pytest.mark.parametrize("threshold", [0.5, np.nan, "10"])
def test_bad_threshold(threshold):
    with pytest.raises((ValueError, TypeError), match="threshold"):
        VIFSelector(threshold).fit(np.eye(3))


def test_nothing_to_keep():
    with pytest.raises(ValueError, match="constant"):
        VIFSelector().fit(np.ones((5, 3)))
