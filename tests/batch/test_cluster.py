"""Real Dask workers on loopback, whose current folder is not ours."""

import os
import shutil
import socket
import sys
import threading
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.batch import kill_a_worker, local_cluster
from embryokit.base import as_specimens
from embryokit.batch import fuse_export, iter_batch, run_batch
from embryokit.cli import main
from embryokit.features import IntensityFeatures
from embryokit.fusion import LaplacianPyramidFuser
from embryokit.io import IMAGE_SUFFIXES, Export, list_images, read_image, write_image
from embryokit.pipelines import make_grader, save_model

pytest.importorskip("distributed")

# A kernel that was just compiled may round differently from one that came from the cache.
CLOSE = {"rtol": 1e-3, "atol": 1e-4}


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as client:
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=120)
    return cluster


@pytest.fixture
def on_dask(client):
    return partial(joblib.parallel_config, "dask", client=client)


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch, blastocysts):
    monkeypatch.chdir(tmp_path)
    for i, specimen in enumerate(blastocysts[0]):
        write_image(f"in/e{i}.png", specimen.image)
        for z in (-15, 0, 15):
            write_image(f"stacks/s{i}_{z}_A.png", np.roll(specimen.image, z // 15))
    Path("in/e24.png").write_text("broken")
    Path("stacks/s3_0_A.png").unlink()


def take_results(folder):
    """Read and delete the tables and images in a folder."""
    found = {}
    for file in sorted(Path(folder).rglob("[!.]*.*")):
        if file.suffix == ".csv":
            found[file] = pd.read_csv(file)
        elif file.suffix in IMAGE_SUFFIXES:
            found[file] = read_image(file)
    shutil.rmtree(folder)
    return found


def assert_alike(results, expected):
    assert results and results.keys() == expected.keys()
    for file, found in results.items():
        if file.suffix == ".csv":
            pd.testing.assert_frame_equal(found, expected[file], **CLOSE)
        else:
            assert np.mean(found != expected[file]) < 0.01


def test_run_batch_gives_the_same_while_a_worker_is_killed(grader, client, on_dask):
    X = [*list_images("in"), "absent.png", *list(Export("stacks"))[2:4], list_images("stacks")[:3]]
    expected = run_batch(grader, X, chunk_size=2)
    with on_dask():
        pd.testing.assert_frame_equal(run_batch(grader, X, chunk_size=2), expected, **CLOSE)
        outcomes = iter_batch(grader, X, chunk_size=2)
        first = next(outcomes)
        kill_a_worker(client)
        statuses, outputs = zip(first, *outcomes, strict=True)
    assert list(statuses) == expected["status"].tolist()
    chances = [output for output in outputs if output is not None]
    np.testing.assert_allclose(chances, expected.filter(like="p_").dropna(), **CLOSE)


def test_fuse_export_gives_the_same_while_a_worker_is_killed(client, on_dask):
    def kill_at_the_first_result():
        while not done.wait(0.002):
            if any(Path("out").glob("*.tif")):
                kill_a_worker(client)
                killed_early.append(not Path("out/fused.csv").exists())
                return

    counts = fuse_export("stacks", "out")
    expected = take_results("out")
    done, killed_early = threading.Event(), []
    killer = threading.Thread(target=kill_at_the_first_result)
    killer.start()
    try:
        with on_dask():
            assert fuse_export("stacks", "out") == counts == {"ok": 23, "incomplete": 1}
    finally:
        done.set()
        killer.join()
    assert killed_early == [True]
    assert_alike(take_results("out"), expected)


def test_a_search_gives_the_same(on_dask):
    X, y = list_images(Path("in").absolute())[:8], [1, 1, 2, 2] * 2
    grid = {"depth__saturation": [None, 0.05]}
    search = GridSearchCV(make_grader(), grid, cv=2, scoring="neg_log_loss", error_score="raise")
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    with on_dask():
        np.testing.assert_allclose(
            search.fit(X, y).cv_results_["mean_test_score"], expected, **CLOSE
        )


def test_workers_read_the_files_and_the_model_is_sent_once(on_dask):
    class Spy(FunctionTransformer):
        def __getstate__(self):
            with open(log, "a") as file:
                print(os.getpid(), file=file)
            return vars(self)

    log = Path("log").absolute()
    spy = Spy(lambda X: [(os.getpid(), s.image.size) for s in as_specimens(X)])
    times_pickled = []
    for count in (1, 24):
        with on_dask():
            outputs = [row for _, row in iter_batch(spy, list_images("in")[:count], chunk_size=1)]
        times_pickled.append(log.read_text().split().count(str(os.getpid())))
        log.unlink()
    assert os.getpid() not in {pid for pid, _ in outputs} and outputs[0][1] == 192**2
    assert times_pickled[1] <= times_pickled[0]


def test_tables_and_specimens_keep_their_relative_paths(blastocysts, on_dask):
    frame = pd.DataFrame({"image": map(str, list_images("in")[:6]), "lab": "a", "age": range(6)})
    columns = make_column_transformer((IntensityFeatures(), "image"), ("passthrough", ["age"]))
    model = make_pipeline(columns, LogisticRegression(tol=1)).fit(frame, blastocysts[1][:6])
    with on_dask():
        table = run_batch(model, frame)
        [fused] = run_batch(LaplacianPyramidFuser(), ["in/e1.png"])["specimen"]
    pd.testing.assert_frame_equal(table, run_batch(model, frame), **CLOSE)
    assert fused.source == "in/e1.png"


def test_a_worker_that_cannot_see_the_files_is_an_error(grader, on_dask):
    if not os.path.isdir("/proc/self/cwd"):
        pytest.skip("needs a path that differs between processes")
    # A worker that was restarted during another test has that test's folder, and its images.
    os.rename("in/e1.png", "in/only-here.png")
    with on_dask(), pytest.raises(FileNotFoundError, match=r"worker on .* does not see"):
        run_batch(grader, ["/proc/self/cwd/in/only-here.png"])


@pytest.mark.parametrize(
    "words",
    [
        "grade in --model model.joblib --out out/grades.csv",
        "features stacks --out out/features.csv",
        "segment in --out out",
        "fuse stacks --out out",
        "train in --labels sheet.csv --target grade --no-groups --out out",
    ],
    ids=lambda words: words.split()[0],
)
def test_commands_take_a_scheduler(words, grader, blastocysts, client):
    save_model(grader, "model.joblib")
    sheet = pd.DataFrame({"image": [f"e{i}" for i in range(12)], "grade": blastocysts[1][:12]})
    sheet.to_csv("sheet.csv", index=False)
    results = []
    for scheduler in ([], ["--scheduler", client.scheduler.address]):
        before = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert main([*words.split(), "--quiet", *scheduler]) == 0
        after = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert (after != before) == bool(scheduler)
        results.append(take_results("out"))
    assert_alike(*results)


def test_images_that_kill_their_workers_end_the_run(client, on_dask, monkeypatch):
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)
    ours = os.getpid()
    deadly = FunctionTransformer(lambda X: os.getpid() == ours or os._exit(1))
    with on_dask(), pytest.raises(ChildProcessError, match="workers died"):
        list(iter_batch(deadly, ["in/e1.png"]))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch, capsys):
    monkeypatch.setattr("embryokit.batch._cluster._SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert main(["features", "in", "--out", "f.csv", "--scheduler", address]) == 1
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err


def test_a_missing_extra_names_its_install_line(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["features", "in", "--out", "f.csv", "--scheduler", "unused"]) == 1
    assert 'pip install ".[dask]"' in capsys.readouterr().err
