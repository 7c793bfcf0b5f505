"""The circle that the bovine paper draws around an embryo, at the paper's scale."""

import cv2
import numpy as np

from ..._imaging.circles import Circle, find_circles, find_edges, sobel
from ..._imaging.contrast import rescale_levels, stretch_limits
from ..._imaging.masks import box_of
from ..._imaging.resize import resize

# The paper's frame width and radii in pixels, its edge threshold, and the Hough sensitivity.
_FRAME_SIDE = 640
_RADIUS_RANGES = ((100, 150), (150, 200))
_MIN_SLOPE, _SENSITIVITY = 128, 0.98
# Other sizes are brought to the nearer of these: at a range's very end, the phase wraps round.
_MIN_RADIUS, _MAX_RADIUS = 110, 190
# In radii of the outline: how far to look, and how far from it the circle may be.
_WINDOW = 1.5
_MAX_SHIFT = 0.25
_MAX_STRETCH = 0.2
# Votes are counted this far from its centre, so that the slopes of each peak are whole.
_VOTE_REACH = 0.5


def published_circle(image: np.ndarray, embryo: np.ndarray) -> tuple[np.ndarray, Circle, float]:
    """Find the paper's circle near the non-empty mask ``embryo`` of a uint8 image.

    Returns the embryo's surroundings at the paper's scale, the circle in them, and the further
    zoom that an unusually small or large embryo needed.
    """
    outline = _circle_of_equal_area(embryo)
    frame_scale = _FRAME_SIDE / max(image.shape)
    radius = outline.radius * frame_scale
    zoom = min(max(radius, _MIN_RADIUS), _MAX_RADIUS) / radius
    window, guess = _surroundings(image, outline, frame_scale * zoom)
    slope = sobel(rescale_levels(window, *stretch_limits(image), floor=10))[2]
    edges, reach = find_edges(slope > _MIN_SLOPE), _VOTE_REACH * guess.radius
    rows, columns = (
        slice(max(int(middle - reach), 0), min(int(middle + reach), side))
        for middle, side in zip(guess[:2], window.shape, strict=True)
    )
    near = [
        circle
        for radii in _RADIUS_RANGES
        for circle in find_circles(edges, (rows, columns), radii, sensitivity=_SENSITIVITY)
        if np.hypot(circle.row - guess.row, circle.column - guess.column)
        < _MAX_SHIFT * guess.radius
        and abs(circle.radius / guess.radius - 1) < _MAX_STRETCH
    ]
    return window, max(near, key=lambda circle: circle.strength, default=guess), zoom


def _circle_of_equal_area(mask: np.ndarray) -> Circle:
    (rows, columns), inside = box_of(mask)
    moments = cv2.moments(inside, binaryImage=True)
    area = moments["m00"]
    row, column = rows.start + moments["m01"] / area, columns.start + moments["m10"] / area
    return Circle(row, column, float(np.sqrt(area / np.pi)))


def _surroundings(image: np.ndarray, circle: Circle, scale: float) -> tuple[np.ndarray, Circle]:
    centre, reach = np.array([circle.row, circle.column]), _WINDOW * circle.radius + 1
    start = np.maximum(centre - reach, 0).astype(int)
    stop = np.ceil(centre + reach).astype(int)
    window = image[start[0] : stop[0], start[1] : stop[1]]
    size = np.maximum(np.rint(np.multiply(window.shape, scale)), 1).astype(int)
    row, column = ((centre - start + 0.5) * size / window.shape - 0.5).tolist()
    return resize(window, *size.tolist()), Circle(row, column, circle.radius * scale)
