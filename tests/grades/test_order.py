import numpy as np
import pandas as pd
import pytest

from embryokit.grades import grade_order


@pytest.mark.parametrize(
    "order",
    [
        [-1, 2, 10],
        [0.5, 1.0],
        [False, True],
        ["2", "2,5", "10"],
        ["I", "IV", "V", "IX"],
        ["Grade 2", "grade 3"],
        ["A+", "A", "a-", "B", "C"],
        ["excellent", "Very good", "Good", "fair", "POOR", "dead"],
        ["excellent/good", "fair", "poor quality"],
        ["6-1", "7-1", "4-2", "7-3"],
        ["morula", "EB", "2", "3"],
        ["GV", "MI", "MII"],
    ],
)
def test_natural_orders(order):
    for labels in ([*order[::-1], None, *order], np.array(order[::-1]), pd.Series(order[::-1])):
        assert grade_order(labels) == order


@pytest.mark.parametrize(
    "labels", [["3AA", "4BB"], ["A", "B", "ND"], ["1", "ND"], ["euploid", "mosaic"], ["A", "1"]]
)
def test_labels_without_an_order(labels):
    assert grade_order(labels) is None
