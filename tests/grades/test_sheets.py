import pytest

from embryokit.io import match_labels


def read(tmp_path, cells, note=""):
    rows = [f"e{i};{cell}" for i, cell in enumerate(cells)]
    (tmp_path / "sheet.csv").write_text("\n".join(["id;grade", f";{note}", *rows]), "utf-8")
    names = [f"e{i}" for i in range(len(cells))]
    return match_labels(names, tmp_path / "sheet.csv", "grade").table["grade"].tolist()


@pytest.mark.parametrize(
    ("cells", "grades"),
    [
        (["4aa", "4 AA", "4 a/a", "4aa"], ["4AA"] * 4),
        (["early blast", "EB", "Morula", "n.d.", "", "2"], ["EB", "EB", "morula", "ND", None, "2"]),
        (["7-1", "7 / 1", "7.1", "6-II"], ["7-1", "7-1", "7-1", "6-2"]),
        (["1", "II", "Grade 3", "2,0"], [1, 2, 3, 2]),
        (["1E+00", "2,00E+00", "3"], [1, 2, 3]),
        (["I", "II", "ii", "II"], ["I", "II", "II", "II"]),
        (["good", "Good", "good", "excellent"], ["good", "good", "good", "excellent"]),
        (["A", "not assessable", "nd", "NA"], ["A", "ND", "ND", None]),
        (["6.1", "7.2", "7.5"], ["6.1", "7.2", "7.5"]),
    ],
)
def test_each_grade_gets_one_spelling(tmp_path, cells, grades):
    assert read(tmp_path, cells) == grades


def test_a_note_under_the_header_is_no_fault(tmp_path):
    assert read(tmp_path, ["4aa", "3bb"], note="As scored on day 5") == ["4AA", "3BB"]


@pytest.mark.parametrize(
    "cells", [["4AA", "3BB", "3-4AA"], ["7-1", "6-2", "46204"], ["1", "3", "2/3"]]
)
def test_an_ambiguous_cell_is_named(tmp_path, cells):
    with pytest.raises(ValueError, match=f"Row 5, column 'grade' holds '{cells[2]}'"):
        read(tmp_path, cells)
