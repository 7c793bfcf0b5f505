"""Memory of a long `embryokit grade` run, and Dask beside one process, on simulated images.

python -m benchmarks.batch [memory] [dask]
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV

from embryokit.batch import fuse_export, run_batch
from embryokit.datasets import make_blastocysts
from embryokit.io import list_images, write_image
from embryokit.pipelines import make_grader, save_model

N_ORIGINALS = 300
# VmHWM starts afresh with the program; ru_maxrss would include this process's peak.
PEAK = (
    "import re, sys; from embryokit.cli import main; assert main(sys.argv[1:]) == 0;"
    r"print(re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1])"
)


@contextmanager
def local_cluster():
    """Two worker processes on loopback. One that dies is replaced."""
    from distributed import Client, LocalCluster

    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=folder,
            silence_logs="CRITICAL",
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run(os.chdir, folder)
        yield client


def kill_a_worker(client):
    """The one with the most work in hand."""
    tasks = client.processing()
    address = max(tasks, key=lambda worker: len(tasks[worker]))
    [nanny] = (n for n in client.cluster.workers.values() if n.worker_address == address)
    os.kill(nanny.pid, signal.SIGKILL)


def link_images(folder, originals, count):
    """Every hundredth is cut short."""
    folder.mkdir()
    for i in range(count):
        file, original = folder / f"embryo{i}.jpg", originals[i % len(originals)]
        if i % 100 == 99:
            file.write_bytes(original.read_bytes()[:1000])
        else:
            file.hardlink_to(original)
    return folder


def measure_memory(work, originals, counts=(2_000, 20_000)):
    peaks = []
    for count in counts:
        folder, out = link_images(work / str(count), originals, count), work / f"{count}.csv"
        options = ["--model", work / "model.joblib", "--out", out, "--jobs=2", "--quiet"]
        command = [sys.executable, "-c", PEAK, "grade", folder, *options]
        start = time.perf_counter()
        peaks.append(int(subprocess.run(command, capture_output=True, check=True).stdout) / 1024)
        seconds, table = time.perf_counter() - start, pd.read_csv(out)
        assert table["file"].tolist() == [str(folder / f"embryo{i}.jpg") for i in range(count)]
        print(
            f"{count} images: {len(table)} rows, {table['grade'].count()} graded, "
            f"{table['status'].str.startswith('unreadable').sum()} unreadable; "
            f"peak {peaks[-1]:.0f} MiB ({peaks[-1] / peaks[0] - 1:+.1%}); {seconds:.0f} s"
        )


def compare_with_dask(work, originals, grades, model):
    images = list_images(link_images(work / "some", originals, 400))
    (work / "stacks").mkdir()
    for i in range(400):
        for z in (-15, 0, 15):
            (work / f"stacks/{i}_{z}_A.jpg").hardlink_to(originals[i % len(originals)])

    def fuse():
        out = Path(tempfile.mkdtemp(dir=work))
        fuse_export(work / "stacks", out)
        return [file.read_bytes() for file in list_images(out)]

    def search():
        grid = {"depth__saturation": [None, 0.01]}
        found = GridSearchCV(make_grader(), grid, scoring="neg_log_loss", cv=3, refit=False)
        return found.fit(originals[:45], grades[:45]).cv_results_["mean_test_score"].tolist()

    jobs = {
        "run_batch, 400 images": lambda: run_batch(model, images).to_csv(),
        "fuse_export, 400 stacks": fuse,
        "GridSearchCV, 6 fits on 45 images": search,
    }
    with local_cluster() as client:
        for name, job in jobs.items():
            expected, seconds = timed(job)
            print(f"{name}: one process {seconds:.1f} s")
            for kills in (False, True):
                client.wait_for_workers(2)
                client.run(run_batch, model, originals[:1])
                killer = threading.Timer(seconds / 4, kill_a_worker, [client])
                if kills:
                    killer.start()
                with joblib.parallel_config("dask", client=client):
                    found, seconds = timed(job)
                assert killer.finished.is_set() == kills, "the run ended before the kill"
                verdict = "identical" if found == expected else "DIFFERENT"
                print(f"    two workers{', one killed' * kills}: {seconds:.1f} s, {verdict}")


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def main(parts):
    specimens, grades = make_blastocysts(N_ORIGINALS, size=128, random_state=0)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        originals = [work / f"original{i}.jpg" for i in range(N_ORIGINALS)]
        for file, specimen in zip(originals, specimens, strict=True):
            write_image(file, specimen.image)
        usable = np.flatnonzero(run_batch(make_grader()[:-1], originals[:90])["status"] == "ok")
        model = make_grader().fit([originals[i] for i in usable], grades[usable])
        save_model(model, work / "model.joblib")
        if "memory" in parts:
            measure_memory(work, originals)
        if "dask" in parts:
            compare_with_dask(work, originals, grades, model)


if __name__ == "__main__":
    main(sys.argv[1:] or ["memory", "dask"])
