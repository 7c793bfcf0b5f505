import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryokit.batch import grade_table
from embryokit.grades import (
    GardnerGrade,
    compose_gardner,
    gardner_parts,
    parse_gardner,
    split_gardner,
)

ND = "ND"
SPELLINGS = {
    ("4", "A", "B"): [
        *("4AB", "4ab", " 4 A B ", "4 A/B", "4-AB", "4-A-B", "4,A,B", "4.AB", "4(AB)", "4.0AB"),
        *("IV AB", "BL4AB", "B4 AB", "4\N{NO-BREAK SPACE}AB", "４ＡＢ", "4АВ"),
    ],
    ("3", "A", "A-"): ["3AA-", "3 a a -", "3AA\N{EN DASH}", "3-A-A-"],
    ("1", "B-", "B-"): ["1B-B-", "1 b- b-"],
    ("5", "B+", "C"): ["5B+C"],
    ("1", ND, ND): ["EB", "eb", "Early blastocyst", "early blast", "1", 1.0, "BL1", "1XX"],
    ("2", ND, ND): ["2", "2.0", "2,0", 2, "2--", "2 ND", "2 ND/ND", "II"],
    ("morula", ND, ND): ["morula", "Morula", "M", "compacted morula"],
    (ND, ND, ND): ["ND", "nd", "n.d.", "N/D", "not assessable", "ungradable", "Not graded"],
    ("4", ND, "B"): ["4XB", "4 ND B", "4 nd/b"],
    ("4", ND, ND): ["4XX", "4ND", "4 ND ND"],
    ("4", "A", None): ["4A?"],
    (None, "A", "B"): ["?AB"],
    ("4", None, None): ["4", 4],
}


@pytest.mark.parametrize(("parts", "cells"), SPELLINGS.items())
def test_grades_as_people_type_them(parts, cells):
    assert [parse_gardner(cell) for cell in cells] == [parts] * len(cells)
    assert parse_gardner(str(GardnerGrade(*parts))) == parts


@pytest.mark.parametrize("cell", ["", " ", "NA", "n/a", "-", "?", None, np.nan, pd.NA])
def test_missing_is_none(cell):
    assert parse_gardner(cell) is None


@pytest.mark.parametrize(
    "cell",
    ["4A", "3A-", "AA", "7AA", "0", "2.5", "3-4AA", "3/4AA", "4A/BB", "4AAA", "4AA?", "411", "4AE"],
)
def test_ambiguous_text_is_refused(cell):
    with pytest.raises(ValueError, match="not one Gardner grade") as error:
        parse_gardner(cell)
    assert repr(cell) in str(error.value)


letters = st.builds(str.__add__, st.sampled_from("ABCD"), st.sampled_from(["", "+", "-"]))


@given(
    parts=st.tuples(st.sampled_from("123456"), letters | st.just(ND), letters | st.just(ND)),
    gaps=st.lists(st.sampled_from(["", " ", "  ", "/", " / ", ",", "\t"]), min_size=2, max_size=2),
    case=st.sampled_from([str.upper, str.lower, str.title]),
)
def test_case_and_separators_change_nothing(parts, gaps, case):
    typed = case(f" {parts[0]}{gaps[0]}{parts[1]}{gaps[1]}{parts[2]} ")
    assert parse_gardner(typed) == parts


@given(st.text("01247ABCDEXNbMiv+-/.,? ", max_size=5) | st.text(max_size=8))
def test_any_text_is_refused_or_has_a_spelling_that_reads_the_same(cell):
    try:
        grade = parse_gardner(cell)
    except ValueError as error:
        assert repr(cell) in str(error)
    else:
        assert parse_gardner(grade and str(grade)) == grade


def test_parts_keep_the_index_and_tell_missing_from_not_assessable():
    labels = pd.Series(["3 bb", "1B-C+", None, "EB", "4"], index=list("edcba"))
    assert gardner_parts(labels).T.to_dict("list") == {
        "e": ["3", "B", "B"],
        "d": ["1", "B", "C"],
        "c": [None, None, None],
        "b": ["1", ND, ND],
        "a": ["4", None, None],
    }


@pytest.mark.parametrize(
    "labels",
    [[1, 2, 3], ["1", "2.0", "ND"], ["A", "B"], ["good", "poor"], ["7-1"], ["M", "F"], [], [None]],
)
def test_other_labels_have_no_parts(labels):
    assert gardner_parts(labels) is None


def test_one_bad_cell_among_gardner_grades_is_named():
    with pytest.raises(ValueError, match="Row 9, column 'day 5' holds '4A'"):
        gardner_parts(pd.Series(["4AA", "3BB", "4A"], [7, 8, 9], name="day 5"))


def test_a_table_is_read_by_name_or_else_by_position():
    table = pd.DataFrame({"TE": ["b", "nd"], "id": 0, "Expansion": [4.0, 3], "ICM": ["A-", "C"]})
    assert compose_gardner(table).tolist() == ["4AB", "3CX"]
    assert compose_gardner(table.to_numpy()[:, [2, 3, 0]]).tolist() == ["4AB", "3CX"]


def test_an_early_blastocyst_with_blank_letters_is_spelled_as_it_is_predicted():
    assert compose_gardner([[1, "", ""], [2, None, None], [4, "", ""]]).tolist() == ["EB", "2", "4"]


def test_number_codes_for_letters_are_not_guessed():
    with pytest.raises(ValueError, match=r"Row 0, column 'icm' holds '1'.*start at 0"):
        split_gardner(pd.DataFrame({"expansion": [3], "icm": [1], "te": [2]}))


def test_the_public_raters_codes_once_mapped(data):
    sheet = pd.read_csv(data / "gardner-raters/test_rev.csv", header=None, index_col=0)
    table = sheet[[2, 3]].map({0: "A", 1: "B", 2: "C", 3: ND}.get)
    table.insert(0, 1, sheet[1].where(sheet[1] >= 0) + 1)
    parts = split_gardner(table)
    assert parts.isna().sum().tolist() == (sheet < 0).sum().tolist()
    assert (parts["icm"] == ND).sum() == (sheet[2] == 3).sum() > 0


def test_gardner_probabilities_are_written_per_part():
    classes = np.array(["3AB", "4AA", "4BB-", "EB"])
    table = grade_table(np.array([[0.1, 0.4, 0.2, 0.3]]), classes)
    assert table.pop("grade").tolist() == ["4AA"]
    assert table.iloc[0].to_dict() == pytest.approx(
        {"p_expansion_1": 0.3, "p_expansion_3": 0.1, "p_expansion_4": 0.6}
        | {"p_icm_A": 0.5, "p_icm_B": 0.2, "p_icm_ND": 0.3}
        | {"p_te_A": 0.4, "p_te_B": 0.3, "p_te_ND": 0.3}
    )
    assert list(grade_table(np.empty((0, 4)), classes))[1:] == list(table)


def test_a_class_that_is_no_gardner_grade_keeps_its_column():
    table = grade_table(np.eye(3), np.array(["3AA", "4AA", "arrested"]))
    assert list(table) == ["grade", "p_3AA", "p_4AA", "p_arrested"]
