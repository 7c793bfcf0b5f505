"""Where the embryo is: Hough proposes round things, and texture tells it from the well."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import cv2
import numba
import numpy as np

from ._contrast import magnitude, quantile
from ._hough import hough_peaks
from ._polar import Outline, best_closed_path, directions
from ._resize import shrink_quickly

_SEARCH_SIDE = 176
_SMALLEST_RADIUS = 5
_RADIUS_STEP = 1.15
_N_ANGLES = 48
_EMBRYO_TEXTURE = 0.55
_N_CIRCLES = 5
_TRACE_SCALES = np.geomspace(0.62, 1.5, 26, dtype=np.float32)
_INSIDE = np.sqrt(np.linspace(0.05, 0.85, 8, dtype=np.float32))
_AROUND = np.linspace(1.25, 1.55, 4, dtype=np.float32)
_BY_SCORE = attrgetter("score")


@dataclass(frozen=True)
class _Cues:
    """Maps of a small copy of the image, each between 0 and 1 in size."""

    edges: tuple[np.ndarray, np.ndarray]  # the gradient, its length saturating at 1
    lines: tuple[np.ndarray, np.ndarray]  # as edges, averaged at doubled angles so grain cancels
    texture: np.ndarray  # variation in every direction, which a rim or a scratch lacks


@dataclass(frozen=True)
class Candidate:
    outline: Outline
    edge: float  # mean strength of the edge that the outline follows
    inside: float  # mean texture within it
    around: float  # and in a ring outside it

    @cached_property
    def score(self) -> float:
        size = self.edge**4 * (self.inside - 0.3 * self.around) * self.outline.radius
        return size * np.exp(-6 * self.outline.roughness)


def locate_embryo(image: np.ndarray) -> Candidate | None:
    """What in a uint8 image looks most like the cells of an embryo, roughly outlined."""
    factor = _SEARCH_SIDE / np.sqrt(image.size)
    cues = _find_cues(shrink_quickly(image, factor))
    guesses = [*_propose_circles(cues), *_propose_blob(cues)]
    if not guesses:
        return None
    traced = sorted((_trace(guess, cues) for guess in guesses), key=_BY_SCORE)[-2:]
    retraced = (
        _trace(found.outline.recentred(_N_ANGLES).hull().smoothed(2), cues) for found in traced
    )
    best = max(*traced, *retraced, key=_BY_SCORE)
    return replace(best, outline=best.outline.resized(1 / factor))


def _find_cues(small: np.ndarray) -> _Cues:
    smooth = cv2.GaussianBlur(small.astype(np.float32), (5, 5), 0.7)
    smooth -= cv2.blur(smooth, (31, 31))  # vignetting would pass for a wide, round edge
    dx = cv2.Scharr(smooth, -1, 1, 0, scale=1 / 32)
    dy = cv2.Scharr(smooth, -1, 0, 1, scale=1 / 32)
    xx, yy, xy = (cv2.GaussianBlur(m, (9, 9), 1.7) for m in (dx * dx, dy * dy, dx * dy))
    trace, spread = xx + yy, magnitude(xx - yy, 2 * xy)
    # The structure tensor's smaller eigenvalue, less what a clean curved edge leaks into it.
    texture = np.sqrt(np.maximum(0.48 * trace - 0.51 * spread, 0))
    length = magnitude(dx, dy)
    strong_edge = quantile(length[::2, ::2], 0.995)
    typical = max(quantile(texture[::2, ::2], 0.97), 0.09 * strong_edge, 0.1)
    # In steps, so that a caption or a scale bar elsewhere in the frame rarely moves it at all.
    typical = 1.3 ** round(math.log(typical, 1.3))
    length += 0.6 * typical
    trace += (0.35 * typical) ** 2
    return _Cues(
        edges=(dx / length, dy / length),
        lines=((xx - yy) / trace, 2 * xy / trace),
        texture=texture / (texture + 0.3 * typical),
    )


def _propose_circles(cues: _Cues) -> list[Outline]:
    """The circles with the most Hough votes and texture, at most one of each radius."""
    largest = 0.62 * min(cues.texture.shape)
    radii = np.exp(np.arange(np.log(_SMALLEST_RADIUS), np.log(largest), np.log(_RADIUS_STEP)))
    circles = hough_peaks(*cues.edges, cues.texture, radii, _N_CIRCLES)
    return [Outline(np.array([x, y]), np.full(_N_ANGLES, radius)) for x, y, radius in circles]


def _propose_blob(cues: _Cues) -> list[Outline]:
    """The hull of the largest textured patch, for embryos too oval for a circle."""
    textured = cv2.blur(cues.texture, (9, 9)) > 0.75 * _EMBRYO_TEXTURE
    patches, _ = cv2.findContours(textured.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    largest = max(patches, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < np.pi * _SMALLEST_RADIUS**2:
        return []
    border = largest[:, 0]
    return [Outline.through(border, border.mean(axis=0), _N_ANGLES).hull().smoothed(2)]


def _trace(guess: Outline, cues: _Cues) -> Candidate:
    """Follow the edge near ``guess`` that best encloses texture."""
    maps = (guess.unroll(cue, _TRACE_SCALES, outside=0) for cue in (*cues.lines, cues.texture))
    edges, reward = _weigh_edges(*maps, directions(_N_ANGLES))
    path = best_closed_path(reward, stiffness=0.14, reach=2)
    outline = guess.with_radii(guess.radii * _TRACE_SCALES[path])
    inside = outline.unroll(cues.texture, _INSIDE, outside=0)
    around = outline.unroll(cues.texture, _AROUND, outside=-1)
    around = around[around >= 0]
    return Candidate(
        outline,
        edge=float(edges[np.arange(_N_ANGLES), path].sum() / _N_ANGLES),
        inside=float(inside.sum() / inside.size),
        around=float(around.sum() / (len(around) + 1)),
    )


@numba.njit(cache=True, nogil=True)
def _weigh_edges(
    level: np.ndarray, slanted: np.ndarray, texture: np.ndarray, outward: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Along each ray: how strongly a line crosses it, and the reward for ending there."""
    edges, reward = np.empty_like(texture), np.empty_like(texture)
    for ray in range(len(texture)):
        cos, sin = outward[2 * ray % len(outward)]
        enclosed = 0.0
        for k in range(texture.shape[1]):
            # An edge with nothing just behind it is the well's.
            behind = 0.0
            for nearer in range(max(k - 4, 0), k + 1):
                behind = max(behind, texture[ray, nearer])
            crossing = max(level[ray, k] * cos + slanted[ray, k] * sin, 0)
            edges[ray, k] = crossing * min(behind / 0.5, 1) ** 2
            # Clipped, so that a smooth cavity does not repel the outline nor debris attract it.
            enclosed += min(max(texture[ray, k] - _EMBRYO_TEXTURE, -0.2), 0.12)
            reward[ray, k] = edges[ray, k] + 0.36 * enclosed
    return edges, reward
