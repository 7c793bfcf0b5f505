import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, precision_score, recall_score, roc_auc_score

from embryokit.classification import (
    AbstainingClassifier,
    GradeClassifier,
    OrdinalClassifier,
    TunedSVMClassifier,
)
from embryokit.grades import choose_grades, expected_place, split_gardner


def weakly_graded(n, seed, shares=(0.62, 0.85), noise=1.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8))
    quality = X[:, 0] + noise * rng.normal(size=n)
    return X, np.digitize(quality, np.quantile(quality, shares))


X, Y = weakly_graded(400, 0)
NEW, NEW_Y = weakly_graded(3000, 1)
LETTERS = np.array(list("ABC"))


@pytest.mark.parametrize("names", [LETTERS, np.array(["good", "fair", "poor"])])
def test_middle_grades_are_given_and_kappa_does_not_fall(names):
    def scores(rule):
        given = OrdinalClassifier(rule=rule).fit(X, names[Y]).predict(NEW)
        codes = pd.Index(names).get_indexer(given)
        return (codes[NEW_Y == 1] == 1).mean(), cohen_kappa_score(NEW_Y, codes, weights="quadratic")

    (middle, kappa), (old_middle, old_kappa) = scores("thresholds"), scores("most_probable")
    assert old_middle < 0.1 < 0.25 < middle
    assert kappa >= old_kappa


def test_a_toss_up_is_the_middle_grade_and_ranks_there():
    model = AbstainingClassifier().fit(X, LETTERS[Y])
    probabilities = [[0.36, 0.32, 0.32], [0.35, 0.6, 0.05], [0.8, 0.1, 0.1]]
    assert choose_grades(model, probabilities).tolist() == ["B", "B", "A"]
    assert expected_place(probabilities, LETTERS, "ABC").tolist() == [0.96, 0.7, 0.3]


def test_each_part_of_a_gardner_grade_follows_its_own_rule():
    grades = np.array([f"{3 + (x[1] > 0)}{LETTERS[y]}A" for x, y in zip(X, Y, strict=True)])
    model = AbstainingClassifier(GradeClassifier(OrdinalClassifier())).fit(X, grades)
    given = model.predict(NEW)
    alone = OrdinalClassifier().fit(X, LETTERS[Y]).predict(NEW)
    assert split_gardner(given)["icm"].tolist() == alone.tolist()
    assert choose_grades(model, model.predict_proba(NEW)).tolist() == given.tolist()


@pytest.mark.parametrize("make", [OrdinalClassifier, TunedSVMClassifier])
@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_class_is_given_about_as_often_as_it_occurs(make, rare):
    (known, y), (new, truth) = (weakly_graded(600, seed, [0.92], 0.8) for seed in (0, 1))
    labels = np.array([1 - rare, rare])
    given = make().fit(known, labels[y]).predict(new) == rare
    assert 0.05 < given.mean() < 0.12
    assert min(recall_score(truth, given), precision_score(truth, given)) > 0.25


def test_a_model_from_before_the_rule_keeps_the_most_probable_class():
    state = OrdinalClassifier().fit(X, Y).__getstate__() | {"_format_version": 1}
    del state["rule"], state["thresholds_"]
    old = object.__new__(OrdinalClassifier)
    old.__setstate__(state)
    old = pickle.loads(pickle.dumps(old))
    assert old.rule == "most_probable"
    assert old.predict(NEW).tolist() == old.predict_proba(NEW).argmax(axis=1).tolist()


def test_an_unknown_rule():
    with pytest.raises(ValueError, match="rule must be one of"):
        OrdinalClassifier(rule="median").fit(X, Y)


def test_one_covariate_is_not_drowned_by_many_measurements():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2150, 200))).add_prefix("image__x")
    table["covariates__age"] = rng.normal(size=2150)
    y = table["covariates__age"] + rng.normal(size=2150) > 0
    model = OrdinalClassifier().fit(table[:150], y[:150])
    best = roc_auc_score(y[150:], table["covariates__age"][150:])
    assert roc_auc_score(y[150:], model.predict_proba(table[150:])[:, 1]) > best - 0.02
