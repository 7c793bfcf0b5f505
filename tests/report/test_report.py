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
from embryokit.plotting import ReliabilityDisplay
from embryokit.report import render_report

HOSTILE = ["<script>x</script>", r"$\frac{$ 5", "_良好"]


def report_on(labels):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 255, (len(labels), 20, 20), np.uint8)
    votes = pd.DataFrame({"<b>Ann": labels, "Bo": rng.permutation(labels)})
    pipeline = make_pipeline(IntensityFeatures(None), GradeClassifier())
    return render_report(train_grader(pipeline, X, labels, votes=votes, cv=2), X)


def test_users_words_stay_text_in_the_page_and_its_plots():
    page = report_on(HOSTILE * 4)
    assert "<script" not in page and "<b>" not in page and "&lt;b&gt;Ann" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    for plot in re.findall(r"svg\+xml;base64,([^\"]+)", page)[:2]:
        assert set(HOSTILE) <= set(ElementTree.fromstring(base64.b64decode(plot)).itertext())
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


def test_reliability_bins():
    display = ReliabilityDisplay.from_predictions(list("abbb"), [0.08, 0.98, 0.62, 0.32])
    np.testing.assert_allclose(display.confidence, [0.65, 0.95])
    assert (display.accuracy.tolist(), display.counts.tolist()) == ([0.5, 1], [2, 2])
