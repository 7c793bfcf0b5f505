"""A run's report as a reviewer meets it: on a desk, on a phone, on paper, and beside its table."""

import json
import re
import shutil
import subprocess

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from embryokit.cli import main
from embryokit.datasets import make_blastocysts
from embryokit.plotting import region_colours
from tests.browser import PHONE, resize, sticking_out


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Patients' folders with the same file names, three raters, a blurred image and blank ones."""
    lab = tmp_path_factory.mktemp("lab")
    specimens, grades = make_blastocysts(30, size=192, random_state=1)
    images = [one.image for one in specimens]
    images[0] = cv2.GaussianBlur(images[0], (0, 0), 2)
    images += [np.full((64, 64), shade, np.uint8) for shade in range(18)]
    grades = np.r_[grades, [1] * 18]
    grades[1:3] = 1 + grades[1:3] % 3
    names = [f"donor{i // 3}/embryo{i % 3}.png" for i in range(len(images))]
    for name, image in zip(names, images, strict=True):
        (lab / "day7" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(lab / "day7" / name), image)
    raters = {"first": grades, "second": grades, "third": np.roll(grades, 1)}
    sheet = pd.DataFrame({"image": names, "quality": grades, "donor": np.arange(48) // 3} | raters)
    sheet.to_csv(lab / "labels.csv", index=False)
    words = ["train", lab / "day7", "--labels", lab / "labels.csv", "--out", lab / "run"]
    options = "--target quality --group donor --seed 7 --quiet --raters first second third"
    assert main([*map(str, words), *options.split()]) == 0
    return lab / "run"


@pytest.fixture
def report(page, run):
    page.goto((run / "report.html").as_uri())
    return page


def test_it_says_what_it_is_about(report):
    facts = report.locator(".facts").inner_text()
    for pattern in ("“quality”", "30 of 48 images", "“day7”", "Segmenter", r"\d{4}-\d\d-\d\d"):
        assert re.search(pattern, facts)
    assert re.search(r"Seed\s+7\s+Version\s+embryokit \d", facts)
    assert "the inner cell mass" in report.locator(".key").first.inner_text()


def test_errors_are_large_and_named_and_nothing_is_cut_off(report):
    error = report.locator(".error").first
    assert re.search(r"donor\d+/embryo\d.png\n.*first gave \d, second gave", error.inner_text())
    assert error.locator("img").first.bounding_box()["width"] > 450
    assert sticking_out(report) == []

    resize(report, PHONE)
    assert error.locator("img").first.bounding_box()["width"] > 340
    assert sticking_out(report) == []
    for heading in ("PPV", "NPV", "AUC"):
        cell = report.locator(f"td[data-heading={heading}]").first
        assert heading in cell.evaluate("(cell) => getComputedStyle(cell, '::before').content")


@pytest.mark.skipif(shutil.which("pdftoppm") is None, reason="poppler is not on the PATH")
def test_on_paper_every_table_is_whole_and_the_legend_has_its_colours(report, tmp_path):
    pdf = tmp_path / "report.pdf"
    report.pdf(path=pdf, format="A4")
    text = subprocess.check_output(["pdftotext", "-raw", pdf, "-"], text=True)
    printed = "".join(text.split())
    for cell in report.locator("th, td, li").all_inner_texts():
        assert "".join(cell.split()) in printed
    assert "third and another rater" in text and "donor15/embryo2.png" in printed

    number = str(1 + text[: text.index("Regions:")].count("\f"))
    drawing = ["pdftoppm", "-png", "-r", "60", "-f", number, "-l", number, pdf]
    sheet = cv2.imdecode(np.frombuffer(subprocess.check_output(drawing), np.uint8), 1)[..., ::-1]
    for colour in region_colours(make_blastocysts(1, size=96)[0][0].annotation).values():
        # A swatch is solid, and an outline is too thin to survive the erosion.
        assert cv2.erode(cv2.inRange(sheet.copy(), colour, colour), np.ones((3, 3))).any()


def test_the_headline_follows_from_predictions_csv(report, run):
    table = pd.read_csv(run / "predictions.csv").dropna(subset="fold")
    assert table["grade"].isna().any() and table["best_guess"].notna().all()
    true, guessed = table["true_grade"], table["best_guess"]
    accuracy, commonest = (true == guessed).mean(), true.value_counts(normalize=True).max()
    opening = report.locator(".verdict").inner_text()
    assert f"{accuracy:.1%} of {len(table)}" in opening and f"({commonest:.1%})" in opening
    tiles = report.locator(".tiles").inner_text()
    assert f"Weighted kappa\n{cohen_kappa_score(true, guessed, weights='quadratic'):.2f}" in tiles
    assert f"Serious errors\n{((true - guessed).abs() > 1).mean():.1%}" in tiles
    metrics = json.loads((run / "metrics.json").read_text())
    low, high = metrics["intervals"]["calibration_error"]
    assert low <= metrics["calibration_error"] <= high
