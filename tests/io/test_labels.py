import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryokit.io import match_labels, read_labels, write_table

IMAGES = ["day5/0012.jpg", "day5/12.jpg", "day5/NA.png"]


@pytest.fixture
def sheet(tmp_path):
    def write(content):
        path = tmp_path / "labels.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def workbook(path, *rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    page = book.create_sheet()
    for row in rows:
        page.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "content",
    [
        "image,grade\n0012.jpg,1\n12.jpg,2\nNA.png,3\n",
        "\ufeffimage;grade\r\n0012;1,0\r\n12;2,0\r\nNA;3\r\n",
        "Grades, day 5\nLab 4, Lyon\nimage;grade\n0012;1,0\n12;2,0\nNA;3,0\n",
        "image\tgrade\tnote\r0012\t1\ta, b; c\r12\t2.0\rNA\t3",
        "Grades, day 5\n\n Image , GRADE ,x,y\n\n0012.JPG , 1,a,a\n,,,\n 12.jpg, 2,a,a\nna,3,a,a\n",
        'n,grade,note,image\n1,3,"two\nlines, ""quoted""",NA\n2,2,,12\n3,1,,0012\n',
        "image,grade\nC:\\scans\\day5\\0012.jpg,1\nday5/12.tif,2\nimage,grade\nNA,3\nNA,3.0\n",
        "image;grade;note\n0012;1;très bien\n12;2;\nNA;3;\n".encode("cp1252"),
        "image\tgrade\tnote\r\n0012\t1\t胚\r\n12\t2\t\r\nNA\t3\t\r\n".encode("utf-16"),
    ],
)
def test_sheets_as_people_save_them(sheet, content):
    labels = match_labels(IMAGES, sheet(content), "grade")
    assert labels.table["grade"].tolist() == [1, 2, 3]
    assert labels.orphans == {}


def test_xlsx_with_a_title_on_a_later_worksheet(tmp_path):
    rows = [["Lab 4"], [], ["Image", "Grade"], ["0012", 1], [12, 2.0], ["NA", "3"]]
    path = workbook(tmp_path / "labels.xlsx", *rows)
    assert match_labels(IMAGES, path, "grade").table["grade"].tolist() == [1, 2, 3]


def test_xlsx_rows_keep_their_numbers_beside_a_chart_and_below_a_margin(tmp_path):
    book = openpyxl.Workbook()
    book.create_chartsheet(index=0).add_chart(openpyxl.chart.BarChart())
    for cell, value in {"B3": "image", "C3": "grade", "B5": 2024010712345, "C5": 1.5}.items():
        book.worksheets[0][cell] = value
    book.save(tmp_path / "a.xlsx")
    table = read_labels(tmp_path / "a.xlsx", ["grade"])
    assert table.to_dict("index") == {5: {"image": "2024010712345", "grade": "1.5"}}


def test_cells_are_text_and_rows_keep_their_numbers(sheet):
    table = read_labels(sheet("Title\nimage,grade\n0012,1\n\nNA,\n"))
    assert table.to_dict("index") == {
        3: {"image": "0012", "grade": "1"},
        5: {"image": "NA", "grade": ""},
    }


def test_spellings_merge_but_not_assessable_stays_a_grade(sheet):
    rows = "a,3BB\nb,3 bb\nc,3BB\nd,ND\ne,\nf,3BB-\n"
    table = match_labels(list("abcdef"), sheet(f"id,grade\n{rows}"), "grade").table
    assert table["grade"].tolist() == ["3BB", "3BB", "3BB", "ND", None, "3BB-"]
    assert table["status"][4] == "no grade in row 6"


def test_orphans_and_conflicts_are_listed(sheet):
    labels = match_labels(IMAGES, sheet("image,grade\n12,1\n12,2\n99,1\nNA,3\n"), "grade")
    assert labels.orphans == {4: "99"}
    assert labels.table["status"].tolist() == [
        "no row in the sheet",
        "conflicting grades in rows 2, 3",
        "ok",
    ]


def test_spellings_of_a_patient_are_one_group(sheet):
    path = sheet("image,grade,patient\n0012,1,P 7\n12,2,p7\nNA,3,\n")
    table = match_labels(IMAGES, path, "grade", group="Patient").table
    assert table["group"][0] == table["group"][1]
    assert table["status"][2] == "no group in row 4"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,score\n12,1\n", "no column 'grade'. Its columns are: image, score"),
        ("image,grade,Grade\n12,1,2\n", "2 columns called 'grade'"),
        ("image,grade\n12,1\nNA,07-Jan\n", "Row 3, column 'grade' holds the date"),
        ("image,grade\n12,2,5\n", "Row 2 .* more cells than the header"),
        ("image,grade\nx,1\n", "No column"),
        ("image,twin,grade\n12,NA,1\nNA,12,2\n", "both look like"),
        ("image,grade\n12,médiocre\n".encode("cp1252"), "Row 2, .* not UTF-8"),
        ("N°,qualité\n12,1\n".encode("cp1252"), "no column 'grade'.* CSV UTF-8"),
        (b"PK\5\6" + bytes(18), "no xlsx file"),
        ('image,grade\n12,"1\nNA,2\n', "quotation marks"),
        ("image,grade\n", "no rows"),
        ("", "no table"),
    ],
)
def test_ambiguous_sheets_name_the_cause(sheet, content, message):
    with pytest.raises(ValueError, match=message):
        match_labels(IMAGES, sheet(content), "grade")


def test_a_date_cell_is_named(tmp_path):
    path = workbook(tmp_path / "a.xlsx", ["image", "grade"], ["12", datetime.date(2026, 7, 1)])
    with pytest.raises(ValueError, match="Row 2, column 'grade' holds the date"):
        match_labels(IMAGES, path, "grade")


def test_one_name_in_two_folders_needs_its_folder(sheet):
    images = ["a/1.jpg", "b/1.jpg"]
    table = match_labels(images, sheet("id,grade\nb/1,2\na/1.jpg,3\n"), "grade").table
    assert table["grade"].tolist() == [3, 2]
    with pytest.raises(ValueError, match="matches both"):
        match_labels(images, sheet("id,grade\n1,2\n"), "grade")


def test_a_row_for_another_folder_is_not_given_to_a_namesake(sheet):
    labels = match_labels(["a/1.jpg"], sheet("id,grade\nb/1.jpg,2\na/1.jpg,3\n"), "grade")
    assert labels.table["grade"].tolist() == [3]
    assert labels.orphans == {2: "b/1.jpg"}


@given(
    cells=st.lists(st.text('aé0,;"', min_size=1, max_size=5), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
)
def test_any_cell_survives_any_separator(tmp_path_factory, cells, separator):
    path = tmp_path_factory.getbasetemp() / "property.csv"
    pd.DataFrame({"id": cells, "grade": cells[::-1]}).to_csv(path, sep=separator, index=False)
    assert read_labels(path, ["grade"])["id"].tolist() == cells


@pytest.mark.parametrize(
    ("text", "written"),
    [("=1+1.jpg", "'=1+1.jpg"), (" @a", "' @a"), ("a;=1.jpg", "a;'=1.jpg"), ("3A-A-", "3A-A-")],
)
def test_written_text_is_no_formula(tmp_path, text, written):
    write_table(tmp_path / "t.csv", pd.DataFrame({"file": [text], text: [-1]}))
    assert (tmp_path / "t.csv").read_text().splitlines() == [f"file,{written}", f"{written},-1"]


def test_units_totals_and_footers_are_no_orphans(sheet):
    rows = ["image,grade", "(file),(1 to 3)", "0012,1", "gone,2", "Mean,2", "12,2", "NA,3", "77,"]
    path = sheet("\n".join([*rows, "Total,3", ",6.5", "Printed by Ann,2026-01-07"]))
    labels = match_labels(IMAGES, path, "grade")
    assert labels.table["grade"].tolist() == [1, 2, 3]
    assert labels.orphans == {4: "gone", 8: "77"}


def test_votes_are_spelled_as_the_grades_are(sheet):
    path = sheet("image,grade,A,B\n0012,good,GOOD,\n12,poor,good,Poor\nNA,poor,,\n12,poor,poor,\n")
    labels = match_labels(IMAGES, path, "grade", raters=["a", "b"])
    good, poor, _ = labels.table["grade"]
    assert labels.votes.fillna("").values.tolist() == [[good, ""], [good, poor], ["", ""]]
    assert labels.readings.loc[1]["a"].to_dict() == {3: good, 5: poor}


def test_a_vote_that_is_no_grade_is_named(sheet):
    path = sheet("image;grade;a\n0012;1;1,0\n12;2;ND\nNA;3;2 or 3\n")
    assert match_labels(IMAGES[:2], path, "grade", raters=["a"]).votes["a"].tolist() == [1, pd.NA]
    with pytest.raises(ValueError, match="Row 4, column 'a' holds '2 or 3'"):
        match_labels(IMAGES, path, "grade", raters=["a"])


def test_gardner_grades_in_three_columns(sheet):
    path = sheet("image,stage,icm,te\n0012,4.0,a,B\n12,2,,\nNA,3,A,\n")
    table = match_labels(IMAGES, path, ["stage", "ICM", "TE"]).table
    assert table["grade"].tolist() == ["4AB", "2", None]
    assert table["status"][2] == "no grade in row 4"
