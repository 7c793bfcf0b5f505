import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union

from embryokit.features import IntensityFeatures
from embryokit.grades import best_first, check_best


@pytest.mark.parametrize(
    "order",
    [
        ["I", "II", "III", "IV", "V"],
        ["II", "III", "IV"],
        ["G1", "G2", "G3", "G4", "G5"],
        ["Grade 2", "grade 3", "Grade IV"],
        ["3", "2", "1", "morula"],
        ["A", "B+", "B", "C"],
        ["excellent", "fair", "poor"],
        ["MII", "MI", "GV"],
        ["7-1", "6-1", "4-1", "8-2", "4-2", "7-3"],
        ["5AA", "3AA", "4AB", "4BA", "5BB", "3CC", "2AA", "EB", "morula"],
    ],
)
def test_evident_orders(order):
    assert best_first(np.unique([*order, "ND"])) == order
    assert best_first(order, best=order[-1]) == order[::-1]


@pytest.mark.parametrize(
    "labels", [[1, 2, 3], [0, 1], ["2", "5"], [True, False], ["cat", "dog"], ["III", "VI"], []]
)
def test_nothing_is_best_where_that_is_not_evident(labels):
    assert best_first(labels) == []


@pytest.mark.parametrize(
    ("labels", "best", "order"),
    [
        ([1, 2, 10], "10", [10, 2, 1]),
        ([0, 1], 0, [0, 1]),
        ([False, True], "true", [True, False]),
        ([2, 3], 1, [2, 3]),
        (["aneuploid", "euploid"], "Euploid", ["euploid", "aneuploid"]),
        (["aneuploid", "euploid", "mosaic"], "euploid", ["euploid"]),
    ],
)
def test_a_stated_best_grade_gives_the_order(labels, best, order):
    assert best_first(labels, best) == order


def test_the_best_grade_is_checked():
    y = pd.Series([3, 1, None, 2], dtype="Int64")
    assert [check_best(y, best) for best in (None, "1", "3.0")] == [None, 1, 3]
    assert type(check_best(y, "1")) is int
    assert check_best([[4, "a", "a"], [3, "B", "C"]], "4 aa") == "4AA"
    with pytest.raises(ValueError, match="none of the grades: 1, 2, 3"):
        check_best(y, "4")
    with pytest.raises(ValueError, match="an end of the scale, 1 or 3"):
        check_best(y, "2")


def fitted(features, y):
    X = np.random.default_rng(0).integers(0, 255, (len(y), 9, 9), np.uint8)
    return make_pipeline(features, DummyClassifier()).fit(X, y)


def from_format_1():
    features = IntensityFeatures(None)
    features._from_format_1 = True
    return features


def test_the_name_of_the_column_decides_nothing():
    model = fitted(IntensityFeatures(None), [1, 2, 3])
    assert best_first(model) == []
    model.embryokit_target, model.embryokit_best = "Expansion", None
    assert best_first(model) == []
    model.embryokit_best = 1
    assert best_first(model) == [1, 2, 3]


@pytest.mark.parametrize(
    ("column", "order"),
    [
        (None, [1, 2, 3]),
        (None, [4, 3, 2]),
        (None, [1, 0]),
        (None, ["MII", "GV"]),
        ("grade", [1, 2, 3, 4]),
        ("EXP_silver", [4, 3, 2, 1]),
        ("grade", ["A", "B"]),
    ],
)
def test_a_model_of_format_1_keeps_its_order(column, order):
    model = fitted(from_format_1(), order)
    if column:
        model.embryokit_target = column
    assert best_first(pickle.loads(pickle.dumps(model))) == order


def test_an_old_stage_does_not_make_a_new_model_old():
    old = FrozenEstimator(from_format_1().fit(np.zeros((1, 9, 9), np.uint8)))
    assert best_first(fitted(make_union(old, IntensityFeatures(None)), [1, 2, 3])) == []
