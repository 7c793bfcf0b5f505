"""Random shapes and textures that the simulators share."""

import cv2
import numpy as np
from sklearn.utils import check_random_state

from .._typing import Seed

N_ANGLES = 180


def ripple(amplitudes: dict[int, float], rng: np.random.Generator) -> np.ndarray:
    """Return factors around 1, one per direction, with random waves of the given harmonics."""
    spectrum = np.zeros(max(amplitudes) + 1, complex)
    for harmonic, amplitude in amplitudes.items():
        spectrum[harmonic] = amplitude * complex(*rng.normal(size=2)) / np.sqrt(2)
    return 1 + np.fft.irfft(spectrum, N_ANGLES) * N_ANGLES / 2


def grain(shape: tuple[int, ...], sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Return noise of unit variance, smooth over ``sigma`` pixels."""
    noise = blur(rng.standard_normal(shape, np.float32), sigma)
    return noise / noise.std()


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def spread_on_sphere(n_points: int, rng: np.random.Generator) -> np.ndarray:
    """Return unit vectors that have pushed each other apart from a random start."""
    points = rng.normal(size=(n_points, 3))
    for _ in range(12):
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        apart = points[:, None] - points
        push = apart / (np.linalg.norm(apart, axis=2, keepdims=True) ** 3 + 1e-3)
        points += 2 * n_points**-1.5 * push.sum(axis=1)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def spawn_generators(count: int, random_state: Seed) -> list[np.random.Generator]:
    """Return a generator per image, so that asking for more leaves the first images alone."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31)).spawn(count)
