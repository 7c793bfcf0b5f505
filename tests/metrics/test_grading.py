import numpy as np
import pandas as pd
import pytest
from statsmodels.stats import inter_rater

from embryokit.metrics import (
    calibration_error,
    fleiss_kappa,
    pairwise_agreement,
    serious_error_rate,
)

COUNTS = [
    *([0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1]),
    *([7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7]),
]


def test_fleiss_kappa_of_the_published_example():
    ratings = [np.repeat(list("abcde"), row) for row in COUNTS]
    assert fleiss_kappa(ratings) == pytest.approx(0.20993, abs=1e-5)


def test_gaps_in_a_panel_are_no_grade_and_bias_nothing():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=(3000, 1))
    ratings = np.where(rng.random((3000, 6)) < 0.7, truth, rng.integers(3, size=(3000, 6)))
    gapped = np.where(rng.random(ratings.shape) < 0.5, np.nan, ratings)
    assert fleiss_kappa(gapped) == pytest.approx(0.7**2, abs=0.02)
    assert np.isnan(fleiss_kappa([[1, None], [2, None]])) and np.isnan(fleiss_kappa([[1, 1]]))


@pytest.mark.parametrize("part", [1, 2, 3])
def test_real_incomplete_panels(data, part):
    files = sorted((data / "gardner-raters").glob("[AG]*.csv"))
    sheets = [pd.read_csv(file, header=None, index_col=0)[part] for file in files]
    panel = pd.concat([sheet[~sheet.index.duplicated()] for sheet in sheets], axis=1)
    rated = [row.dropna().to_numpy() for _, row in panel.iterrows() if row.count() > 1]
    same = [(row[:, None] == row)[np.triu_indices(len(row), 1)].mean() for row in rated]
    assert pairwise_agreement(panel) == pytest.approx(np.mean(same))
    size = panel.count(axis=1).mode()[0]
    equal_panels = np.array([row for row in rated if len(row) == size])
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(equal_panels)[0])
    assert fleiss_kappa(panel[panel.count(axis=1) == size]) == pytest.approx(expected)


def test_calibration_error_tells_honest_from_overconfident():
    rng = np.random.default_rng(0)
    honest = rng.dirichlet([1, 1, 1], 20000)
    truth = (rng.random((20000, 1)) > honest.cumsum(axis=1)).sum(axis=1)
    assert calibration_error(truth, honest) < 0.015
    sure = np.eye(3)[honest.argmax(axis=1)]
    assert calibration_error(truth, sure) == pytest.approx(np.mean(honest.argmax(axis=1) != truth))
    with pytest.raises(ValueError, match="labels"):
        calibration_error([0, 1], honest[:2])


def test_serious_errors_count_grades_that_no_sample_has():
    assert serious_error_rate([1, 3], [3, 3]) == serious_error_rate(["A", "C"], ["C", "C"]) == 0.5
    assert serious_error_rate([10, 10], [20, 30]) == 0.5
    assert serious_error_rate(["good"], ["poor"], labels=["good", "fair", "poor"]) == 1
    with pytest.raises(ValueError, match="order"):
        serious_error_rate(["smooth"], ["grainy"])


def test_a_row_of_weights_is_a_resample():
    rng = np.random.default_rng(0)
    ratings, probabilities = rng.integers(3, size=(30, 3)), rng.dirichlet([1, 1, 1], 30)
    weights = rng.integers(3, size=(2, 30))
    for score, arguments in [
        (fleiss_kappa, [ratings]),
        (serious_error_rate, ratings.T[:2]),
        (calibration_error, [ratings[:, 0], probabilities]),
    ]:
        expected = [score(*(a.repeat(row, axis=0) for a in arguments)) for row in weights]
        np.testing.assert_allclose(score(*arguments, sample_weight=weights), expected)
