import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage
from skimage.feature import local_binary_pattern

from embryokit.features import lbp_features


@pytest.mark.parametrize(("points", "radius"), [(4, 1), (8, 1), (8, 1.5), (16, 2), (24, 3)])
def test_shares_match_scikit_image(image, mask, points, radius):
    # Without saturated areas, where scikit-image's rounding decides the ties.
    image = np.where((image == 0) | (image == 255), image[::-1, ::-1] // 2 + 60, image)
    side = 2 * int(np.ceil(radius)) + 1
    inner = ndimage.binary_erosion(mask, np.ones((side, side)))
    patterns = local_binary_pattern(image, points, radius, "uniform")[inner].astype(int)
    found = lbp_features(image, mask, points=points, radii=radius)
    assert_allclose(list(found.values()), np.bincount(patterns) / len(patterns), atol=2e-3)


def test_every_flat_grey_gives_the_flat_pattern():
    for grey in range(256):
        assert lbp_features(np.full((7, 7), grey, np.uint8), radii=2, points=12)["r2_u12"] == 1
