"""Ellipses that follow membranes: the candidates for an embryo's cells.

An ellipse is a row ``x, y, radius, stretch, shear`` in the pixels of the membrane maps. It is the
unit circle under the matrix ``radius * [[1 + stretch, shear], [shear, 1 - stretch]]``.
"""

import math

import cv2
import numpy as np

from ..._imaging.kernels import kernel
from ..._imaging.polar import Outline, directions
from .membranes import N_NORMALS, RADIUS, SIDE, SLACK, Membranes

_N_POINTS = 4 * N_NORMALS
# From a sixteenth of the embryo's volume, below which a body counts as a fragment, to all of it.
_RADII = np.geomspace(0.33, 1.08, 13) * RADIUS
_MIN_RADIUS = 0.29 * RADIUS
_CIRCLES_PER_RADIUS = np.rint(np.linspace(9, 3, len(_RADII))).astype(int)
_MIN_CENTRE_DEPTH = 0.5  # in the circle's radii, inside the embryo's outline
_MAX_SQUARED_STRETCH = 0.07  # one axis 1.7 times the other
_STRETCH_COST = 0.7
_BEYOND_COST = 0.05  # per pixel beyond the slack, which keeps ellipses off the zona
_MIN_DIFFERENCE = 2.5  # in pixels, between ellipses that are worth keeping apart
# A ridge point belongs to an ellipse within this distance, and this squared sine of their angle.
_MAX_DISTANCE, _MAX_MISALIGNMENT = 3.5, 0.2


def propose_ellipses(membranes: Membranes) -> tuple[np.ndarray, np.ndarray]:
    """Return likely cells, best first, and the mean strength of the membrane along each."""
    reward = _smooth(membranes.strength, _BEYOND_COST * np.maximum(membranes.beyond - SLACK, 0))
    ellipses = _propose_circles(reward, membranes.depth)
    support = _refine(reward, ellipses, directions(_N_POINTS))
    order = np.argsort(-support, kind="stable")
    ellipses, support = ellipses[order], support[order]
    in_pixels = np.c_[ellipses[:, :3], ellipses[:, 3:] * ellipses[:, 2:3]]
    differences = np.linalg.norm(in_pixels[:, None] - in_pixels, axis=2)
    is_new = ~np.tril(differences < _MIN_DIFFERENCE, -1).any(axis=1)
    return ellipses[is_new], support[is_new]


def outline_ellipse(ellipse: np.ndarray) -> Outline:
    """Return an ellipse as an outline."""
    x, y, radius, stretch, shear = ellipse.tolist()
    points = directions(_N_POINTS) @ np.array([[1 + stretch, shear], [shear, 1 - stretch]])
    return Outline.through(radius * points, np.zeros(2), _N_POINTS).shifted(np.array([x, y]))


@kernel
def match_ridges(ellipses: np.ndarray, ridges: np.ndarray) -> np.ndarray:
    """Return how much of each ridge point's weight each ellipse explains."""
    matches = np.zeros((len(ellipses), len(ridges)), np.float32)
    for j in range(len(ellipses)):
        x, y, radius, stretch, shear = ellipses[j]
        determinant = 1 - stretch * stretch - shear * shear
        a, b, c = (1 - stretch) / determinant, -shear / determinant, (1 + stretch) / determinant
        for i in range(len(ridges)):
            dx, dy = ridges[i, 0] - x, ridges[i, 1] - y
            u, v = a * dx + b * dy, b * dx + c * dy
            distance = (math.sqrt(u * u + v * v) - radius) / _MAX_DISTANCE
            if abs(distance) < 1:
                nx, ny = a * u + b * v, b * u + c * v
                misalignment = (ridges[i, 2] * ny - ridges[i, 3] * nx) ** 2 / (nx * nx + ny * ny)
                alignment = max(1 - misalignment / _MAX_MISALIGNMENT, 0)
                matches[j, i] = ridges[i, 4] * alignment * (1 - distance * distance)
    return matches


def _smooth(strength: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Blur over place and direction, since cells are not exact ellipses, and take off ``cost``."""
    blurred = cv2.GaussianBlur(strength.reshape(-1, SIDE), (5, 5), 1).reshape(N_NORMALS, -1)
    same = np.eye(N_NORMALS, dtype=np.float32)
    mixed = (0.6 * same + 0.2 * np.roll(same, 1, 0) + 0.2 * np.roll(same, -1, 0)) @ blurred
    mixed -= cost.ravel()
    return mixed.reshape(strength.shape)


def _propose_circles(reward: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Return the best few circles of each radius, by a Hough transform at half the size."""
    half = cv2.pyrDown(reward.reshape(-1, SIDE)).reshape(N_NORMALS, SIDE // 2, SIDE // 2)
    votes = _sum_along_circles(half, _RADII / 2, directions(2 * N_NORMALS))
    votes[depth[::2, ::2] < _MIN_CENTRE_DEPTH * _RADII[:, None, None]] = -np.inf
    circles = []
    for plane, radius, count in zip(votes, _RADII, _CIRCLES_PER_RADIUS, strict=True):
        is_peak = (plane == cv2.dilate(plane, np.ones((5, 5), np.uint8))) & (plane > -np.inf)
        y, x = np.nonzero(is_peak)
        best = np.argsort(-plane[y, x], kind="stable")[:count]
        circles += [(2 * x[i], 2 * y[i], radius, 0, 0) for i in best]
    return np.array([(SIDE / 2, SIDE / 2, RADIUS, 0, 0), *circles], float)


@kernel
def _sum_along_circles(reward: np.ndarray, radii: np.ndarray, outward: np.ndarray) -> np.ndarray:
    side = reward.shape[1]
    sums = np.zeros((len(radii), side, side), np.float32)
    for k in range(len(radii)):
        for i in range(len(outward)):
            dx, dy = round(radii[k] * outward[i, 0]), round(radii[k] * outward[i, 1])
            plane = reward[i % N_NORMALS]
            for y in range(max(0, -dy), min(side, side - dy)):
                for x in range(max(0, -dx), min(side, side - dx)):
                    sums[k, y, np.uint64(x)] += plane[y + dy, np.uint64(x + dx)]
    return sums


@kernel
def _refine(reward: np.ndarray, ellipses: np.ndarray, outward: np.ndarray) -> np.ndarray:
    """Move each ellipse, in place, uphill in ever smaller steps. Return their rewards."""
    # The first eight moves push one side outward and leave the opposite side where it is.
    moves = np.zeros((11, 5))
    for move in range(8):
        once, twice = outward[move * _N_POINTS // 8], outward[move * _N_POINTS // 4 % _N_POINTS]
        moves[move, 0], moves[move, 1], moves[move, 2] = once[0] / 2, once[1] / 2, 0.25
        moves[move, 3], moves[move, 4] = twice[0] / 4, twice[1] / 4
    moves[8, 2] = moves[9, 3] = moves[10, 4] = 0.5

    rewards, trial = np.empty(len(ellipses)), np.empty(5)
    for j in range(len(ellipses)):
        ellipse = ellipses[j]
        best = _mean_reward(reward, ellipse, outward)
        for step in (4.0, 2.0, 1.0):
            for _ in range(3):
                start = best
                for move in range(2 * len(moves)):
                    length = step if move % 2 else -step
                    for k in range(5):
                        unit = 1.0 if k < 3 else ellipse[2]
                        trial[k] = ellipse[k] + length * moves[move // 2, k] / unit
                    value = _mean_reward(reward, trial, outward)
                    if value > best:
                        best = value
                        for k in range(5):
                            ellipse[k] = trial[k]
                if best == start:
                    break
        rewards[j] = best
    return rewards


@kernel
def _mean_reward(reward: np.ndarray, ellipse: np.ndarray, outward: np.ndarray) -> float:
    x, y, radius = (
        np.float32(ellipse[0] + 0.5),
        np.float32(ellipse[1] + 0.5),
        np.float32(ellipse[2]),
    )
    stretch, shear = np.float32(ellipse[3]), np.float32(ellipse[4])
    squared_stretch = stretch * stretch + shear * shear
    if radius < _MIN_RADIUS or squared_stretch > _MAX_SQUARED_STRETCH:
        return -1e9
    total = np.float32(0)
    for i in range(_N_POINTS):
        u, v = outward[i, 0], outward[i, 1]
        du, dv = stretch * u + shear * v, shear * u - stretch * v
        column = min(max(int(x + radius * (u + du)), 0), SIDE - 1)
        row = min(max(int(y + radius * (v + dv)), 0), SIDE - 1)
        # To first order, stretching turns the normal by this many planes.
        turn = (du * v - dv * u) * np.float32(N_NORMALS / np.pi)
        plane = np.uint32(np.float32(i / 2 + N_NORMALS + 0.5) + turn) % np.uint32(N_NORMALS)
        total += reward[np.uint64(plane), np.uint64(row), np.uint64(column)]
    return float(total / _N_POINTS - _STRETCH_COST * squared_stretch)
