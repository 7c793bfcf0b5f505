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


def with_content(X, stage=3, confidence=1.0):
    names = ["one_cell", "cleavage", "morula", "blastocyst"]
    calls = {f"quality_p_{name}": 0.0 for name in names} | {"quality_p_blastocyst": 1 - confidence}
    return X.assign(quality_several=0.0, **calls | {f"quality_p_{names[stage]}": confidence})


@pytest.mark.parametrize(("n_cleavage", "is_declined"), [(4, True), (5, False)])
def test_a_confident_call_of_a_rare_stage_is_declined(n_cleavage, is_declined):
    known = pd.concat([with_content(X[:n_cleavage], 1), with_content(X[n_cleavage:])])
    fitted = AbstainingClassifier().fit(known, Y)
    new = pd.concat([with_content(X[:1], 1, confidence) for confidence in (0.9, 0.7)])
    assert pd.notna(fitted.abstention_reasons(new)).tolist() == [is_declined, False]


def test_only_the_wrong_kind_gets_the_base_rates():
    grades = np.where(X["x0"] > 0.5, "4 a/a", "3BB")
    fitted = AbstainingClassifier(GradeClassifier()).fit(with_content(X), grades)
    new = with_content(X[:4])
    new.loc[0, "quality_several"] = 1
    new.loc[1, "x0":"x39"] += 3
    new.loc[2, "quality_sharpness"] = fitted.sharpness_limit_ - 0.01
    share = np.mean(X["x0"] > 0.5)
    rates = {"3BB": 1 - share, "4AA": share}
    found = fitted.predict_proba(new)
    np.testing.assert_allclose(found[:2], [[rates.get(c, 0) for c in fitted.classes_]] * 2)
    np.testing.assert_array_equal(found[2:], fitted.guess_proba(new)[2:])
    assert fitted.predict_part_proba(new)["icm"]["A"][0] == pytest.approx(share)


def test_names_given_later_turn_the_checks_on():
    known = with_content(X)
    fitted = AbstainingClassifier().fit(known.to_numpy(), Y)
    new = pd.concat([known[:1], known[:1].assign(quality_sharpness=-0.8), with_content(X[:1], 0)])
    reasons = fitted.abstention_reasons(new.to_numpy(), "image__" + known.columns)
    assert reasons.tolist() == [None, "out of focus", "stage unlike the training images: one-cell"]
