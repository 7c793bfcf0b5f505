import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import ellipse


@pytest.fixture
def image():
    """Texture at several scales, with black and white pixels."""
    rng = np.random.default_rng(0)
    coarse = ndimage.gaussian_filter(rng.normal(size=(96, 104)), (1.5, 3))
    return (128 + 600 * coarse + rng.normal(0, 12, coarse.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture
def mask(image):
    """A tilted ellipse with a notch."""
    inside = np.zeros(image.shape, bool)
    inside[ellipse(47, 50, 35, 44, rotation=0.5)] = True
    inside[40:46, 75:] = False
    return inside
