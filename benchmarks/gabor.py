"""Accuracy of GaborSegmenter.

python -m benchmarks.gabor [FOLDER_OF_HUMAN_BLASTOCYSTS]
"""

import sys

import numpy as np
import pandas as pd

from embryokit.datasets import load_human_blastocysts, make_blastocysts
from embryokit.metrics import iou_by_region
from embryokit.segmentation import GaborSegmenter, HoughWatershedSegmenter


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
    for species in ("human", "bovine"):
        simulated = make_blastocysts(60, species=species, random_state=1)[0]
        accuracy(f"simulated {species}", simulated, range(60))
    if len(sys.argv) > 1:
        table = load_human_blastocysts(sys.argv[1])
        is_development = table["patient"].factorize(sort=True)[0] % 2 == 0
        for half, rows in {"other": ~is_development, "development": is_development}.items():
            accuracy(f"human, {half}", table["specimen"][rows], table["patient"][rows])
