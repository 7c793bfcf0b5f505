"""The inside of a blastocyst: the inner cell mass, and the cavity that the TE encloses.

The maps show the box around the cells at half the patch's size. ``depth`` is 0 at the cells'
surface and outside it, and 1 in the middle.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..._imaging.kernels import NO, SLOPE, SMOOTH, filtered, gaussian_taps, kernel, mean, quantile
from ..._imaging.polar import Outline, best_closed_path
from ..._imaging.resize import halve
from ..._specimen import BLASTOCYST_REGIONS, RegionMap
from .outline import TracedEmbryo

_ICM_REACH = np.arange(1, 41, dtype=np.float32)
_ICM_RAYS = np.ones(48)
_CAVITY_SCALES = np.arange(0.6, 0.96, 0.0125, dtype=np.float32)
_USUAL_CAVITY = 0.85  # of the cells' radius, in an expanded blastocyst
_TE_SCALE = 0.88  # further out than this there is only TE
_JUST_OUTSIDE = np.array([1.05], np.float32)
# Depths: the ICM's middle lies below _CORE, and the TE's grain ends by _CAVITY_DEPTH.
_CORE, _CAVITY_DEPTH = 0.15, 0.3
_MIN_ICM_DEPTH, _HALO_DEPTH = 0.04, 0.08  # the surface is TE, and its halo no shade of the cells
_MIN_ICM_EVIDENCE = 0.45  # the share of the peak's evidence at which the ICM ends
_USUAL_ICM_REACH = 0.6  # of the cells' radius: a larger ICM needs more evidence
_OPAQUE_RATIO = 20  # an embryo begins to count as opaque here, and does so fully at twice this
_FINEST, _GRAIN_WINDOW = gaussian_taps(7, 0.7), gaussian_taps(11, 1.2)


@dataclass(frozen=True, eq=False)
class InteriorMaps:
    """Maps of the box around an embryo's cells, at half the patch's size."""

    shade: np.ndarray
    depth: np.ndarray
    grain: np.ndarray  # the log of the finest texture, straight edges left out
    cavity_grain: float  # its level in the clearest part
    cells: Outline
    corner: np.ndarray  # (x, y) of the box in the patch


def map_interior(embryo: TracedEmbryo) -> InteriorMaps:
    """Make the maps from which both the stage and a blastocyst's regions are found."""
    x, y, width, height = cv2.boundingRect(embryo.cells.points.astype(np.float32))
    left, top = max(x, 0), max(y, 0)
    box = embryo.patch[top : y + height + 1, left : x + width + 1]
    pixels, corner = box[: len(box) & ~1, : box.shape[1] & ~1].copy(), np.array([left, top], float)
    shade, halved = halve(pixels), embryo.cells.shifted(-corner).resized(0.5)
    depth = cv2.distanceTransform(halved.mask(shade.shape).view(np.uint8), cv2.DIST_L2, 3)
    depth /= depth.max()
    grain, cavity_grain = _grain(pixels, depth)
    return InteriorMaps(shade, depth, grain, cavity_grain, halved, corner)


def trace_interior(embryo: TracedEmbryo, maps: InteriorMaps) -> tuple[Outline, Outline]:
    """Return the outlines of the cavity and of the ICM, in the embryo's patch."""
    patch, cells = embryo.patch, embryo.cells
    medium = embryo.zona.unroll(patch, _JUST_OUTSIDE).ravel()
    smooth = cv2.GaussianBlur(maps.shade, (0, 0), 2)
    evidence = _icm_evidence(smooth, maps.grain, maps.depth, medium)
    icm = _trace_icm(evidence, maps.shade, maps.depth).resized(2).shifted(maps.corner)

    edges = edge_strength(cells.unroll(patch, _CAVITY_SCALES))
    grains = maps.cells.unroll(maps.grain, _CAVITY_SCALES)
    reward = cavity_reward(edges, grains, maps.cavity_grain, _CAVITY_SCALES, 0.3, 1.0)
    path = best_closed_path(reward, stiffness=0.25)
    return cells.with_radii(cells.radii * _CAVITY_SCALES[path]).smoothed(24), icm


def paint_regions(
    shape: tuple[int, ...], embryo: TracedEmbryo, cavity: Outline, icm: Outline | None
) -> RegionMap:
    """Return the regions in the whole image, from their outlines in the embryo's patch."""
    outlines = {"zona": embryo.zona, "te": embryo.cells, "cavity": cavity}
    if icm is not None:
        outlines["icm"] = icm.within(embryo.cells)
    mask = np.zeros(shape, np.uint8)
    for name, outline in outlines.items():
        embryo.in_image(outline).paint(mask, BLASTOCYST_REGIONS.index(name))
    return RegionMap(mask, BLASTOCYST_REGIONS)


def _trace_icm(evidence: np.ndarray, shade: np.ndarray, depth: np.ndarray) -> Outline:
    pooled = cv2.blur(cv2.blur(evidence, (27, 27)), (27, 27))
    seed = _rescale_to_peak(evidence, pooled, depth)
    unit = Outline(np.array(seed, float), _ICM_RAYS)
    belongs, edges = unit.unroll(evidence, _ICM_REACH, outside=-2), unit.unroll(shade, _ICM_REACH)
    path = best_closed_path(_icm_reward(edge_strength(edges), belongs), stiffness=0.4, reach=2)
    return unit.with_radii(_ICM_REACH[path]).smoothed(8)


@kernel
def _grain(pixels: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the log of the finest texture, straight edges left out, and its level in the cavity.

    ``pixels`` is overwritten.
    """
    smooth = filtered(pixels, _FINEST, _FINEST, NO)
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            pixels[y, x] -= smooth[y, x]
    dx, dy = filtered(pixels, SMOOTH, SLOPE, NO), filtered(pixels, SLOPE, SMOOTH, NO)
    energy, isotropic = np.empty(depth.shape, np.float32), np.empty(depth.shape, np.float32)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            xx = yy = xy = np.float32(0)
            for row in range(2):
                for column in range(2):
                    a, b = dx[2 * y + row, 2 * x + column], dy[2 * y + row, 2 * x + column]
                    xx, yy, xy = xx + a * a, yy + b * b, xy + a * b
            # Twice the structure tensor's smaller eigenvalue.
            spread = math.sqrt((xx - yy) * (xx - yy) + (xy + xy) * (xy + xy))
            energy[y, x] = np.float32(0.25) * (xx + yy)
            isotropic[y, x] = np.float32(0.25) * max(xx + yy - spread, np.float32(0))
    floor = np.float32(0.01 * mean(values_deeper_than(energy, depth, 0.0)) + 1e-3)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            isotropic[y, x] = np.float32(0.5) * math.log(isotropic[y, x] + floor)
    grain = filtered(isotropic, _GRAIN_WINDOW, _GRAIN_WINDOW, NO)
    return grain, quantile(values_deeper_than(grain, depth, _CAVITY_DEPTH), 0.25)


@kernel
def _icm_evidence(
    shade: np.ndarray, grain: np.ndarray, depth: np.ndarray, medium: np.ndarray
) -> np.ndarray:
    """Score each pixel as ICM, which is grainy in a clear embryo and dark in an opaque one.

    ``medium`` holds greys from just outside the zona.
    """
    density, evidence = np.empty(depth.shape, np.float32), np.empty(depth.shape, np.float32)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            density[y, x] = -math.log(shade[y, x] + np.float32(10)) if depth[y, x] > 0 else 0
            evidence[y, x] = grain[y, x] + 2 * density[y, x]
    in_core = values_deeper_than(density, depth, _CORE)
    middle, squares = mean(in_core), 0.0
    for i in range(len(in_core)):
        squares += (in_core[i] - middle) * (in_core[i] - middle)
    per_spread = 1 / (math.sqrt(squares / len(in_core)) + 1e-6)
    usual_density, usual_grain = (
        quantile(in_core, 0.25),
        quantile(values_deeper_than(evidence, depth, _CORE), 0.25),
    )
    opacity = _opacity(shade, grain, depth, quantile(medium, 0.5))

    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            deep = depth[y, x]
            # The TE is grainy too, and lies at the surface.
            surface = 2.2 * max(1 - deep * (1 / _CAVITY_DEPTH), 0.0) + 0.3 * (1 - deep)
            grainy = evidence[y, x] - usual_grain - surface
            dark = (density[y, x] - usual_density) * per_spread - 0.5 - 1.2 * max(1 - 5 * deep, 0.0)
            mixed = (1 - opacity) * grainy + opacity * dark
            evidence[y, x] = mixed if deep > 0 else opacity / 2 - 0.5
    return evidence


@kernel
def _opacity(shade: np.ndarray, grain: np.ndarray, depth: np.ndarray, medium: float) -> float:
    """Score, from 0 to 1, whether the darkest part is much darker, and smoother, than the rest."""
    shades, grains = (
        values_deeper_than(shade, depth, _HALO_DEPTH),
        values_deeper_than(grain, depth, _HALO_DEPTH),
    )
    low, high = quantile(shades.copy(), 0.05), quantile(shades.copy(), 0.95)
    # A mostly dark embryo has no clear part to compare with, but for the medium.
    middle = max(quantile(shades.copy(), 0.5), medium)
    total, in_dark, n_dark = 0.0, 0.0, 0
    for i in range(len(shades)):
        roughness = math.exp(grains[i])
        total += roughness
        if shades[i] <= low:
            in_dark, n_dark = in_dark + roughness, n_dark + 1
    grain_in_dark = in_dark / n_dark
    darkness = (middle - low) / grain_in_dark
    smoothness = total / len(shades) / grain_in_dark
    # Relief contrast casts shadows too, but with highlights to match.
    lopsidedness = min((middle - low) / (max(high - middle, 0.0) + 1), 2.0)
    ratio = darkness * smoothness * smoothness * lopsidedness * lopsidedness
    return min(max(ratio / _OPAQUE_RATIO - 1, 0.0), 1.0)


@kernel
def _rescale_to_peak(
    evidence: np.ndarray, pooled: np.ndarray, depth: np.ndarray
) -> tuple[int, int]:
    """Rescale ``evidence``, in place, against its peak, and return the peak's (x, y)."""
    seed, peak = (0, 0), -np.inf
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            if depth[y, x] > np.float32(_CORE) and pooled[y, x] > peak:
                seed, peak = (x, y), pooled[y, x]
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            share = min(max(evidence[y, x] / max(peak, 0.1) - _MIN_ICM_EVIDENCE, -0.5), 0.5)
            evidence[y, x] = -2 if depth[y, x] < np.float32(_MIN_ICM_DEPTH) else share
    return seed


@kernel
def _icm_reward(edges: np.ndarray, belongs: np.ndarray) -> np.ndarray:
    for ray in range(edges.shape[0]):
        enclosed = 0.0
        for k in range(edges.shape[1]):
            enclosed += belongs[ray, k] - 0.3 * max(_ICM_REACH[k] / 20 - _USUAL_ICM_REACH, 0.0)
            edges[ray, k] = enclosed + 0.5 * edges[ray, k]
    return edges


@kernel
def cavity_reward(
    edges: np.ndarray,
    grain: np.ndarray,
    cavity_grain: float,
    scales: np.ndarray,
    grain_weight: float,
    size_weight: float,
) -> np.ndarray:
    """Score each place on each ray as the TE's inner face: an edge within which the grain ends.

    It takes the place of ``edges``.
    """
    total, count = 0.0, 0
    for k in range(len(scales)):
        for ray in range(len(grain) if scales[k] > _TE_SCALE else 0):
            total, count = total + grain[ray, k], count + 1
    limit = 0.75 * total / count + 0.25 * cavity_grain
    for ray in range(len(grain)):
        enclosed = 0.0
        for k in range(len(scales)):
            clear = min(max(limit - grain[ray, k], -0.5), 0.5)
            enclosed += grain_weight * clear + size_weight * (_USUAL_CAVITY - scales[k])
            edges[ray, k] += enclosed
    return edges


@kernel
def edge_strength(polar: np.ndarray) -> np.ndarray:
    strength = filtered(polar, SMOOTH, SLOPE, NO)
    slope = strength.ravel()
    for i in range(len(slope)):
        slope[i] = abs(slope[i])
    halfway = np.float32(2 * mean(slope) + 1e-6)
    for i in range(len(slope)):
        slope[i] /= slope[i] + halfway
    return strength


@kernel
def values_deeper_than(values: np.ndarray, depth: np.ndarray, limit: float) -> np.ndarray:
    """Return ``values[depth > limit]``, by a loop that compiles faster."""
    chosen, count = np.empty(depth.size, np.float32), 0
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            chosen[np.uint64(count)] = values[y, x]
            count += depth[y, x] > np.float32(limit)
    return chosen[:count]
