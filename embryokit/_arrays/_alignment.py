"""Finding how far each focal plane lies from the middle one."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

import cv2
import numba
import numpy as np
from scipy import fft
from sklearn.utils import check_scalar

from .._validation import check_option
from ._landmarks import find_landmarks, find_overlay
from ._stacks import as_native

_ECC_MODELS = {"euclidean": cv2.MOTION_EUCLIDEAN, "affine": cv2.MOTION_AFFINE}
_ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-5)
_SMALLEST_SIDE = 16
_LEAST_CORRELATION = 0.2
_NEWTON_STEPS = 3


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
                if step is not None and np.linalg.norm(step @ centre - centre) <= allowed:
                    warps[plane], failed[plane], anchor = step @ warps[anchor], False, plane
        if failed.sum() < n_planes - 1:
            break
    return Alignment(warps[:, :2], (warps @ centre - centre)[:, 1::-1], failed)


def _matchers(stack: np.ndarray, motion: str) -> Iterator["_Matcher"]:
    """The ways to match planes, the best first."""
    if len(stack) < 2 or min(stack.shape[1:]) < _SMALLEST_SIDE:
        return
    overlay = find_overlay(stack)
    if cv2.countNonZero(overlay):
        yield _Matcher(*find_landmarks(stack, overlay), motion)
    # Planes that are all alike look like one overlay, and nothing is left without it.
    yield _Matcher(*find_landmarks(stack, None), motion)


class _Matcher:
    """Maximises the correlation coefficient between the landmarks of two planes."""

    def __init__(self, planes: np.ndarray, factor: int, motion: str) -> None:
        self.planes, self.factor, self.motion = planes, factor, motion
        self.norms = [cv2.norm(plane) for plane in self.planes]
        self.shape = [fft.next_fast_len(n, real=True) for n in self.planes.shape[1:]]
        self.spectra = fft.rfft2(self.planes, self.shape)

    def match(self, anchor: int, plane: int) -> np.ndarray | None:
        """The 3×3 warp from ``anchor`` to ``plane`` at full size, or None if they do not match."""
        norm = self.norms[anchor] * self.norms[plane]
        if not norm:
            return None
        warp, covariance = self._translate(self.spectra[plane] * self.spectra[anchor].conj())
        correlation = covariance / norm
        if self.motion != "translation":
            warp, correlation = self._refine(anchor, plane, warp)
        by_chance = 12 / np.sqrt(self.planes[0].size)
        if not correlation >= max(_LEAST_CORRELATION, min(by_chance, 0.8)):
            return None
        warp[:2, 2] *= self.factor
        return warp

    def _translate(self, cross_spectrum: np.ndarray) -> tuple[np.ndarray, float]:
        """The warp to the highest peak of the cross-correlation, and the peak's height."""
        rows, columns = self.shape
        x, y = cv2.minMaxLoc(fft.irfft(fft.ifft(cross_spectrum, axis=0), columns))[3]
        y, x = (y + rows // 2) % rows - rows // 2, (x + columns // 2) % columns - columns // 2
        y, x, height = _climb(cross_spectrum, columns, float(y), float(x))
        return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]]), height / (rows * columns)

    def _refine(self, anchor: int, plane: int, warp: np.ndarray) -> tuple[np.ndarray, float]:
        pair, model = self.planes[[anchor, plane]], _ECC_MODELS[self.motion]
        try:
            correlation, warp[:2] = cv2.findTransformECC(
                *pair, warp[:2].astype(np.float32), model, _ECC_STOP, None, 1
            )
        except cv2.error:
            correlation = 0
        return warp, correlation


@numba.njit(cache=True, nogil=True, fastmath=True)
def _climb(spectrum: np.ndarray, columns: int, y: float, x: float) -> tuple[float, float, float]:
    """Newton's method on the surface that a half spectrum describes, which is exact between pixels.

    Returns the summit and its height, which is 0 if the surface is no peak there.
    """
    rows, n_waves = spectrum.shape
    phases = np.empty(n_waves, np.complex128)
    for _ in range(_NEWTON_STEPS):
        for column in range(n_waves):
            # Each column but the first stands for its mirror image too.
            phases[column] = min(column + 1, 2) * np.exp(2j * np.pi * column / columns * x)
        height = dx = dy = dxx = dxy = dyy = 0.0
        for row in range(rows):
            level = slope = bend = 0j
            for column in range(n_waves):
                term, u = spectrum[row, column] * phases[column], 2 * np.pi / columns * column
                level, slope, bend = level + term, slope + u * term, bend + u * u * term
            v = 2 * np.pi / rows * (row if 2 * row < rows else row - rows)
            turn = np.exp(1j * v * y)
            level, slope, bend = level * turn, slope * turn, bend * turn
            height, dx, dy = height + level.real, dx - slope.imag, dy - v * level.imag
            dxx, dxy, dyy = dxx - bend.real, dxy - v * slope.real, dyy - v * v * level.real
        determinant = dxx * dyy - dxy * dxy
        if dxx >= 0 or determinant <= 0:
            return y, x, 0.0
        x += min(max((dxy * dy - dyy * dx) / determinant, -0.5), 0.5)
        y += min(max((dxy * dx - dxx * dy) / determinant, -0.5), 0.5)
    return y, x, height
