"""Speed of GaborFeatures, and accuracy of GaborSegmenter.

python -m benchmarks.gabor [FOLDER_OF_HUMAN_BLASTOCYSTS]
"""

import sys
from functools import partial

import cv2
import numpy as np
import pandas as pd
from skimage.filters import gabor, gabor_kernel

from embryokit.datasets import load_human_blastocysts, make_blastocysts
from embryokit.features import GaborFeatures
from embryokit.io import list_images
from embryokit.metrics import iou_by_region
from embryokit.preprocessing import EmbryoCropper
from embryokit.segmentation import GaborSegmenter, HoughWatershedSegmenter

from .timing import compare, data_folder

BANK = [(1 / wavelength, np.pi * i / 4) for wavelength in (4, 8, 16) for i in range(4)]
KERNELS = [
    (kernel.real.astype(np.float32), kernel.imag.astype(np.float32))
    for kernel in (gabor_kernel(*wave) for wave in BANK)
]


def by_opencv(pixels):
    return ([cv2.filter2D(pixels, -1, part) for part in kernel] for kernel in KERNELS)


def by_scikit_image(pixels):
    return (gabor(pixels, *wave) for wave in BANK)


def run_peer(bank, specimens):
    """The same twelve filters on the embryo's bounding box, with no care for its border."""
    for specimen in specimens:
        mask = specimen.region("embryo").view(np.uint8)
        left, top, width, height = cv2.boundingRect(mask)
        box = np.s_[top : top + height, left : left + width]
        for parts in bank(specimen.image[box].astype(np.float32)):
            cv2.meanStdDev(cv2.magnitude(*parts), mask=mask[box])


def speed():
    found = GaborSegmenter().transform(list_images(data_folder() / "focal-stacks")[3::35])
    for size in (192, 400):
        specimens = EmbryoCropper(size, margin=0).transform(found)
        ours, per = partial(GaborFeatures().transform, specimens), len(specimens)
        opencv = {"cv2.filter2D": partial(run_peer, by_opencv, specimens)}
        compare(f"{size} px", ours, opencv, per=per, repeats=9)
        scikit_image = {"skimage.filters.gabor": partial(run_peer, by_scikit_image, specimens)}
        compare(f"{size} px", ours, scikit_image, per=per, repeats=1)
    images = [specimen.image for specimen in found]
    hough = {"HoughWatershedSegmenter": partial(HoughWatershedSegmenter().predict, images)}
    compare("GaborSegmenter", partial(GaborSegmenter().predict, images), hough, per=len(images))


def accuracy(title, specimens, patients):
    """Mean IoU, and a 95% interval for the difference from resampling patients."""
    ours, theirs = (
        pd.DataFrame(
            iou_by_region([found.annotation], [found.labels])
            for found in segmenter.transform(specimens)
        )
        for segmenter in (GaborSegmenter(), HoughWatershedSegmenter())
    )
    for region in ("icm", "te"):
        gains = (ours[region] - theirs[region]).groupby(np.asarray(patients)).agg(["sum", "size"])
        drawn = np.random.default_rng(0).choice(gains, (2000, len(gains))).sum(axis=1)
        low, high = np.quantile(drawn[:, 0] / drawn[:, 1], (0.025, 0.975))
        print(
            f"{len(specimens)} {title}, {region}: Gabor {ours[region].mean():.2f}, "
            f"HoughWatershed {theirs[region].mean():.2f}, difference {low:+.2f} to {high:+.2f}"
        )


if __name__ == "__main__":
    speed()
    for species in ("human", "bovine"):
        simulated = make_blastocysts(60, species=species, random_state=1)[0]
        accuracy(f"simulated {species}", simulated, range(60))
    if len(sys.argv) > 1:
        table = load_human_blastocysts(sys.argv[1])
        is_development = table["patient"].factorize(sort=True)[0] % 2 == 0
        for half, rows in {"other": ~is_development, "development": is_development}.items():
            accuracy(f"human, {half}", table["specimen"][rows], table["patient"][rows])
