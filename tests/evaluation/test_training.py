import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from embryokit.evaluation import train_grader
from embryokit.features import IntensityFeatures

RNG = np.random.default_rng(0)
SEEN_GROUPS = []


class GroupSpy(DummyClassifier):
    def fit(self, X, y, groups=None):
        SEEN_GROUPS.append(groups)
        return super().fit(X, y)


def memorizer():
    return make_pipeline(IntensityFeatures(None), KNeighborsClassifier(1))


def patients(n_patients=40, copies=3):
    """Images that tell the patient and nothing else, with a random grade for each patient."""
    groups = np.arange(n_patients).repeat(copies)
    looks = RNG.integers(0, 250, (n_patients, 20, 20), np.uint8)
    images = looks[groups]
    images[:, 0, 0] = np.tile(np.arange(copies), n_patients)
    return images, RNG.permutation(np.arange(n_patients) % 2)[groups], groups


def test_a_patient_stays_in_one_fold():
    X, y, groups = patients()
    grouped = train_grader(memorizer(), X, y, groups=groups)
    assert grouped.predictions.groupby(groups)["fold"].nunique().max() == 1
    assert grouped.metrics["accuracy"] < 0.7 < train_grader(memorizer(), X, y).metrics["accuracy"]


def test_copies_of_an_image_stay_in_one_fold_without_groups():
    X, y, _ = patients(copies=1)
    folds = train_grader(memorizer(), [*X, *X], [*y, *y]).predictions["fold"].tolist()
    assert folds[:40] == folds[40:]


def test_groups_reach_inner_splits():
    X, y, groups = patients()
    SEEN_GROUPS.clear()
    train_grader(make_pipeline(IntensityFeatures(None), GroupSpy()), X, y, groups=groups)
    assert [set(np.unique(seen, return_counts=True)[1]) for seen in SEEN_GROUPS] == [{3}] * 6
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=GroupKFold(2))
    model = train_grader(make_pipeline(IntensityFeatures(None), search), X, y, groups=groups).model
    assert model[-1].best_score_ < 0.8


def test_predictions_are_those_of_plain_cross_validation(grader, blastocysts):
    training = train_grader(grader, *blastocysts, cv=KFold(2))
    expected = cross_val_predict(grader, *blastocysts, cv=KFold(2), method="predict_proba")
    np.testing.assert_allclose(training.predictions[["p_1", "p_2", "p_3"]], expected)
    X = blastocysts[0][:3]
    np.testing.assert_allclose(training.model.predict_proba(X), grader.predict_proba(X))


def test_unusable_samples_are_left_out_and_counted():
    X, y, _ = patients(12, copies=1)
    training = train_grader(memorizer(), ["absent.png", *X], [0, None, 7, *y[2:]], cv=2)
    assert training.predictions["status"].str[:10].tolist()[:4] == [
        "unreadable",
        "no grade",
        "only image",
        "ok",
    ]
    assert (training.metrics["n_used"], sum(training.metrics["left_out"].values())) == (10, 3)


def test_too_little_data_is_explained():
    X, y, _ = patients(8, copies=1)
    with pytest.raises(ValueError, match="at least two grades"):
        train_grader(memorizer(), X, [1] * 8)
    with pytest.raises(ValueError, match="at least two groups"):
        train_grader(memorizer(), X, y, groups=[0] * 8)
