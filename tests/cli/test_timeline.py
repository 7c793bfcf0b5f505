import cv2
import numpy as np
import pandas as pd
import pytest

from embryokit.batch import _timeline
from embryokit.cli import main
from embryokit.datasets import make_time_lapses
from embryokit.io import read_image, write_image

NAME = "D2020.01.02_S0001_I1_WELL{}_RUN{}.jpg"


def run(*words):
    return main([*map(str, words), "--jobs=1", "--quiet"])


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Eight embryos in folders of their own, and their events in runs."""
    folder = tmp_path_factory.mktemp("export")
    options = {"hours": (22, 44), "minutes_per_frame": 120, "size": 256, "arrests": 0}
    lapses, truth = make_time_lapses(8, **options, random_state=0)
    for well, lapse in enumerate(lapses, start=1):
        for number, frame in enumerate(lapse.frames, start=1):
            write_image(folder / f"AB-{well}" / NAME.format(well, number), frame)
    return folder, (truth - 22) / 2 + 1


def test_timeline_writes_events_frames_and_pictures(export, tmp_path):
    folder, truth = export
    for number in (1, 2, 3):
        write_image(tmp_path / "empty" / NAME.format(9, number), np.full((99, 99), 80, np.uint8))
    out = tmp_path / "out"
    assert run("timeline", folder / "AB-1", tmp_path / "empty", "--out", out) == 0
    events, frames = pd.read_csv(out / "events.csv"), pd.read_csv(out / "frames.csv")
    assert list(events)[:12] == ["embryo", "status", "unit", *truth]
    assert events["status"].tolist() == ["ok", "blank image"] and events["unit"][0] == "run"
    np.testing.assert_array_equal(events.loc[0, truth.columns].astype(float), truth.iloc[0])
    assert events.loc[1, truth.columns].isna().all()
    assert list(frames)[:6] == ["embryo", "time", "status", "stage", "n_cells", "diameter"]
    assert frames.groupby("embryo").size().tolist() == [12, 3]
    assert frames["n_cells"][[0, 11]].tolist() == [1, 4]
    assert read_image(events["picture"][0]).std() > 20 and pd.isna(events["picture"][1])

    (out / "events.csv").write_text("corrected")
    assert run("timeline", folder / "AB-1", "--out", out) == 1
    assert (out / "events.csv").read_text() == "corrected"


def test_timeline_resumes(export, tmp_path, monkeypatch, capsys):
    follow, seen = _timeline._follow, []

    def interrupted(features, chunk):
        seen.append(chunk[0].embryo[-1])
        if len(seen) == 2:
            raise KeyboardInterrupt
        return follow(features, chunk)

    monkeypatch.setattr(_timeline, "_follow", interrupted)
    words = "timeline", export[0] / "AB-1", export[0] / "AB-2", "--out", tmp_path
    assert run(*words) == 130 and not (tmp_path / "events.csv").exists()
    assert run(*words) == 0
    assert seen == ["1", "2", "2"] and "1 of 2 embryos are done" in capsys.readouterr().err
    assert len(list(tmp_path.glob("timelines/*.png"))) == 2


def test_a_video_in_hours_beside_one_that_is_unreadable(export, tmp_path):
    folder, truth = export
    codec = cv2.VideoWriter_fourcc(*"MJPG")
    video = cv2.VideoWriter(str(tmp_path / "well01.avi"), codec, 10, (256, 256), False)
    for number in range(1, 13):
        video.write(read_image(folder / "AB-1" / NAME.format(1, number)))
    video.release()
    (tmp_path / "well02.avi").write_text("no video")
    options = "--minutes-per-run=120", "--first-run-hour=22"
    assert run("timeline", tmp_path, *options, "--out", tmp_path / "out") == 0
    events = pd.read_csv(tmp_path / "out/events.csv")
    assert events.loc[0, ["unit", "t2"]].tolist() == ["hours", 20 + 2 * truth["t2"][0]]
    assert events["status"][1].startswith("unreadable")


def test_names_without_times_get_a_pattern_to_try(tmp_path, capsys):
    write_image(tmp_path / "e1/Frame001.png", np.zeros((9, 9), np.uint8))
    assert run("timeline", tmp_path, "--out", tmp_path / "out") == 1
    assert "'{embryo}/Frame{run}.png'" in capsys.readouterr().err


def test_a_frame_is_chosen_by_event(export, tmp_path):
    folder, truth = export
    assert run("features", folder / "AB-1", "--event=t3", "--out", tmp_path / "x.csv") == 0
    (row,) = pd.read_csv(tmp_path / "x.csv").itertuples()
    assert row.status == "ok" and row.time == truth["t3"][0]
    assert row.file.endswith(NAME.format(1, int(row.time)))
    assert run("features", folder, "--event=t3", "--hour=3", "--out", tmp_path / "y.csv") == 1


def test_train_and_grade_whole_time_lapses_named_by_folder(export, tmp_path, capsys):
    folder, truth = export
    sheet = pd.DataFrame({"name": [f"AB-{well}" for well in range(1, 9)]})
    sheet["grade"] = np.where(truth["t3"].rank(method="first") <= 4, "good", "poor")
    options = "--labels", tmp_path / "sheet.csv", "--target=grade", "--no-groups"
    words = "train", folder, *options, "--pipeline=timelapse", "--out", tmp_path / "run"
    sheet.assign(name="x" + sheet["name"]).to_csv(tmp_path / "sheet.csv", index=False)
    assert run(*words) == 1 and "such as D2020.01.02_S0001_I1_WELL1." in capsys.readouterr().err

    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    assert run(*words) == 0
    predictions = pd.read_csv(tmp_path / "run/predictions.csv")
    assert predictions["true_grade"].tolist() == sheet["grade"].tolist()
    words = "grade", folder / "AB-1", "--model", tmp_path / "run", "--out", tmp_path / "g.csv"
    assert run(*words) == 0
    (row,) = pd.read_csv(tmp_path / "g.csv").itertuples()
    assert row.status == "ok" and row.embryo.endswith("WELL1")
    assert run(*words, "--minutes-per-run=120") == 0
    assert pd.read_csv(tmp_path / "g.csv")["status"][0].startswith("wrong unit of time")
