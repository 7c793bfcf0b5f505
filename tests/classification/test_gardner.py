import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from embryokit.classification import GAMLPClassifier, GardnerClassifier, GradeClassifier
from embryokit.grades import split_gardner

both = pytest.mark.parametrize("kind", [GardnerClassifier, GradeClassifier])


def embryos(grades, copies=8):
    """One noisy feature for each part, and a last one that marks an embryo out of view."""
    y = np.repeat(grades, copies)
    levels = {"morula": 0, "ND": 2} | {v: int(v) for v in "123456"} | {"A": 1, "B": 2, "C": 3}
    X = np.c_[split_gardner(y).map(lambda value: levels.get(value, 2)), y == "ND"].astype(float)
    return X + np.random.default_rng(0).normal(0, 0.05, X.shape), y


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, groups=None, votes=None):
        self.classes_, self.y_, self.groups_, self.votes_ = np.unique(y), y, groups, votes
        return self

    def predict_proba(self, X):
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))


@both
def test_a_combination_that_training_lacked_is_predicted(kind):
    model = kind().fit(*embryos(["3AA", "3BB", "4 ab", "4BA-", "3AB", "4BB"]))
    X, y = embryos(["4AA", "3BA"])
    assert len(model.classes_) == 8
    assert_array_equal(model.predict(X), y)
    assert model.score(X, np.char.lower(y)) == 1


def test_the_joint_probability_is_the_product_of_the_parts():
    X, y = embryos(["3AA", "3BC", "4AB", "5CA"])
    model = GardnerClassifier(LogisticRegression()).fit(X, y)
    alone = {
        p: LogisticRegression().fit(X, v).predict_proba(X) for p, v in split_gardner(y).items()
    }
    joint = np.einsum("ni,nj,nk->nijk", *alone.values()).reshape(len(X), -1)
    assert_allclose(model.predict_proba(X), joint)
    for part, table in model.predict_part_proba(X).items():
        assert_allclose(table, alone[part])


def test_early_and_unassessable_embryos_teach_expansion_and_get_no_letters():
    X, y = embryos(["morula", "EB", "2", "3AA", "3BB", "4AB", "ND"])
    model = GardnerClassifier(LogisticRegression(C=100, max_iter=500)).fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert not [grade for grade in model.classes_ if grade[0] in "12" and len(grade) > 1]
    assert model.estimators_["icm"].classes_.tolist() == [1, 2]
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_part_is_not_assessable_as_often_as_in_training_but_missing_does_not_count():
    X, y = embryos(["4AA", "4BA", "4BB", "4XB", "4"])
    icm = GardnerClassifier().fit(X, y).predict_part_proba(pd.DataFrame(X).set_axis(y))["icm"]
    assert list(icm) == ["A", "B", "ND"]
    assert_array_equal(icm.index, y)
    assert_allclose(icm["ND"], 1 / 4)


@pytest.mark.filterwarnings("ignore:A network of the ensemble")
@pytest.mark.parametrize("estimator", [None, GAMLPClassifier(population_size=3, n_generations=1)])
@pytest.mark.parametrize(
    "grades",
    [["3AA"] * 4 + ["4AA"] * 4 + ["5AC"], ["EB"] * 4 + ["2"] * 4, ["EB"] * 4 + ["3AB", "3BA"]],
)
def test_one_class_one_member_or_no_letters(estimator, grades):
    X, y = embryos(grades, copies=1)
    model = GardnerClassifier(estimator).fit(X, y)
    assert set(y) <= set(model.classes_)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@both
def test_a_table_of_parts_gives_the_same_model(kind):
    X, y = embryos(["EB", "3AA", "4BB"])
    table = split_gardner(y).rename(columns=str.upper).iloc[:, ::-1]
    assert_array_equal(kind().fit(X, table).predict_proba(X), kind().fit(X, y).predict_proba(X))


@both
@pytest.mark.parametrize("routing", [False, True])
def test_groups_and_votes_reach_each_part(kind, routing):
    y = ["EB", "3AA", "3BA", "4BB"]
    votes = [["EB", "morula"], ["3aa", "3XB"], [None, "4CA"], ["4BB", "ND"]]
    with config_context(enable_metadata_routing=routing):
        model = kind(make_pipeline(StandardScaler(), Recorder()))
        model.fit(np.eye(4), y, groups=pd.Series(list("pqrq"), [3, 2, 1, 0]), votes=votes)
    fitted = getattr(model, "estimator_", model).estimators_
    expansion, icm = fitted["expansion"][-1], fitted["icm"][-1]
    assert_array_equal(expansion.votes_, [[1, 0], [3, 3], [np.nan, 4], [4, np.nan]])
    assert (icm.y_.tolist(), icm.groups_.tolist()) == ([1, 2, 2], [0, 1, 0])
    assert_array_equal(icm.votes_, [[1, np.nan], [np.nan, 3], [2, np.nan]])


def test_groups_reach_an_inner_search():
    X, y = embryos(["3AA", "4BB"])
    search = GridSearchCV(LogisticRegression(), {"C": [1, 10]}, cv=GroupKFold(2))
    assert GardnerClassifier(search).fit(X, y, groups=np.arange(16) % 4).score(X, y) == 1


def test_other_grades_go_to_the_estimator_as_they_are():
    model = GradeClassifier(Recorder()).fit(np.eye(3), [1, 2, 3], groups=[7, 7, 8])
    assert (model.estimator_.y_, list(model.estimator_.groups_)) == ([1, 2, 3], [0, 0, 1])
    assert not hasattr(model, "predict_part_proba")


@both
def test_a_stored_model_names_only_public_paths(kind):
    X, y = embryos(["3AA", "4BB"])
    table = pd.DataFrame(X, columns=list("abcd"))
    model = kind().fit(table, y)
    stored = pickle.dumps(model)
    assert b"embryokit.classification._" not in stored
    assert_array_equal(pickle.loads(stored).predict_proba(table), model.predict_proba(table))
    assert model.feature_names_in_.tolist() == list("abcd")


@pytest.mark.parametrize(
    ("estimator", "y", "votes", "message"),
    [
        (None, ["4AA", "4A", "3BB"], None, "Row 1 holds '4A'"),
        (None, ["ND", "ND", None], None, "no Gardner grade"),
        (None, ["4AA", "3BB"], None, "inconsistent numbers"),
        (None, ["4AA", "3BB", "3BB"], ["4AA", "3BB", "3BB"], "one column per rater"),
        (LinearSVC(), ["4AA", "3BB", "3BB"], None, "must have predict_proba"),
    ],
)
def test_bad_input_is_named(estimator, y, votes, message):
    with pytest.raises(ValueError, match=message):
        GardnerClassifier(estimator).fit(np.eye(3), y, votes=votes)
