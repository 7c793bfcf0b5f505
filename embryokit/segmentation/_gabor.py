"""The ICM and TE of a human blastocyst, told from the cavity by their texture."""

from dataclasses import dataclass

import cv2
import numpy as np

from .._detection.embryo.interior import cavity_reward, edge_strength, paint_regions
from .._detection.embryo.outline import trace_embryo
from .._detection.embryo.walls import WORKING_RADIUS
from .._imaging.basins import watershed
from .._imaging.contrast import magnitude, quantile
from .._imaging.gabor import gabor_amplitudes
from .._imaging.masks import crop_mask
from .._imaging.polar import Outline, best_closed_path
from .._specimen import RegionMap, Specimen
from .._typing import Cache
from ..base import Segmenter

_WAVELENGTH = 3
_GREY_LEVELS = 32
_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
# Depths, from 0 at the cells' surface to 1 in the middle: the ICM begins at the first, and the
# usual grain of cells and of the cavity is taken below the next two. The TE's reaches the last.
_MIN_ICM_DEPTH, _CORE, _CAVITY_DEPTH, _TE_DEPTH = 0.04, 0.15, 0.3, 0.4
# A place belongs to the ICM if it has this fraction of the peak's evidence.
_MIN_EVIDENCE = 0.45
_CAVITY_SCALES = np.arange(0.55, 0.97, 0.0125, dtype=np.float32)
# The strongest edge is the bright line just within the TE's face.
_FACE_OFFSET = 0.0125


@dataclass(frozen=True)
class _Cells:
    """Maps of the box around the cells, at the working size."""

    pixels: np.ndarray
    depth: np.ndarray  # 0 at the cells' surface and outside it, 1 in the middle

    def local_means(self, maps: list[np.ndarray], sigma: float) -> list[np.ndarray]:
        weight = (self.depth > 0).astype(np.float32)
        cover = _blur(weight, sigma) + 1e-6
        return [_blur(values * weight, sigma) / cover for values in maps]


def segment_by_gabor(image: np.ndarray) -> RegionMap:
    """Divide one grey image into background, zona, TE, cavity and ICM, by texture.

    See :class:`GaborSegmenter`.

    Raises
    ------
    UnusableImageError
        If the image is blank or shows no embryo.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimens, _ = make_blastocysts(1, species="human", random_state=0)
    >>> bool(segment_by_gabor(specimens[0].image).region("icm").any())
    True
    """
    embryo = trace_embryo(image, taut=True)
    box, inside = crop_mask(embryo.cells.mask(embryo.patch.shape))
    corner = np.array([box[1].start, box[0].start])
    depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    cells = _Cells(embryo.patch[box].copy(), depth / depth.max())
    grain = _grain(cells)
    cavity = _trace_cavity(cells, grain, embryo.cells.shifted(-corner)).shifted(corner)
    icm = _trace_icm(cells, grain).shifted(corner)
    return paint_regions(image.shape, embryo, cavity, icm)


def _grain(cells: _Cells) -> np.ndarray:
    """Return a map of graininess, which is high in cells that are in focus.

    Each measure takes its smoothest direction, so that the cavity's straight edges do not count.
    """
    inside, core = cells.depth > 0, cells.depth > _CORE
    amplitudes = gabor_amplitudes(cells.pixels, inside, _WAVELENGTH, 4)
    floor = 0.05 * amplitudes.mean(axis=0)[core].mean() + 1e-3

    low, high = (quantile(cells.pixels[inside], q) for q in (0.01, 0.99))
    levels = np.floor((cells.pixels - low) * (_GREY_LEVELS / max(high - low, 1)))
    # The homogeneity of the co-occurrence matrix of a window around each pixel.
    alike = [1 / (1 + np.abs(levels - np.roll(levels, step, (0, 1)))) for step in _NEIGHBOURS]
    gabor, *homogeneity = cells.local_means([np.log(amplitudes.min(axis=0) + floor), *alike], 2)
    roughness = -np.log(np.max(homogeneity, axis=0) + 1e-3)
    return _above_lower_quartile(0.5 * gabor + 1.5 * roughness, core)


def _trace_icm(cells: _Cells, grain: np.ndarray) -> Outline:
    """Outline the grainy, dark watershed basins around the place where they are densest."""
    depth, core = cells.depth, cells.depth > _CORE
    (shade,) = cells.local_means([cells.pixels], 3)
    density = _above_lower_quartile(-np.log(shade + 10), core)
    # The TE is grainy too, and lies at the surface.
    evidence = grain + 2 * density - 2 * np.maximum(1 - depth / _TE_DEPTH, 0) - 0.3 * (1 - depth)
    evidence[depth == 0] = -0.5
    pooled = cv2.blur(cv2.blur(evidence, (63, 63)), (63, 63))
    _, peak, _, seed = cv2.minMaxLoc(pooled, core.view(np.uint8))

    y, x = np.ogrid[: depth.shape[0], : depth.shape[1]]
    distance = np.sqrt((x - seed[0]) ** 2 + (y - seed[1]) ** 2) / WORKING_RADIUS
    belongs = np.clip(evidence / max(peak, 0.1) - _MIN_EVIDENCE, -0.5, 0.5) + 0.25 - distance
    belongs[depth < _MIN_ICM_DEPTH] = -0.5
    votes = _blur(_mean_by_basin(belongs, cells), 5)
    # Where no basin is convincing, the best place still stands for the ICM.
    chosen = votes > min(0, votes.max() - 0.1)
    contours = cv2.findContours(chosen.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    border = max(contours, key=cv2.contourArea)[:, 0]
    outline = Outline.through(border, border.mean(axis=0), 96)
    return outline.with_radii(outline.radii + 0.5).smoothed(8)


def _mean_by_basin(values: np.ndarray, cells: _Cells) -> np.ndarray:
    smooth = _blur(cells.pixels, 1.5)
    slope = magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))
    usual = slope[cells.depth > _CORE].mean() + 1e-3
    basins = watershed((255 * slope / (slope + usual)).astype(np.uint8))
    sizes = np.maximum(np.bincount(basins.ravel()), 1)
    means = np.bincount(basins.ravel(), values.ravel()) / sizes
    return np.where(basins > 0, means.take(basins), values).astype(np.float32)


def _trace_cavity(cells: _Cells, grain: np.ndarray, surface: Outline) -> Outline:
    """Trace the TE's inner face: the closed edge within which the grain ends."""
    polar, grains = (surface.unroll(values, _CAVITY_SCALES) for values in (cells.pixels, grain))
    in_cavity = quantile(grain[cells.depth > _CAVITY_DEPTH], 0.25)
    reward = cavity_reward(edge_strength(polar), grains, in_cavity, _CAVITY_SCALES, 0.2, 0.4)
    path = best_closed_path(reward, stiffness=0.13, reach=2)
    return surface.with_radii(surface.radii * (_CAVITY_SCALES[path] + _FACE_OFFSET)).smoothed(24)


def _above_lower_quartile(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    return values - quantile(values[where], 0.25)


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


class GaborSegmenter(Segmenter):
    """Isolate the ICM and TE of a human blastocyst by texture, without training.

    It joins the four tools that Rocha et al. (2017) name. Hough votes find the embryo, as in
    :class:`HoughWatershedSegmenter`. Gabor filters and co-occurrence homogeneity measure the grain
    of cells. The ICM is a cluster of grainy watershed basins, and the TE ends where its grain does.
    It misses the smooth, opaque ICM of a bovine embryo.

    Parameters
    ----------
    memory : str, Path or joblib.Memory, optional
        Where to cache the result for each image.
    n_jobs : int, optional
        How many images to work on at once.

    References
    ----------
    Rocha et al. (2017), IJCCI, 354-359. doi:10.5220/0006515803540359

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimens, _ = make_blastocysts(2, species="human", random_state=0)
    >>> GaborSegmenter().transform(specimens)[0].labels.names
    ('background', 'zona', 'te', 'cavity', 'icm')
    """

    def __init__(self, *, memory: Cache = None, n_jobs: int | None = None) -> None:
        self.memory = memory
        self.n_jobs = n_jobs

    def _segment(self, specimen: Specimen) -> RegionMap:
        return segment_by_gabor(specimen.image)
