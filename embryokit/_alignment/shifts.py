"""Finding how far each focal plane lies from the middle one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

import cv2
import numpy as np
from sklearn.utils import check_scalar

from .._imaging.stacks import as_native
from .._validation import check_option
from .landmarks import Landmarks, find_landmarks, find_overlay
from .subpixel import polish_shift

_ECC_MODELS = {"euclidean": cv2.MOTION_EUCLIDEAN, "affine": cv2.MOTION_AFFINE}
_ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-5)
_SMALLEST_SIDE = 16
_MIN_CORRELATION = 0.2


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where the planes of a stack lie, relative to the middle one.

    Attributes
    ----------
    warps : ndarray of shape (planes, 2, 3)
        Each takes a point (x, y, 1) of the middle plane to the same point of its own plane.
    shifts : ndarray of shape (planes, 2)
        How far down and right each plane lies, in pixels at the centre of the image.
    failed : bool ndarray of shape (planes,)
        The planes that matched no neighbour. They stay where they are.
    """

    __module__ = "embryokit.fusion"

    warps: np.ndarray
    shifts: np.ndarray
    failed: np.ndarray


def check_alignment_params(motion: str, max_step: float | None = None) -> None:
    check_option(motion, "motion", ("translation", *_ECC_MODELS))
    if max_step is not None:
        check_scalar(max_step, "max_step", Real, min_val=0, include_boundaries="neither")


def outwards(n_planes: int) -> tuple[range, range]:
    """The planes below the middle one and those above it, each nearest first."""
    return range(n_planes // 2 - 1, -1, -1), range(n_planes // 2 + 1, n_planes)


def find_alignment(
    stack: np.ndarray, motion: str = "translation", max_step: float | None = None
) -> Alignment:
    """Match each plane to its neighbour, which looks most like it, from the middle outwards."""
    n_planes, height, width = stack.shape
    middle = n_planes // 2
    warps = np.tile(np.eye(3), (n_planes, 1, 1))
    failed = np.arange(n_planes) != middle
    centre = np.array([(width - 1) / 2, (height - 1) / 2, 1])
    longest = min(height, width) / 5 if max_step is None else max_step

    for matcher in _matchers(as_native(stack), motion):
        for side in outwards(n_planes):
            anchor = middle
            for plane in side:
                step = matcher.match(anchor, plane)
                allowed = longest * abs(plane - anchor)
                if step is not None and math.dist(step @ centre, centre) <= allowed:
                    warps[plane], failed[plane], anchor = step @ warps[anchor], False, plane
        if failed.sum() < n_planes - 1:
            break
    return Alignment(warps[:, :2], (warps @ centre - centre)[:, 1::-1], failed)


def _matchers(stack: np.ndarray, motion: str) -> Iterator["_Matcher"]:
    """The ways to match planes, the best first."""
    if len(stack) < 2 or min(stack.shape[1:]) < _SMALLEST_SIDE:
        return
    if (overlay := find_overlay(stack)) is not None:
        yield _Matcher(find_landmarks(stack, overlay), motion)
    # Planes that are all alike look like one overlay, and nothing is left without it.
    yield _Matcher(find_landmarks(stack, None), motion)


class _Matcher:
    """Maximises the correlation coefficient between the landmarks of two planes."""

    def __init__(self, landmarks: Landmarks, motion: str) -> None:
        self.landmarks, self.motion = landmarks, motion
        n_planes, height, width = landmarks.texture.shape
        # Transforms are fastest with many factors of 2.
        sides = (16 * cv2.getOptimalDFTSize(math.ceil(side / 16)) for side in (height, width))
        padded = np.zeros((n_planes, *sides), np.float32)
        padded[:, :height, :width] = landmarks.texture
        self.norms = [cv2.norm(plane) for plane in padded]
        self.spectra = [cv2.dft(plane, plane) for plane in padded]

    def match(self, anchor: int, plane: int) -> np.ndarray | None:
        """The 3×3 warp from ``anchor`` to ``plane`` at full size, or None if they do not match."""
        norm = self.norms[anchor] * self.norms[plane]
        if not norm:
            return None
        cross = cv2.mulSpectrums(self.spectra[plane], self.spectra[anchor], 0, conjB=True)
        y, x, covariance = _summit(cv2.idft(cross, flags=cv2.DFT_SCALE))
        detail, texture, trust, factor = self.landmarks
        if self.motion == "translation":
            y, x = polish_shift(detail[anchor], detail[plane], trust[anchor], y, x)
        warp, correlation = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]), covariance / norm
        if self.motion != "translation":
            warp, correlation = self._refine(anchor, plane, warp)
        by_chance = 12 / math.sqrt(texture[0].size)
        if not correlation >= max(_MIN_CORRELATION, min(by_chance, 0.8)):
            return None
        warp[:2, 2] *= factor
        return warp

    def _refine(self, anchor: int, plane: int, warp: np.ndarray) -> tuple[np.ndarray, float]:
        pair, model = self.landmarks.texture[[anchor, plane]], _ECC_MODELS[self.motion]
        try:
            correlation, warp[:2] = cv2.findTransformECC(
                *pair, warp[:2].astype(np.float32), model, _ECC_STOP, None, 1
            )
        except cv2.error:
            correlation = 0
        return warp, correlation


def _summit(surface: np.ndarray) -> tuple[float, float, float]:
    """The place (y, x) and the height of the peak of a cross-correlation, between pixels."""
    _, peak, _, (x, y) = cv2.minMaxLoc(surface)
    place, height = [], peak
    for index, line in ((y, surface[:, x]), (x, surface[y])):
        before, after = line.item(index - 1), line.item(index + 1 - len(line))
        bend = 2 * peak - before - after
        offset = (after - before) / (2 * bend) if bend else 0
        place.append((index + len(line) // 2) % len(line) - len(line) // 2 + offset)
        height += bend * offset**2 / 2
    return place[0], place[1], height
