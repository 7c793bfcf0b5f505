"""Telling which images are copies of one another, even resized, mirrored or turned."""

from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from ..._detection.embryo.outline import TracedEmbryo
from ..._imaging.polar import directions
from ..._imaging.resize import resize
from ..._jobs import map_in_threads

_FRAME_SIDE = 64
_FRAME_TOLERANCE = 0.04  # of the range of greys, which saving again as JPEG stays within
_SIDE = 96
_MIDDLE = (_SIDE - 1) / 2
_REACH = 1.15  # of a thumbnail, in radii
_ZONA_RATIO = 1.12  # the usual radius of the zona, over that of the cells
_RADIUS = _SIDE / 2 / _REACH
_RINGS = np.linspace(0.15, 0.85, 12) * _RADIUS
_N_ANGLES = 96
_N_HARMONICS = 12
_N_PROPOSED = 24
_N_VERIFIED = 4
# The correlations that a copy must reach, as set on the images of benchmarks/validation.py: of
# rings at the best turn, after the first steps of alignment, and of fine detail once aligned.
_MIN_RING_MATCH, _MIN_EARLY_MATCH, _MIN_FINE_MATCH = 0.4, 0.5, 0.8
_N_EARLY_STEPS, _N_LATER_STEPS = 3, 12
_INSIDE = np.hypot(*(np.indices((_SIDE, _SIDE)) - _MIDDLE)) < 0.7 * _RADIUS
_MASK = _INSIDE.view(np.uint8)
_MARGIN = 16
_CORE = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]  # a little more than the inside


def frame_thumbnail(image: np.ndarray) -> np.ndarray:
    """Return the whole of a uint8 image, at a standard size."""
    return cv2.resize(image, (_FRAME_SIDE, _FRAME_SIDE), interpolation=cv2.INTER_AREA)


def embryo_thumbnail(embryo: TracedEmbryo) -> np.ndarray:
    """Return the embryo at a standard size, as uint8."""
    # By the cells, which are traced more alike in two copies than a faint zona is.
    side = round(2 * _REACH * _ZONA_RATIO * embryo.cells.radius)
    centre = tuple(embryo.cells.recentred(_N_ANGLES).centre.tolist())
    square = cv2.getRectSubPix(cv2.convertScaleAbs(embryo.patch), (side, side), centre)
    return resize(square, _SIDE, _SIDE)


def number_copies(
    n_images: int, frames: dict[int, np.ndarray], embryos: dict[int, np.ndarray], n_jobs: int | None
) -> np.ndarray:
    """Number the images by their thumbnails, so that only copies share a number."""
    pairs = [(one, one) for one in range(n_images)]
    for thumbnails, matcher in ((frames, _frame_matcher), (embryos, _embryo_matcher)):
        if len(thumbnails) > 1:
            positions = sorted(thumbnails)
            copies_of = matcher([thumbnails[position] for position in positions])
            found = map_in_threads(copies_of, range(len(positions)), n_jobs)
            for position, copies in zip(positions, found, strict=True):
                pairs += [(position, positions[copy]) for copy in copies]
    return connected_sets(*np.transpose(pairs))


def connected_sets(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the connected sets of the graph with these edges."""
    size = max(first.max(), second.max()) + 1
    edges = coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return connected_components(edges, directed=False)[1]


def _frame_matcher(frames: list[np.ndarray]) -> Callable[[int], np.ndarray]:
    """Return a function that gives the indices of the frames identical to a frame.

    The largest difference decides, so that two embryos in the same well are no pair.
    """
    # The mean over the symmetries repeats itself, so a quarter of it tells all.
    quarter = np.s_[:, : _FRAME_SIDE // 2 : 3, : _FRAME_SIDE // 2 : 3]
    proposed = _neighbours([_symmetries(f)[quarter].mean(axis=0) for f in frames], _N_VERIFIED)

    def copies_of(one: int) -> np.ndarray:
        others = np.array([[frames[other]] for other in proposed[one]], np.int16)
        largest = np.abs(_symmetries(frames[one]) - others).max(axis=(2, 3)).min(axis=1)
        return proposed[one][largest <= _FRAME_TOLERANCE * np.ptp(frames[one])]

    return copies_of


def _embryo_matcher(embryos: list[np.ndarray]) -> Callable[[int], np.ndarray]:
    """Return a function that gives the indices of the embryos with an embryo's fine detail."""
    spectra = np.array([_ring_spectra(embryo) for embryo in embryos])
    proposed = _neighbours(np.sqrt(np.abs(spectra[..., :_N_HARMONICS])), _N_PROPOSED)

    def copies_of(one: int) -> np.ndarray:
        others = spectra[proposed[one]]
        matches = np.fft.irfft((spectra[one] * np.stack([others.conj(), others], 1)).sum(axis=2))
        best = matches.max(axis=(1, 2))
        ranks = np.argsort(-best)[: min(_N_VERIFIED, (best > _MIN_RING_MATCH).sum())]
        poses = [
            (embryos[proposed[one, r]], *divmod(matches[r].argmax(), _N_ANGLES)) for r in ranks
        ]
        return proposed[one, ranks[_fine_matches(embryos[one], poses) > _MIN_FINE_MATCH]]

    return copies_of


def _neighbours(invariants: Any, count: int) -> np.ndarray:
    search = NearestNeighbors(n_neighbors=min(count, len(invariants) - 1))
    rows = np.asarray(invariants, np.float32).reshape(len(invariants), -1)
    return search.fit(rows).kneighbors(return_distance=False)


def _symmetries(square: np.ndarray) -> np.ndarray:
    flips = product((square, square.T), (1, -1), (1, -1))
    return np.array([side[::down, ::across] for side, down, across in flips])


def _band_pass(picture: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    pixels = picture.astype(np.float32)
    return cv2.GaussianBlur(pixels, (0, 0), fine) - cv2.GaussianBlur(pixels, (0, 0), coarse)


def _ring_spectra(picture: np.ndarray) -> np.ndarray:
    x, y = (_MIDDLE + directions(_N_ANGLES).T[:, None] * _RINGS[:, None]).astype(np.float32)
    rings = cv2.remap(_band_pass(picture, 2, 6), x, y, cv2.INTER_LINEAR)
    rings -= rings.mean(axis=1, keepdims=True)
    rings /= np.linalg.norm(rings, axis=1, keepdims=True) * len(rings) ** 0.5 + 1e-3
    return np.fft.rfft(rings)


def _fine_matches(one: np.ndarray, poses: list[tuple[np.ndarray, int, int]]) -> np.ndarray:
    """Align each (picture, mirrored, turn) with ``one``, and correlate their fine detail."""
    scores = np.zeros(len(poses))
    if not poses:
        return scores
    template = _band_pass(one, 1.5, 5)[_CORE]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for number, (other, mirrored, turn) in enumerate(poses):
        other = other[::-1] if mirrored else other
        warp = cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), 360 * turn / _N_ANGLES, 1).astype("f")
        warp[:, 2] += warp[:, :2].sum(axis=1) * _MARGIN
        # An error is OpenCV's way of saying that they do not converge.
        with suppress(cv2.error):
            blurred = _band_pass(other, 1.5, 5)
            match, warp = _align(template, blurred, warp, _N_EARLY_STEPS)
            if match < _MIN_EARLY_MATCH:
                continue
            _, warp = _align(template, blurred, warp, _N_LATER_STEPS)
            laid = cv2.warpAffine(_band_pass(other, 0.8, 1.6), warp, template.shape, flags=flags)
            detail = _normalize_detail(_band_pass(one, 0.8, 1.6)[_INSIDE])
            scores[number] = detail @ _normalize_detail(laid[_INSIDE[_CORE]])
    return scores


def _align(
    template: np.ndarray, picture: np.ndarray, warp: np.ndarray, n_steps: int
) -> tuple[float, np.ndarray]:
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, n_steps, 1e-3)
    return cv2.findTransformECC(template, picture, warp, cv2.MOTION_AFFINE, stop, _MASK, 1)


def _normalize_detail(detail: np.ndarray) -> np.ndarray:
    """Scale to a unit vector, with strong edges damped, since any two cells share those."""
    typical = np.sort(np.abs(detail))[len(detail) // 2]
    clipped = np.tanh(detail / (2 * typical + 0.02))
    return clipped / (np.linalg.norm(clipped) + 1e-6)
