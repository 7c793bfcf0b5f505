import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from embryokit.evaluation import grading_scores, rater_agreement
from embryokit.metrics import calibration_error, serious_error_rate


def guesses(n, n_classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n)
    weights = rng.integers(1, 4, (n, n_classes)) + np.eye(n_classes)[truth]
    return truth, weights / weights.sum(axis=1, keepdims=True)


def test_scores_are_scikit_learns_in_the_natural_order():
    truth, probabilities = guesses(200, 4)
    words = np.array(["excellent", "good", "fair", "poor"])
    scores = grading_scores(words[truth], probabilities, words)
    predicted = probabilities.argmax(axis=1)
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "kappa": metrics.cohen_kappa_score(truth, predicted),
        "weighted_kappa": metrics.cohen_kappa_score(truth, predicted, weights="quadratic"),
        "auc": metrics.roc_auc_score(truth, probabilities, multi_class="ovr"),
        "serious_error_rate": serious_error_rate(truth, predicted),
        "calibration_error": calibration_error(truth, probabilities),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert scores["confusion_matrix"] == metrics.confusion_matrix(truth, predicted).tolist()
    (npv, ppv), (specificity, sensitivity), *_ = metrics.precision_recall_fscore_support(
        truth == 2, predicted == 2
    )
    fair = [scores["per_class"]["fair"][n] for n in ("sensitivity", "specificity", "ppv", "npv")]
    assert fair == pytest.approx([sensitivity, specificity, ppv, npv])


def test_intervals_count_patients_and_not_their_images():
    truth, probabilities = guesses(100, 2)
    repeated = truth.repeat(9), probabilities.repeat(9, axis=0), [0, 1]
    grouped = grading_scores(*repeated, groups=np.arange(100).repeat(9))
    binomial = 2 * 1.96 * np.sqrt(grouped["accuracy"] * (1 - grouped["accuracy"]) / 100)
    assert np.ptp(grouped["intervals"]["accuracy"]) == pytest.approx(binomial, rel=0.15)
    ungrouped = grading_scores(*repeated)["intervals"]["accuracy"]
    assert np.ptp(ungrouped) == pytest.approx(binomial / 3, rel=0.15)


@pytest.mark.parametrize(
    ("classes", "rate"),
    [
        ([1, 2, 3], 1 / 3),
        ([1, 3, 4], 2 / 3),
        (["1", "3", "ND"], 1 / 2),
        (["6-1", "7-1", "7-2"], None),
        (["A", "A-", "B"], None),
        (["smooth", "grainy", "dark"], None),
    ],
)
def test_only_steps_of_an_order_make_a_serious_error(classes, rate):
    scores = grading_scores(classes, np.eye(3)[[0, 0, 0]], classes)
    assert scores.get("serious_error_rate") == pytest.approx(rate)
    assert scores["per_class"][str(classes[2])]["ppv"] is None


def test_agreement_of_the_model_between_raters_and_within_one():
    votes = pd.DataFrame({"Ann": ["4AA", "4 ab", "3BB"], "Bo": ["4AA", "4BB", None]})
    repeats = pd.DataFrame({"Ann": ["4AA", "3AA", "3BB"], "Bo": None}, index=["x", "x", "z"])
    table = rater_agreement(["4AA", "4AB", "4BB"], votes, repeats=repeats)
    agreement = table.set_index(["part", "comparison", "rater"])["agreement"]
    assert agreement["grade", "model-rater", "all"] == pytest.approx((1 + 0.5 + 0) / 3)
    assert agreement["grade", "model-rater", "Ann"] == pytest.approx(2 / 3)
    assert (agreement["icm", "inter-rater", "all"], agreement["te", "inter-rater", "Bo"]) == (
        0.5,
        1,
    )
    assert agreement["expansion", "intra-rater", "Ann"] == 0
    assert agreement["icm", "intra-rater", "all"] == 1
    assert ("grade", "intra-rater", "Bo") not in agreement
