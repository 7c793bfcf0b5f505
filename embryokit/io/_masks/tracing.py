"""Turning a mask into polygons that give back every pixel."""

import cv2
import numpy as np

from ..._imaging.kernels import kernel
from ..._specimen import BLASTOCYST_REGIONS, RegionMap
from .shapes import Polygon

# How far an edge may stray from midway between two pixels. Below 0.5, it touches no centre.
_SLACK = 0.48


def trace_polygons(regions: RegionMap) -> list[Polygon]:
    """Outline each piece of each region, largest first. A hole is a polygon on top.

    A blastocyst's zona, TE and cavity also reach beneath the regions within them, so that the
    pixels which an edit takes from the ICM go to the cavity.
    """
    x, y, width, height = cv2.boundingRect(regions.region("embryo").view(np.uint8))
    mask = np.pad(regions.mask[y : y + height, x : x + width], 1)
    own = {name: mask == value for value, name in enumerate(regions.names)}
    layers, within = {}, np.zeros(mask.shape, bool)
    for name in reversed(BLASTOCYST_REGIONS[1:]):
        if name in own:
            within = within | own[name]
            layers[name] = _borders(within)
    # Layers cannot show an outer region within an inner one, such as an island of TE.
    if any(area < 0 for borders in layers.values() for area, _ in borders):
        layers = {}
    layers |= {name: _borders(inside) for name, inside in own.items() if name not in layers}
    corner = np.array([x, y]) - 0.5  # the centre of the padded box's first pixel
    found: dict[bytes, tuple[float, Polygon]] = {}
    for name, borders in layers.items():
        for area, points in borders:
            # Where a layer has no pixels of its own, the inner region has the same border.
            found.setdefault(points.tobytes(), (area, Polygon(name, points + corner)))
    by_size = sorted(found.values(), key=lambda pair: -pair[0])
    return [polygon for area, polygon in by_size if area > 0]


def _borders(inside: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """Return the area and the (x, y) corners of each border. That of a hole is negative."""
    to_do = np.zeros(inside.shape, bool)
    to_do[:, 1:] = inside[:, 1:] > inside[:, :-1]
    borders, starts = [], np.flatnonzero(to_do)
    while len(starts := starts[to_do.flat[starts]]):
        points, outwards = _follow(inside, to_do, *divmod(starts[0], inside.shape[1]))
        corners = points[_simplify(points, outwards)]
        area = (corners.conj() * np.roll(corners, -1)).imag.sum() / 2
        borders.append((area, np.c_[corners.real, corners.imag]))
    return borders


# skimage's find_contours and NumPy took twice as long as all the rest of segment.
@kernel
def _follow(inside: np.ndarray, to_do: np.ndarray, y: int, x: int) -> tuple[np.ndarray, np.ndarray]:
    """Walk from a pixel's left side round its border, and back to that side.

    Return the middle of each side and the direction out of it, as x + iy. Pixels that meet only
    at a corner are apart. Each left side on the way is cleared in ``to_do``.
    """
    start, dx, dy = (y, x), -1, 0
    points, outwards = [complex(x - 0.5, y)], [complex(dx, dy)]
    while len(points) == 1 or (y, x) != start or dx != -1:
        along_x, along_y = -dy, dx
        if not inside[y + along_y, x + along_x]:
            dx, dy = along_x, along_y
        elif inside[y + along_y + dy, x + along_x + dx]:
            x, y, dx, dy = x + along_x + dx, y + along_y + dy, -along_x, -along_y
        else:
            x, y = x + along_x, y + along_y
        if dx == -1:
            to_do[y, x] = False
        points.append(complex(x + dx / 2, y + dy / 2))
        outwards.append(complex(dx, dy))
    return np.array(points), np.array(outwards)


@kernel
def _simplify(points: np.ndarray, outwards: np.ndarray) -> np.ndarray:
    """Choose few of a border's points, such that every pixel's centre stays on its side."""
    kept = [0]
    while kept[-1] < len(points) - 1:
        start = kept[-1]
        ahead = (points[start + 1] - points[start]).conjugate()
        low, high, furthest = -np.pi, np.pi, start + 1
        for end in range(start + 1, len(points)):
            # The edge must pass between the two pixels of each side that it skips.
            edge, gap = (points[end] - points[start]) * ahead, _SLACK * outwards[end] * ahead
            low, high = max(low, np.angle(edge + gap)), min(high, np.angle(edge - gap))
            if low > high:
                break
            if low <= np.angle(edge) <= high:
                furthest = end
        kept.append(furthest)
    return np.array(kept[:-1])
