"""Time the feature estimators beside their peers, on real embryos with the same masks.

Each peer runs twice: on the frame that the estimator gets, and on the embryo's bounding box,
cut out beforehand and outside the timing.
"""

from functools import partial

import cv2
import mahotas
import numpy as np
import pywt
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from skimage.measure import regionprops

from embryokit import RegionMap, Specimen
from embryokit._arrays._embryo import embryo_mask
from embryokit.features import (
    GeometryFeatures,
    GLCMFeatures,
    HaarTextureFeatures,
    IntensityFeatures,
    LBPFeatures,
)
from embryokit.io import read_image

from .timing import compare, data_folder

N_IMAGES = 16
ANGLES = np.radians([0, 45, 90, 135])


def skimage_glcm(image, mask):
    counts = graycomatrix(np.where(mask, image >> 5, 8), [1], ANGLES, levels=9)[:8, :8]
    return [graycoprops(counts, p) for p in ("contrast", "correlation", "ASM", "homogeneity")]


def mahotas_haralick(image, mask):
    return mahotas.features.haralick(((image >> 5) + 1) * mask, ignore_zeros=True)


def pywt_haar(image, mask):
    padding = [(0, -side % 8) for side in image.shape]
    padded = np.pad(image * np.float32(1 / 255), padding, "reflect")
    coarse, *details = pywt.swt2(padded, "haar", 3, trim_approx=True, norm=True)
    inside = np.pad(mask, padding)
    return [np.mean(band[inside] ** 2) for band in (coarse, *sum(details, ()))]


def skimage_lbp(image, mask):
    return np.bincount(local_binary_pattern(image, 8, 1, "uniform")[mask].astype(int))


def mahotas_lbp(image, mask):
    return mahotas.features.lbp(image * mask, 1, 8, ignore_zeros=True)


def numpy_intensity(image, mask):
    greys = image[mask]
    shares = np.bincount(greys) / len(greys)
    return greys.mean(), greys.std(), np.percentile(greys, [5, 25, 50, 75, 95]), shares.argmax()


def skimage_intensity(image, mask):
    def percentiles(inside, greys):
        return np.percentile(greys[inside], [5, 25, 50, 75, 95])

    (region,) = regionprops(mask.view(np.uint8), image, extra_properties=[percentiles])
    return region.intensity_mean, region.intensity_std, region.percentiles


def scipy_rings(image, mask):
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    rings = np.ceil(4 * depth / depth.max())
    return [numpy_intensity(image, part) for part in (mask, *(rings == i for i in range(1, 5)))]


def skimage_geometry(image, mask):
    (region,) = regionprops(mask.view(np.uint8))
    return region.area_convex, region.perimeter_crofton, region.eccentricity, region.solidity


def mahotas_geometry(image, mask):
    hull = mahotas.polygon.fill_convexhull(mask)
    return hull.sum(), mahotas.labeled.perimeter(mask), mahotas.features.ellipse_axes(mask)


CASES = [
    (GLCMFeatures(), {"scikit-image": skimage_glcm, "mahotas": mahotas_haralick}),
    (GLCMFeatures(statistics="haralick"), {"mahotas": mahotas_haralick}),
    (HaarTextureFeatures(), {"pywt.swt2 in float32": pywt_haar}),
    (LBPFeatures(), {"scikit-image": skimage_lbp, "mahotas": mahotas_lbp}),
    (IntensityFeatures(), {"scikit-image": skimage_intensity, "NumPy": numpy_intensity}),
    (IntensityFeatures(rings=4), {"SciPy and NumPy": scipy_rings}),
    (GeometryFeatures(), {"scikit-image": skimage_geometry, "mahotas": mahotas_geometry}),
    (GLCMFeatures(rings=4), {}),
    (HaarTextureFeatures(rings=4), {}),
    (LBPFeatures(rings=4), {}),
]


def run_on_each(peer, inputs):
    return [peer(image, mask) for image, mask in inputs]


def main():
    cv2.setNumThreads(1)
    specimens, frames, crops = [], [], []
    for path in sorted((data_folder() / "bovine/images").iterdir())[:N_IMAGES]:
        image = cv2.resize(read_image(path), (640, 512), interpolation=cv2.INTER_AREA)
        mask = embryo_mask(image)
        specimens.append(Specimen(image, RegionMap(mask, ["background", "embryo"])))
        (box,) = ndimage.find_objects(mask.view(np.uint8))
        frames.append((image, mask))
        crops.append((image[box].copy(), mask[box].copy()))
    for extractor, peers in CASES:
        compare(
            repr(extractor),
            partial(extractor.transform, specimens),
            {
                f"{name}, {form}": partial(run_on_each, peer, inputs)
                for name, peer in peers.items()
                for form, inputs in {"same frame": frames, "cropped": crops}.items()
            },
            per=N_IMAGES,
            repeats=3,
        )


if __name__ == "__main__":
    main()
