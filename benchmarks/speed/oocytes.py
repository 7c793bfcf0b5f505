"""Oocytes.

The peers of `extract_oocytes` only count, with one setting for all frames, and mostly count wrong.
They shrink a frame wider than 1392 px to that. The segmenter's peer finds neither polar bodies nor
cumulus.
"""

from functools import cache, partial

import cv2
import numpy as np
import pywt
from scipy import ndimage
from skimage import feature, filters, measure, segmentation, transform

from embryokit.datasets import make_oocyte_frames, make_oocytes
from embryokit.features import OocyteFeatures
from embryokit.localization import extract_oocytes
from embryokit.segmentation import OocyteSegmenter

from ._cases import Race, case
from ._inputs import SEED, stored

CROPS = "128, 416, 1316 px"


def frames_of(n_frames, shape, seed):
    return [
        frame.image for frame in make_oocyte_frames(n_frames, shape=shape, random_state=seed)[0]
    ]


@cache
def crops_of(size):
    specimens, _ = stored(make_oocytes)(
        (12, 8, 3)[size], size=(128, 416, 1316)[size], random_state=SEED
    )
    return [specimen.image for specimen in specimens]


def count_by_threshold(image):
    """Otsu's threshold, then a watershed of the distance map, at half size."""
    small = filters.gaussian(image[::2, ::2], 2)
    mask = ndimage.binary_fill_holes(small < filters.threshold_otsu(small))
    depth = ndimage.distance_transform_edt(mask)
    markers = measure.label(depth > 0.6 * depth.max())
    cells = segmentation.clear_border(segmentation.watershed(-depth, markers, mask=mask))
    return sum(c.area > 200 and c.eccentricity < 0.7 for c in measure.regionprops(cells))


def count_by_hough(image):
    """Canny and the circular Hough transform, at a quarter of the size."""
    edges = feature.canny(transform.downscale_local_mean(image, 4), 1.5, 3, 8)
    radii = np.arange(5, 36, 2)
    votes = transform.hough_circle(edges, radii)
    return len(transform.hough_circle_peaks(votes, radii, 15, 15, threshold=0.5)[0])


def count_by_opencv(image):
    limits = {"minDist": 40, "minRadius": 15, "maxRadius": 145, "param1": 60, "param2": 0.8}
    circles = cv2.HoughCircles(
        cv2.GaussianBlur(image, (7, 7), 1.5), cv2.HOUGH_GRADIENT_ALT, 1.5, **limits
    )
    return 0 if circles is None else circles.shape[1]


def count_all(count, frames):
    for frame in frames:
        factor = min(1392 / frame.shape[1], 1)
        count(cv2.resize(frame, None, fx=factor, fy=factor))


@case("`extract_oocytes`", "864×648, 1392×1040, 4400×3288")
def extract(size):
    shape = ((648, 864), (1040, 1392), (3288, 4400))[size]
    frames = stored(frames_of)((12, 12, 4)[size], shape, SEED)
    counters = {
        "scikit-image Otsu, watershed": count_by_threshold,
        "scikit-image Canny, Hough": count_by_hough,
        "`cv2.HoughCircles`": count_by_opencv,
    }
    peers = {name: partial(count_all, count, frames) for name, count in counters.items()}
    return Race(lambda: extract_oocytes(frames), peers, per=len(frames))


def segment_by_watershed(image):
    """At 208 px at most, flood from within the likeliest circle, from its zona and from beyond."""
    side = min(len(image), 208)
    small = cv2.GaussianBlur(
        cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), (5, 5), 1
    )
    circles = cv2.HoughCircles(
        small, cv2.HOUGH_GRADIENT, 1, side, None, 30, 10, side // 6, side // 3
    )
    x, y, radius = circles[0, 0]
    rows, columns = np.ogrid[:side, :side]
    rings = np.digitize(np.hypot(columns - x, rows - y) / radius, (0.8, 1.15, 1.2, 1.6))
    regions = segmentation.watershed(filters.sobel(small), np.array([3, 0, 2, 0, 1])[rings])
    return cv2.resize(np.uint8(regions - 1), image.shape, interpolation=cv2.INTER_NEAREST)


@case("`OocyteSegmenter`", CROPS)
def segmenter(size):
    X = crops_of(size)
    peers = {
        "`cv2.HoughCircles`, scikit-image watershed": lambda: list(map(segment_by_watershed, X))
    }
    return Race(lambda: OocyteSegmenter().predict(X), peers, per=len(X))


def features_by_peers(specimen):
    """The same measurements with scikit-image and PyWavelets."""
    mask, values = specimen.labels.mask, []
    for region in (np.isin(mask, (1, 2, 3)), mask == 2):
        piece = max(measure.regionprops(measure.label(region)), key=lambda piece: piece.area)
        border = np.argwhere(segmentation.find_boundaries(np.pad(piece.image, 1), mode="inner"))
        values += [measure.EllipseModel.from_estimate(border).axis_lengths, piece.area]
    values += [[body.area for body in measure.regionprops(measure.label(mask == 3))]]
    patch, inside = specimen.image[piece.slice] / 255, piece.image
    padding = [(0, -side % 8) for side in patch.shape]
    low, *levels = pywt.swt2(np.pad(patch, padding), "haar", 3, trim_approx=True, norm=True)
    inside, greys = np.pad(inside, padding), patch[inside]
    values += [
        np.mean(band[inside] ** 2) for band in (low, *(b for bands in levels for b in bands))
    ]
    return [*values, np.sum(mask == 4), greys.mean(), greys.var(), measure.shannon_entropy(greys)]


@case("`OocyteFeatures`", CROPS)
def features(size):
    X = OocyteSegmenter().transform(crops_of(size))
    peers = {"scikit-image, PyWavelets": lambda: list(map(features_by_peers, X))}
    return Race(lambda: OocyteFeatures().transform(X), peers, per=len(X))
