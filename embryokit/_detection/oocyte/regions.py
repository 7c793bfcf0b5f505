"""Dividing the image of one oocyte into cytoplasm, zona, polar body and cumulus."""

import cv2
import numpy as np
from scipy import ndimage

from ..._imaging.contrast import quantile
from ..._imaging.polar import Outline, best_closed_path
from ..._imaging.resize import shrink_quickly
from ..._pixels import single_plane
from ..._specimen import RegionMap, check_not_blank
from ...exceptions import UnusableImageError
from ...regions import OOCYTE_REGIONS
from .candidates import as_light
from .cell_cues import slopes
from .finder import find_cytoplasms

_ZONA, _CYTOPLASM, _POLAR_BODY, _CUMULUS = map(
    OOCYTE_REGIONS.index, ("zona", "cytoplasm", "polar_body", "cumulus")
)
_WORKING_RADIUS = 64
_PATCH_REACH = 2.6
_N_ANGLES = 180
_STEP = 1 / _WORKING_RADIUS
_MEMBRANE = np.arange(0.8, 1.1, _STEP, dtype=np.float32)
_COAT = np.arange(1.0, 1.95, _STEP, dtype=np.float32)
_SPACE = np.arange(0.9, 1.45, _STEP, dtype=np.float32)
_UNUSUAL = np.interp(_COAT, (1.1, 1.17, 1.3, 1.6, 1.9), (0.5, 0.15, 0, 0, 0.25))
_TINY = 1e-6


def oocyte_regions(image: np.ndarray) -> RegionMap:
    """The regions of the one whole oocyte in a grey image, or an ``UnusableImageError``."""
    image = single_plane(image)
    rough = _only_cytoplasm(image)
    reach = _PATCH_REACH * rough.radius
    left, top = origin = np.maximum(rough.centre - reach, 0).astype(int)
    right, bottom = (rough.centre + reach).astype(int)
    box, factor = np.s_[top:bottom, left:right], _WORKING_RADIUS / rough.radius
    patch = shrink_quickly(as_light(image)[box], factor)
    patch = cv2.GaussianBlur(patch, (0, 0), max(0.6, 0.4 * factor))

    cytoplasm, contrast = _trace_membrane(patch, rough.shifted(-origin).resized(factor))
    zona = _trace_zona(patch, cytoplasm, contrast)
    mask = np.zeros(image.shape, np.uint8)
    window = np.zeros_like(mask[box])

    def paint(found: np.ndarray, value: int) -> None:
        if found.any():
            window[cv2.resize(found * np.uint8(255), window.shape[::-1]) > 127] = value

    paint(_find_cumulus(patch, zona, contrast), _CUMULUS)
    zona.resized(1 / factor).paint(window, _ZONA)
    paint(_find_polar_bodies(patch, cytoplasm, zona, contrast), _POLAR_BODY)
    mask[box] = cytoplasm.resized(1 / factor).paint(window, _CYTOPLASM)
    return RegionMap(mask, OOCYTE_REGIONS)


def _only_cytoplasm(image: np.ndarray) -> Outline:
    check_not_blank(image)
    cells = find_cytoplasms(image)
    largest = max((cell.radius for cell in cells), default=0)
    whole = [cell for cell in cells if cell.margin > -0.1 and cell.radius > 0.5 * largest]
    if len(whole) > 1:
        raise UnusableImageError(f"{len(whole)} oocytes: crop them with extract_oocytes first")
    if not whole:
        raise UnusableImageError("no whole oocyte found")
    return whole[0].outline


def _trace_membrane(patch: np.ndarray, rough: Outline) -> tuple[Outline, float]:
    """The cytoplasm's outline, and the difference in grey that it usually makes."""
    guide = rough.recentred(_N_ANGLES).smoothed(4)
    polar = guide.unroll(patch, _MEMBRANE)
    across, along = slopes(polar, _MEMBRANE)
    # Blurred outward, the two flanks of a dark line become one ridge along its middle.
    strength = cv2.GaussianBlur(np.abs(across) - 0.5 * np.abs(along), (7, 3), 1.8).clip(0)
    path = best_closed_path(strength / (quantile(strength.max(axis=1), 0.5) + _TINY), 0.3)
    outline = guide.with_radii(guide.radii * _MEMBRANE[path] - 0.25).smoothed(10)
    wall = outline.unroll(patch, np.linspace(0.94, 1.08, 10, dtype=np.float32))
    return outline, quantile(np.ptp(wall, axis=1), 0.5)


def _trace_zona(patch: np.ndarray, cytoplasm: Outline, contrast: float) -> Outline:
    """The outer of the zona's two faces, both faint lines that run around the cytoplasm."""
    guide = cytoplasm.hull().smoothed(2)
    (polar,), in_frame = guide.unroll_each(patch[None], _COAT)
    across, along = slopes(polar, _COAT)
    across -= cv2.blur(across, (15, 1))
    across = cv2.blur(np.abs(_around(across, 7)), (3, 1))
    grain = cv2.blur(_around(np.abs(along), 7), (3, 1))
    floor = quantile(grain, 0.3) + 0.1 * quantile(across, 0.8) + 0.002 * contrast + _TINY
    line = across / (across + grain + floor)
    reward = np.where(in_frame, line, quantile(line, 0.6)) - _UNUSUAL

    rays = np.arange(_N_ANGLES)
    first = best_closed_path(reward, stiffness=0.5)
    farther = (_COAT[first, None] + 0.12 < _COAT) & (_COAT[first, None] + 0.45 > _COAT)
    second = best_closed_path(np.where(farther, reward, -1), stiffness=0.5)
    usual = quantile(line, 0.4)
    first_gain, second_gain = (reward[rays, path].mean() - usual for path in (first, second))
    # The opaque oocytes of livestock have a thinner coat than human ones, and a halo beyond it.
    is_opaque = patch[guide.mask(patch.shape)].mean() < 0.35 * polar.mean()
    is_inner = _COAT[first].mean() < (1.21 if is_opaque else 1.3) and second_gain > 0.4 * first_gain
    return guide.with_radii(guide.radii * _COAT[second if is_inner else first]).smoothed(3)


def _find_polar_bodies(
    patch: np.ndarray, cytoplasm: Outline, zona: Outline, contrast: float
) -> np.ndarray:
    """Dark outlines beside the cytoplasm which, unlike the zona's, do not run around it."""
    polar = cytoplasm.unroll(patch, _SPACE)
    shifts = np.arange(-24, 25, 4)[:, None]
    neighbours = polar[(np.arange(_N_ANGLES) + shifts) % _N_ANGLES]
    usual = np.sort(neighbours, axis=0)[len(shifts) * 3 // 5]
    darker = usual - polar
    outer = Outline.through(zona.points, cytoplasm.centre, _N_ANGLES).radii / cytoplasm.radii
    is_space = (_SPACE > 1.07) & (outer[:, None] - 0.14 > _SPACE)
    if not is_space.any():
        return np.zeros(patch.shape, bool)
    noise = 1.5 * quantile(np.abs(darker[is_space]), 0.5)
    dark = is_space & (darker > max(4 * noise, min(0.25 * contrast, 0.1 * usual.mean())))
    # The zona's inner face can look as dark, but has no flanks that run outward.
    sideways = cv2.blur(np.abs(slopes(polar, _SPACE)[1]), (3, 1))
    least = max(4 * quantile(sideways[is_space], 0.5), min(0.06 * contrast, 0.03 * usual.mean()))
    flanks = (sideways * is_space).max(axis=1) > least
    dark &= ndimage.grey_closing(flanks, 9, mode="wrap")[:, None]
    reach = ndimage.grey_closing(np.where(dark, _SPACE, 0.9).max(axis=1), 5, mode="wrap")
    # What runs a fifth of the way round is cumulus that the zona's outline took in.
    reach[ndimage.grey_opening(reach > 1, _N_ANGLES // 5 + 1, mode="wrap")] = 0.9
    found = cytoplasm.with_radii(cytoplasm.radii * reach).paint(np.zeros(patch.shape, np.uint8), 1)
    cytoplasm.paint(found, 0)
    return cv2.morphologyEx(found, cv2.MORPH_OPEN, _disc(3)).view(bool)


def _find_cumulus(patch: np.ndarray, zona: Outline, contrast: float) -> np.ndarray:
    """Coarse texture that clings to the zona."""
    outside = 1 - zona.with_radii(zona.radii + 1.5).mask(patch.shape).view(np.uint8)
    if not outside.any():
        return outside.view(bool)
    dents = cv2.morphologyEx(patch, cv2.MORPH_BLACKHAT, np.ones((13, 13), np.uint8))
    medium, light = quantile(dents[outside > 0], 0.3), float(patch.mean())
    # Capped, because there may be no medium in view, only cumulus.
    least = min(max(3.6 * medium, 0.25 * min(contrast, 0.4 * light)), 0.15 * light)
    found = (dents > least) * outside
    found = cv2.morphologyEx(found | (1 - outside), cv2.MORPH_CLOSE, _disc(3)) * outside
    n_pieces, pieces = cv2.connectedComponents(cv2.morphologyEx(found, cv2.MORPH_OPEN, _disc(2)))
    clings = np.zeros(n_pieces, bool)
    clings[pieces[zona.with_radii(zona.radii + 8).mask(patch.shape) & (pieces > 0)]] = True
    return clings.take(pieces)


def _around(polar: np.ndarray, n_rays: int) -> np.ndarray:
    return ndimage.uniform_filter1d(polar, n_rays, axis=0, mode="wrap")


def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
