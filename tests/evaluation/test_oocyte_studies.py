import io

import joblib
import numpy as np
import pandas as pd
import pytest

from embryokit.classification import TunedSVMClassifier, _svm
from embryokit.datasets import make_oocytes
from embryokit.evaluation import compare_feature_subsets, train_grader, viable_count_errors
from embryokit.pipelines import make_grader, make_oocyte_pipeline


@pytest.fixture(scope="module")
def oocytes():
    return make_oocytes(60, size=128, return_traits=True, random_state=3)


def test_the_pipeline_learns_with_groups_in_its_inner_folds_and_is_stored(oocytes, monkeypatch):
    specimens, _, traits = oocytes
    seen, deal = [], _svm.deal_folds
    monkeypatch.setattr(_svm, "deal_folds", lambda y, g, n: seen.append(g) or deal(y, g, n))
    y = traits["polar_body"] != "none"
    training = train_grader(make_oocyte_pipeline(), specimens, y, groups=np.arange(60) // 3, cv=2)
    assert training.metrics["accuracy"] > max(0.8, training.metrics["majority_accuracy"])
    assert [len(set(groups)) * 3 for groups in seen] == [len(groups) for groups in seen] != []

    joblib.dump(training.model, file := io.BytesIO())
    assert b"embryokit.classification._" not in file.getvalue()
    stored = joblib.load(io.BytesIO(file.getvalue()))
    np.testing.assert_array_equal(
        *(m.predict_proba(specimens[:2]) for m in (stored, training.model))
    )


def test_a_subset_sees_only_its_features(oocytes):
    specimens, _, traits = oocytes
    pipeline = make_oocyte_pipeline().set_params(classifier=TunedSVMClassifier([10], [0.1]))
    is_elongated = traits["elongation"] > traits["elongation"].median()
    study = compare_feature_subsets(specimens, is_elongated, pipeline=pipeline, cv=3)
    score = study.table.set_index("pipeline")["score"]
    others = score[["polar bodies + texture", "polar bodies"]]
    assert score["polar bodies + geometry"] > others.max() + 0.05
    assert (study.table["score_low"] < study.table["score_high"]).all()
    with pytest.raises(ValueError, match="OocyteFeatures"):
        compare_feature_subsets(specimens, is_elongated, pipeline=make_grader())


def test_viable_counts_include_empty_frames():
    frames = pd.Series(pd.Categorical([0, 0, 0, 2], range(4)))
    found = viable_count_errors(frames, [True] * 4, [1, 0, 1, 1], expert=[1, 0, 0, 0])
    assert found["errors"] == [2, 0, 0, -1] and found["expert_errors"] == [0, 0, -1, -1]
    assert (found["mae"], found["expert_mae"], found["ks_statistic"]) == (0.75, 0.5, 0.25)
    assert found["mae_interval"][0] < 0.75 < found["mae_interval"][1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 2], [1, 1], [1, 1]), "positions"),
        (([0, 1], ["yes", "no"], [1, 1]), "0 or 1"),
        (([0, 1], [1, pd.NA], [1, 1]), "0 or 1"),
        (([0, 1], [1, 1], [1, np.nan]), "whole number"),
    ],
)
def test_bad_counts_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        viable_count_errors(*arguments)
