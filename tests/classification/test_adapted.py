import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from embryokit.classification import (
    AbstainingRegressor,
    OrdinalClassifier,
    RecalibratedClassifier,
    ScoreRegressor,
    make_recalibrator,
)


def clinic(n, seed, cuts):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 30))
    return X, 1 + np.digitize(X[:, :10].sum(axis=1) / 3 + rng.normal(0, 0.4, n), cuts)


OLD = OrdinalClassifier().fit(*clinic(300, 0, [-0.5, 0.5]))
STRICT = [-1.2, -0.2]
NEW, NEW_Y = clinic(2000, 1, STRICT)


@parametrize_with_checks([ScoreRegressor(), AbstainingRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_thirty_labels_come_near_all_and_beat_training_on_them():
    draws = [clinic(30, seed, STRICT) for seed in range(2, 10)]
    moved = np.mean([make_recalibrator(OLD).fit(*few).score(NEW, NEW_Y) for few in draws])
    scratch = np.mean([OrdinalClassifier().fit(*few).score(NEW, NEW_Y) for few in draws])
    on_all = OrdinalClassifier().fit(*clinic(300, 10, STRICT)).score(NEW, NEW_Y)
    assert moved > on_all - 0.03 and moved > max(scratch, OLD.score(NEW, NEW_Y)) + 0.1


def test_samples_keep_their_order():
    moved = make_recalibrator(OLD).fit(*clinic(30, 2, STRICT))
    before, after = (model.predict_proba(NEW[:99]) @ [0, 1, 2] for model in (OLD, moved))
    assert before.argsort().tolist() == after.argsort().tolist()


def test_a_grade_that_the_labels_lack_stays_and_a_new_one_continues_the_scale():
    X, y = clinic(60, 2, [-0.5, 0.5, 1.2])
    moved = make_recalibrator(OLD).fit(X[y > 1], y[y > 1])
    new, truth = clinic(2000, 3, [-0.5, 0.5, 1.2])
    given = moved.predict(new)
    assert set(given) == {1, 2, 3, 4} and np.mean(given[truth == 4] == 4) > 0.5


def test_probabilities_of_zero_and_an_unfrozen_model():
    X, y = clinic(60, 2, STRICT)
    tree = DecisionTreeClassifier(random_state=0).fit(NEW, NEW_Y)
    assert make_recalibrator(tree).fit(X, y).predict_proba(X).min() > 0
    with pytest.raises(ValueError, match="FrozenEstimator"):
        RecalibratedClassifier(OLD).fit(X, y)
