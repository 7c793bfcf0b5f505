"""Segmentation scores beside scikit-learn, SciPy, scikit-image and OpenCV, on simulated masks.

python -m benchmarks.segmentation_metrics
"""

import cv2
import numpy as np
from scipy import ndimage, spatial
from skimage.segmentation import find_boundaries
from sklearn.metrics import confusion_matrix, jaccard_score

from embryokit import RegionMap, metrics
from embryokit.datasets import make_blastocysts

from .timing import compare

SIZE, N_IMAGES = 561, 8


def near_by_distance_map(border, other, tolerance):
    return ndimage.distance_transform_edt(~other)[border] < tolerance


def near_by_tree(border, other, tolerance):
    tree = spatial.KDTree(np.argwhere(other))
    return tree.query(np.argwhere(border), distance_upper_bound=tolerance)[0] < tolerance


def near_by_opencv(border, other, tolerance):
    distances = cv2.distanceTransform((~other).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return distances[border] < tolerance


def scipy_border(region):
    return region & ~ndimage.binary_erosion(region)


def skimage_border(region):
    return find_boundaries(np.pad(region, 1), mode="inner")[1:-1, 1:-1]


def opencv_border(region):
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return region & (cv2.erode(region.view(np.uint8), cross, borderValue=0) == 0)


def peer_boundary_f1(truth, predicted, border=scipy_border, near=near_by_distance_map):
    """The mean boundary F1 of masks that share a coding, straight from its definition."""
    by_image = []
    for true, found in zip(truth, predicted, strict=True):
        tolerance, scores = 0.0075 * np.hypot(*true.mask.shape), []
        for value in range(1, len(true.names)):
            a, b = border(true.mask == value), border(found.mask == value)
            if a.any() and b.any():
                recall, precision = near(a, b, tolerance).mean(), near(b, a, tolerance).mean()
                scores.append(recall and 2 * recall * precision / (recall + precision))
            elif a.any() or b.any():
                scores.append(0)
        by_image.append(np.mean(scores))
    return np.mean(by_image)


def main():
    truth = [s.annotation for s in make_blastocysts(N_IMAGES, size=SIZE, random_state=0)[0]]
    found = [RegionMap(np.roll(true.mask, (4, 7), (0, 1)), true.names) for true in truth]
    flat = [np.ravel([regions.mask for regions in maps]) for maps in (truth, found)]
    values = range(len(truth[0].names))
    tasks = {
        "pixel_confusion_matrix": {
            "scikit-learn confusion_matrix": lambda: confusion_matrix(*flat, labels=values)
        },
        "mean_iou": {
            "scikit-learn jaccard_score": lambda: jaccard_score(
                *flat, labels=values[1:], average="macro"
            )
        },
        "boundary_f1": {
            "SciPy distance map": lambda: peer_boundary_f1(truth, found),
            "scikit-image borders, SciPy k-d tree": lambda: peer_boundary_f1(
                truth, found, skimage_border, near_by_tree
            ),
            "OpenCV distance map": lambda: peer_boundary_f1(
                truth, found, opencv_border, near_by_opencv
            ),
        },
    }
    for name, peers in tasks.items():
        ours = getattr(metrics, name)
        for peer in peers.values():
            np.testing.assert_allclose(ours(truth, found), peer())
        title = f"{name}, per {SIZE}×{SIZE} mask"
        compare(title, lambda ours=ours: ours(truth, found), peers, per=N_IMAGES, repeats=3)


if __name__ == "__main__":
    main()
