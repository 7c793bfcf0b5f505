"""How many altered copies are found, and the time of the intervals and of ``embryokit train``."""

import subprocess
import sys
import tempfile
import time

import cv2
import numpy as np
from scipy.stats import bootstrap
from sklearn.metrics import cohen_kappa_score

from embryokit.evaluation import find_duplicates, grading_scores
from embryokit.io import list_images, read_image

from .timing import compare, data_folder


def turned(image):
    height, width = image.shape
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), 37, 1)
    return cv2.warpAffine(image, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)


CHANGES = {
    "JPEG 60": lambda image: cv2.imdecode(
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_GRAYSCALE
    ),
    "half size": lambda image: cv2.resize(image, None, fx=0.5, fy=0.5),
    "mirrored": lambda image: image[::-1],
    "turned 37°": turned,
    "dimmer": lambda image: (image * 0.6 + 20).astype(np.uint8),
}


def copies(name, paths, step=1):
    originals = list(map(read_image, paths[step - 1 :: step]))
    false = len(paths) - len(set(find_duplicates(paths, n_jobs=-1)))
    found = {}
    for change, alter in CHANGES.items():
        numbers = find_duplicates([*originals, *map(alter, originals)], n_jobs=-1).reshape(2, -1)
        found[change] = int(np.sum(numbers[0] == numbers[1]))
    print(f"{name}: {false} false in {len(paths)}; found of {len(originals)}: {found}")


def intervals():
    rng = np.random.default_rng(0)
    truth, probabilities = rng.integers(3, size=400), rng.dirichlet([1, 1, 1], 400)
    pairs = truth, probabilities.argmax(axis=1)

    def kappa_alone():
        bootstrap(pairs, cohen_kappa_score, paired=True, n_resamples=1000, method="percentile")

    compare(
        "All intervals, 400 images",
        lambda: grading_scores(truth, probabilities, [0, 1, 2]),
        {"scipy.stats.bootstrap of scikit-learn's kappa alone": kappa_alone},
        repeats=1,
    )


def train(folder):
    sheet = ["--labels", folder / "labels.csv", "--target", "grade", "--no-groups"]
    raters = ["--raters", "rater_1", "rater_2", "rater_3"]
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        words = ["train", folder / "images", *sheet, *raters, "--out", out, "--quiet"]
        subprocess.run([sys.executable, "-m", "embryokit", *words], check=True, capture_output=True)
        print(f"embryokit train, with its report: {time.perf_counter() - start:.0f} s")


def main():
    data = data_folder()
    copies("Bovine blastocysts", list_images(data / "bovine/images"), step=8)
    copies("Human blastocysts in wells", sorted(data.glob("focal-stacks/*_0_*")))
    others = ("cleavage-crops", "labelme-cleavage", "oocyte-frames")
    copies("Cleavage stages and oocytes", list_images([data / name for name in others]))
    intervals()
    train(data / "bovine")


if __name__ == "__main__":
    main()
