"""The inside of a blastocyst: the inner cell mass, and the cavity that the TE encloses."""

from dataclasses import dataclass

import cv2
import numpy as np

from .._arrays._contrast import magnitude, quantile
from .._arrays._embryo import TracedEmbryo
from .._arrays._polar import Outline, best_closed_path
from .._arrays._resize import halve

_ICM_REACH = np.arange(1, 41, dtype=np.float32)
_CAVITY_SCALES = np.arange(0.6, 0.96, 0.0125, dtype=np.float32)
_USUAL_CAVITY = 0.85
_JUST_OUTSIDE = np.array([1.05], np.float32)


@dataclass(frozen=True)
class _Tissue:
    """Maps of the cells at half the patch's size."""

    shade: np.ndarray
    grain: np.ndarray  # log of the finest texture, straight edges left out
    depth: np.ndarray  # 0 at the cells' surface and outside it, 1 in the middle
    cells: Outline
    medium: float  # the brightness just outside the zona


def trace_interior(embryo: TracedEmbryo) -> tuple[Outline, Outline]:
    """The outlines of the cavity and of the ICM, in the embryo's patch."""
    corner = np.maximum(embryo.cells.points.min(axis=0), 0).astype(int)
    end = np.minimum(embryo.cells.points.max(axis=0) + 2, embryo.patch.shape[::-1])
    (left, top), (width, height) = corner, (end - corner).astype(int) & ~1
    pixels = embryo.patch[top : top + height, left : left + width].astype(np.float32)
    medium = quantile(embryo.zona.unroll(embryo.patch, _JUST_OUTSIDE), 0.5)
    tissue = _describe(pixels, embryo.cells.shifted(-corner).resized(0.5), medium)
    icm = _trace_icm(tissue).resized(2).shifted(corner)
    return _trace_cavity(tissue, embryo), icm


def _describe(pixels: np.ndarray, cells: Outline, medium: float) -> _Tissue:
    fine = pixels - _blur(pixels, 0.7)
    dx, dy = cv2.Sobel(fine, -1, 1, 0), cv2.Sobel(fine, -1, 0, 1)
    xx, yy, xy = halve(dx * dx), halve(dy * dy), halve(dx * dy)
    # Twice the structure tensor's smaller eigenvalue.
    isotropic = np.maximum(xx + yy - magnitude(xx - yy, 2 * xy), 0)
    inside = cells.mask(xx.shape)
    floor = 0.01 * (xx + yy)[inside].mean() + 1e-3
    depth = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3)
    grain = _blur(0.5 * np.log(isotropic + floor), 1.2)
    return _Tissue(halve(pixels), grain, depth / depth.max(), cells, medium)


def _trace_icm(tissue: _Tissue) -> Outline:
    evidence = _icm_evidence(tissue)
    pooled = cv2.blur(cv2.blur(evidence, (27, 27)), (27, 27))
    _, peak, _, seed = cv2.minMaxLoc(pooled, (tissue.depth > 0.15).view(np.uint8))
    belongs = np.clip(evidence / max(peak, 0.1) - 0.45, -0.5, 0.5)
    belongs[tissue.depth < 0.04] = -2

    unit = Outline(np.array(seed, float), np.ones(48))
    enclosed = unit.unroll(belongs, _ICM_REACH, outside=-2)
    enclosed -= 0.3 * np.maximum(_ICM_REACH / 20 - 0.6, 0)
    edges = _edge_strength(unit.unroll(tissue.shade, _ICM_REACH))
    path = best_closed_path(np.cumsum(enclosed, axis=1) + 0.5 * edges, stiffness=0.4, reach=2)
    return unit.with_radii(_ICM_REACH[path]).smoothed(8)


def _icm_evidence(tissue: _Tissue) -> np.ndarray:
    """High within the ICM, which is grainy in a clear embryo and dark in an opaque one."""
    shade = _blur(tissue.shade, 2)
    core = tissue.depth > 0.15
    density = -np.log(shade + 10)
    grainy = _above_usual(tissue.grain + 2 * density, core)
    # The TE is grainy too, and lies at the surface.
    grainy -= 2.2 * np.maximum(1 - tissue.depth / 0.3, 0) + 0.3 * (1 - tissue.depth)
    dark = _above_usual(density, core)
    dark = dark / (dark[core].std() + 1e-6) - 0.5 - 1.2 * np.maximum(1 - tissue.depth / 0.2, 0)
    body = tissue.depth > 0.08
    opacity = _opacity(shade[body], np.exp(tissue.grain[body]), tissue.medium)
    evidence = (1 - opacity) * grainy + opacity * dark
    evidence[tissue.depth == 0] = opacity / 2 - 0.5
    return evidence


def _opacity(shade: np.ndarray, grain: np.ndarray, medium: float) -> float:
    """From 0 to 1: whether the darkest part is much darker, and smoother, than the rest."""
    low, middle, high = (quantile(shade, share) for share in (0.05, 0.5, 0.95))
    middle = max(middle, medium)  # a mostly dark embryo has no clear part to compare with
    grain_in_dark = grain[shade <= low].mean()
    depth = (middle - low) / grain_in_dark
    smoothness = grain.mean() / grain_in_dark
    # Relief contrast casts shadows too, but with highlights to match.
    lopsidedness = (middle - low) / (max(high - middle, 0) + 1)
    ratio = depth * smoothness**2 * min(lopsidedness, 2) ** 2
    return float(np.interp(ratio, (20, 40), (0, 1)))


def _trace_cavity(tissue: _Tissue, embryo: TracedEmbryo) -> Outline:
    """The TE's inner face: a clear edge within which the grain ends."""
    grain = tissue.cells.unroll(tissue.grain, _CAVITY_SCALES)
    polar = embryo.cells.unroll(embryo.patch, _CAVITY_SCALES)
    te_grain = grain[:, _CAVITY_SCALES > 0.88].mean()
    cavity_grain = quantile(tissue.grain[tissue.depth > 0.3], 0.25)
    clear = np.clip(0.75 * te_grain + 0.25 * cavity_grain - grain, -0.5, 0.5)
    enclosed = np.cumsum(0.3 * clear + (_USUAL_CAVITY - _CAVITY_SCALES), axis=1)
    path = best_closed_path(enclosed + _edge_strength(polar), stiffness=0.25)
    return embryo.cells.with_radii(embryo.cells.radii * _CAVITY_SCALES[path]).smoothed(24)


def _edge_strength(polar: np.ndarray) -> np.ndarray:
    slope = np.abs(cv2.Sobel(polar, cv2.CV_32F, 1, 0))
    return slope / (slope + 2 * slope.mean() + 1e-6)


def _above_usual(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    return values - quantile(values[where], 0.25)


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)
