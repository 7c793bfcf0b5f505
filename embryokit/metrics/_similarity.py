"""How close an image is to a reference."""

import numpy as np
from scipy.ndimage import uniform_filter

from .._imaging.resize import halve
from .._pixels import full_scale

_SSIM_WINDOW = 11
_UQI_WINDOW = 8
# Those of Wang, Simoncelli and Bovik (2003), from the finest scale.
_SCALE_EXPONENTS = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])
# SSIM's K1. The huge one makes its luminance term 1.
_USUAL_K1, _HUGE_K1 = 0.01, 1e6


def rmse(reference: np.ndarray, image: np.ndarray) -> float:
    """Return the root mean squared error, in grey levels. Lower is better.

    Examples
    --------
    >>> rmse([[0, 0]], [[3, 3]])
    3.0
    """
    x, y = _as_pair(reference, image)
    return float(np.sqrt(np.mean((x - y) ** 2)))


def psnr(reference: np.ndarray, image: np.ndarray, *, data_range: float | None = None) -> float:
    """Return the peak signal-to-noise ratio in decibels, infinite for equal images.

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
    """Return the spectral angle in radians between the two images, each taken as one vector.

    Lower is better. A black image is at a right angle to any other.

    Examples
    --------
    >>> round(sam([[1, 0]], [[1, 1]]), 4)
    0.7854
    """
    x, y = (pixels / (np.linalg.norm(pixels) or 1) for pixels in _as_pair(reference, image))
    # The arccosine of the dot product would lose half its digits near zero.
    return float(2 * np.arctan2(np.linalg.norm(x - y), np.linalg.norm(x + y)))


def uqi(reference: np.ndarray, image: np.ndarray) -> float:
    """Return the universal quality index, from -1 to 1: the mean over all 8×8 windows.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.arange(100).reshape(10, 10)
    >>> round(uqi(image, 2 * image), 2)
    0.64
    """
    # scikit-image takes only odd windows, and divides by zero in flat ones.
    x, y = _as_pair(reference, image, _UQI_WINDOW)
    whole_windows = np.s_[4:-3, 4:-3]
    mean_x, mean_y, products, squares = (
        uniform_filter(values, _UQI_WINDOW)[whole_windows] for values in (x, y, x * y, x**2 + y**2)
    )
    shared, power = mean_x * mean_y, mean_x**2 + mean_y**2
    # In two flat windows the variances are rounding error, and the structures agree.
    is_black, is_flat = (values <= 1e-12 * squares.max() for values in (power, squares - power))
    luminance = np.divide(2 * shared, power, out=np.ones_like(power), where=~is_black)
    structure = np.divide(
        2 * (products - shared), squares - power, out=np.ones_like(power), where=~is_flat
    )
    return float(np.mean(luminance * structure))


def ssim(reference: np.ndarray, image: np.ndarray, *, data_range: float | None = None) -> float:
    """Return the structural similarity, from -1 to 1, over 11×11 Gaussian windows of σ 1.5.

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
    return _ssim(*_as_pair(reference, image, _SSIM_WINDOW), _white(reference, data_range))


def ms_ssim(reference: np.ndarray, image: np.ndarray, *, data_range: float | None = None) -> float:
    """Return the structural similarity over five scales, from 0 to 1.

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
    x, y = _as_pair(reference, image, _SSIM_WINDOW)
    white = _white(reference, data_range)
    n_scales = max(1, (min(x.shape) // _SSIM_WINDOW).bit_length())
    exponents = _SCALE_EXPONENTS[:n_scales]
    terms = []
    for _ in exponents[:-1]:
        terms.append(_ssim(x, y, white, _HUGE_K1))
        x, y = halve(x), halve(y)
    terms.append(_ssim(x, y, white))
    exponents = exponents * (_SCALE_EXPONENTS.sum() / exponents.sum())
    return float(np.prod(np.maximum(terms, 0) ** exponents))


def _as_pair(
    reference: np.ndarray, image: np.ndarray, min_side: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.asarray(reference, np.float64), np.asarray(image, np.float64)
    if x.ndim != 2 or x.shape != y.shape or not x.size:
        raise ValueError(f"Two grey images of one shape are needed; got {x.shape} and {y.shape}.")
    if min(x.shape) < min_side:
        raise ValueError(
            f"This score needs images of at least {min_side}×{min_side}; got {x.shape}."
        )
    return x, y


def _white(reference: np.ndarray, data_range: float | None) -> float:
    if data_range is None:
        return full_scale(np.asarray(reference))
    if not data_range > 0:
        raise ValueError(f"data_range must be positive; got {data_range}.")
    return data_range


def _ssim(x: np.ndarray, y: np.ndarray, white: float, k1: float = _USUAL_K1) -> float:
    from skimage.metrics import structural_similarity

    as_published = {"gaussian_weights": True, "use_sample_covariance": False}
    return float(structural_similarity(x, y, data_range=white, K1=k1, **as_published))
