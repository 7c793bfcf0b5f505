import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryokit.io import Stack, match_labels, read_labels, write_table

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
        "sep=;\nimage;grade\n./day5/0012.jpg;1\n12.0;2\nday5\\NA;3\n",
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
        ("image,grade\n12,311\nNA,3-2-2\n0012,ND\n", "Row 2, .* Istanbul consensus"),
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
    assert table["grade"].tolist() == ["4AB", "2", "3A?"]
    assert table["status"][2] == "ok"


@pytest.mark.parametrize("cell", ["1015.0", "1,015", "1.015,00", "1\u00a0015"])
def test_a_name_that_was_formatted_as_a_number_matches(sheet, cell):
    assert match_labels(["1015.png"], sheet(f"id;grade\n{cell};1\n"), "grade").orphans == {}


def test_numbers_that_only_resemble_istanbul_codes_are_numbers(sheet):
    table = match_labels(IMAGES, sheet("image,hour\n0012,112\n12,123\nNA,118\n"), "hour").table
    assert table["grade"].tolist() == [112, 123, 118]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_the_first_visible_worksheet_is_read_and_named(tmp_path, state):
    book = openpyxl.Workbook()
    for grade, name in enumerate(["old", "final", "copy"]):
        page = book.create_sheet(name)
        page.append(["Photo", "grade"])
        page.append(["12", grade])
    book["old"].sheet_state = state
    book.save(tmp_path / "a.xlsx")
    labels = match_labels(["12.png"], tmp_path / "a.xlsx", "grade")
    assert labels.table["grade"].tolist() == [1]
    assert str(labels).splitlines() == [
        "Using these columns of worksheet 'final': id 'Photo'; target 'grade'.",
        "Worksheets with the same columns that were not read: 'copy'.",
    ]


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    page = book.active
    for row in [["Lab 4"], ["patient", "image", "Scores"], [None, None, "grade", "rater"]]:
        page.append(row)
    for row in [["P0", "a", 1, 1], [None, "b", None, 2], ["P1", "c", 3, 3], [None, "d", 2, 2]]:
        page.append(row)
    for cells in ["A1:D1", "A2:A3", "B2:B3", "C2:D2", "A4:A5", "C4:C5"]:
        page.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    table = match_labels(list("abcd"), tmp_path / "a.xlsx", "grade", group="patient").table
    assert table[:3].values.tolist() == [[1, "p0", "ok"], [1, "p0", "ok"], [3, "p1", "ok"]]
    assert table["status"][3] == "no group in row 7"


def test_numbers_are_read_as_excel_shows_them(tmp_path):
    cases = [
        (12, "0000", "0012"),
        (12345, "000", "12345"),
        (7, '"E"000', "E007"),
        (7, r"\E\_00;[Red]-0", "E_07"),
        (112, "00-00", "01-12"),
        (5, "##0", "5"),
        (7.1, "0.00", "7.10"),
        (0.5, "0.0_)", "0.5"),
        (2.5, "0", "3"),
        (-2, "0.0", "-2"),
        (1234, "#,##0", "1234"),
        (12, "@", "12"),
    ]
    book = openpyxl.Workbook()
    book.active.append(["id", "note"])
    for row, (number, number_format, _) in enumerate(cases, 2):
        book.active.cell(row, 1, number).number_format = number_format
    book.save(tmp_path / "a.xlsx")
    assert read_labels(tmp_path / "a.xlsx")["id"].tolist() == [shown for *_, shown in cases]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("image", ["003", "001", "002"]),
        ("embryo", ["E3", "E1", "E2"]),
        ("File name", ["c", "a", "b"]),
        ("scan", ["7.png", "8.png", "3.png"]),
    ],
)
def test_a_running_number_is_not_taken_for_the_names(sheet, header, names):
    rows = [f"{i},{name},{i}" for i, name in enumerate(names, 1)]
    path, images = sheet("\n".join([f"No.,{header},grade", *rows])), ["1.png", "2.png", "3.png"]
    with pytest.raises(ValueError, match=f"'No.' and '{header}'"):
        match_labels(images, path, "grade")
    assert match_labels(images, path, "grade", id="No.").table["grade"].tolist() == [1, 2, 3]


def test_numbered_images_need_no_id_beside_other_numbers(sheet):
    path = sheet("n,age,patient,grade\n1,31,P1,3\n2,28,P1,2\n3,40,P2,1\n")
    labels = match_labels(["1.png", "2.png", "3.png"], path, "grade")
    assert labels.columns["id"] == ["n"]


@pytest.mark.parametrize(
    ("cell", "matches"),
    [
        ("day6/e0.png", True),
        ("../p2/Day6/e0", True),
        (r"D:\scans\day6\e0.png", True),
        ("day5/e0.png", False),
        ("frozen/e0", False),
        ("other/day6/e0.png", False),
        (r"D:\day5\e0.png", False),
        (r"D:\day5\images\e0.png", False),
        (r"C:\Users\lab\Pictures\e0.png", True),
        ("~/study/day6/e0.png", True),
        (r"D:\p1\day6\e0.png", False),
    ],
)
def test_folders_in_the_sheet_must_be_the_images(sheet, tmp_path, monkeypatch, cell, matches):
    (folder := tmp_path / "p2/day6").mkdir(parents=True)
    for name in ("e0.png", "e1.png"):
        (folder / name).touch()
    monkeypatch.chdir(folder)
    labels = match_labels(["e0.png", "e1.png"], sheet(f"id,grade\n{cell},1\ne1,2\n"), "grade")
    assert labels.orphans == ({} if matches else {2: cell})


def test_a_moved_folder_is_not_assumed_beside_one_that_fits_better(sheet):
    path = sheet("id,grade\n/x/fresh/d/1.png,1\n/x/frozen/d/2.png,2\n")
    labels = match_labels(["/y/fresh/d/1.png", "/y/fresh/d/2.png"], path, "grade")
    assert list(labels.orphans) == [3]


def test_a_column_called_image_wins_over_patients_that_match_by_chance(sheet):
    path = sheet("patient,image,grade\n2,1,1\n3,2,2\n1,3,3\n")
    labels = match_labels(["1.png", "2.png", "3.png"], path, "grade", group="patient")
    assert labels.table["grade"].tolist() == [1, 2, 3]


def test_a_running_number_is_not_assumed_beside_embryos_that_match_nothing(sheet):
    path = sheet("No.,Embryo,grade\n1,12,1\n2,17,2\n3,19,3\n")
    with pytest.raises(ValueError, match="both look like"):
        match_labels(["1.png", "2.png", "3.png"], path, "grade")


def test_an_empty_formatted_cell_far_away_is_no_part_of_the_table(tmp_path):
    book = openpyxl.Workbook()
    for row in (["image", "grade"], [12, 2]):
        book.active.append(row)
    book.active["A2"].number_format = book.active["XFD50000"].number_format = '"E"General'
    book.save(tmp_path / "a.xlsx")
    assert read_labels(tmp_path / "a.xlsx").to_numpy().tolist() == [["E12", "2"]]


def test_which_spellings_are_one_patient(sheet):
    same = [
        ["P007", "P7", "p-7", "Ｐ_07", "Patient 7", "7.0"],
        ["1-12", "01/12", "1 12"],
        ["11-2", "11 2"],
        ["Müller, A.", "muller a"],
        ["943 476 5919", "9434765919"],
        ["1,234", "1234"],
    ]
    alone, nobody = ["P70", "Q7", "7a", "0"], ["N/A", "?", "#REF!", "#DIV/0!", "--", "Unknown"]
    cells = [cell for some in (*same, alone, nobody) for cell in some]
    rows = [f"e{i};1;{cell}" for i, cell in enumerate(cells)]
    path, images = sheet("\n".join(["id;grade;pt", *rows])), [f"e{i}" for i in range(len(cells))]
    labels = match_labels(images, path, "grade", group="pt")
    assert list(labels.spellings.values()) == same
    assert labels.groups.nunique() == len(same) + len(alone)
    assert labels.table["status"].str.startswith("no group").tolist() == [
        c in nobody for c in cells
    ]
    assert "Taken for one patient: '11-2', '11 2'." in str(labels)


def stack(embryo, run):
    return Stack(embryo, run, "run", (0, 15), (f"{embryo}_{run}_0.jpg", f"{embryo}_{run}_15.jpg"))


def test_an_embryos_label_holds_for_its_frames_which_share_a_fold(sheet):
    samples = [stack("a", 1), stack("a", 2), stack("b", 1), "c.png"]
    labels = match_labels(samples, sheet("embryo,grade\nb,2\na,1\nc,3\n"), "grade")
    assert labels.table["grade"].tolist() == [1, 1, 2, 3]
    assert labels.groups.factorize()[0].tolist() == [0, 0, 1, 2]
    assert match_labels(samples[1:], sheet("embryo,grade\nb,2\n"), "grade").groups is None


def test_planes_label_their_stack_if_they_agree(sheet):
    path = sheet("file,grade\na_1_0,\na_1_15,2\nb_1_0,1\nb_1_15,3\n")
    labels = match_labels([stack("a", 1), stack("b", 1)], path, "grade")
    assert labels.table["grade"].tolist() == [2, pd.NA]
    assert labels.table["status"][1].startswith("conflicting labels for its planes")
    assert labels.readings.index.tolist() == [(0, 3), (1, 4)]


@pytest.mark.parametrize(
    "typed, read",
    [("yes Y no", "Y Y no"), ("TRUE 1 ND", "1 1 ND"), ("Y 1 X2", "Y 1 X2")],
)
def test_an_outcome_has_one_spelling_for_yes(sheet, typed, read):
    rows = map(",".join, zip(["0012", "12", "NA"], typed.split(), strict=True))
    labels = match_labels(IMAGES, sheet("\n".join(["image,born", *rows])), "born")
    assert labels.table["grade"].tolist() == read.split()
