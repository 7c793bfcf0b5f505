"""Where the embryo is: Hough proposes round things, and texture tells it from the well."""

import math
from copy import copy
from operator import attrgetter
from typing import NamedTuple

import cv2
import numpy as np

from ..._imaging.contrast import magnitude
from ..._imaging.kernels import NO, SLOPE, YES, box_taps, filtered, gaussian_taps, kernel, quantile
from ..._imaging.polar import Outline, directions, roughness_of, waves_of
from ..._imaging.rays import closed_path, sample_rays
from ..._imaging.resize import shrink_quickly
from ..._imaging.votes import radius_steps
from .hough import hough_peaks

_SEARCH_SIDE = 176
_MIN_RADIUS = 5  # in pixels of the small copy
_MAX_RADIUS = 0.62  # of the shorter side: a tight crop may cut the embryo
_RADIUS_STEP = 1.15
_N_ANGLES = 48
_UNIT = np.ones(_N_ANGLES)
_EMBRYO_TEXTURE = 0.55  # cells have more texture than this, and the medium has less
_BLOB_TEXTURE = 0.75 * _EMBRYO_TEXTURE  # lower, so that a smooth cavity does not split the blob
# Texture counts within these limits, so that a cavity does not repel nor debris attract an outline.
_MAX_TEXTURE_LOSS, _MAX_TEXTURE_GAIN, _TEXTURE_WEIGHT = 0.2, 0.12, 0.36
# Another object has lines this clear or texture, over this share of the first one's area, and
# lies beyond the first one's halo, which is so many pixels wide.
_MIN_LINE, _MIN_OTHER_AREA, _HALO = 0.5, 0.2, 4
_STIFFNESS = 0.14
# A candidate's score falls with the texture around it, and with its departure from an oval.
_SURROUND_PENALTY, _ROUGHNESS_PENALTY = 0.3, 6
# Each cue is half of its greatest value at this multiple of the image's typical texture.
_FAINT_EDGE, _FAINT_LINE, _FAINT_TEXTURE = 0.6, 0.35, 0.3
# An image of plain medium has no typical texture, so its strong edges or rounding set the scale.
_MIN_TEXTURE_TO_EDGE, _MIN_TYPICAL_TEXTURE = 0.09, 0.1
_N_CIRCLES = 5
_TRACE_SCALES = np.geomspace(0.62, 1.5, 26, dtype=np.float32)
_INSIDE, _AROUND = np.sqrt(np.linspace(0.05, 0.85, 8)), np.linspace(1.25, 1.55, 4)
_PROBES = np.concatenate((_INSIDE, _AROUND), dtype=np.float32)
_DENOISE = cv2.getGaussianKernel(5, 0.7, cv2.CV_32F)
_WINDOW, _BLOB_WINDOW = gaussian_taps(9, 1.7), box_taps(9)
_SCHARR = np.array([3, 10, 3], np.float32) / 32
_BY_SCORE = attrgetter("score")
# The cues are maps of a small copy of the image, each between 0 and 1 in size. The first two are
# the gradient, averaged at doubled angles so that grain cancels. Texture is variation in every
# direction, which a rim or a scratch lacks.
_COS_2, _SIN_2, _TEXTURE = range(3)


class Candidate(NamedTuple):
    outline: Outline
    edge: float  # mean strength of the edge that the outline follows
    inside: float  # mean texture within it
    score: float


class Search:
    """The cues of one uint8 image, in which one embryo after another can be sought."""

    def __init__(self, image: np.ndarray) -> None:
        self._factor = _SEARCH_SIDE / math.sqrt(image.size)
        small = shrink_quickly(image, self._factor)
        smooth = cv2.sepFilter2D(small, cv2.CV_32F, _DENOISE, _DENOISE)
        smooth -= cv2.blur(smooth, (31, 31))  # vignetting would pass for a wide, round edge
        self._look_at(smooth)

    def _look_at(self, smooth: np.ndarray) -> None:
        self._smooth = smooth
        self._object_areas: dict[Outline, float] = {}
        self._dx, self._dy, self._cues, self._nearby = _find_cues(smooth.copy())

    def best(self) -> Candidate | None:
        """Return what looks most like the cells of an embryo, roughly outlined."""
        circles = _propose_circles(self._dx, self._dy, self._cues[_TEXTURE])
        guesses = [*circles, *_propose_blob(self._nearby)]
        if not guesses:
            return None
        traced = sorted(_trace(guesses, self._cues), key=_BY_SCORE)[-2:]
        guesses = [found.outline.recentred(_N_ANGLES).hull().smoothed(2) for found in traced]
        best = max(*traced, *_trace(guesses, self._cues), key=_BY_SCORE)
        return best._replace(outline=best.outline.resized(1 / self._factor))

    def without(self, outline: Outline) -> "Search":
        """Return a search that is blind to all within ``outline``."""
        hidden = outline.resized(self._factor).mask(self._smooth.shape).astype(np.float32)
        # Faded out, so as to leave no edge. The cues adapt to what is left, which may be fainter.
        hidden = cv2.blur(cv2.dilate(hidden, None), (3, 3))
        rest = copy(self)
        rest._look_at(self._smooth * (1 - hidden))
        return rest

    def has_texture_outside(self, known: Outline, radius: float) -> bool:
        """Tell whether a textured patch beside ``known`` could be cells of about ``radius``."""
        if not self.has_object_outside(known, radius):  # whose answer is needed later anyway
            return False
        return self._largest_area(self._nearby > _BLOB_TEXTURE, known) > self._min_area(radius)

    def has_object_outside(self, known: Outline, radius: float) -> bool:
        """Tell the same of what texture or a line encloses, for a cell may be smooth."""
        if known not in self._object_areas:
            is_line = magnitude(self._cues[_COS_2], self._cues[_SIN_2]) > _MIN_LINE
            is_object = is_line | (self._nearby > _BLOB_TEXTURE)
            self._object_areas[known] = self._largest_area(is_object, known)
        return self._object_areas[known] > self._min_area(radius)

    def _largest_area(self, mask: np.ndarray, known: Outline) -> float:
        grown = known.resized(self._factor)
        rest = grown.with_radii(grown.radii + _HALO).paint(mask.view(np.uint8), 0)
        found, _ = cv2.findContours(rest, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return max(map(cv2.contourArea, found), default=0)

    def _min_area(self, radius: float) -> float:
        return _MIN_OTHER_AREA * math.pi * (radius * self._factor) ** 2


@kernel
def _find_cues(smooth: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the gradient, its length saturating at 1; the stack of cues; and the texture nearby.

    ``smooth`` is overwritten.
    """
    height, width = smooth.shape
    dx, dy = filtered(smooth, _SCHARR, SLOPE, NO), filtered(smooth, SLOPE, _SCHARR, NO)
    cues = np.empty((3, height, width), np.float32)
    cos_2, sin_2, texture = cues[_COS_2], cues[_SIN_2], cues[_TEXTURE]
    for y in range(height):
        for x in range(width):
            u, v = dx[y, x], dy[y, x]
            cos_2[y, x], sin_2[y, x], smooth[y, x] = u * u - v * v, (u + u) * v, u * u + v * v
    a, b = filtered(cos_2, _WINDOW, _WINDOW, NO), filtered(sin_2, _WINDOW, _WINDOW, NO)
    squares, trace = smooth, filtered(smooth, _WINDOW, _WINDOW, NO)
    for y in range(height):
        for x in range(width):
            # The structure tensor's smaller eigenvalue, less what a curved edge leaks into it.
            spread = math.sqrt(a[y, x] * a[y, x] + b[y, x] * b[y, x])
            smaller = np.float32(0.48) * trace[y, x] - np.float32(0.51) * spread
            texture[y, x] = math.sqrt(max(smaller, np.float32(0)))

    typical = _typical_texture(texture, squares)
    faint_edge, faint_line = (
        np.float32(_FAINT_EDGE * typical),
        np.float32((_FAINT_LINE * typical) ** 2),
    )
    for y in range(height):
        for x in range(width):
            length = math.sqrt(squares[y, x]) + faint_edge
            dx[y, x], dy[y, x] = dx[y, x] / length, dy[y, x] / length
        for x in range(width):
            energy = trace[y, x] + faint_line
            cos_2[y, x], sin_2[y, x] = a[y, x] / energy, b[y, x] / energy
            texture[y, x] /= texture[y, x] + np.float32(_FAINT_TEXTURE * typical)

    return dx, dy, cues, filtered(texture, _BLOB_WINDOW, _BLOB_WINDOW, NO)


@kernel
def _typical_texture(texture: np.ndarray, squared_slope: np.ndarray) -> float:
    rows, columns = (texture.shape[0] + 1) // 2, (texture.shape[1] + 1) // 2
    some = np.empty((2, rows * columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            some[0, y * columns + x] = texture[2 * y, 2 * x]
            some[1, y * columns + x] = squared_slope[2 * y, 2 * x]
    strong_edge = math.sqrt(quantile(some[1], 0.995))
    typical = max(
        max(quantile(some[0], 0.97), _MIN_TEXTURE_TO_EDGE * strong_edge), _MIN_TYPICAL_TEXTURE
    )
    # In steps, so that a caption or a scale bar elsewhere in the frame rarely moves it at all.
    return 1.3 ** np.rint(math.log(typical) / math.log(1.3))


def _propose_circles(dx: np.ndarray, dy: np.ndarray, texture: np.ndarray) -> list[Outline]:
    """Return the circles with the most Hough votes and texture, at most one of each radius."""
    largest = _MAX_RADIUS * min(texture.shape)
    radii = radius_steps(_MIN_RADIUS, largest, _RADIUS_STEP)
    circles = hough_peaks(dx, dy, texture, radii, _N_CIRCLES)
    return [Outline(np.array([x, y]), radius * _UNIT) for x, y, radius in circles]


def _propose_blob(nearby: np.ndarray) -> list[Outline]:
    """Return the hull of the largest textured patch, for embryos too oval for a circle."""
    textured = (nearby > _BLOB_TEXTURE).view(np.uint8)
    found, _ = cv2.findContours(textured, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not found:
        return []
    # Specks are not worth measuring: n border pixels enclose less than n² / 6.
    min_area = cv2.contourArea(max(found, key=len))
    largest = max((patch for patch in found if len(patch) ** 2 > 6 * min_area), key=cv2.contourArea)
    if cv2.contourArea(largest) < np.pi * _MIN_RADIUS**2:
        return []
    middle = np.array(cv2.mean(largest)[:2])
    return [Outline.through(largest[:, 0], middle, _N_ANGLES).hull().smoothed(2)]


def _trace(guesses: list[Outline], cues: np.ndarray) -> list[Candidate]:
    """Near each guess, follow the edge that best encloses texture."""
    centres, radii = np.array([g.centre for g in guesses]), np.array([g.radii for g in guesses])
    rays = directions(_N_ANGLES), waves_of(_N_ANGLES, 2), _TRACE_SCALES, _PROBES
    measures = _follow_edges(cues, centres, radii, *rays).tolist()
    return [
        Candidate(guess.with_radii(moved), *measured)
        for guess, moved, measured in zip(guesses, radii, measures, strict=True)
    ]


@kernel
def _follow_edges(
    cues: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
    outward: np.ndarray,
    waves: np.ndarray,
    scales: np.ndarray,
    probes: np.ndarray,
) -> np.ndarray:
    """Move each row of ``radii`` onto its edge, and return the numbers of its ``Candidate``."""
    measures, n_rays = np.empty((len(centres), 3), np.float64), len(outward)
    for i in range(len(centres)):
        polar, _ = sample_rays(cues, centres[i], radii[i], outward, scales, 0.0, YES)
        edges, reward = _weigh_edges(polar, outward)
        path = closed_path(reward, _STIFFNESS, YES)
        texture = cues[_TEXTURE:]
        edge = squares = inside = around = n_around = 0.0
        for ray in range(n_rays):
            radii[i, ray] *= scales[path[ray]]
            edge += edges[ray, path[ray]] / n_rays
            squares += radii[i, ray] * radii[i, ray] / n_rays
        polar, in_frame = sample_rays(texture, centres[i], radii[i], outward, probes, 0.0, YES)
        for ray in range(n_rays):
            for k in range(len(probes)):
                if probes[k] < 1:
                    inside += polar[0, ray, k] / (n_rays * len(_INSIDE))
                elif in_frame[ray, k]:
                    around, n_around = around + polar[0, ray, k], n_around + 1
        size = (
            edge**4.0 * (inside - _SURROUND_PENALTY * around / (n_around + 1)) * math.sqrt(squares)
        )
        measures[i, 0], measures[i, 1] = edge, inside
        measures[i, 2] = size * math.exp(-_ROUGHNESS_PENALTY * roughness_of(radii[i], waves))
    return measures


@kernel
def _weigh_edges(polar: np.ndarray, outward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return along each ray, how strongly a line crosses it, and the reward for ending there."""
    size = polar.shape[1], polar.shape[2]
    edges, reward = np.empty(size, np.float32), np.empty(size, np.float32)
    for ray in range(len(outward)):
        cos, sin = outward[2 * ray % len(outward), 0], outward[2 * ray % len(outward), 1]
        enclosed = here = back_1 = back_2 = back_3 = 0.0
        for k in range(polar.shape[2]):
            # An edge with nothing just behind it is the well's.
            behind = max(max(here, back_1), max(back_2, back_3))
            here, back_1, back_2, back_3 = polar[_TEXTURE, ray, k], here, back_1, back_2
            backing = min(2 * max(here, behind), 1.0)
            crossing = polar[_COS_2, ray, k] * cos + polar[_SIN_2, ray, k] * sin
            edges[ray, k] = max(crossing, 0.0) * backing * backing
            enclosed += min(max(here - _EMBRYO_TEXTURE, -_MAX_TEXTURE_LOSS), _MAX_TEXTURE_GAIN)
            reward[ray, k] = edges[ray, k] + _TEXTURE_WEIGHT * enclosed
    return edges, reward
