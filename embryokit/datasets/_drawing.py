"""Random shapes and textures that the simulators share."""

import cv2
import numpy as np

N_ANGLES = 180


def ripple(amplitudes: dict[int, float], rng: np.random.Generator) -> np.ndarray:
    """Factors around 1, one per direction, with random waves of the given harmonics."""
    spectrum = np.zeros(max(amplitudes) + 1, complex)
    for harmonic, amplitude in amplitudes.items():
        spectrum[harmonic] = amplitude * complex(*rng.normal(size=2)) / np.sqrt(2)
    return 1 + np.fft.irfft(spectrum, N_ANGLES) * N_ANGLES / 2


def grain(shape: tuple[int, ...], sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of unit variance, smooth over ``sigma`` pixels."""
    noise = blur(rng.standard_normal(shape, np.float32), sigma)
    return noise / noise.std()


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)
