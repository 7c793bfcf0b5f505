import os
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from embryokit.base import as_specimens
from embryokit.batch import run_batch
from embryokit.features import IntensityFeatures
from embryokit.fusion import LaplacianPyramidFuser
from embryokit.io import Export, index_export, nearest_frames, read_stack, to_stacks
from embryokit.io._exports.database import read_only_uri

SCOPE = "D2013.01.28_S0717_I132"
SEVEN = range(-45, 46, 15)
FERTILIZATION = 44000.25


def touch(folder, names):
    """Empty files: indexing reads no pixels."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def described(index):
    return [(s.embryo, s.time, s.unit, list(s.planes), s.status) for s in to_stacks(index)]


def faulty_index(*arguments):
    with pytest.warns(UserWarning, match="have a fault"):
        return index_export(*arguments)


def write_database(path, rows, fertilization=FERTILIZATION):
    """Each row's time is in hours from FERTILIZATION, and is stored as a date."""
    with closing(sqlite3.connect(path)) as database, database:
        if fertilization is not None:
            database.execute("CREATE TABLE GENERAL (Type, Par, Val)")
            database.execute("INSERT INTO GENERAL VALUES ('', 'Fertilization', ?)", [fertilization])
        database.execute("CREATE TABLE IMAGES (Well, Run, Focal, Time, Image)")
        for well, run, plane, hours in rows:
            _, jpeg = cv2.imencode(".jpg", np.full((16, 16), (100 + plane + run) % 256, np.uint8))
            row = well, run, plane, -1 if hours < 0 else FERTILIZATION + hours / 24, jpeg.tobytes()
            database.execute("INSERT INTO IMAGES VALUES (?, ?, ?, ?, ?)", row)


@pytest.mark.parametrize(
    ("name", "planes", "embryo", "unit"),
    [
        ("Well02_Run{run}_{plane}.jpg", [1, 2, 3], "Well02", "run"),
        ("s1/Well02/Run{run}/Well02_Run{run}_{plane}.jpg", [9, 10, 11], "s1/Well02", "run"),
        ("0012_0{run}_{run}.0_EB_{plane}.jpg", [-45, -15, 0], "0012", "hours"),
        ("slide/WELL01/F{plane}/{run:03}.jpg", [-15, 0, 15], "slide/WELL01", "run"),
        ("e1_t{run:03}_z{plane:02}.png", [1, 2, 3], "e1", "run"),
        ("WELL01/F{plane}/{run:03}.jpg", [0, 15, 30], "WELL01", "run"),
        (f"set{{suffix}}/AA83-7/{SCOPE}_WELL7_RUN{{run}}.jpeg", [-15, 0, 15], "AA83-7", "run"),
        (f"set{{suffix}}/F12/{SCOPE}_WELL06_RUN{{run}}.JPG", [-30, -15, 0], "F12", "run"),
        (f"F{{plane}}/{SCOPE}_WELL7_RUN{{run}}.jpg", [0, 15], f"{SCOPE}_WELL7", "run"),
    ],
)
def test_time_lapse_layouts(tmp_path, name, planes, embryo, unit):
    names = [
        name.format(run=run, plane=plane, suffix=f"_F{plane}" if plane else "")
        for run in (9, 10)
        for plane in planes
    ]
    index = index_export(touch(tmp_path, names))
    assert described(index) == [(embryo, time, unit, planes, "ok") for time in (9, 10)]
    assert index["source"].tolist() == [str(tmp_path / name) for name in names]


@pytest.mark.parametrize(
    ("name", "planes", "embryo"),
    [
        ("0012_{}_3AA-.jpg", [-45, -15, 0], "0012"),
        ("NA_{}_2.png", [-1, 0, 1], "NA"),
        ("Müller 胚_3_{}_4AB.jpg", [-15, 0, 15], "Müller 胚_3"),
        ("MTL-0130-0FD2-AB62-47-P03-FP{}.jpg", [4, 5, 6], "MTL-0130-0FD2-AB62-47-P03"),
        ("F{}/patient_1_A.jpg", [-15, 0, 15], "patient_1_A"),
        ("F{0}/7_{0}_3AA.jpg", [-15, 0, 15], "7"),
        ("z{}/e1.jpg", [-1, 0, 1], "e1"),
        ("e1_{}.jpg", [-15, 0, 15], "e1"),
        ("p_3_{}.jpg", [-2, -1, 0], "p_3"),
        ("e1-{}.jpg", [-15, 0, 15], "e1"),
        ("day 5/e1 {:+}.png", [-7.5, 7.5], "day 5/e1"),
        ("e1_F{}.jpg", [-45, -30, -15], "e1"),
        ("e1F{}.jpg", [0, 15, 30], "e1"),
        ("e1_F{}_4AB.jpg", [-15, 0, 15], "e1"),
        ("e1_Z{}um.jpg", [-10, 0, 10], "e1"),
        ("e1_z{:03}.png", [1, 2, 3], "e1"),
        ("e1_plane_{}.png", [9, 10], "e1"),
        ("e1/z{}.jpg", [-15, 0, 15], "e1"),
        ("p/e1/{}.jpg", [-15, 0, 15], "p/e1"),
        ("e1/e1_{}.jpg", [-15, 0, 15], "e1"),
        ("e1 ({}).jpg", [-15, 0, 15], "e1"),
        ("{}_e1.jpg", [-1, 0, 1], "e1"),
        ("e-1_Z={}_day5.jpg", [-10, 0, 10], "e-1_day5"),
        ("p/{}/e1.jpg", [-15, 0, 15], "p/e1"),
    ],
)
def test_layouts_of_stills(tmp_path, name, planes, embryo):
    index = index_export(touch(tmp_path, map(name.format, planes)))
    assert described(index) == [(embryo, None, None, planes, "ok")]
    assert list(index.columns[:4]) == ["embryo", "time", "plane", "source"]


def test_the_embryo_may_follow_the_plane_in_a_name(tmp_path):
    index = index_export(touch(tmp_path, [f"z{z}_{e}.jpg" for e in "ab" for z in (1, 2)]))
    assert described(index) == [(embryo, None, None, [1, 2], "ok") for embryo in "ab"]


@pytest.mark.parametrize("mark", ["", "F"])
def test_plane_0_may_have_no_number(tmp_path, mark):
    index = index_export(touch(tmp_path, [f"e1_{mark}-15.jpg", "e1.jpg", f"e1_{mark}15.jpg"]))
    assert described(index) == [("e1", None, None, [-15, 0, 15], "ok")]


def test_real_exports(data):
    stacks = to_stacks(index_export(data / "focal-stacks"))
    assert [(stack.planes, stack.status) for stack in stacks] == [(tuple(SEVEN), "ok")] * 10
    assert read_stack(stacks.iloc[0]).shape == (7, 500, 500)

    frames = index_export(data / "time-lapse")
    assert len(frames) == 29
    assert described(nearest_frames(frames, 110)) == [("78645636", 109.8, "hours", [0], "ok")]

    runs = index_export(data / "labelme-cleavage")
    assert runs["time"].tolist() == [141, 142, 156, 157, 221, 222]
    assert set(runs["embryo"]) == {"D2024.10.20_S01055_I4778_P_WELL06"}


def test_namesakes_in_other_folders_are_other_embryos(tmp_path):
    names = [f"{s}/Well02_Run{run}_{z}.jpg" for s, run in [("s10", 1), ("s9", 2)] for z in (1, 2)]
    assert index_export(touch(tmp_path, names))["embryo"].unique().tolist() == [
        "s9/Well02",
        "s10/Well02",
    ]


def test_a_file_found_twice_counts_once(tmp_path):
    touch(tmp_path, ["7_-15_A.jpg", "7_0_A.jpg"])
    assert len(index_export([tmp_path, tmp_path / "7_0_A.jpg"])) == 2


@pytest.mark.skipif(os.name != "posix", reason="other systems have no such names")
def test_a_name_that_is_not_unicode(tmp_path):
    index = index_export(touch(tmp_path, [os.fsdecode(b"M\xfcller_%d_A.jpg" % z) for z in (-1, 0)]))
    assert all(map(os.path.exists, index["source"]))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["patient12_1_A.jpg", "patient12_2_A.jpg"], "'{embryo}_{plane}_{grade}.jpg'"),
        (["p_1_2.5_A_1.jpg", "p_1_2.5_A_2.jpg"], "may count embryos"),
        (["embryo_1.png", "embryo_2.png", "blq1.jpg"], "no known layout"),
        (["mice_F1/001.jpg", "mice_F2/001.jpg"], "no known layout"),
        (["F1/a.jpg", "F2/a.jpg"], "no known layout"),
        (["F-1/a.jpg", "F-2/a.jpg", "F-3/a.jpg"], "no known layout"),
        (["F-0/a.jpg", "F-1/a.jpg", "F-2/a.jpg"], "no known layout"),
        (["mice_F-01/a.jpg", "mice_F-02/a.jpg"], "no known layout"),
        (["p_F-1.jpg", "p_F-2.jpg", "F0.jpg", "F1.jpg", "F2.jpg"], "no known layout"),
        (["e-0.jpg", "e-1.jpg", "e-2.jpg", "p_0.jpg", "p_15.jpg", "p_30.jpg"], "no known layout"),
        ([], "No stacks found"),
    ],
)
def test_ordinary_folders_are_no_export(tmp_path, names, cause):
    with pytest.raises(ValueError, match=cause):
        index_export(touch(tmp_path, names))


def test_files_without_a_place_are_listed(tmp_path):
    strays = ["a.jpg", "film.wmv", "p12_1_A.jpg", "p12_2_A.jpg", "slide.pdb", "well01.mp4"]
    others = ["7_-15_A.jpg", "7_0_A.jpg", "notes.txt", "Thumbs.db", "._7_15_A.jpg"]
    index = faulty_index(touch(tmp_path, strays + others))
    unplaced = index[index["embryo"].isna()]
    assert sorted(Path(source).name for source in unplaced["source"]) == strays
    assert "ok" not in unplaced["status"].tolist()
    assert len(to_stacks(index)) == len(strays) + 1


@pytest.mark.parametrize(
    ("names", "statuses"),
    [
        ([f"a_{z}_A.jpg" for z in SEVEN if z != -30], ["incomplete: no plane -30"]),
        (
            [*(f"a_{z}_A.jpg" for z in (-15, 0, 15)), "b_-15_A.jpg", "b_0_A.jpg", "c_0_A.jpg"],
            ["ok", "incomplete: no plane 15", "incomplete: no plane -15, 15"],
        ),
        (
            [f"Well1_Run{run}_{z}.jpg" for run, z in [(1, 1), (1, 2), (2, 1), (3, 1)]],
            ["ok", "incomplete: no plane 2", "incomplete: no plane 2"],
        ),
        ([*(f"{e}_{z}_A.jpg" for e in "abc" for z in (-15, 0, 15)), "c_30_A.jpg"], ["ok"] * 3),
        (["a_-15.jpg", "a_0.jpg", "a_15.jpg", "b_0.jpg"], ["ok", "incomplete: no plane -15, 15"]),
        ([f"Well1_Run{run}_{z}.jpg" for run, z in [(1, 4), (2, 5)]], ["ok"] * 2),
        (["MTL-1-P01-FP4.jpg", "MTL-1-P02-FP5.jpg"], ["ok"] * 2),
    ],
    ids=["gap", "beside others", "beside other runs", "extra plane", "bare", "best", "stills"],
)
def test_missing_planes(tmp_path, names, statuses):
    assert [stack.status for stack in Export(touch(tmp_path, names))] == statuses


def test_a_faulty_stack_is_refused_with_its_reason(tmp_path):
    names = ["a_-15_A.jpg", "a_0_A.jpg", "a_0_B.jpg", "b_-15_A.jpg"]
    index = faulty_index(touch(tmp_path, names))
    clash, incomplete = run_batch(IntensityFeatures(), to_stacks(index))["status"]
    assert clash == f"ambiguous: {tmp_path / names[1]} and {tmp_path / names[2]} are both plane 0"
    assert incomplete == "incomplete: no plane 0"
    assert [s.status for s in to_stacks(index, allow_incomplete=True)] == [clash, "ok"]


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("{embryo}_{plane}_{grade}.jpg", "p_12_{}_A.JPG", ("p_12", None, None)),
        ("{embryo}-{plane}.png", "e-1-{}.png", ("e-1", None, None)),
        ("{embryo}{plane}.png", "ab{}.png", ("ab", None, None)),
        ("{embryo}/{hours}h/z{plane}.*", "007/95.5h/z{}.png", ("007", 95.5, "hours")),
        ("{embryo} (t{time}) {plane}.png", "e (t95) {}.png", ("e", 95, "run")),
        ("{patient}_{embryo}_{plane}.png", "p1_e1_{}.png", ("p1/e1", None, None)),
        ("z{plane}.png", "day5/e1/z{}.png", ("day5/e1", None, None)),
    ],
)
def test_patterns(tmp_path, pattern, name, expected):
    index = index_export(touch(tmp_path, map(name.format, (-12, 0, 12))), pattern)
    assert described(index) == [(*expected, [-12, 0, 12], "ok")]


@given(
    st.from_regex(r"[a-z0-9][a-z0-9_ .+()-]{0,8}", fullmatch=True),
    st.sets(st.integers(-200, 200), min_size=1, max_size=5),
    st.sampled_from(["3AA-", "2", "1B-B-"]),
)
def test_a_pattern_recovers_what_was_put_in_a_name(embryo, planes, grade):
    names = [f"{embryo}_{plane}_{grade}.jpg" for plane in planes]
    [stack] = Export(names, "{embryo}_{plane}_{grade}.jpg")
    assert (stack.embryo, list(stack.planes)) == (embryo, sorted(planes))


@given(
    st.sampled_from(
        [
            ("Well{n:02}_Run{run}_{plane}.jpg", "Well{n:02}"),
            ("{n:04}_{run:04}_{run}.5_EB_{plane}.JPG", "{n:04}"),
            ("x/Well{n}_Run{run}_{plane}.png", "Well{n}"),
        ]
    ),
    st.sets(st.integers(0, 120), min_size=1, max_size=3),
    st.sets(st.integers(0, 1200), min_size=1, max_size=3),
    st.tuples(st.integers(1, 3), st.integers(1, 30)),
    st.randoms(),
)
def test_known_layouts_sort_as_numbers_in_any_order(layout, embryos, runs, depth, random):
    name, embryo = layout
    planes = [z * depth[1] for z in range(-depth[0], depth[0] + 1)]
    stacks = {
        (n, run): [str(Path(name.format(n=n, run=run, plane=z))) for z in planes]
        for n in sorted(embryos)
        for run in sorted(runs)
    }
    names = [file for files in stacks.values() for file in files]
    found = Export(random.sample(names, len(names)))
    assert [(s.embryo, int(s.time), s.files, s.status) for s in found] == [
        (embryo.format(n=n), run, files, "ok") for (n, run), files in stacks.items()
    ]


@given(
    st.lists(
        st.from_regex(r"(Well|_Run|MTL-|-P|-FP|F|[0-9]{1,12}|[-_./ é]){1,9}", fullmatch=True),
        min_size=1,
    )
)
def test_no_name_is_lost_or_counted_twice(tmp_path_factory, stems):
    names = {str(tmp_path_factory.getbasetemp() / f"none/x{stem}x_-1_A.jpg") for stem in stems}
    names |= {name.replace("x_-1_A.jpg", "1.jpg") for name in names}
    assert sorted(file for stack in Export(names) for file in stack.files) == sorted(names)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("{embryo", "cannot be read"), ("*.jpg", "none of the fields"), ("{embryo}.png", "not match")],
)
def test_bad_patterns(tmp_path, pattern, cause):
    with pytest.raises(ValueError, match=cause):
        index_export(touch(tmp_path, ["a_1.jpg"]), pattern)


def test_tiffs_may_differ_in_their_number_of_pages(tmp_path):
    stacks = [np.arange(n * 72, dtype=np.uint16).reshape(n, 8, 9) for n in (3, 7)]
    for name, stack in zip(["p_1_A", "p_2_A"], stacks, strict=True):
        tifffile.imwrite(tmp_path / f"{name}.tif", stack, photometric="minisblack")
    index = index_export(tmp_path)
    assert to_stacks(index).index.get_level_values("embryo").tolist() == ["p_1_A", "p_2_A"]
    for specimen, stack in zip(as_specimens(to_stacks(index)), stacks, strict=True):
        np.testing.assert_array_equal(specimen.image, stack, strict=True)
    np.testing.assert_array_equal(as_specimens(index["source"])[4].image, stacks[1][1])


def test_a_database_is_read_without_its_artefacts_and_left_as_it_is(tmp_path):
    path = tmp_path / "slide #1?.pdb"
    real = [
        (w, run, z, run / 4 + (z + 15) / 1e4)
        for w in (10, 2)
        for run in (10, 9)
        for z in (15, 0, -15)
    ]
    write_database(path, [*real, (2, 11, 0, -1.0), (2, 9, 999, 2.25), (2, 9, -101, 2.25)])
    before = path.read_bytes()
    index = index_export(tmp_path)
    assert described(index) == [
        (f"slide #1?_WELL{well}", run / 4, "hours", [-15, 0, 15], "ok")
        for well in ("02", "10")
        for run in (9, 10)
    ]
    assert read_stack(index["source"][:3])[:, 0, 0].tolist() == [94, 109, 124]
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("fertilization", [FERTILIZATION, "44000.25", "44000,25"])
def test_database_hours_count_from_fertilization(tmp_path, fertilization):
    write_database(tmp_path / "a.pdb", [(1, 1, 0, 19), (1, 2, 0, 19.5)], fertilization)
    assert index_export(tmp_path)[["time", "unit"]].values.tolist() == [
        [19, "hours"],
        [19.5, "hours"],
    ]


@pytest.mark.parametrize("fertilization", [None, "", 0, "2020-06-18", FERTILIZATION + 30])
def test_a_database_without_a_sound_date_of_fertilization_has_runs(tmp_path, fertilization):
    write_database(tmp_path / "a.pdb", [(1, 1, 0, 19), (1, 2, 0, 19.5)], fertilization)
    assert index_export(tmp_path)[["time", "unit"]].values.tolist() == [[1, "run"], [2, "run"]]


def test_the_server_of_a_windows_share_is_no_host_to_sqlite():
    share = PureWindowsPath(r"\\server\lab\slide #1.pdb")
    assert read_only_uri(share) == "file:////server/lab/slide%20%231.pdb?mode=ro"
    assert read_only_uri(PureWindowsPath(r"C:\a.pdb")) == "file:///C:/a.pdb?mode=ro"
    assert read_only_uri(PurePosixPath("/a.pdb")) == "file:///a.pdb?mode=ro"


def test_stacks_are_samples_in_any_order_of_rows(tmp_path):
    write_database(tmp_path / "a.pdb", [(w, 1, z, 1.0) for w in (1, 2) for z in (-15, 0, 15)])
    index = index_export(tmp_path)
    shuffled = to_stacks(index.sample(frac=1, random_state=0)).sort_index()
    pd.testing.assert_series_equal(shuffled, to_stacks(index))
    assert LaplacianPyramidFuser().transform(shuffled).index.equals(shuffled.index)
    assert as_specimens([index["source"][3:]])[0].image.shape == (3, 16, 16)
    assert len(pickle.dumps(index["source"][0])) < len(str(tmp_path)) + 100
    with pytest.raises(ValueError, match="to_stacks"):
        as_specimens(index)


def test_the_nearest_frame_of_each_embryo_has_all_its_planes():
    hours = {"a": [99.0, 101.0, 103.0], "b": [90.5, 100.4]}
    names = [f"{e}_{int(h)}_{h}_B_{z}.jpg" for e in hours for h in hours[e] for z in (-15, 0)]
    assert described(nearest_frames(index_export(names), 100)) == [
        ("a", 99, "hours", [-15, 0], "ok"),
        ("b", 100.4, "hours", [-15, 0], "ok"),
    ]


def test_a_frame_too_far_from_the_hour_is_declined():
    index = index_export(["a_1_71.0_B_0.jpg", "b_1_108.0_B_0.jpg"])
    far = "no frame within 2 h of hour 110: the nearest is at 71.0 h"
    stacks = to_stacks(nearest_frames(index, 110), allow_incomplete=True)
    assert [stack.status for stack in stacks] == [far, "ok"]
    assert nearest_frames(index, 110, tolerance=39)["status"].tolist() == ["ok", "ok"]
    with pytest.raises(ValueError, match="tolerance"):
        nearest_frames(index, 110, tolerance=float("nan"))


def test_runs_are_not_hours():
    index = index_export([f"Well1_Run{run}_0.jpg" for run in range(1, 30)])
    with pytest.raises(ValueError, match="numbered by run"):
        nearest_frames(index, 5)
    assert nearest_frames(index, 5, minutes_per_run=15)["time"].tolist() == [21]
    assert nearest_frames(index, 5, minutes_per_run=15, first_run_hour=4)["time"].tolist() == [5]
    with pytest.raises(ValueError, match="positive"):
        nearest_frames(index, 5, minutes_per_run=0)
    with pytest.raises(ValueError, match="No image has a time"):
        nearest_frames(index_export(["a_-1_A.jpg", "a_0_A.jpg"]), 5)
