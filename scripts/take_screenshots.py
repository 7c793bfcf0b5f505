"""Take the docs' pictures of regions, reports and the page: python -m scripts.take_screenshots

All show simulated embryos. It needs chromium on the PATH.
"""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import sync_playwright

from embryokit.datasets import make_blastocysts, make_embryos
from embryokit.evaluation import recalibrate, train_grader
from embryokit.io import write_image
from embryokit.pipelines import load_model, make_grader
from embryokit.plotting import draw_overlay
from embryokit.report import save_training
from embryokit.segmentation import HoughWatershedSegmenter

DOCS = Path(__file__).parents[1] / "docs"
N_TRAINING, N_DROPPED = 120, 6
WIDTH = 900


def main():
    draw_regions()
    specimens, grades = make_blastocysts(N_TRAINING + N_DROPPED, random_state=0)
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        run = Path(folder, "simulated")
        files = [Path(folder, "images", f"embryo {i}.png") for i in range(len(specimens))]
        for file, specimen in zip(files, specimens, strict=True):
            write_image(file, specimen.image)
        train(files[N_DROPPED:], grades[N_DROPPED:], run)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 1040, "height": 900})
        page.goto((run / "report.html").as_uri())
        save(page, "report.jpg")
        move(run, Path(folder, "moved"))
        page.set_viewport_size({"width": 1040, "height": 260})
        page.goto(Path(folder, "moved", "report.html").as_uri())
        page.get_by_text("Before and after recalibration").evaluate("h => h.scrollIntoView()")
        save(page, "recalibration.jpg")
        page.set_viewport_size({"width": 1280, "height": 1040})
        drop_files(page, run, files[:N_DROPPED])


def draw_regions():
    human, bovine = (
        make_blastocysts(1, size=300, species=s, random_state=1) for s in ("human", "bovine")
    )
    cleaving = make_embryos(1, stage=4, size=300, random_state=1)
    found = HoughWatershedSegmenter().transform([X[0] for X, _ in (cleaving, human, bovine)])
    overlays = [draw_overlay(one.image, one.labels, legend=True) for one in found]
    write_image(DOCS / "regions.jpg", np.hstack(overlays))


def move(run, out):
    """Recalibrate for a clinic with another tone curve and stricter grades."""
    specimens, grades = make_blastocysts(40, random_state=1)
    images = [np.uint8(255 * (specimen.image / 255) ** 1.6) for specimen in specimens]
    stricter = np.minimum(grades + (np.random.default_rng(1).random(len(grades)) < 0.6), 3)
    save_training(recalibrate(load_model(run), images, stricter), images, out)


def train(files, grades, run):
    """Train on the median of three simulated raters, each a grade off now and then."""
    slips = np.random.default_rng(0).choice([-1, 0, 1], (len(grades), 3), p=[0.12, 0.76, 0.12])
    votes = np.clip(grades[:, None] + slips, 1, 3)
    y = pd.Series(np.median(votes, axis=1).astype(int), name="IETS quality")
    donors = np.arange(len(files)) // 4
    training = train_grader(make_grader(), files, y, groups=donors, votes=votes, best=1)
    save_training(training, files, run, notes=["The embryos and their raters are simulated."])


def drop_files(page, run, files):
    command = [sys.executable, "-m", "embryokit", "serve", "--model", run, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            page.goto(re.search(r"http://\S+/", server.stderr.readline())[0])
            page.set_input_files("#files", files)
            page.get_by_text(f"of {len(files)} embryos").wait_for()
            page.evaluate("Promise.all([...document.images].map((i) => i.src && i.decode()))")
            save(page, "page.jpg")
        finally:
            server.terminate()


def save(page, name):
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.thumbnail((WIDTH, WIDTH), Image.Resampling.LANCZOS)
    picture.save(DOCS / name, quality=80, optimize=True)


if __name__ == "__main__":
    main()
