"""How close an image is to a reference."""

import math

import cv2
import numpy as np
from numba.extending import register_jitable

from .._compiling import compiled
from .._pixels import full_scale

_SSIM_WINDOW = tuple(cv2.getGaussianKernel(11, 1.5).ravel().tolist())
_UQI_WINDOW = (1 / 8,) * 8
_STRIP_ROWS = 48
_SCALE_EXPONENTS = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])


def rmse(reference: np.ndarray, image: np.ndarray) -> float:
    """Root mean squared error, in grey levels. Lower is better.

    Examples
    --------
    >>> rmse([[0, 0]], [[3, 3]])
    3.0
    """
    x, y = _as_pair(reference, image)
    return math.sqrt(_sum_of_squares(x, y) / x.size)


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
    # The arccosine of the dot product loses half its digits near zero, unless it is exact.
    x, y = _as_pair(reference, image)
    if x.dtype == np.uint8 and cv2.countNonZero(x) and cv2.countNonZero(y):
        xx, yy, apart = _sum_of_squares(x), _sum_of_squares(y), _sum_of_squares(x, y)
        xy = (xx + yy - apart) // 2
        return math.atan2(math.sqrt(max(xx * yy - xy * xy, 0)), xy)
    x, y = (pixels / (cv2.norm(pixels) or 1) for pixels in (x, y))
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
    x, y = _as_pair(reference, image)
    return _mean_agreement(x, y, _UQI_WINDOW, 0.0, 0.0)[0]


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
    x, y = _as_pair(reference, image)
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
    x, y = _as_pair(reference, image)
    white = _white(reference, data_range)
    n_scales = max(1, (min(x.shape) // len(_SSIM_WINDOW)).bit_length())
    exponents = _SCALE_EXPONENTS[:n_scales]
    terms = []
    for _ in exponents[:-1]:
        terms.append(_ssim_terms(x, y, white)[1])
        x, y = _halve(x), _halve(y)
    terms.append(_ssim_terms(x, y, white)[0])
    exponents = exponents * (_SCALE_EXPONENTS.sum() / exponents.sum())
    return float(np.prod(np.maximum(terms, 0) ** exponents))


def _as_pair(reference: np.ndarray, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both as uint8 or uint16 if they are, or else as float64."""
    x, y = np.asarray(reference), np.asarray(image)
    dtype = x.dtype if x.dtype == y.dtype and x.dtype in (np.uint8, np.uint16) else np.float64
    x, y = x.astype(dtype, copy=False), y.astype(dtype, copy=False)
    if x.ndim != 2 or x.shape != y.shape or not x.size:
        raise ValueError(f"Two grey images of one shape are needed; got {x.shape} and {y.shape}.")
    return x, y


def _sum_of_squares(image: np.ndarray, *subtracted: np.ndarray) -> float:
    total = cv2.norm(image, *subtracted, cv2.NORM_L2SQR)
    # OpenCV may square a root.
    return round(total) if image.dtype.kind == "u" else total


def _white(reference: np.ndarray, data_range: float | None) -> float:
    if data_range is None:
        return full_scale(np.asarray(reference))
    if not data_range > 0:
        raise ValueError(f"data_range must be positive; got {data_range}.")
    return data_range


def _float_type(image: np.ndarray) -> type:
    """Float32 is twice as fast, and enough for 8 bits and their means, counted from mid-grey."""
    return np.float32 if image.dtype in (np.uint8, np.float32) else np.float64


def _halve(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[0] // 2, image.shape[1] // 2
    even = image[: 2 * height, : 2 * width]
    even = even.astype(_float_type(image), copy=False)
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)


def _ssim_terms(x: np.ndarray, y: np.ndarray, white: float) -> tuple[float, float]:
    return _mean_agreement(x, y, _SSIM_WINDOW, (0.01 * white) ** 2, (0.03 * white) ** 2)


def _mean_agreement(
    x: np.ndarray, y: np.ndarray, window: tuple[float, ...], c1: float, c2: float
) -> tuple[float, float]:
    """The index, and its contrast-structure term alone, averaged over the windows in the image."""
    side = len(window)
    if min(x.shape) < side:
        raise ValueError(f"This score needs images of at least {side}×{side}; got {x.shape}.")
    rows, columns = x.shape[0] - side + 1, x.shape[1] - side + 1
    # Float32 is exact for UQI's plain window, and its error is small beside the usual c2.
    dtype = np.float64 if 0 < c2 < 50 else _float_type(x)
    zero = 128.0 if dtype is np.float32 else 0.0
    weights, sums = tuple(map(dtype, window)), np.zeros(2)
    # Strips stay in the processor's cache.
    for top in range(0, rows, _STRIP_ROWS):
        strip = slice(top, top + _STRIP_ROWS + side - 1)
        pair = (np.subtract(pixels[strip], zero, dtype=dtype, order="C") for pixels in (x, y))
        sums += _sum_agreement(*pair, zero, weights, c1, c2)
    index, structure = sums / (rows * columns)
    return float(index), float(structure)


@compiled(fastmath={"reassoc", "contract"}, error_model="numpy")
def _sum_agreement(
    x: np.ndarray, y: np.ndarray, zero: float, window: tuple[float, ...], c1: float, c2: float
) -> tuple[float, float]:
    side, (height, width) = len(window), x.shape
    images = x.ravel(), y.ravel(), (x * y).ravel(), (x * x + y * y).ravel()
    line, means = np.empty(width, x.dtype), np.empty((4, width - side + 1), x.dtype)
    index = structure_alone = 0.0
    for top in range(height - side + 1):
        for k in range(4):
            _weigh(images[k][top * width :], width, window, line)
            _weigh(line, 1, window, means[k])
        for i in range(width - side + 1):
            a, b = np.float64(means[0, i]), np.float64(means[1, i])
            covariance, spread = means[2, i] - a * b, means[3, i] - (a * a + b * b) + c2
            mean_x, mean_y = a + zero, b + zero
            shared, power = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
            luminance = 1.0 if power + c1 == 0 else (2 * shared + c1) / (power + c1)
            # In two flat windows the variances are rounding error, and the structures agree.
            structure = 1.0 if spread <= 1e-14 * power else (2 * covariance + c2) / spread
            index, structure_alone = index + luminance * structure, structure_alone + structure
    return index, structure_alone


@register_jitable(fastmath={"contract"})
def _weigh(values: np.ndarray, stride: int, window: tuple[float, ...], out: np.ndarray) -> None:
    for i in range(len(out)):
        total = window[0] * values[i]
        for k in range(1, len(window)):
            total += window[k] * values[np.uint64(i + k * stride)]
        out[i] = total
