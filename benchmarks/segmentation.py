"""Accuracy of HoughWatershedSegmenter.

python -m benchmarks.segmentation [FOLDER_OF_HUMAN_BLASTOCYSTS]
"""

import sys

import numpy as np
import pandas as pd

from embryokit.batch import iter_batch
from embryokit.datasets import load_bovine, load_human_blastocysts, make_blastocysts
from embryokit.metrics import iou_by_region
from embryokit.segmentation import HoughWatershedSegmenter

from ._data import data_folder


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
    bovine_radius()
    for species in ("bovine", "human"):
        simulated = scores(make_blastocysts(60, species=species, random_state=1)[0])
        print(f"simulated {species}:", simulated.mean().round(2).to_dict())
    if len(sys.argv) > 1:
        human(sys.argv[1])
