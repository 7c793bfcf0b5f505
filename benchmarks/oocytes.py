"""Accuracy of the classical oocyte system. No seed used here chose a setting.

python -m benchmarks.oocytes [frames] [real] [regions] [viability]
"""

import sys

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from embryokit.batch import OK, iter_batch
from embryokit.datasets import make_oocyte_frames, make_oocytes
from embryokit.evaluation import compare_feature_subsets, train_grader, viable_count_errors
from embryokit.features import oocyte_maturity
from embryokit.io import read_image
from embryokit.localization import extract_oocytes
from embryokit.metrics import iou_by_region
from embryokit.pipelines import make_oocyte_pipeline
from embryokit.regions import OOCYTE_REGIONS, merge_regions
from embryokit.segmentation import OocyteSegmenter

from ._data import data_folder

# Model-labelled counts for files 1 to 12, written down before there was a localiser.
REAL_COUNTS = {
    "run1": (0, 0, 1, 1, 1, 1, 0, 0, 1, 1, 1, 1),
    "run2": (1, 2, 2, 2, 1, 0, 2, 0, 1, 2, 2, 2),
}


def counts_of(table):
    return table["frame"].value_counts(sort=False).to_numpy()


def nearest(table, other):
    """For each row of one table: the distance to the nearest of its frame in the other, and it."""
    distances = cdist(table[["x", "y"]], other[["x", "y"]])
    distances[table["frame"].to_numpy()[:, None] != other["frame"].to_numpy()] = np.inf
    return distances.min(axis=1), distances.argmin(axis=1)


def frames():
    is_right, errors = [], []
    for seed in range(2000, 2020):
        images, truth = make_oocyte_frames(25, random_state=seed)
        _, table = extract_oocytes(images)
        is_right.extend(counts_of(table) == counts_of(truth))
        errors.extend(nearest(truth, table)[0])
    print(
        f"Simulated frames: count right in {sum(is_right)} of {len(is_right)}; "
        f"{np.mean(np.less(errors, 10)):.1%} of {len(errors)} centres within 10 px, "
        f"median error {np.median(errors):.1f} px"
    )


def real_frames(numbers):
    folder = data_folder() / "oocyte-frames"
    keys = [(run, number) for run in REAL_COUNTS for number in numbers]
    images = [read_image(folder / run / f"final_Oocyte_{number}.jpg") for run, number in keys]
    return images, np.array([REAL_COUNTS[run][number - 1] for run, number in keys])


def real():
    rng = np.random.default_rng(1000)
    changes = {
        "as they are": lambda image: image,
        "half size": lambda image: cv2.pyrDown(image),
        "double size": lambda image: cv2.pyrUp(image),
        "a quarter as bright": lambda image: image // 4,
        "12 bits": lambda image: image.astype(np.uint16) * 16,
        "noise of 10 levels": lambda image: rng.normal(image, 10).clip(0, 255),
    }
    for title, numbers in {"held out": range(1, 7), "chose settings": range(7, 13)}.items():
        images, counts = real_frames(numbers)
        print(f"Real frames, {title}: {len(images)} with {counts.sum()} model-labelled oocytes")
        for name, change in changes.items():
            found = counts_of(extract_oocytes(list(map(change, images)))[1])
            print(f"    {name}: count right in {sum(found == counts)}")


def regions():
    specimens, _, traits = make_oocytes(300, return_traits=True, random_state=1000)
    outcomes = list(iter_batch(OocyteSegmenter(), specimens))
    found = [specimen for status, specimen in outcomes if status == OK]
    truth = [merge_regions(specimen.annotation, OOCYTE_REGIONS) for specimen in found]
    scores = iou_by_region(truth, [specimen.labels for specimen in found])
    print(f"OocyteSegmenter, simulated: {len(found)} of {len(specimens)} segmented")
    print("    IoU:", ", ".join(f"{name} {score:.2f}" for name, score in scores.items()))
    maturity = traits["maturity"][[status == OK for status, _ in outcomes]].to_numpy()
    for name in ("annotation", "labels"):
        read = np.array([oocyte_maturity(getattr(specimen, name)) for specimen in found])
        print(pd.crosstab(maturity, read, rownames=["true"], colnames=[f"read off {name}"]))


def viability():
    specimens, viable, traits = make_oocytes(300, return_traits=True, random_state=1001)
    print("Viability of 300 simulated oocytes, nested 5-fold")
    print(compare_feature_subsets(specimens, viable))
    best = np.mean((traits["p_viable"] > 0.5) == viable)
    print(f"commonest class {max(viable.mean(), 1 - viable.mean()):.3f}, true odds {best:.3f}")

    # Only frames at the paper's magnification, since the features are in pixels.
    images, truth = make_oocyte_frames(120, random_state=1002)
    radii = truth.groupby("frame", observed=True)["radius"].median()
    chosen = radii.index[radii > 100].to_numpy()
    truth = truth[truth["frame"].isin(chosen)]
    truth = truth.assign(frame=np.searchsorted(chosen, truth["frame"]))
    crops, table = extract_oocytes(images[chosen])
    matched = truth.iloc[nearest(table, truth)[1]]
    training = train_grader(make_oocyte_pipeline(), crops, matched["viable"], groups=table["frame"])
    errors = viable_count_errors(
        table["frame"],
        training.predictions["grade"].fillna(0),
        truth.groupby("frame")["viable"].sum(),
        expert=matched["p_viable"] > 0.5,
    )
    print(f"Viable oocytes per frame, {len(chosen)} simulated frames with {len(truth)} oocytes")
    for name, key in {"pipeline": "mae", "true odds": "expert_mae"}.items():
        low, high = errors[f"{key}_interval"]
        print(f"    {name}: MAE {errors[key]:.2f} ({low:.2f} to {high:.2f})")
    print(f"    Kolmogorov-Smirnov D {errors['ks_statistic']:.2f}, p {errors['ks_p_value']:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (frames, real, regions, viability)}
    for name in sys.argv[1:] or parts:
        parts[name]()
