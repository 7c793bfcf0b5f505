"""How close an image is to a reference."""

import cv2
import numpy as np

from .._pixels import full_scale

_SSIM_WINDOW = cv2.getGaussianKernel(11, 1.5)
_UQI_WINDOW = np.full(8, 1 / 8)
_STRIP_PIXELS = 2**15
_SCALE_EXPONENTS = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])


def rmse(reference: np.ndarray, image: np.ndarray) -> float:
    """Root mean squared error, in grey levels. Lower is better.

    Examples
    --------
    >>> rmse([[0, 0]], [[3, 3]])
    3.0
    """
    x, y = _as_float_pair(reference, image)
    return float(np.sqrt(cv2.norm(x, y, cv2.NORM_L2SQR) / x.size))


def psnr(reference: np.ndarray, image: np.ndarray, *, data_range: float | None = None) -> float:
    """Peak signal-to-noise ratio in decibels, infinite for equal images.

    Parameters
    ----------
    reference, image : ndarray of shape (H, W)
    data_range : float, optional
        The value of white. By default that of the reference: 255 for uint8, 4095 for 12-bit
        data, 1 for floats from 0 to 1.

    Examples
    --------
    >>> psnr([[0, 0]], [[1, 1]], data_range=100)
    40.0
    """
    error = rmse(reference, image)
    white = _white(reference, data_range)
    return float(20 * np.log10(white / error)) if error else np.inf


def sam(reference: np.ndarray, image: np.ndarray) -> float:
    """Spectral angle in radians between the two images, each taken as one vector.

    Lower is better. A black image is at a right angle to any other.

    Examples
    --------
    >>> round(sam([[1, 0]], [[1, 1]]), 4)
    0.7854
    """
    x, y = (pixels / (cv2.norm(pixels) or 1) for pixels in _as_float_pair(reference, image))
    # The arccosine of the dot product loses half its digits near zero.
    return float(2 * np.arctan2(cv2.norm(x - y), cv2.norm(x + y)))


def uqi(reference: np.ndarray, image: np.ndarray) -> float:
    """Universal quality index, from -1 to 1: the mean over all 8×8 windows.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.arange(100).reshape(10, 10)
    >>> round(uqi(image, 2 * image), 2)
    0.64
    """
    x, y = _as_float_pair(reference, image)
    return _mean_agreement(x, y, _UQI_WINDOW, 0, 0)[0]


def ssim(reference: np.ndarray, image: np.ndarray, *, data_range: float | None = None) -> float:
    """Structural similarity, from -1 to 1: the mean over 11×11 Gaussian windows of σ 1.5.

    Parameters
    ----------
    reference, image : ndarray of shape (H, W)
    data_range : float, optional
        The value of white, as in :func:`psnr`.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.eye(16)
    >>> round(ssim(image, image), 6), ssim(image, 1 - image) < 0
    (1.0, True)
    """
    x, y = _as_float_pair(reference, image)
    return _ssim_terms(x, y, _white(reference, data_range))[0]


def ms_ssim(reference: np.ndarray, image: np.ndarray, *, data_range: float | None = None) -> float:
    """Structural similarity over five scales, from 0 to 1.

    An image under 176 pixels has fewer scales, whose exponents are raised to keep their sum.
    A scale with negative similarity makes the score 0.

    Parameters
    ----------
    reference, image : ndarray of shape (H, W)
    data_range : float, optional
        The value of white, as in :func:`psnr`.

    Examples
    --------
    >>> import numpy as np
    >>> round(ms_ssim(np.eye(200), np.eye(200)), 6)
    1.0
    """
    x, y = _as_float_pair(reference, image)
    white = _white(reference, data_range)
    n_scales = max(1, (min(x.shape) // len(_SSIM_WINDOW)).bit_length())
    exponents = _SCALE_EXPONENTS[:n_scales]
    terms = []
    for _ in exponents[:-1]:
        terms.append(_ssim_terms(x, y, white)[1])
        x, y = _halve(x), _halve(y)
    terms.append(ssim(x, y, data_range=white))
    exponents = exponents * (_SCALE_EXPONENTS.sum() / exponents.sum())
    return float(np.prod(np.maximum(terms, 0) ** exponents))


def _as_float_pair(reference: np.ndarray, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y = (np.ascontiguousarray(pixels, dtype=np.float64) for pixels in (reference, image))
    if x.ndim != 2 or x.shape != y.shape or not x.size:
        raise ValueError(f"Two grey images of one shape are needed; got {x.shape} and {y.shape}.")
    return x, y


def _white(reference: np.ndarray, data_range: float | None) -> float:
    if data_range is None:
        return full_scale(np.asarray(reference))
    if not data_range > 0:
        raise ValueError(f"data_range must be positive; got {data_range}.")
    return data_range


def _halve(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[0] // 2, image.shape[1] // 2
    even = image[: 2 * height, : 2 * width]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)


def _ssim_terms(x: np.ndarray, y: np.ndarray, white: float) -> tuple[float, float]:
    return _mean_agreement(x, y, _SSIM_WINDOW, (0.01 * white) ** 2, (0.03 * white) ** 2)


def _mean_agreement(
    x: np.ndarray, y: np.ndarray, window: np.ndarray, c1: float, c2: float
) -> tuple[float, float]:
    """The index, and its contrast-structure term alone, averaged over the windows in the image."""
    side = len(window)
    if min(x.shape) < side:
        raise ValueError(f"This score needs images of at least {side}×{side}; got {x.shape}.")
    rows, columns = x.shape[0] - side + 1, x.shape[1] - side + 1
    # Strips keep the many intermediate arrays in the processor's cache.
    step = max(_STRIP_PIXELS // columns, 4 * side)
    index = structure_alone = 0.0
    for top in range(0, rows, step):
        strip = slice(top, top + step + side - 1)
        luminance, structure = _local_agreement(x[strip], y[strip], window, c1, c2)
        index += float((luminance * structure).sum())
        structure_alone += float(structure.sum())
    return index / (rows * columns), structure_alone / (rows * columns)


def _local_agreement(
    x: np.ndarray, y: np.ndarray, window: np.ndarray, c1: float, c2: float
) -> tuple[np.ndarray, np.ndarray]:
    """The luminance term and the contrast-structure term of each window inside the image."""
    inside = slice(1 - len(window))

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.sepFilter2D(values, -1, window, window, anchor=(0, 0))[inside, inside]

    def ratio(above: np.ndarray, below: np.ndarray, zero: np.ndarray | float) -> np.ndarray:
        return np.divide(above, below, out=np.ones_like(above), where=below > zero)

    mean_x, mean_y = mean(x), mean(y)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    covariance, variances = mean(x * y) - product, mean(x * x + y * y) - squares
    # In two flat windows the variances are rounding error, and the structures agree.
    return (
        ratio(2 * product + c1, squares + c1, 0),
        ratio(2 * covariance + c2, variances + c2, 1e-14 * squares),
    )
