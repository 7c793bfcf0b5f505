"""Finding how far each focal plane lies from the middle one."""

from dataclasses import dataclass
from numbers import Real

import cv2
import numpy as np
from scipy import fft
from sklearn.utils import check_scalar

from .._validation import check_option
from ._landmarks import find_landmarks
from ._stacks import as_native

_ECC_MODELS = {"euclidean": cv2.MOTION_EUCLIDEAN, "affine": cv2.MOTION_AFFINE}
_ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-5)
_WORKING_SIDE = 200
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

    if n_planes > 1 and min(height, width) >= _SMALLEST_SIDE:
        matcher = _Matcher(stack, motion)
        for side in outwards(n_planes):
            anchor = middle
            for plane in side:
                step = matcher.match(anchor, plane)
                allowed = longest * abs(plane - anchor)
                if step is not None and np.linalg.norm(step @ centre - centre) <= allowed:
                    warps[plane], failed[plane], anchor = step @ warps[anchor], False, plane
    return Alignment(warps[:, :2], (warps @ centre - centre)[:, 1::-1], failed)


class _Matcher:
    """Maximises the correlation coefficient between the landmarks of two planes."""

    def __init__(self, stack: np.ndarray, motion: str) -> None:
        self.motion = motion
        self.planes, self.factor = find_landmarks(as_native(stack), _WORKING_SIDE)
        self.norms = [cv2.norm(plane) for plane in self.planes]
        self.shape = [fft.next_fast_len(n, real=True) for n in self.planes.shape[1:]]
        self.spectra = fft.rfft2(self.planes, self.shape)
        self.down = 2j * np.pi * fft.fftfreq(self.shape[0])
        self.across = 2j * np.pi * fft.rfftfreq(self.shape[1])
        self.down_powers, self.across_powers = (
            np.vander(waves, 3, increasing=True).T for waves in (self.down, self.across)
        )
        # The half spectrum stands for its mirror image too.
        self.across_powers[:, 1:] *= 2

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
        """The highest peak of the cross-correlation, climbed between pixels by Newton's method."""
        rows, columns = self.shape
        _, covariance, _, (x, y) = cv2.minMaxLoc(fft.irfft2(cross_spectrum, self.shape))
        y, x = (y + rows // 2) % rows - rows // 2, (x + columns // 2) % columns - columns // 2
        for _ in range(_NEWTON_STEPS):
            down = (self.down_powers * np.exp(self.down * y)).astype(np.complex64)
            across = (self.across_powers * np.exp(self.across * x)).astype(np.complex64)
            derivatives = (down @ cross_spectrum @ across.T).real.tolist()
            (height, dx, dxx), (dy, dxy, _), (dyy, _, _) = derivatives
            determinant = dxx * dyy - dxy * dxy
            if dxx >= 0 or determinant <= 0:
                covariance = 0
                break
            covariance = height / (rows * columns)
            x += min(max((dxy * dy - dyy * dx) / determinant, -0.5), 0.5)
            y += min(max((dxy * dx - dxx * dy) / determinant, -0.5), 0.5)
        return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]]), covariance

    def _refine(self, anchor: int, plane: int, warp: np.ndarray) -> tuple[np.ndarray, float]:
        pair, model = self.planes[[anchor, plane]], _ECC_MODELS[self.motion]
        try:
            correlation, warp[:2] = cv2.findTransformECC(
                *pair, warp[:2].astype(np.float32), model, _ECC_STOP, None, 1
            )
        except cv2.error:
            correlation = 0
        return warp, correlation
