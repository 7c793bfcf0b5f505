import numpy as np
import pytest
from sklearn.datasets import make_circles, make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.utils import estimator_checks

from embryokit.classification import TunedSVMClassifier
from embryokit.classification._held_out import deal_folds


def test_scikit_learn_checks():
    estimator_checks.check_estimator(TunedSVMClassifier([1], [0.5], n_folds=2), on_skip=None)


def test_the_grid_is_searched_and_grades_follow_from_probabilities():
    X, y = make_circles(160, noise=0.1, factor=0.4, random_state=0)
    model = TunedSVMClassifier().fit(X[:80], y[:80])
    assert model.best_params_["gamma"] == 0.1 and model.score(X[80:], y[80:]) > 0.9
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_it_chooses_as_a_grid_search_does_however_it_runs(n_classes):
    X, y = make_classification(90, 8, n_informative=5, n_classes=n_classes, random_state=0)
    folds = [(np.flatnonzero(~held), np.flatnonzero(held)) for held in deal_folds(y, None, 2)]
    grid = {"C": [0.1, 1, 100], "gamma": [0.001, 0.1]}
    model = TunedSVMClassifier(*grid.values(), n_folds=2).fit(X, y)
    assert model.best_params_ == GridSearchCV(SVC(), grid, cv=folds).fit(X, y).best_params_
    threaded = TunedSVMClassifier(*grid.values(), n_folds=2, n_jobs=2).fit(X, y)
    np.testing.assert_allclose(threaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("Cs", [[], [1, -1], "high"])
def test_bad_costs(Cs):
    with pytest.raises(ValueError, match="Cs must hold"):
        TunedSVMClassifier(Cs).fit([[0], [1]], [0, 1])


def test_groups_keep_copies_from_making_it_sure_of_noise():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 4)
    X, y = rng.normal(size=(40, 24))[groups], groups % 2
    leaky, grouped = (TunedSVMClassifier().fit(X, y, groups=g) for g in (None, groups))
    assert leaky.predict_proba(X)[np.arange(160), y].mean() > 0.95
    assert grouped.predict_proba(X)[np.arange(160), y].mean() < 0.9


@pytest.mark.parametrize("y", ["ab", "aaaab", "aabbc"])
def test_rare_classes(y):
    X = [[ord(label)] for label in y]
    assert TunedSVMClassifier().fit(X, list(y)).predict_proba(X).shape == (len(y), len(set(y)))
