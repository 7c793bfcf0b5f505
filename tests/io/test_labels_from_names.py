import pytest

from embryokit.io import Upload, find_samples, labels_from_names


@pytest.mark.parametrize(
    "pattern, file, grade, group",
    [
        ("{grade}/*", "a/very_good/e_1.png", "very_good", None),
        ("{grade}/*", "2/e.png", 2, None),
        ("{grade}_*", "4 ab_e_1.png", "4AB", None),
        ("*_{grade}", "e_1.5_good.png", "good", None),
        ("*_{grade}.png", "e_1_good.PNG", "good", None),
        ("{patient}_{grade}", "P_01_7-1.jpg", "7-1", "p1"),
        ("{patient}_{grade}_*", "P1_good_e_3.jpg", "good", "p1"),
        ("{patient}_{embryo}_{grade}", "P1_e_3_good.jpg", "good", "p1"),
        ("{Grade}\\{patient}\\*", "good/P1/e.jpg", "good", "p1"),
    ],
)
def test_fields_are_read_from_the_end_of_the_path(pattern, file, grade, group):
    assert labels_from_names([file], pattern).table.values.tolist() == [[grade, group, "ok"]]


def test_spellings_of_a_grade_or_a_patient_are_one():
    files = ["Good/P007_a.png", "good/p-7_b.png", "good/8_a.png", "poor/NA_a.png"]
    labels = labels_from_names(files, "{grade}/{patient}_*")
    assert labels.table["grade"].tolist() == ["good", "good", "good", None]
    assert labels.groups[0] == labels.groups[1] != labels.groups[2]
    assert labels.table["status"][3] == "no group" and "'P007', 'p-7'" in str(labels)


def test_a_stray_image_does_not_take_the_root_for_its_grade():
    labels = labels_from_names(["all/1/a.png", "all/2/a.png", "all/b.png"], "{grade}/*")
    assert labels.table["status"].tolist() == ["ok", "ok", "its name does not fit {grade}/*"]
    assert labels.table["grade"].dropna().tolist() == [1, 2]


def test_a_stack_has_the_grade_of_its_planes_if_they_agree():
    names = [f"e{e}_{z}_{'b' if e + z == 17 else 'a'}.png" for e in (1, 2) for z in (-15, 0, 15)]
    samples = find_samples([Upload(name, b"") for name in names], "{embryo}_{plane}_{grade}.png")
    statuses = labels_from_names(samples, "*_{grade}").table["status"].tolist()
    assert statuses == ["ok", "conflicting grades in its planes' names"]


@pytest.mark.parametrize(
    "pattern, fault",
    [
        ("{patient}/*", "has no {grade}"),
        ("*+{grade}", "such as 4AA/a.png"),
        ("{grade", "cannot be read"),
        ("{grade}/*", "The path 3-4AA/c.png holds"),
    ],
)
def test_a_fault_is_named(pattern, fault):
    with pytest.raises(ValueError, match=fault):
        labels_from_names(["4AA/a.png", "4AB/b.png", "3-4AA/c.png"], pattern)
