from pathlib import Path

import pandas as pd
import pytest

from embryokit.batch import write_masks
from embryokit.datasets import make_blastocysts
from embryokit.io import Stack, Upload, find_samples, place_columns, write_bytes, write_image
from embryokit.segmentation import HoughWatershedSegmenter


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def on_disk(names):
    for name in names:
        write_bytes(name, b"")
    return names


def uploads(names):
    return [Upload(name, b"") for name in names]


@pytest.mark.parametrize(
    ("names", "n_samples"),
    [
        (["z.png", "e1_15.jpg", "b.png", "e1_-15.jpg", "e1_0.jpg"], 3),
        ([f"{e}/z{z}.jpg" for e in ("e1", "e2") for z in (-15, 0, 15)], 2),
        ([f"F{z}/{e}.jpg" for e in ("e1", "e2") for z in (-15, 0, 15)], 2),
        ([f"F-{n}/{e}.jpg" for e in ("e1", "e2") for n in (1, 2, 3)], 6),
        ([f"Well1_Run{run}_{z}.jpg" for run in (1, 2) for z in (1, 2)], 2),
    ],
)
def test_uploads_named_files_and_a_folder_are_grouped_alike(names, n_samples):
    names = [str(Path(name)) for name in names]
    uploaded = find_samples(uploads(names)).drop(columns="image")
    assert len(uploaded) == n_samples
    pd.testing.assert_frame_equal(find_samples(on_disk(names)).drop(columns="image"), uploaded)
    assert set(find_samples(".")["embryo"]) == set(uploaded["embryo"])


def test_an_uploads_name_leads_to_no_file():
    on_disk(["in/e_-15.jpg", "in/e_15.jpg", "a.pdb"])
    given = uploads(["in/e_0.jpg", "in", "a.pdb", "x.png", "x.png", "in/.hidden.png"])
    assert find_samples(given)["image"].tolist() == [given[0], *given[3:5]]
    assert find_samples([]).empty


def test_planes_apart_keep_their_embryo():
    table = find_samples(uploads(["e_15.png", "e_-15.png"]), planes="apart")
    assert table[["embryo", "plane"]].values.tolist() == [["e", 15], ["e", -15]]
    assert list(place_columns(table)) == []
    assert list(place_columns(table, always=True)) == ["embryo"]


def test_planes_together_are_sorted_by_their_numbers():
    [files] = find_samples(uploads(["a10.png", "a-2.png", "a9.png"]), planes="together")["files"]
    assert files == ("a-2.png", "a9.png", "a10.png")


def test_an_embryo_with_no_frame_near_the_hour_keeps_a_row_that_is_refused():
    notes = []
    names = on_disk(["a_1_71.0_B_0.jpg", "b_1_109.0_B_0.jpg", "b_2_113.0_B_0.jpg"])
    far, near = find_samples(names, hour=110, on_note=notes.append)["image"]
    assert isinstance(far, Stack) and far.status.startswith("no frame within 2 h")
    assert near == Path(names[1])
    assert notes == ["Taking each embryo's frame nearest to hour 110: hours 109 to 109."]


def test_a_broken_video_or_database_keeps_a_row():
    on_disk(["a.mp4", "b.pdb", "notes.txt"])
    assert [s.status.partition(":")[0] for s in find_samples(".")["image"]] == ["unreadable"] * 2


def test_masks_and_overlays_that_segment_left_among_the_images_are_no_samples():
    write_image("day5/e1.png", make_blastocysts(1, random_state=0)[0][0].image)
    write_masks(HoughWatershedSegmenter(), ["day5/e1.png"], "day5/out")
    assert find_samples("day5")["image"].tolist() == [Path("day5/e1.png")]
    assert len(find_samples("day5/out/overlays")) == 1
