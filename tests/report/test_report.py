import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from embryokit.classification import GradeClassifier
from embryokit.evaluation import train_grader
from embryokit.features import IntensityFeatures
from embryokit.io import Stack
from embryokit.plotting import ReliabilityDisplay
from embryokit.report import render_report
from embryokit.report._html.names import sample_names

HOSTILE = ["<script>x</script>", r"$\frac{$ 5", "_良好"]


def report_on(labels, X=None, votes=None, **options):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 255, (len(labels), 20, 20), np.uint8) if X is None else X
    if votes is None:
        votes = pd.DataFrame({"<b>Ann": labels, "Bo": rng.permutation(labels)})
    pipeline = make_pipeline(IntensityFeatures(None), GradeClassifier())
    return render_report(train_grader(pipeline, X, labels, votes=votes, cv=2, **options), X)


def words_of(page):
    return " ".join(re.sub(r"<[^>]+>", "", page.partition("<body>")[2]).split())


def plot_labels(page):
    plots = map(base64.b64decode, re.findall(r"svg\+xml;base64,([^\"]+)", page))
    return [set(ElementTree.fromstring(plot).itertext()) for plot in plots]


def test_users_words_stay_text_in_the_page_and_its_plots():
    page = report_on(HOSTILE * 4)
    assert "<script" not in page and "<b>" not in page and "&lt;b&gt;Ann" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert all(set(HOSTILE) <= labels for labels in plot_labels(page)[:2])
    assert "Serious errors" not in page


@pytest.mark.parametrize(
    ("labels", "present", "absent"),
    [
        ([True, False] * 6, ["Sensitivity", "inter-rater"], ["Weighted kappa"]),
        ([1, 2] * 6 + [3, 3], ["Serious errors", "2 *"], ["Exact match"]),
        (["4AA", "4AB", "4BB"] * 3 + ["4CC", "ND"], ["Exact match", "<h2>ICM</h2>"], []),
    ],
)
def test_the_page_suits_the_grades(labels, present, absent):
    text = re.sub(r'"data:[^"]+"', "", report_on(labels))
    assert all(words in text for words in present)
    assert not any(words in text for words in [*absent, "nan%", ">nan", "None"])


def test_the_opening_says_whether_the_model_beats_its_baselines_and_the_raters():
    labels = np.tile([1, 2], 30)
    X = np.random.default_rng(0).integers(0, 50, (60, 40, 40), np.uint8)
    by_chance = words_of(report_on(labels, X, votes=np.c_[labels, labels]))
    assert "is not shown to beat always answering" in by_chance and "falls short" in by_chance

    X[labels == 2, 15:25, 15:25] += 200
    learned = words_of(report_on(labels, X, votes=labels[:, None]))
    assert (
        "beats always answering the commonest grade (AUC 0.50, 50.0% right), and it beats"
        in learned
    )
    assert "against the raters is unknown" in learned


def test_of_two_classes_one_is_named_positive():
    text = words_of(report_on(["keep", "discard"] * 6, best="discard"))
    assert "The positive class is discard, and the negative class keep" in text
    assert "against the rest" not in text


def test_intra_rater_agreement_is_unknown_or_comes_with_a_warning():
    X = np.random.default_rng(0).integers(0, 255, (16, 20, 20), np.uint8)
    assert "needs the same rater to grade an image a second time" in report_on([1, 2] * 8, X)
    X[-2:] = X[:2]
    assert "rests on only 2 of the images" in report_on([1, 2] * 8, X)


def test_long_grades_stay_apart_in_the_plots_and_have_a_key():
    grades = [f"Blastocyst of {word} quality, as seen on day 7" for word in ("top", "fair", "low")]
    page = report_on(grades * 4)
    for labels in plot_labels(page)[:2]:
        shortened = [label for label in labels if "Blastocyst" in label]
        assert len(shortened) == 3 and all(f"{label} stands for B" in page for label in shortened)


def test_names_tell_samples_apart():
    same = ["/lab/all/p1/embryo1.jpg", "/lab/all/p2/embryo1.jpg", np.zeros((2, 2))]
    assert sample_names(same) == (["p1/embryo1.jpg", "p2/embryo1.jpg", "Image 2"], "all")
    assert sample_names(["all/p1/a.jpg", "all/p2/b.jpg"]) == (["a.jpg", "b.jpg"], "all")
    stack = Stack("e7", 101.5, "hours", (-15, 0), ("e7_-15.jpg", "e7_0.jpg"))
    assert sample_names([stack]) == (["e7 at 101.5 hours (2 planes)"], "")


def test_reliability_bins():
    display = ReliabilityDisplay.from_predictions(list("abbb"), [0.08, 0.98, 0.62, 0.32])
    np.testing.assert_allclose(display.confidence, [0.65, 0.95])
    assert (display.accuracy.tolist(), display.counts.tolist()) == ([0.5, 1], [2, 2])
