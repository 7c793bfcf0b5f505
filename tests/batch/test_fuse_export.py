import os
import subprocess
import sys
import time

import joblib
import numpy as np
import pandas as pd
import pytest
import tifffile
from sklearn.pipeline import make_pipeline

from embryokit.batch import _fuse, fuse_export
from embryokit.fusion import ECCFuser, LaplacianPyramidFuser
from embryokit.io import index_export, nearest_frames, read_image, write_image
from embryokit.pipelines import make_grader
from embryokit.preprocessing import StackAligner

PLANES = (-15, 0, 15)


def write_stack(folder, name, seed=0, dtype=np.uint8):
    stack = np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, (3, 40, 48), dtype)
    for z, plane in zip(PLANES, stack, strict=True):
        write_image(folder / name.format(z), plane)
    return stack


def fused(stack, fuser=None):
    return (fuser or LaplacianPyramidFuser()).transform([stack])[0].image


def listing(out):
    return pd.read_csv(out / "fused.csv", dtype=str, na_filter=False)


def identities(out):
    return {file.name: (file.stat().st_ino, file.stat().st_mtime_ns) for file in out.glob("*.tif")}


@pytest.fixture
def folders(tmp_path):
    for seed, embryo in enumerate("abc"):
        write_stack(tmp_path / "in", embryo + "_{}_A.png", seed)
    return tmp_path / "in", tmp_path / "out"


@pytest.mark.parametrize("format", ["tif", "png"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_results_are_the_fusers_own_at_full_depth(tmp_path, format, dtype):
    stack = write_stack(tmp_path / "in", "0012_{}_A.png", dtype=dtype)
    assert fuse_export(tmp_path / "in", tmp_path / "out", format=format) == {"ok": 1}
    [row] = listing(tmp_path / "out").itertuples()
    assert (row.embryo, row.output) == ("0012", str(tmp_path / "out" / f"0012.{format}"))
    np.testing.assert_array_equal(read_image(row.output), fused(stack), strict=True)
    before = os.stat(row.output).st_ino
    assert fuse_export(tmp_path / "in", tmp_path / "out", format=format) == {"ok": 1}
    assert os.stat(row.output).st_ino == before


def test_float_pixels_need_tiff(tmp_path):
    stack = np.random.default_rng(0).random((3, 40, 48), np.float32)
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="minisblack")
    assert fuse_export(tmp_path / "a.tif", tmp_path / "out", format="png") == {"not written": 1}
    fuse_export(tmp_path / "a.tif", tmp_path / "out")
    for read in (read_image, tifffile.imread):
        np.testing.assert_array_equal(read(tmp_path / "out/a.tif"), fused(stack), strict=True)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_jobs_change_neither_pixels_nor_order(tmp_path, backend):
    stacks = [write_stack(tmp_path / "in", f"e{i}_{{}}_A.png", i) for i in range(20)]
    with joblib.parallel_config(backend):
        fuse_export(tmp_path / "in", tmp_path / "out", n_jobs=2)
    for output, stack in zip(listing(tmp_path / "out")["output"], stacks, strict=True):
        np.testing.assert_array_equal(read_image(output), fused(stack))


def test_faults_are_listed_and_the_rest_is_fused(folders):
    stacks, out = folders
    (stacks / "a_15_A.png").unlink()
    (stacks / "b_0_A.png").write_bytes(b"junk")
    (stacks / "stray.png").touch()
    counts = fuse_export(stacks, out)
    assert counts == {"incomplete": 1, "unreadable": 1, "ok": 1, "matches no known layout": 1}
    assert listing(out)["output"].tolist() == ["", "", str(out / "c.tif"), ""]
    assert list(identities(out)) == ["c.tif"]


@pytest.mark.parametrize("kept", [0, -100])
def test_only_what_has_changed_is_fused_again(folders, kept):
    stacks, out = folders
    fuse_export(stacks, out)
    before, whole = identities(out), (out / "c.tif").read_bytes()
    changed = write_stack(stacks, "b_{}_A.png", seed=9)
    (out / "c.tif").write_bytes(whole[:kept])
    fuse_export(stacks, out)
    assert identities(out)["a.tif"] == before["a.tif"]
    np.testing.assert_array_equal(read_image(out / "b.tif"), fused(changed))
    assert (out / "c.tif").read_bytes() == whole


@pytest.mark.parametrize(
    "fuser",
    [
        ECCFuser(),
        LaplacianPyramidFuser(n_levels=1),
        make_pipeline(StackAligner(), ECCFuser(align=False)),
    ],
)
def test_another_fuser_replaces_the_results(tmp_path, fuser):
    stack = write_stack(tmp_path / "in", "a_{}_A.png")
    assert not np.array_equal(fused(stack), fused(stack, fuser))
    fuse_export(tmp_path / "in", tmp_path / "out")
    fuse_export(tmp_path / "in", tmp_path / "out", fuser)
    np.testing.assert_array_equal(read_image(tmp_path / "out/a.tif"), fused(stack, fuser))


def test_a_stack_completed_since_is_fused_again(folders):
    stacks, out = folders
    whole = write_stack(stacks, "a_{}_A.png")
    (stacks / "a_-15_A.png").rename(stacks / ".late")
    assert fuse_export(stacks, out, allow_incomplete=True) == {"ok": 3}
    np.testing.assert_array_equal(read_image(out / "a.tif"), fused(whole[1:]))
    (stacks / ".late").rename(stacks / "a_-15_A.png")
    fuse_export(stacks, out)
    np.testing.assert_array_equal(read_image(out / "a.tif"), fused(whole))


def test_a_stale_result_that_cannot_be_made_again_is_set_aside(folders):
    stacks, out = folders
    fuse_export(stacks, out)
    earlier = (out / "a.tif").read_bytes()
    (stacks / "a_0_A.png").write_bytes(b"junk")
    fuse_export(stacks, out, ECCFuser())
    assert not (out / "a.tif").exists()
    assert (out / ".embryokit/stale/a.tif").read_bytes() == earlier


def test_a_file_that_is_no_result_is_never_replaced(folders):
    stacks, out = folders
    write_image(out / "a.tif", np.ones((5, 5), np.uint8))
    assert fuse_export(stacks, out, overwrite=True) == {"not written": 1, "ok": 2}
    assert read_image(out / "a.tif").shape == (5, 5)


def test_an_input_is_never_replaced(tmp_path):
    stack = np.zeros((3, 40, 48), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="minisblack")
    assert fuse_export(tmp_path / "a.tif", tmp_path, overwrite=True) == {"not written": 1}
    with pytest.raises(ValueError, match="holds inputs"):
        fuse_export(tmp_path, tmp_path)
    assert read_image(tmp_path / "a.tif").shape == stack.shape


def test_a_namesake_from_another_export_replaces_a_result_only_on_request(folders, tmp_path):
    stacks, out = folders
    fuse_export(stacks, out)
    other = write_stack(tmp_path / "other", "a_{}_A.png", seed=9)
    assert fuse_export(tmp_path / "other", out) == {"not written": 1}
    assert fuse_export(tmp_path / "other", out, overwrite=True) == {"ok": 1}
    np.testing.assert_array_equal(read_image(out / "a.tif"), fused(other))


def test_results_inside_the_export_are_not_taken_for_inputs(folders):
    stacks, _ = folders
    assert [fuse_export(stacks, stacks / "fused") for _ in range(2)] == [{"ok": 3}] * 2
    write_stack(stacks / "more", "d_{}_A.png")
    with pytest.raises(ValueError, match="holds inputs"):
        fuse_export(stacks, stacks / "more")


def test_names_cannot_lead_out_of_the_folder(tmp_path):
    embryos = ["..", ".", "%2E", "a\\..\\b", "c:", "%" * 240]
    for embryo in embryos:
        write_stack(tmp_path / "in", f"x{embryo}/x..{{}}.png")
    out = tmp_path / "deep" / "out"
    counts = fuse_export(tmp_path / "in", out, pattern="x{patient}/x{embryo}{plane}.png")
    assert counts == {"ok": len(embryos)}
    assert len(list(out.glob("*/*.tif"))) == len(embryos)
    assert list(out.parent.iterdir()) == [out]


def test_fused_frames_are_an_export_of_their_own(tmp_path):
    for run, hours in [(1, 95.5), (2, 96.0), (3, 96.5)]:
        write_stack(tmp_path / "in", f"e_{run}_{hours}_B_{{}}.png")
    fuse_export(tmp_path / "in", tmp_path / "all")
    index = index_export(tmp_path / "all")
    assert index[["embryo", "time"]].values.tolist() == [["e", 95.5], ["e", 96], ["e", 96.5]]
    fuse_export(tmp_path / "in", tmp_path / "one", select=lambda index: nearest_frames(index, 96.1))
    assert list(identities(tmp_path / "one")) == ["e_96.0h_fused.tif"]


@pytest.mark.parametrize("model", [make_grader(), StackAligner()])
def test_what_is_no_fuser_is_refused(folders, model):
    with pytest.raises(ValueError, match="A fuser"):
        fuse_export(*folders, model)


def test_a_killed_run_resumes(tmp_path):
    stacks, out, count = tmp_path / "in", tmp_path / "out", 400
    expected = fused(write_stack(tmp_path, "{}.png"))
    stacks.mkdir()
    for embryo in range(count):
        for z in PLANES:
            os.link(tmp_path / f"{z}.png", stacks / f"{embryo}_{z}_A.png")
    command = [sys.executable, "-m", "embryokit", "fuse", stacks, "--out", out, "--quiet"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and len(list(out.glob("*.tif"))) < 20:
            time.sleep(0.002)
        process.kill()
    finished = identities(out)
    assert 20 <= len(finished) < count
    assert not (out / "fused.csv").exists()

    assert fuse_export(stacks, out) == {"ok": count}
    assert finished.items() <= identities(out).items()
    # The other process may have compiled its kernels afresh, which can change the rounding.
    for file in listing(out)["output"]:
        np.testing.assert_allclose(read_image(file).astype(int), expected, atol=1)
    assert not list(out.rglob("*.partial"))


@pytest.mark.parametrize("name", ["{embryo}_{plane}.bmp", "{embryo}/{plane}.bmp"])
def test_files_of_equal_size_and_date_that_swap_names_are_fused_again(tmp_path, name):
    stacks, out = tmp_path / "in", tmp_path / "out"
    a, b = (write_stack(stacks, name.format(embryo=e, plane="{}"), ord(e)) for e in "ab")
    for file in stacks.rglob("*.bmp"):
        os.utime(file, (1e9, 1e9))
    fuse_export(stacks, out, pattern=name)
    for old, new in ("ac", "ba", "cb"):
        for path in list(stacks.glob(f"{old}*")):
            path.rename(path.with_name(new + path.name[1:]))
    assert fuse_export(stacks, out, pattern=name) == {"ok": 2}
    np.testing.assert_array_equal(read_image(out / "a.tif"), fused(b))
    np.testing.assert_array_equal(read_image(out / "b.tif"), fused(a))


def test_a_failed_rerun_leaves_the_earlier_run_whole_and_keeps_its_work(folders, monkeypatch):
    def run_chunk(steps, chunk, original=_fuse.run_chunk):
        seen.append(chunk[0].embryo)
        if seen == list("abc"):
            raise OSError(28, "No space left on device")
        return original(steps, chunk)

    stacks, out = folders
    fuse_export(stacks, out)
    before, seen = {file: file.read_bytes() for file in out.glob("[!.]*")}, []
    changed = [write_stack(stacks, e + "_{}_A.png", ord(e)) for e in "abc"]
    monkeypatch.setattr(_fuse, "run_chunk", run_chunk)
    with pytest.raises(OSError, match="No space"):
        fuse_export(stacks, out)
    assert {file: file.read_bytes() for file in out.glob("[!.]*")} == before
    assert fuse_export(stacks, out) == {"ok": 3} and seen == list("abcc")
    for output, stack in zip(listing(out)["output"], changed, strict=True):
        np.testing.assert_array_equal(read_image(output), fused(stack))


def test_a_result_whose_pixels_were_edited_is_neither_ok_nor_replaced(folders):
    stacks, out = folders
    fuse_export(stacks, out)
    whole = (out / "a.tif").read_bytes()
    (out / "a.tif").write_bytes(edited := whole[:-100] + bytes(100))
    assert fuse_export(stacks, out) == {"not written": 1, "ok": 2}
    assert (out / "a.tif").read_bytes() == edited
    assert fuse_export(stacks, out, overwrite=True) == {"ok": 3}
    assert (out / "a.tif").read_bytes() == whole


def test_an_edited_listing_is_replaced_only_on_request(folders):
    stacks, out = folders
    fuse_export(stacks, out)
    listing(out).assign(notes="mine").to_csv(out / "fused.csv", index=False)
    with pytest.raises(ValueError, match="--overwrite"):
        fuse_export(stacks, out)
    assert "notes" in listing(out)
    assert fuse_export(stacks, out, overwrite=True) == {"ok": 3}
