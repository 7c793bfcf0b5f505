"""Commands.

Each is a whole new process on all cores, on simulated JPEG files of 320 px. No peer does these
jobs, so the baseline is the least that any program would do: start Python, import scikit-learn,
pandas and OpenCV, and `cv2.imread` the files. `fuse` has stacks of seven planes of 720 px. `serve`
is timed once it runs, with 16 clients that each send one file of 1.3 MP at a time.
"""

import atexit
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from embryokit.batch import run_batch
from embryokit.datasets import make_focal_stacks
from embryokit.pipelines import load_model, make_grader, save_model

from ..serve import BOUNDARY, form
from ._cases import USUAL, Race, case
from ._files import graded_files, graded_folder
from ._inputs import FOLDER, SEED

EMBRYOKIT = [sys.executable, "-m", "embryokit"]
COUNTS, FILES = (30, 100, 1000), "30, 100, 1000 files"
READING = """
import sys, pathlib, cv2, pandas, sklearn.pipeline
for file in pathlib.Path(sys.argv[1]).glob("*.jpg"):
    cv2.imread(file)
"""


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def beside_reading(command, folder, *options, out="out"):
    def ours():
        with TemporaryDirectory() as results:
            inputs = [] if command == "demo" else [folder]
            run(
                *EMBRYOKIT, command, *inputs, *options, *(["--out", Path(results, out)] * bool(out))
            )

    return Race(ours, {"starting and reading": lambda: run(sys.executable, "-c", READING, folder)})


def with_sheet(command, count, *options, **details):
    folder = graded_folder(count, 320)
    sheet = ["--labels", folder / "labels.csv", "--target", "grade", "--no-groups"]
    return beside_reading(command, folder, *sheet, *options, **details)


@case("`embryokit --help`", "", target=None, limit=0.2, sizes=(USUAL,))
def help_text(size):
    peers = {"starting Python": lambda: run(sys.executable, "-c", "")}
    return Race(lambda: run(*EMBRYOKIT, "--help"), peers)


@case("`embryokit grade`", "one file of 1.3 MP", target=None, limit=2, sizes=(USUAL,))
def cold_start(size):
    return beside_reading("grade", graded_folder(1, 1144), "--model=bovine-iets", out="out.csv")


@case("`embryokit grade`", FILES, target=None, warm_up=False)
def grade(size):
    folder = graded_folder(COUNTS[size], 320)
    return beside_reading("grade", folder, "--model=bovine-iets", out="out.csv")


@case("`embryokit features`", FILES, target=None, warm_up=False)
def features(size):
    return beside_reading("features", graded_folder(COUNTS[size], 320), out="out.csv")


@case("`embryokit segment`", FILES, target=None, warm_up=False)
def segment(size):
    return beside_reading("segment", graded_folder(COUNTS[size], 320))


@case("`embryokit describe`", FILES, target=None, warm_up=False)
def describe(size):
    return beside_reading("describe", graded_folder(COUNTS[size], 320), out="out.csv")


@case("`embryokit check`", FILES, target=None, warm_up=False)
def check(size):
    return with_sheet("check", COUNTS[size], out="")


@case("`embryokit train`", FILES, target=None)
def train(size):
    return with_sheet("train", COUNTS[size])


@case("`embryokit evaluate`", FILES, target=None, warm_up=False)
def evaluate(size):
    save_model(make_grader().fit(*graded_files(30, 320)), model := FOLDER / "grader.joblib")
    return with_sheet("evaluate", COUNTS[size], "--model", model)


@case("`embryokit compare`", "30, 40, 400 files", target=None, warm_up=False)
def compare(size):
    return with_sheet("compare", (30, 40, 400)[size])


@case("`embryokit demo`", "120 images", target=None, limit=60, sizes=(USUAL,), warm_up=False)
def demo(size):
    return beside_reading("demo", graded_folder(120, 320))


@case("`embryokit fuse`", "10, 50, 500 stacks", target=1 / 3)
def fuse(size):
    count = (10, 50, 500)[size]
    folder = FOLDER / f"{count} stacks"
    if not folder.exists():
        folder.mkdir(parents=True)
        stacks, _ = make_focal_stacks(2, size=720, random_state=SEED)
        encoded = [[cv2.imencode(".jpg", plane)[1] for plane in stack] for stack in stacks]
        for embryo, planes in enumerate(islice(cycle(encoded), count)):
            for z, data in enumerate(planes, -3):
                (folder / f"{embryo}_{15 * z}_A.jpg").write_bytes(data)
    return beside_reading("fuse", folder)


@cache
def server_port():
    command = [*EMBRYOKIT, "serve", "--model=bovine-iets", "--port=0"]
    server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    atexit.register(server.terminate)
    return int(re.search(r":(\d+)/", server.stderr.readline())[1])


@case("`embryokit serve`", "16, 64, 640 requests", target=0.7)
def serve(size):
    files = list(map(Path, islice(cycle(graded_files(16, 1144)[0]), (16, 64, 640)[size])))
    port, model = server_port(), load_model("bovine-iets")
    headers = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}

    def send(file):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", "/api/grade", form(file), headers)
            assert json.load(connection.getresponse())["rows"]

    def ours():
        with ThreadPoolExecutor(16) as clients:
            list(clients.map(send, files))

    peers = {"`run_batch(n_jobs=2)`": lambda: run_batch(model, files, n_jobs=2)}
    return Race(ours, peers, per=len(files))
