"""Whether the segmentation scores equal those of scikit-learn, SciPy, scikit-image and OpenCV.

python -m benchmarks.segmentation_metrics
"""

from functools import partial

import cv2
import numpy as np
from scipy import ndimage, spatial
from skimage.segmentation import find_boundaries
from sklearn.metrics import confusion_matrix, jaccard_score

from embryokit import RegionMap, metrics
from embryokit.datasets import make_blastocysts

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


BOUNDARY_PEERS = {
    "SciPy distance map": peer_boundary_f1,
    "scikit-image, k-d tree": partial(peer_boundary_f1, border=skimage_border, near=near_by_tree),
    "OpenCV, k-d tree": partial(peer_boundary_f1, border=opencv_border, near=near_by_tree),
    "OpenCV distance map": partial(peer_boundary_f1, border=opencv_border, near=near_by_opencv),
}


def shifted(truth):
    """Predictions that are off by about 1% of the side, so that some borders match."""
    step = len(truth[0].mask) // 140
    return [RegionMap(np.roll(t.mask, (step, 2 * step), (0, 1)), t.names) for t in truth]


def main():
    truth = [s.annotation for s in make_blastocysts(N_IMAGES, size=SIZE, random_state=0)[0]]
    found = shifted(truth)
    flat = [np.ravel([regions.mask for regions in maps]) for maps in (truth, found)]
    values = range(len(truth[0].names))
    expected = [
        (metrics.pixel_confusion_matrix, "scikit-learn", confusion_matrix(*flat, labels=values)),
        (
            metrics.mean_iou,
            "scikit-learn",
            jaccard_score(*flat, labels=values[1:], average="macro"),
        ),
        *((metrics.boundary_f1, name, f1(truth, found)) for name, f1 in BOUNDARY_PEERS.items()),
    ]
    for ours, peer, value in expected:
        print(f"{ours.__name__}, same as {peer}: {np.allclose(ours(truth, found), value)}")


if __name__ == "__main__":
    main()
