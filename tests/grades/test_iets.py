import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryokit.grades import parse_iets


@pytest.mark.parametrize(
    ("parts", "cells"),
    [
        ((7, 1), ["7-1", "7 - 1", "7/1", "7 1", "7.1", "7,1", 7.1, "7\N{EN DASH}I", "stage 7, Q1"]),
        ((None, 1), ["Excellent", "good", "excellent or good", "Excellent/Good", "I"]),
        ((None, 2), ["2", "2.0", "2,0", 2, 2.0, "II", "ii", "Grade 2", "G2", "fair"]),
        ((None, 4), ["dead", "degenerating", "Dead or degenerated", "IV"]),
        ((None, "ND"), ["ND", "not assessable"]),
        (None, ["", "NA", None, float("nan")]),
    ],
)
def test_grades_as_people_type_them(parts, cells):
    assert [parse_iets(cell) for cell in cells] == [parts] * len(cells)


@pytest.mark.parametrize("cell", ["0", "5", "2.1", "1.5", "7-5", "7-1 or 2", "good/fair", "1 or 2"])
def test_ambiguous_text_is_refused(cell):
    with pytest.raises(ValueError, match="not one IETS grade"):
        parse_iets(cell)


@pytest.mark.parametrize("cell", ["07-Jan", "Jul-01", "7/1/2026", datetime.datetime(2026, 7, 1)])
def test_a_code_that_became_a_date_is_named(cell):
    with pytest.raises(ValueError, match="holds the date"):
        parse_iets(cell)


@given(st.integers(1, 9), st.sampled_from(["-", " - ", "/", " ", ":"]), st.integers(1, 4))
def test_any_code_with_any_separator(stage, gap, quality):
    assert str(parse_iets(f"{stage}{gap}{quality}")) == f"{stage}-{quality}"
