"""Telling which images are copies of one another, even resized, mirrored or turned."""

from collections.abc import Iterable

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from .._arrays._polar import Outline, directions
from .._arrays._resize import resize

_FRAME_SIDE = 64
_FRAME_TOLERANCE = 0.04  # of the range of greys
_SIDE = 96
_MIDDLE = (_SIDE - 1) / 2
_REACH = 1.15  # of a thumbnail, in radii
_RADIUS = _SIDE / 2 / _REACH
_RINGS = np.linspace(0.15, 0.85, 12) * _RADIUS
_N_ANGLES = 96
_N_HARMONICS = 12
_N_PROPOSED = 24
_N_VERIFIED = 4
_ROUGH_MATCH = 0.4
_FINE_MATCH = 0.8
_INSIDE = np.hypot(*(np.indices((_SIDE, _SIDE)) - _MIDDLE)) < 0.7 * _RADIUS


def frame_thumbnail(image: np.ndarray) -> np.ndarray:
    """The whole of a uint8 image, at a standard size."""
    return cv2.resize(image, (_FRAME_SIDE, _FRAME_SIDE), interpolation=cv2.INTER_AREA)


def embryo_thumbnail(image: np.ndarray, outline: Outline) -> np.ndarray:
    """The embryo in a uint8 image, at a standard size."""
    side = round(2 * _REACH * outline.radius)
    centre = tuple(outline.recentred(_N_ANGLES).centre.tolist())
    return resize(cv2.getRectSubPix(image, (side, side), centre), _SIDE, _SIDE)


def number_copies(
    n_images: int, frames: dict[int, np.ndarray], embryos: dict[int, np.ndarray]
) -> np.ndarray:
    """Give each image a number that it shares with its copies alone, from thumbnails."""
    pairs = [(one, one) for one in range(n_images)]
    for thumbnails, match in ((frames, _equal_frames), (embryos, _equal_embryos)):
        if len(thumbnails) > 1:
            positions = list(thumbnails)
            found = match(np.array(list(thumbnails.values())))
            pairs += [(positions[one], positions[other]) for one, other in found]
    return linked(*np.transpose(pairs))


def linked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the connected sets of the graph with these edges."""
    size = max(first.max(), second.max()) + 1
    edges = coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return connected_components(edges, directed=False)[1]


def _equal_frames(frames: np.ndarray) -> Iterable[tuple[int, int]]:
    """Pairs that differ nowhere, so that two embryos in one well are no pair."""
    invariants = np.array([_symmetries(frame)[:, ::3, ::3].mean(axis=0) for frame in frames])
    for one, others in enumerate(_neighbours(invariants, _N_VERIFIED)):
        differences = _symmetries(frames[one]).astype(np.int16) - frames[others, None]
        largest = np.abs(differences).max(axis=(2, 3)).min(axis=1)
        yield from ((one, o) for o in others[largest <= _FRAME_TOLERANCE * np.ptp(frames[one])])


def _equal_embryos(embryos: np.ndarray) -> Iterable[tuple[int, int]]:
    """Pairs whose fine detail matches once aligned, which that of look-alikes does not."""
    spectra = np.array([_ring_spectra(embryo) for embryo in embryos])
    invariants = np.sqrt(np.abs(spectra[..., :_N_HARMONICS]))
    matched: set[tuple[int, int]] = set()
    for one, others in enumerate(_neighbours(invariants, _N_PROPOSED)):
        both_ways = np.stack([spectra[others].conj(), spectra[others]], axis=1)
        matches = np.fft.irfft((spectra[one] * both_ways).sum(axis=2))
        best = matches.max(axis=(1, 2))
        for rank in np.argsort(-best)[: min(_N_VERIFIED, (best > _ROUGH_MATCH).sum())]:
            mirrored, turn = divmod(matches[rank].argmax(), _N_ANGLES)
            other = others[rank]
            if (other, one) not in matched and (
                _fine_match(embryos[one], embryos[other], mirrored, turn) > _FINE_MATCH
            ):
                matched.add((one, other))
    return matched


def _neighbours(invariants: np.ndarray, count: int) -> np.ndarray:
    search = NearestNeighbors(n_neighbors=min(count, len(invariants) - 1))
    return search.fit(invariants.reshape(len(invariants), -1)).kneighbors(return_distance=False)


def _symmetries(square: np.ndarray) -> np.ndarray:
    return np.array([np.rot90(side, turns) for side in (square, square.T) for turns in range(4)])


def _band(picture: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    pixels = picture.astype(np.float32)
    return cv2.GaussianBlur(pixels, (0, 0), fine) - cv2.GaussianBlur(pixels, (0, 0), coarse)


def _ring_spectra(picture: np.ndarray) -> np.ndarray:
    x, y = (_MIDDLE + directions(_N_ANGLES).T[:, None] * _RINGS[:, None]).astype(np.float32)
    rings = cv2.remap(_band(picture, 2, 6), x, y, cv2.INTER_LINEAR)
    rings -= rings.mean(axis=1, keepdims=True)
    rings /= np.linalg.norm(rings, axis=1, keepdims=True) * len(rings) ** 0.5 + 1e-3
    return np.fft.rfft(rings)


def _fine_match(one: np.ndarray, other: np.ndarray, mirrored: int, turn: int) -> float:
    """The correlation of fine detail, once ``other`` is laid over ``one``."""
    other = other[::-1] if mirrored else other
    warp = cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), 360 * turn / _N_ANGLES, 1).astype(np.float32)
    steps = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
    mask = _INSIDE.view(np.uint8)
    try:
        _, warp = cv2.findTransformECC(
            _band(one, 1.5, 5), _band(other, 1.5, 5), warp, cv2.MOTION_AFFINE, steps, mask, 1
        )
    except cv2.error:  # OpenCV's way of saying that they do not converge
        return 0.0
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(_band(other, 0.8, 1.6), warp, (_SIDE, _SIDE), flags=flags)[_INSIDE]
    return float(_levelled(_band(one, 0.8, 1.6)[_INSIDE]) @ _levelled(laid))


def _levelled(detail: np.ndarray) -> np.ndarray:
    """A unit vector in which strong edges, such as any two cells share, do not outweigh grain."""
    clipped = np.tanh(detail / (2 * np.median(np.abs(detail)) + 0.02))
    return clipped / (np.linalg.norm(clipped) + 1e-6)
