import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

from embryokit.classification import AbstainingClassifier, GradeClassifier, OrdinalClassifier


def table(n, seed, shift=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(shift, size=(n, 40))).add_prefix("x")
    return X.assign(quality_outside=0.0, quality_sharpness=rng.normal(-0.3, 0.05, n))


X = table(100, 0)
Y = (X["x0"] > 0) + 1


@pytest.fixture(scope="module")
def model():
    return AbstainingClassifier().fit(X, Y)


def test_each_fault_has_its_reason_and_predict_still_answers(model):
    new = table(4, 1)
    new.loc[1:, "x0":"x39"] += 3
    new.loc[2:, "quality_sharpness"] = -0.8
    new.loc[3, "quality_outside"] = 0.2
    reasons = [None, "unlike the training images", "out of focus", "partly outside the frame"]
    assert model.abstention_reasons(new).tolist() == reasons
    assert model.predict(new)[1:].tolist() == [2, 2, 2]


def test_the_estimator_never_sees_the_quality(model):
    assert model.estimator_.feature_names_in_.tolist() == X.columns[:40].tolist()
    ranges = pd.DataFrame(model.training_ranges_, model.feature_names_in_, ["min", "max"])
    pd.testing.assert_frame_equal(ranges, X.agg(["min", "max"]).T, check_index_type=False)


@pytest.mark.parametrize("n", [6, 20, 100])
def test_most_sound_samples_are_graded_however_few_it_saw(n):
    fitted = AbstainingClassifier().fit(X[:n], Y[:n])
    assert pd.notna(fitted.abstention_reasons(table(500, 2))).mean() < 0.08
    assert pd.notna(fitted.abstention_reasons(table(50, 3, shift=6))).all()


def test_groups_keep_copies_from_narrowing_the_limit():
    groups = np.repeat(np.arange(20), 5)

    def declined(**given):
        fitted = AbstainingClassifier().fit(X.iloc[groups], Y[groups], **given)
        return pd.notna(fitted.abstention_reasons(table(200, 2))).mean()

    assert declined(groups=groups) < 0.05 < 0.5 < declined()


def test_groups_and_votes_reach_the_estimator():
    given = {"groups": np.arange(100) // 4, "votes": np.c_[(X["x1"] > 0) + 1]}
    wrapped = AbstainingClassifier().fit(X, Y, **given).estimator_
    np.testing.assert_allclose(
        wrapped.coef_, OrdinalClassifier().fit(X.iloc[:, :40], Y, **given).coef_
    )


def test_it_offers_what_its_estimator_does(model):
    assert not hasattr(AbstainingClassifier(LinearSVC()), "predict_proba")
    assert not hasattr(model, "predict_part_proba")
    grades = np.where(Y == 1, "3 bb", "4AA")
    gardner = AbstainingClassifier(GradeClassifier(OrdinalClassifier())).fit(X, grades)
    assert gardner.predict_part_proba(X[5:])["icm"].index[0] == 5
    assert gardner.score(X, grades) > 0.8


def test_importing_loads_nothing_that_only_fitting_needs_and_compiles_nothing():
    code = (
        "from embryokit.classification import AbstainingClassifier, GradeClassifier\n"
        "import sys; print(*sys.modules)\n"
        "from numba.core.event import install_recorder\n"
        "with install_recorder('numba:compile') as compiled:\n"
        "    from embryokit.classification import GAMLPClassifier\n"
        "from embryokit.classification._genetic.transfer import _tansig\n"
        "assert not compiled.buffer and not _tansig.signatures"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    fitting = {f"sklearn.{name}" for name in ("ensemble", "svm", "linear_model", "model_selection")}
    assert "embryokit.classification._ordinal" in loaded
    assert not loaded & {*fitting, "numba", "embryokit.classification._gamlp"}
