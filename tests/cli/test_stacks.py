"""Stacks and time-lapse exports in train, grade, segment and features."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile

from embryokit.cli import main
from embryokit.datasets import make_blastocysts
from embryokit.io import write_image
from embryokit.pipelines import make_grader

PLANES = (-15, 0, 15)
EMBRYOS = [f"{i:04}" for i in range(1, 9)]
GRADES = [1, 2] * 4


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def stacks():
    """Three planes of each embryo, no two of them equal."""
    specimens, _ = make_blastocysts(len(EMBRYOS), random_state=0)
    return [
        np.stack([cv2.GaussianBlur(s.image, (0, 0), blur) for blur in (1.2, 0.3, 0.9)])
        for s in specimens
    ]


@pytest.fixture
def export(stacks):
    for embryo, stack in zip(EMBRYOS, stacks, strict=True):
        for z, plane in zip(PLANES, stack, strict=True):
            write_image(f"in/{embryo}_{z}_A.png", plane)


@pytest.fixture
def frames(stacks):
    for embryo, stack in zip(EMBRYOS, stacks, strict=True):
        for run, frame in enumerate(stack):
            write_image(f"in/{embryo}_{run}_{100 + run}.5_B_0.png", frame)


def read(path):
    return pd.read_csv(path, dtype={"embryo": str})


def features(*arguments):
    assert main(["features", *map(str, arguments), "--out", "table.csv", "--quiet"]) == 0
    return read("table.csv")


def train(sheet, *options):
    pd.DataFrame(sheet).to_csv("sheet.csv", index=False)
    sheet_options = ["--labels", "sheet.csv", "--target", "grade", *(options or ["--no-groups"])]
    status = main(["train", "in", *sheet_options, "--out", "run", "--quiet"])
    return read("run/predictions.csv") if status == 0 else None


def blank(names):
    for name in names:
        write_image(name, np.zeros((32, 32), np.uint8))
    return names


def sheet_of_planes():
    rows = zip(EMBRYOS, GRADES, strict=True)
    return pd.DataFrame([{"file": f"{e}_{z}_A.png", "grade": g} for e, g in rows for z in PLANES])


def test_real_stacks_give_one_row_each(data, capsys):
    table = features(data / "focal-stacks")
    assert table["status"].tolist() == ["ok"] * 10
    assert table["embryo"][0] == "32176207"
    assert "70 images as 10 focal stacks" in capsys.readouterr().err


def test_the_hour_of_a_real_time_lapse(data):
    table = features(data / "time-lapse", "--hour", 110)
    assert table[["embryo", "time"]].values.tolist() == [["78645636", 109.8]]


def test_planes_and_tiff_pages_are_measured_as_the_pipeline_measures_a_stack(stacks):
    for z, plane in zip(PLANES, stacks[0], strict=True):
        write_image(f"in/a_{z}_A.png", plane)
    tifffile.imwrite("in/b.tif", stacks[0], photometric="minisblack")
    pipeline = make_grader()
    measure = pipeline[: list(pipeline.named_steps).index("features") + 1]
    expected = measure.fit_transform([stacks[0]] * 2)
    np.testing.assert_allclose(features("in")[measure.get_feature_names_out()], expected, rtol=1e-5)


@pytest.mark.parametrize(
    "names",
    [
        ["patient12_2_A.jpg", "patient12_1_A.jpg", "patient12_3_A.jpg", "patient12_0_A.jpg"],
        ["embryo_2.png", "embryo_1.png", "blq1.jpg", "embryo_2.png"],
        ["7_2_96.1_B_0.jpg", "7_1_95.2_B_0.jpg", "copy/7_1_95.2_B_0.jpg"],
        ["F2/001.jpg", "F1/001.jpg"],
        ["b_-15_A.jpg", "a_-15_A.jpg"],
    ],
)
def test_single_images_keep_their_rows_and_order(names, capsys):
    table = features(*blank(names))
    assert table["file"].tolist() == names
    assert "embryo" not in table
    assert "focal stacks" not in capsys.readouterr().err


def test_a_stack_stands_where_its_files_were_given():
    names = blank(["z.png", "b_-1_A.png", "b_0_A.png", "p_1_A.png", "a_-1_A.png", "a_0_A.png"])
    assert features(*names)["file"].tolist() == ["z.png", "b_-1_A.png", "p_1_A.png", "a_-1_A.png"]
    assert features(*names, "--no-stacks")["file"].tolist() == names


def test_a_pattern_makes_stacks_and_an_incomplete_one_gets_no_result():
    blank(["in/a-1.png", "in/a-2.png", "in/b-1.png", "in/other.png"])
    table = features("in", "--pattern", "{embryo}-{plane}.png")
    assert table["status"].tolist() == ["blank image", "incomplete: no plane 2", "blank image"]
    table = features("in", "--pattern", "{embryo}-{plane}.png", "--allow-incomplete")
    assert table["status"].tolist() == ["blank image"] * 3


def test_videos_give_a_row_for_each_frame_unless_they_stray_among_images(capsys):
    Path("in").mkdir()
    for name in ("well01_zid01", "well01_zid02", "talk"):
        writer = cv2.VideoWriter(f"in/{name}.avi", cv2.VideoWriter_fourcc(*"MJPG"), 5, (32, 32))
        for _ in range(2):
            writer.write(np.zeros((32, 32, 3), np.uint8))
        writer.release()
    assert features("in")["embryo"].tolist() == ["talk", "talk", "well01", "well01"]
    assert len(features("in", "--no-stacks")) == 6
    blank(["in/a.png"])
    assert features("in")["embryo"].fillna("").tolist() == ["", "well01", "well01"]
    assert "Passed over the video" in capsys.readouterr().err


def test_segment_names_its_files_by_embryo(export):
    for _ in range(2):
        assert main(["segment", "in", "--out", "in/out", "--quiet"]) == 0
        assert read("in/out/segments.csv")["mask"].tolist() == [
            f"in/out/masks/{embryo}.png" for embryo in EMBRYOS
        ]


def test_train_by_embryo_and_grade(export):
    table = train({"id": EMBRYOS[::-1], "grade": GRADES[::-1]})
    assert table["embryo"].tolist() == EMBRYOS
    assert table["true_grade"].tolist() == GRADES
    assert main(["grade", "in", "--model", "run/model.joblib", "--out", "g.csv", "--quiet"]) == 0
    assert read("g.csv")[["status", "embryo"]].values.tolist() == [["ok", e] for e in EMBRYOS]


def test_a_sheet_of_plane_files_labels_their_stacks(export):
    sheet = sheet_of_planes().drop([3, 5])
    sheet.loc[0, "grade"] = 2
    table = train(sheet)
    assert table["status"][0].startswith("conflicting labels")
    assert table["true_grade"][1:].tolist() == GRADES[1:]


def test_planes_taken_singly_stay_in_one_fold(export):
    table = train(sheet_of_planes(), "--no-groups", "--no-stacks")
    assert table["status"].tolist() == ["ok"] * 24
    assert table.groupby(table["file"].str[:7])["fold"].nunique().tolist() == [1] * 8


def test_frames_take_their_embryos_label_and_stay_in_one_fold(frames):
    table = train({"id": EMBRYOS, "grade": GRADES})
    assert table["true_grade"].tolist() == np.repeat(GRADES, 3).tolist()
    assert table.groupby(table["file"].str[:7])["fold"].nunique().tolist() == [1] * 8
    assert "No patients were given" in Path("run/report.html").read_text()


def test_train_at_one_hour(frames):
    sheet = {"id": EMBRYOS, "grade": GRADES, "patient": list("aabbccdd")}
    table = train(sheet, "--group", "patient", "--hour", "101.4")
    assert table["time"].tolist() == [101.5] * 8
    assert table["fold"][::2].tolist() == table["fold"][1::2].tolist()


def test_an_embryo_cannot_be_in_two_groups(export, capsys):
    sheet = sheet_of_planes().assign(patient=range(24))
    assert train(sheet, "--group", "patient", "--no-stacks") is None
    assert "embryo 0001 in more than one group" in capsys.readouterr().err
