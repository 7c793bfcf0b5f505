"""Finding how far each focal plane lies from the middle one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

import cv2
import numpy as np
from sklearn.utils import check_scalar

from .._imaging.stacks import as_native
from .._public import public
from .._validation import check_option
from ..exceptions import UnusableImageError
from .landmarks import Landmarks, find_landmarks, find_overlay, has_detail
from .subpixel import refine_shift

_ECC_MODELS = {"euclidean": cv2.MOTION_EUCLIDEAN, "affine": cv2.MOTION_AFFINE}
_ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-5)
_MIN_SIDE = 16
_MIN_CORRELATION = 0.2
# A match's score is its correlation times the root of the textured area, since a small area often
# correlates by chance. Real neighbouring planes score 39 or more, and planes 30 µm apart 15.
# Different embryos, real or simulated, reach 18, but seldom 14 near where they lie already.
_MIN_SCORE, _MIN_NEARBY_SCORE = 20, 14
_NEARBY = 0.05  # of the shorter side
# Enough in planes that are too small to reach those scores.
_SURE_CORRELATION = 0.8


@public("embryokit.fusion")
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
    """Return the indices below the middle plane and those above it, each nearest first."""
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
    step_limit = min(height, width) / 5 if max_step is None else max_step

    for matcher in _matchers(as_native(stack), motion):
        for side in outwards(n_planes):
            anchor = middle
            for plane in side:
                step = matcher.match(anchor, plane)
                allowed = step_limit * abs(plane - anchor)
                if step is not None and math.dist(step @ centre, centre) <= allowed:
                    warps[plane], failed[plane], anchor = step @ warps[anchor], False, plane
        if failed.sum() < n_planes - 1:
            break
    return Alignment(warps[:, :2], (warps @ centre - centre)[:, 1::-1], failed)


def check_planes_match(
    stack: np.ndarray, alignment: Alignment, motion: str = "translation"
) -> None:
    """Raise UnusableImageError if the planes that show anything do not show the same thing.

    A blank or very blurred plane matches nothing, and is no sign of a second embryo.
    """
    if not alignment.failed.any() or min(stack.shape[1:]) < _MIN_SIDE:
        return
    stack = as_native(stack)
    sharp = np.flatnonzero(has_detail(find_landmarks(stack, find_overlay(stack))))
    if not alignment.failed[sharp].any():
        return
    # They may have failed only because the middle plane is blurred, `max_step` is short, or the
    # planes are out of order. So any chain of matches will do.
    matchers = list(_matchers(stack[sharp], motion))
    linked = [len(sharp) // 2]
    apart = [plane for plane in range(len(sharp)) if plane not in linked]
    for anchor in linked:
        for plane in list(apart):
            if any(matcher.match(anchor, plane) is not None for matcher in matchers):
                apart.remove(plane)
                linked.append(plane)
    if apart:
        first, second = sorted(sharp[[apart[0], linked[0]]] + 1)
        raise UnusableImageError(
            f"planes do not match: planes {first} and {second} of {len(stack)} seem to show "
            "different embryos, or lie too far apart"
        )


def _matchers(stack: np.ndarray, motion: str) -> Iterator["_Matcher"]:
    """Yield the matchers to try, in order."""
    if len(stack) < 2 or min(stack.shape[1:]) < _MIN_SIDE:
        return
    if (overlay := find_overlay(stack)) is not None:
        landmarks = find_landmarks(stack, overlay)
        yield _Matcher(landmarks, motion)
        # Different embryos would now be matched by their text.
        if has_detail(landmarks).any():
            return
    # Planes that are all alike look like one overlay, and nothing is left without it.
    yield _Matcher(find_landmarks(stack, None), motion)


class _Matcher:
    """Match two planes by maximizing the correlation coefficient of their landmarks."""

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
        """Return the 3×3 warp from ``anchor`` to ``plane``, or None if they do not match."""
        norm = self.norms[anchor] * self.norms[plane]
        if not norm:
            return None
        cross = cv2.mulSpectrums(self.spectra[plane], self.spectra[anchor], 0, conjB=True)
        y, x, covariance = _find_peak(cv2.idft(cross, flags=cv2.DFT_SCALE))
        detail, texture, trust, factor = self.landmarks
        if self.motion == "translation":
            y, x = refine_shift(detail[anchor], detail[plane], trust[anchor], y, x)
        warp, correlation = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]), covariance / norm
        if self.motion != "translation":
            warp, correlation = self._run_ecc(anchor, plane, warp)
        area = texture[0].size * float(np.square(trust[[anchor, plane]]).mean())
        is_nearby = math.hypot(y, x) < _NEARBY * min(texture.shape[1:])
        by_chance = (_MIN_NEARBY_SCORE if is_nearby else _MIN_SCORE) / math.sqrt(area or 1)
        if not correlation >= max(_MIN_CORRELATION, min(by_chance, _SURE_CORRELATION)):
            return None
        warp[:2, 2] *= factor
        return warp

    def _run_ecc(self, anchor: int, plane: int, warp: np.ndarray) -> tuple[np.ndarray, float]:
        pair, model = self.landmarks.texture[[anchor, plane]], _ECC_MODELS[self.motion]
        try:
            correlation, warp[:2] = cv2.findTransformECC(
                *pair, warp[:2].astype(np.float32), model, _ECC_STOP, None, 1
            )
        except cv2.error:
            correlation = 0
        return warp, correlation


def _find_peak(surface: np.ndarray) -> tuple[float, float, float]:
    """Return the subpixel position (y, x) and the height of a cross-correlation's peak."""
    _, peak, _, (x, y) = cv2.minMaxLoc(surface)
    place, height = [], peak
    for index, line in ((y, surface[:, x]), (x, surface[y])):
        before, after = line.item(index - 1), line.item(index + 1 - len(line))
        curvature = 2 * peak - before - after
        offset = (after - before) / (2 * curvature) if curvature else 0
        place.append((index + len(line) // 2) % len(line) - len(line) // 2 + offset)
        height += curvature * offset**2 / 2
    return place[0], place[1], height
