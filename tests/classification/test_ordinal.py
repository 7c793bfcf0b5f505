import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from embryokit.classification import AbstainingClassifier, OrdinalClassifier
from embryokit.metrics import calibration_error


def graded(n, seed, n_features=20, noise=0.5, n_raters=1):
    """Features, and each rater's grade from 0 to 2 of one hidden quality."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, n_features))
    quality = X[:, :10].sum(axis=1, keepdims=True) / np.sqrt(10)
    return X, np.digitize(quality + noise * rng.normal(size=(n, n_raters)), [-0.5, 0.5])


X, VOTES = graded(150, 0, n_raters=3)
Y = VOTES[:, 0]
NEW, NEW_Y = graded(3000, 1)


@parametrize_with_checks([OrdinalClassifier(), AbstainingClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "names", [["2", "10", "30"], ["A+", "A", "B"], ["Excellent", "good", "fair"], [1.0, 2.0, 3.0]]
)
def test_the_spelling_of_ordered_grades_changes_nothing(names):
    model = OrdinalClassifier().fit(X, np.array(names)[Y])
    assert model.order_.tolist() == names
    found = pd.DataFrame(model.predict_proba(NEW), columns=model.classes_)[names]
    np.testing.assert_allclose(found, OrdinalClassifier().fit(X, Y).predict_proba(NEW), atol=1e-4)


def test_an_explicit_order():
    y = np.array(["keep", "biopsy", "discard"])[Y]
    assert OrdinalClassifier().fit(X, y).order_ is None
    order = ["freeze", "keep", "biopsy", "discard"]
    assert OrdinalClassifier(order).fit(X, y).order_.tolist() == order[1:]
    for wrong in (order[:-1], [*order, "keep"], "keep"):
        with pytest.raises(ValueError, match="order must list each"):
            OrdinalClassifier(wrong).fit(X, y)


@pytest.mark.parametrize("names", [["bueno", "regular", "malo"], [1, 0, 2]])
def test_an_unknown_or_wrong_order_costs_little(names):
    names, best = np.array(names), OrdinalClassifier().fit(X, Y).score(NEW, NEW_Y)
    assert OrdinalClassifier().fit(X, names[Y]).score(NEW, names[NEW_Y]) > best - 0.03 > 0.6


def test_probabilities_are_calibrated_and_decide_the_grade():
    model = OrdinalClassifier().fit(*(a.squeeze() for a in graded(500, 2)))
    probabilities = model.predict_proba(NEW)
    assert calibration_error(NEW_Y.ravel(), probabilities) < 0.04
    np.testing.assert_array_equal(model.predict(NEW), probabilities.argmax(axis=1))


def test_groups_keep_copies_from_making_it_sure_of_noise():
    groups = np.repeat(np.arange(30), 4)

    def confidence(seed, **given):
        rng = np.random.default_rng(seed)
        copies = rng.normal(size=(30, 50))[groups] + 0.05 * rng.normal(size=(120, 50))
        model = OrdinalClassifier().fit(copies, groups % 2, **given)
        return model.predict_proba(rng.normal(size=(200, 50))).max(axis=1).mean()

    patients = [f"patient {group}" for group in groups]
    assert np.mean([confidence(seed, groups=patients) for seed in range(10)]) < 0.65
    assert np.mean([confidence(seed) for seed in range(10)]) > 0.8


def test_votes_teach_more_than_one_grade_does():
    known, votes = graded(80, 3, noise=1.5, n_raters=12)
    new, truth = graded(3000, 4, noise=1.5)
    panel = np.where(np.random.default_rng(0).random(votes.shape) < 0.3, np.nan, votes)
    alone, helped = (OrdinalClassifier().fit(known, votes[:, 0], votes=v) for v in (None, panel))
    assert log_loss(truth, helped.predict_proba(new)) < log_loss(truth, alone.predict_proba(new))


def test_votes_as_people_type_them():
    words = np.array(["good", "fair", "poor"], dtype=object)
    typed = np.array([" Good", "FAIR", "very poor"], dtype=object)[VOTES]
    clean = words[VOTES]
    typed[:4, 1], clean[:4, 1] = ["", np.nan, pd.NA, "ND"], None
    first, second = (OrdinalClassifier().fit(X, words[Y], votes=v) for v in (typed, clean))
    np.testing.assert_allclose(first.coef_, second.coef_)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"votes": Y}, "one column per rater"),
        ({"votes": np.full((150, 2), "A")}, "other codes"),
        ({"votes": VOTES + 1}, "other codes"),
        ({"groups": np.zeros(150)}, "at least two groups"),
        ({"groups": [1, 2]}, "2 values for 150 samples"),
        ({"groups": [1, 2, None] * 50}, "missing value"),
    ],
)
def test_bad_arguments(given, message):
    with pytest.raises(ValueError, match=message):
        OrdinalClassifier().fit(X, Y, **given)


def test_a_grade_seen_once_in_two_groups():
    model = OrdinalClassifier().fit(X[:5], [1, 1, 2, 2, 3], groups=list("aabbb"))
    np.testing.assert_allclose(model.predict_proba(NEW).sum(axis=1), 1)
