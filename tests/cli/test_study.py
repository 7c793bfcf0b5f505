import json

import numpy as np
import pandas as pd
import pytest

from embryokit.cli import main
from embryokit.datasets import make_blastocysts
from embryokit.io import write_image
from embryokit.pipelines import load_model

N = 24


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    specimens, grades = make_blastocysts(N, size=160, random_state=0)
    (folder / "images").mkdir()
    for i, specimen in enumerate(specimens):
        write_image(folder / "images" / f"e{i}.png", specimen.image)
    rng = np.random.default_rng(0)
    sheet = {
        "image": [f"e{i}" for i in range(N)],
        "grade": grades,
        "patient": [f"P{i // 3}" for i in range(N)],
        "age": ["", 340, *rng.integers(28, 42, N - 2)],
        "born": ["yes", "no"] * (N // 2),
        "score": (10 - 2.5 * grades + rng.normal(0, 0.5, N)).round(3),
    }
    pd.DataFrame(sheet).to_csv(folder / "sheet.csv", index=False)
    return folder


def run(command, clinic, out, *options):
    sheet = "--sheet" if command == "grade" else "--labels"
    words = [command, clinic / "images", sheet, clinic / "sheet.csv", "--out", out, *options]
    return main([*map(str, words), "--jobs=1", "--quiet"])


def test_an_outcome_with_covariates_from_training_to_ranks(clinic, tmp_path, capsys):
    options = "--target=born", "--group=patient", "--covariates", "age"
    assert run("train", clinic, tmp_path / "run", *options) == 0
    said = capsys.readouterr()
    assert "positive class, yes" in said.out and "does not beat its baseline" in said.out
    assert "covariates alone" in said.out and "1 impossible age: 340" in said.err
    card = load_model(tmp_path / "run").embryokit_card
    assert (card["pipeline"], card["covariates"], card["group"]) == ("default", ["age"], "patient")

    assert run("grade", clinic, tmp_path / "grades.csv", "--model", tmp_path / "run") == 0
    table = pd.read_csv(tmp_path / "grades.csv")
    assert table["status"][:2].tolist() == ["ok", "impossible age: 340"]
    assert table["rank"].equals(table.groupby("patient")["p_yes"].rank("min", ascending=False))
    pd.read_csv(clinic / "sheet.csv")[2:4].to_csv(tmp_path / "two.csv", index=False)
    options = "--model", tmp_path / "run", "--sheet", tmp_path / "two.csv"
    assert run("grade", clinic, tmp_path / "two-grades.csv", *options) == 0
    statuses = pd.read_csv(tmp_path / "two-grades.csv")["status"]
    assert (statuses == "no row in the sheet").sum() == N - 2
    without_sheet = ["grade", str(clinic / "images"), "--model", str(tmp_path / "run")]
    assert main([*without_sheet, "--out", str(tmp_path / "other.csv")]) == 1
    assert "needs age: give --sheet" in capsys.readouterr().err


def test_a_score_is_regressed_and_graded_as_values(clinic, tmp_path, capsys):
    assert run("train", clinic, tmp_path, "--target=score", "--group=patient") == 0
    assert "so this is a regression" in capsys.readouterr().err
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["n_used"] == N and metrics["r2"] > 0.3 and metrics["mae"] > 0
    assert run("grade", clinic, tmp_path / "values.csv", "--model", tmp_path) == 0
    columns = ["file", "status", "value", "rank", "patient"]
    assert list(pd.read_csv(tmp_path / "values.csv")) == columns


def test_evaluate_writes_a_model_only_when_it_recalibrates(clinic, tmp_path, capsys):
    options = "--target=grade", "--group=patient", "--model=bovine-iets"
    assert run("evaluate", clinic, tmp_path / "plain", *options) == 0
    names = sorted(path.name for path in (tmp_path / "plain").iterdir())
    assert names == ["metrics.json", "predictions.csv", "report.html"]
    assert "Out-of-fold" not in capsys.readouterr().out

    assert run("evaluate", clinic, tmp_path / "moved", *options, "--recalibrate") == 0
    plain, moved = (pd.read_csv(tmp_path / name / "predictions.csv") for name in ("plain", "moved"))
    assert list(plain) == list(moved)
    assert (moved["status"] == "ok").sum() > (plain["status"] == "ok").sum()
    assert load_model(tmp_path / "moved").embryokit_best == 1
    own_folder = *options[:2], "--model", tmp_path / "moved", "--overwrite"
    assert run("evaluate", clinic, tmp_path / "moved", *own_folder) == 1
    assert "is one of the inputs" in capsys.readouterr().err
