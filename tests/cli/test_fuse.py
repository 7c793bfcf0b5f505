import joblib
import numpy as np
import pandas as pd
import pytest

from embryokit.cli import main
from embryokit.fusion import BestFocusSelector, ECCFuser, LaplacianPyramidFuser
from embryokit.io import read_image, write_image

STACK = np.random.default_rng(0).integers(0, 255, (3, 40, 48), np.uint8)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_stack(name, planes=(-15, 0, 15)):
    for z, plane in zip(planes, STACK, strict=False):
        write_image("in/" + name.format(z), plane)


def fuse(*options):
    return main(["fuse", "in", "--out", "out", *options])


def test_real_stacks(data, capsys):
    assert main(["fuse", str(data / "focal-stacks"), "--out", "out"]) == 0
    table = pd.read_csv("out/fused.csv")
    assert table["planes"].tolist() == [7] * 10
    assert {read_image(file).shape for file in table["output"]} == {(500, 500)}
    assert "10/10" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "fuser"),
    [
        ("laplacian", LaplacianPyramidFuser()),
        ("ecc", ECCFuser()),
        ("best-focus", BestFocusSelector()),
        ("stored.joblib", LaplacianPyramidFuser(n_levels=1)),
    ],
)
def test_choice_of_fuser(name, fuser):
    write_stack("a_{}_A.png")
    joblib.dump(fuser, "stored.joblib")
    assert fuse("--fuser", name, "--format", "png") == 0
    np.testing.assert_array_equal(read_image("out/a.png"), fuser.transform([STACK])[0].image)


def test_an_incomplete_stack_is_named_and_does_not_fail_the_command(capsys):
    write_stack("a_{}_A.png")
    write_stack("0012_{}_A.png", planes=(-15, 0))
    assert fuse("--quiet") == 0
    said = capsys.readouterr().err
    assert "1 of 2 ok" in said
    assert "0012: incomplete: no plane 15" in said
    assert fuse("--allow-incomplete") == 0
    assert "2 of 2 ok" in capsys.readouterr().err


def test_ambiguous_names_need_a_pattern(capsys):
    write_stack("p12_{}_A.png", planes=(1, 2, 3))
    assert fuse() == 1
    assert "'{embryo}_{plane}_{grade}.png' (--pattern)" in capsys.readouterr().err
    assert fuse("--pattern", "{embryo}_{plane}_{grade}.png") == 0
    assert read_image("out/p12.tif").shape == STACK.shape[1:]


def test_one_hour_of_numbered_runs(capsys):
    for run in (1, 2, 3):
        write_stack(f"Well01_Run{run}_{{}}.png")
    assert fuse("--hour", "2") == 1
    assert "--minutes-per-run" in capsys.readouterr().err
    assert fuse("--hour", "2", "--minutes-per-run", "60") == 0
    assert pd.read_csv("out/fused.csv")["output"].tolist() == ["out/Well01_run3_fused.tif"]


def test_a_missing_folder_is_named(capsys):
    assert fuse() == 1
    assert "in does not exist" in capsys.readouterr().err
