"""Simulated focal stacks whose all-in-focus picture is known."""

from numbers import Integral, Real

import cv2
import numpy as np
from scipy import fft
from scipy.spatial import KDTree
from sklearn.utils import check_random_state, check_scalar

from .._typing import Seed
from .._validation import check_option
from ._drawing import spread_on_sphere

_STAGES = (*range(1, 9), "blastocyst")
# The depths at which things are drawn, from the floor of the well to the top of the embryo.
_DEPTHS = np.linspace(-1, 1, 13)


def make_focal_stacks(
    n_samples: int = 10,
    *,
    size: int | tuple[int, int] = 256,
    n_planes: int = 7,
    stage: int | str | None = None,
    blur: float = 0.008,
    drift: float = 0.012,
    noise: float = 2.0,
    return_shifts: bool = False,
    random_state: Seed = None,
) -> tuple[np.ndarray, ...]:
    """Simulate focal stacks of embryos in wells, with their all-in-focus pictures.

    The embryo is translucent, so each plane shows every depth, blurred by its distance from
    that plane. The planes are evenly spaced from the floor of the well to the embryo's top.

    Parameters
    ----------
    n_samples : int, default=10
    size : int or (int, int), default=256
        The side of the images, or their height and width; at least 32.
    n_planes : int, default=7
    stage : 1 to 8 or "blastocyst", optional
        The number of cells. By default each sample draws one of the nine stages.
    blur : float, default=0.008
        The σ of the blur one embryo radius away from focus, as a share of the shorter side.
    drift : float, default=0.012
        The longest move from one plane to the next, as a share of the shorter side.
    noise : float, default=2.0
        The standard deviation of the camera's noise, in grey levels.
    return_shifts : bool, default=False
    random_state : int or RandomState, optional

    Returns
    -------
    stacks : uint8 ndarray of shape (n_samples, n_planes, H, W)
    truths : uint8 ndarray of shape (n_samples, H, W)
        Every depth in focus, without noise, in the coordinates of plane ``n_planes // 2``.
    shifts : ndarray of shape (n_samples, n_planes, 2)
        How far down and right each plane lies from that one. Only with ``return_shifts``.

    Examples
    --------
    >>> stacks, truths = make_focal_stacks(2, size=64, stage=4, random_state=0)
    >>> stacks.shape, truths.shape
    ((2, 7, 64, 64), (2, 64, 64))
    """
    height, width = np.broadcast_to(size, 2).tolist()
    for name, count, minimum in (
        ("n_samples", n_samples, 1),
        ("n_planes", n_planes, 1),
        ("size", height, 32),
        ("size", width, 32),
    ):
        check_scalar(count, name, Integral, min_val=minimum)
    for name, amount, maximum in (
        ("blur", blur, 0.1),
        ("drift", drift, 0.1),
        ("noise", noise, 255),
    ):
        check_scalar(amount, name, Real, min_val=0, max_val=maximum)
    check_option(stage, "stage", (None, *_STAGES))

    side = min(height, width)
    # The Fourier transform wraps around, so the scene reaches beyond all that a plane sees.
    margin = int(side * (drift * (n_planes // 2) + 6 * blur)) + 2
    canvas = tuple(fft.next_fast_len(length + 2 * margin, real=True) for length in (height, width))
    top, left = (canvas[0] - height) // 2, (canvas[1] - width) // 2
    frame = np.s_[top : top + height, left : left + width]
    foci = np.linspace(-1, 1, n_planes) if n_planes > 1 else [0.0]

    stacks = np.empty((n_samples, n_planes, height, width), np.uint8)
    truths = np.empty((n_samples, height, width), np.uint8)
    shifts = np.empty((n_samples, n_planes, 2))
    for sample, seed in enumerate(check_random_state(random_state).randint(2**31, size=n_samples)):
        rng = np.random.default_rng(seed)
        scene = _Scene(canvas, side, rng)
        scene.draw(stage or _STAGES[rng.integers(len(_STAGES))])
        spectra = fft.rfft2(scene.layers)
        shifts[sample] = _random_drift(n_planes, drift * side, rng)
        truths[sample] = np.rint(scene.layers.sum(axis=0)[frame]).clip(0, 255)
        for plane, (focus, shift) in enumerate(zip(foci, shifts[sample], strict=True)):
            image = _photograph(spectra, canvas, blur * side * abs(_DEPTHS - focus), shift)[frame]
            grain = noise * rng.standard_normal(image.shape, np.float32)
            stacks[sample, plane] = np.rint(image + grain).clip(0, 255)
    return (stacks, truths, shifts) if return_shifts else (stacks, truths)


def _random_drift(n_planes: int, longest: float, rng: np.random.Generator) -> np.ndarray:
    """Return positions along a path that mostly keeps its heading, with the middle one at zero."""
    heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.4, n_planes)
    length = longest * rng.uniform(0.2, 1) * rng.uniform(0.6, 1, n_planes)
    path = np.cumsum(length * [np.sin(heading), np.cos(heading)], axis=1).T
    return path - path[n_planes // 2]


def _photograph(
    spectra: np.ndarray, shape: tuple[int, ...], sigmas: np.ndarray, shift: np.ndarray
) -> np.ndarray:
    """Sum the layers, each blurred by its own σ, and all moved by ``shift``."""
    down, across = (
        np.exp(-0.5 * np.outer(sigmas, waves) ** 2 - 1j * waves * move).astype(np.complex64)
        for waves, move in (
            (2 * np.pi * fft.fftfreq(shape[0]), shift[0]),
            (2 * np.pi * fft.rfftfreq(shape[1]), shift[1]),
        )
    )
    spectrum = sum(s * d[:, None] * a for s, d, a in zip(spectra, down, across, strict=True))
    return fft.irfft2(spectrum, shape)


class _Scene:
    """Layers of brightness, one for each depth. Lengths are in shorter sides of the image."""

    def __init__(self, shape: tuple[int, ...], side: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.layers = np.zeros((len(_DEPTHS), *shape), np.float32)
        rows, columns = ((np.arange(n, dtype=np.float32) - n / 2) / side for n in shape)
        self.y, self.x = rows[:, None], columns[None, :]
        self.side = side
        self.line = max(0.003, 0.7 / side)
        self.light = rng.uniform(0, 2 * np.pi)
        self.radius = rng.uniform(0.22, 0.3)
        self.centre = rng.uniform(-0.06, 0.06, 2)

    def draw(self, stage: int | str) -> None:
        self._draw_well()
        self._draw_zona()
        if isinstance(stage, str):
            self._draw_blastocyst()
        else:
            self._draw_cleavage(stage)

    def _draw_well(self) -> None:
        beyond_rim = np.hypot(self.y, self.x) - self.rng.uniform(0.44, 0.48)
        floor = self.rng.uniform(110, 150) + 25 * self._towards_light(self.y, self.x)
        self.layers[0] += floor * (1 - 0.55 * self._inside(-beyond_rim))
        self.layers[0] += 90 * self._ridge(beyond_rim / 2)
        for place in self.rng.uniform(-0.3, 0.3, (self.rng.integers(3, 10), 2)):
            self._draw_cell(place, -1, self.rng.uniform(0.004, 0.009))

    def _draw_zona(self) -> None:
        distance = np.hypot(self.y - self.centre[0], self.x - self.centre[1])
        inner, outer = distance - self.radius, distance - self.radius * self.rng.uniform(1.1, 1.2)
        shell = self._inside(outer) - self._inside(inner)
        self._layer(0)[:] += shell * (3 * self._grain(shell.shape) - 10)
        self._layer(0)[:] -= 22 * self._ridge(inner) + 12 * self._ridge(outer)

    def _draw_cleavage(self, n_cells: int) -> None:
        size = 0.9 if n_cells == 1 else 0.78 / np.cbrt(n_cells)
        places = spread_on_sphere(n_cells, self.rng) * (0.96 - size)
        for *place, depth in places:
            centre = self.centre + self.radius * np.array(place)
            self._draw_cell(centre, depth, self.radius * size * self.rng.uniform(0.93, 1.02))

    def _draw_blastocyst(self) -> None:
        y, x = np.broadcast_arrays(self.y - self.centre[0], self.x - self.centre[1])
        within = np.hypot(y, x) < self.radius
        y, x = y[within] / self.radius, x[within] / self.radius
        rows, columns = np.nonzero(within)
        cells = KDTree(spread_on_sphere(int(self.rng.integers(40, 90)), self.rng))
        for half in (-1, 1):
            depth = half * np.sqrt(np.maximum(1 - y**2 - x**2, 0))
            nearest, second = cells.query(np.column_stack([y, x, depth]), k=2)[0].T
            wall = self._ridge((second - nearest) * self.radius / 2)
            shade = 3 * self._grain(within.shape)[within] - 4 - 24 * wall
            self.layers[self._level(depth), rows, columns] += shade
        pole = 0.58 * spread_on_sphere(1, self.rng)
        for *place, height in pole + 0.25 * spread_on_sphere(
            int(self.rng.integers(6, 12)), self.rng
        ):
            centre = self.centre + self.radius * np.array(place)
            self._draw_cell(centre, height, 0.15 * self.radius)

    def _draw_cell(self, centre: np.ndarray, depth: float, radius: float) -> None:
        reach = 1.1 * radius + 4 * self.line
        rows, columns = abs(self.y[:, 0] - centre[0]) < reach, abs(self.x[0] - centre[1]) < reach
        y, x = self.y[rows] - centre[0], self.x[:, columns] - centre[1]
        lobes = 1 + 0.03 * np.cos(2 * np.arctan2(y, x) + self.rng.uniform(0, 2 * np.pi))
        beyond = np.hypot(y, x) - radius * lobes
        relief = self._towards_light(y, x) / radius
        body = self._inside(beyond) * (7 * self._grain(beyond.shape) + 10 * relief - 9)
        nucleus_y, nucleus_x = self.rng.uniform(-0.3, 0.3, 2) * radius
        nucleus = self._ridge(np.hypot(y - nucleus_y, x - nucleus_x) - 0.22 * radius)
        membrane = self._ridge(beyond) * (22 * relief - 30)
        self._layer(depth)[np.ix_(rows, columns)] += body + membrane - 12 * nucleus

    def _grain(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return granules of about unit standard deviation."""
        sigma = self.line * self.side
        speckle = cv2.GaussianBlur(self.rng.standard_normal(shape, np.float32), (0, 0), sigma)
        return speckle * float(2 * np.sqrt(np.pi) * sigma)

    def _towards_light(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return y * float(np.sin(self.light)) + x * float(np.cos(self.light))

    def _inside(self, beyond: np.ndarray) -> np.ndarray:
        return 0.5 - 0.5 * np.tanh(beyond / self.line)

    def _ridge(self, distance: np.ndarray) -> np.ndarray:
        return np.exp(-np.minimum(0.5 * (distance / self.line) ** 2, 30))

    def _layer(self, depth: float) -> np.ndarray:
        return self.layers[self._level(depth)]

    @staticmethod
    def _level(depth: np.ndarray | float) -> np.ndarray:
        return np.rint((depth + 1) / 2 * (len(_DEPTHS) - 1)).astype(int)
