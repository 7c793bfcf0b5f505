"""No command loses a file, and a killed run goes on."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from embryokit.batch import _segment, _write, run_batch
from embryokit.cli import main
from embryokit.io import list_images, read_image, write_image, write_table
from embryokit.pipelines import save_model

GRADE = ["grade", "in", "--model", "model.joblib"]
SHEET = ["in", "--labels", "sheet.csv", "--target", "grade", "--no-groups"]
JOURNAL = Path(".out.csv.progress")


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch, blastocysts, grader):
    monkeypatch.chdir(tmp_path)
    for i, specimen in enumerate(blastocysts[0]):
        write_image(f"in/e{i}.bmp", specimen.image)
    Path("in/e3.bmp").write_text("broken")
    write_table(
        "sheet.csv", pd.DataFrame({"image": [f"e{i}" for i in range(24)], "grade": blastocysts[1]})
    )
    save_model(grader, "model.joblib")


@pytest.fixture
def measured(monkeypatch):
    """The samples that the model is given. A file named stop interrupts it at e20."""
    samples = []

    def run_chunk(steps, chunk):
        if os.path.exists("stop") and Path("in/e20.bmp") in chunk:
            raise KeyboardInterrupt
        samples.extend(chunk)
        return original(steps, chunk)

    original = _write.run_chunk
    monkeypatch.setattr(_write, "run_chunk", run_chunk)
    return samples


def command(*words, out="out.csv"):
    return main([*words, "--out", out, "--quiet", *["--jobs=1"] * (words[0] != "train-segmenter")])


def interrupt(measured):
    """Leave the first 16 rows done."""
    Path("stop").touch()
    assert command(*GRADE) == 130
    Path("stop").unlink()
    measured.clear()


def assert_as_if_unbroken(*words):
    assert command(*words, out="unbroken.csv") == 0
    # A kernel that was just compiled may round differently from one that came from the cache.
    tables = map(pd.read_csv, ["out.csv", "unbroken.csv"])
    pd.testing.assert_frame_equal(*tables, rtol=1e-3, atol=1e-4)
    assert not JOURNAL.exists() and not list(Path().rglob("*.pending"))


def snapshot(folder="out"):
    """The content of every file in sight."""
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {f: f.read_bytes() for f in files if not any(p.startswith(".") for p in f.parts)}


def earlier_table(*words):
    assert command(*("in/e1.bmp" if word == "in" else word for word in words)) == 0
    return Path("out.csv").read_bytes()


def test_the_file_is_the_table_of_run_batch(grader, monkeypatch):
    monkeypatch.setattr(_write, "_ROWS_PER_WRITE", 1)
    write_table("expected.csv", run_batch(grader, list_images("in")))
    assert command(*GRADE) == 0
    assert Path("out.csv").read_bytes() == Path("expected.csv").read_bytes()


@pytest.mark.parametrize("words", [GRADE, ["features", "in"]], ids=lambda words: words[0])
def test_a_killed_run_resumes(words, measured, capsys):
    for i in range(24, 96):
        shutil.copy(f"in/e{i % 24}.bmp", f"in/e{i}.bmp")
    earlier = earlier_table(*words)
    measured.clear()
    program = [sys.executable, "-m", "embryokit", *words, "--out=out.csv", "--quiet", "--jobs=1"]
    with subprocess.Popen(program) as process:
        while process.poll() is None and not (JOURNAL.exists() and JOURNAL.stat().st_size):
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert Path("out.csv").read_bytes() == earlier
    assert command(*words) == 0
    assert 0 < len(measured) < 96
    assert f"Resuming: {96 - len(measured)} of 96" in capsys.readouterr().err
    assert_as_if_unbroken(*words)


@pytest.mark.parametrize(("damage", "n_again"), [(b'["torn', 8), (b"\0" * 99, 8), (None, 24)])
def test_a_damaged_journal_loses_only_its_damaged_rows(measured, damage, n_again):
    interrupt(measured)
    JOURNAL.write_bytes(JOURNAL.read_bytes() + damage if damage else JOURNAL.read_bytes()[:-9])
    assert command(*GRADE) == 0 and len(measured) == n_again
    assert_as_if_unbroken(*GRADE)


def test_rows_of_another_model_are_not_reused(measured, grader, blastocysts):
    interrupt(measured)
    save_model(clone(grader).fit(blastocysts[0][:12], blastocysts[1][:12]), "model.joblib")
    assert command(*GRADE) == 0 and len(measured) == 24


def test_a_changed_file_is_read_again_though_its_size_and_date_are_the_same(measured):
    interrupt(measured)
    before = os.stat("in/e1.bmp")
    shutil.copyfile("in/e2.bmp", "in/e1.bmp")
    os.utime("in/e1.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert command(*GRADE) == 0 and Path("in/e1.bmp") in measured
    assert_as_if_unbroken(*GRADE)


def test_a_fault_of_the_disk_is_not_remembered(measured, monkeypatch):
    def fail(*_):
        raise OSError(5, os.strerror(5))

    with monkeypatch.context() as patch:
        patch.setattr("embryokit.io._decoding._read", fail)
        interrupt(measured)
    assert command(*GRADE) == 0
    assert (pd.read_csv("out.csv")["status"] == "ok").sum() > 20


WRITERS = {
    "grade": GRADE,
    "features": ["features", "in"],
    "segment": ["segment", "in"],
    "train": ["train", *SHEET],
    "compare": ["compare", *SHEET],
    "demo": ["demo"],
    "train-segmenter": ["train-segmenter", "in/e1.bmp", "--masks", "masks"],
    "fuse": ["fuse", "in", "--pattern", "{embryo}.bmp"],
}


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("train", "out/model.joblib"),
        ("train", "out/predictions.csv"),
        ("demo", "out/model.joblib"),
        ("demo", "out/simulated/labels.csv"),
        ("train-segmenter", "out/model.joblib"),
        ("compare", "out/comparison.csv"),
        ("segment", "out/segments.csv"),
        ("segment", "out/masks/e1.png"),
        ("fuse", "out/fused.csv"),
        ("grade", "out"),
        ("features", "out"),
    ],
)
def test_no_command_replaces_a_file_that_is_not_its_result(name, file, capsys):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text("file,status,my notes\n")
    assert command(*WRITERS[name], out="out") == 1
    assert "Choose another" in (said := capsys.readouterr().err) or "--overwrite" in said
    assert Path(file).read_text() == "file,status,my notes\n"


def test_features_do_not_replace_grades():
    one = ["in/e1.bmp"]
    assert [command("grade", *one, "--model=model.joblib") for _ in range(2)] == [0, 0]
    assert [command("features", *one), command("features", *one, "--overwrite")] == [1, 0]


@pytest.mark.parametrize("out", ["in/e1.bmp", "link/e1.bmp", "model.joblib"])
def test_not_even_overwrite_replaces_an_input(out, capsys):
    Path("link").symlink_to("in")
    assert command(*GRADE, "--overwrite", out=out) == 1
    assert "is one of the inputs" in capsys.readouterr().err


@pytest.mark.parametrize(
    "edit",
    [
        *({name: "mine"} for name in ("embryo", "time", "p_id", "notes")),
        {"grade": 9},
    ],
    ids=str,
)
def test_an_edited_table_is_kept(edit, capsys):
    earlier_table(*GRADE)
    pd.read_csv("out.csv").assign(**edit).to_csv("out.csv", index=False)
    edited = Path("out.csv").read_bytes()
    assert command(*GRADE) == 1 and "--overwrite" in capsys.readouterr().err
    assert Path("out.csv").read_bytes() == edited
    assert command(*GRADE, "--overwrite") == 0 and len(pd.read_csv("out.csv")) == 24


def test_a_table_is_known_by_its_content_and_not_its_date():
    os.mkdir("day1")
    assert command(*GRADE, out="day1/out.csv") == 0
    shutil.copytree("day1", "copied", copy_function=shutil.copyfile)
    assert command(*GRADE, out="copied/out.csv") == 0
    shutil.copyfile("day1/out.csv", "day1/kept.csv")
    assert command(*GRADE, out="day1/kept.csv") == 1


def test_a_table_that_is_edited_during_the_run_is_kept_and_so_is_the_work(measured, monkeypatch):
    def run_chunk(steps, chunk, original=_write.run_chunk):
        Path("out.csv").write_text("mine")
        return original(steps, chunk)

    monkeypatch.setattr(_write, "run_chunk", run_chunk)
    assert command(*GRADE) == 1 and Path("out.csv").read_text() == "mine"
    measured.clear()
    assert command(*GRADE, "--overwrite") == 0 and not measured


@pytest.mark.parametrize("file", ["masks/e1.png", "overlays/e1.jpg"])
def test_a_corrected_result_survives_another_days_run(file):
    day1, day2 = ["segment", "in/e1.bmp"], ["segment", "in/e2.bmp"]
    path = Path("out", file)
    assert command(*day1, out="out") == 0
    before = path.stat()
    write_image(path, read_image(path) * 0)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert command(*day2, out="out") == 0
    assert command(*day1, out="out") == 1 and not read_image(path).any()
    assert command(*day1, "--overwrite", out="out") == 0 and read_image(path).any()
    assert command(*day2, out="out") == 0


@pytest.mark.parametrize("source", ["in/e5.bmp", "out/masks/e1.png"])
def test_segment_keeps_a_mask_that_it_did_not_write_under_that_name(source):
    assert command("segment", "in/e1.bmp", out="out") == 0
    shutil.copy2(source, "out/masks/e2.png")
    before = snapshot()
    assert command("segment", "in/e1.bmp", "in/e2.bmp", out="out") == 1
    assert snapshot() == before


def test_the_mask_of_an_image_that_is_now_unusable_is_set_aside():
    segment = ["segment", "in/e1.bmp", "in/e2.bmp"]
    assert command(*segment, out="out") == 0
    mask = Path("out/masks/e1.png").read_bytes()
    write_image("in/e1.bmp", np.zeros((99, 99), np.uint8))
    assert command(*segment, out="out") == 0
    assert {file.stem for file in snapshot()} == {"e2", "segments", "regions"}
    assert Path("out/.embryokit/stale/masks/e1.png").read_bytes() == mask


def test_an_interrupted_segment_leaves_the_earlier_run_and_starts_again(monkeypatch):
    def stop_at_e20(path, *arguments, original=_segment.write_mask):
        if path.stem == "e20":
            raise KeyboardInterrupt
        original(path, *arguments)

    assert command("segment", "in/e1.bmp", "in/e2.bmp", out="out") == 0
    before = snapshot()
    shutil.copyfile("in/e5.bmp", "in/e1.bmp")
    with monkeypatch.context() as patch:
        patch.setattr(_segment, "write_mask", stop_at_e20)
        assert command("segment", "in", out="out") == 130
    assert snapshot() == before
    assert command("segment", "in", out="out") == 0 and len(snapshot()) == 23 * 5 + 2


@pytest.mark.parametrize("name", WRITERS)
def test_a_folder_that_cannot_be_written_is_named_before_the_work(name, measured, capsys):
    write_image("masks/e1.png", (read_image("in/e1.bmp") > 128).astype("uint8"))
    assert command(*WRITERS[name], out="sheet.csv/out") == 1
    assert "sheet.csv" in capsys.readouterr().err.splitlines()[-1] and not measured


@pytest.fixture
def disk():
    """Writing past a size fails as it does on a full disk."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def run(room, *words, **options):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            return command(*words, **options)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return run


def test_a_full_disk_is_found_before_the_work(disk, measured, capsys):
    assert disk(0, *GRADE) == 1 and not measured
    assert "Cannot write in the folder" in capsys.readouterr().err


def test_a_disk_that_fills_up_keeps_the_earlier_file_and_the_work(disk, measured, capsys):
    assert command("features", "in", out="unbroken.csv") == 0
    earlier = earlier_table("features", "in")
    assert disk(os.path.getsize("unbroken.csv") * 9 // 10, "features", "in") == 1
    assert f"{JOURNAL}: File too large" in capsys.readouterr().err
    assert Path("out.csv").read_bytes() == earlier
    measured.clear()
    assert command("features", "in") == 0 and len(measured) == 8
    assert_as_if_unbroken("features", "in")


def test_a_result_that_does_not_fit_is_named_and_leaves_no_part(disk, capsys):
    assert disk(20_000, *WRITERS["fuse"], out="out") == 1
    assert "e0.tif: File too large" in capsys.readouterr().err
    assert not [file for file in Path("out").rglob("*") if file.is_file()]


@pytest.mark.parametrize("name", ["train", "compare"])
def test_a_run_that_does_not_fit_leaves_the_earlier_one_whole(name, disk, capsys):
    words = [*WRITERS[name], *(["--pipeline=default"] if name == "compare" else [])]
    assert command(*words, out="out") == 0
    before = snapshot()
    largest = max(before, key=lambda file: len(before[file]))
    assert largest.suffix in (".html", ".png")
    os.remove("in/e1.bmp")
    assert disk(len(before[largest]) * 3 // 4, *words, "--overwrite", out="out") == 1
    assert f"{largest}: File too large" in capsys.readouterr().err
    assert snapshot() == before and set(Path("out").iterdir()) == set(before)
