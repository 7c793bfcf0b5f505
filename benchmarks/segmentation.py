"""Accuracy and speed of HoughWatershedSegmenter.

python -m benchmarks.segmentation [FOLDER_OF_HUMAN_BLASTOCYSTS]
"""

import sys
from functools import partial

import cv2
import numpy as np
import pandas as pd
from skimage.segmentation import watershed

from embryokit.base import as_specimens
from embryokit.batch import iter_batch
from embryokit.datasets import load_bovine, load_human_blastocysts, make_blastocysts
from embryokit.io import list_images
from embryokit.metrics import iou_by_region
from embryokit.preprocessing import ImageStandardizer
from embryokit.segmentation import HoughWatershedSegmenter

from .timing import compare, data_folder

# OpenCV's time depends greatly on its settings, so these run from the usual to the leanest.
HOUGH_SETTINGS = {
    "dp=1, 30 votes": {"method": cv2.HOUGH_GRADIENT, "dp": 1, "param1": 100, "param2": 30},
    "dp=1, 60 votes": {"method": cv2.HOUGH_GRADIENT, "dp": 1, "param1": 100, "param2": 60},
    "ALT": {"method": cv2.HOUGH_GRADIENT_ALT, "dp": 1.5, "param1": 300, "param2": 0.7},
}


def hough_and_watershed(image, settings):
    """The usual recipe, with the watershed confined to the circle's box to keep it fast."""
    side = min(image.shape)
    smooth = cv2.medianBlur(image, 5)
    limits = {"minDist": side, "minRadius": side // 6, "maxRadius": side // 2}
    circles = cv2.HoughCircles(smooth, **settings, **limits)
    x, y, r = (side // 2, side // 2, side // 3) if circles is None else circles[0, 0].astype(int)
    disc = cv2.circle(np.zeros_like(image), (int(x), int(y)), int(r), 1, -1)
    box = np.s_[max(y - r, 0) : y + r, max(x - r, 0) : x + r]
    return watershed(smooth[box], mask=disc[box], connectivity=2)


def speed():
    bovine = load_bovine(data_folder() / "bovine")["image"][::48]
    sets = {
        "bovine, 1280x1024": as_specimens(bovine),
        "bovine, standardized to 640x512": ImageStandardizer().transform(bovine),
        "wells, 500x500": as_specimens(list_images(data_folder() / "focal-stacks")[3::7]),
        "time-lapse, 800x800": as_specimens(list_images(data_folder() / "time-lapse")[::6]),
        "tight crops, about 240x240": as_specimens(list_images(data_folder() / "cleavage-crops")),
    }
    for title, specimens in sets.items():
        images = [specimen.image for specimen in specimens]
        peers = {
            f"HoughCircles ({name}) + watershed": partial(run_peer, images, settings)
            for name, settings in HOUGH_SETTINGS.items()
        }
        ours = partial(HoughWatershedSegmenter().predict, images)
        compare(title, ours, peers, per=len(images), repeats=2)


def run_peer(images, settings):
    return [hough_and_watershed(image, settings) for image in images]


def bovine_radius():
    table = load_bovine(data_folder() / "bovine")
    areas = [
        found.region("embryo").sum() if status == "ok" else 0
        for status, found in iter_batch(HoughWatershedSegmenter(), table["image"])
    ]
    ratio = np.sqrt(np.divide(areas, np.pi)) / 2 / (table["radius_er"] - 5)
    print(
        f"bovine: radius 0.9 to 1.2 times the published one in {ratio.between(0.9, 1.2).sum()} "
        f"of {len(ratio)}; median {ratio.median():.3f}"
    )


def scores(specimens, **params):
    """One row per image: the IoU of each true region, and the share of the TE enclosed."""
    return pd.DataFrame(
        iou_by_region([found.annotation], [found.labels])
        | {"enclosed": found.region("embryo")[found.annotation.region("te")].mean()}
        for found in HoughWatershedSegmenter(**params).transform(specimens)
    )


def human(folder):
    table = load_human_blastocysts(folder)
    found = scores(table["specimen"])
    is_development = table["patient"].factorize(sort=True)[0] % 2 == 0
    halves = {"all": found, "development": found[is_development], "other": found[~is_development]}
    for title, rows in halves.items():
        print(
            f"human, {title}: ICM IoU {rows['icm'].mean():.3f}, TE IoU {rows['te'].mean():.3f}, "
            f"99% of the TE enclosed in {(rows['enclosed'] >= 0.99).sum()} of {len(rows)}"
        )
    by_basin = scores(table["specimen"], icm="largest_basin")["icm"].mean()
    print(f"human, largest basin: ICM IoU {by_basin:.3f}")


if __name__ == "__main__":
    speed()
    bovine_radius()
    for species in ("bovine", "human"):
        simulated = scores(make_blastocysts(60, species=species, random_state=1)[0])
        print(f"simulated {species}:", simulated.mean().round(2).to_dict())
    if len(sys.argv) > 1:
        human(sys.argv[1])
