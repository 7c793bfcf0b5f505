import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose
from scipy import ndimage

from embryokit.features import haar_texture_features


@pytest.mark.parametrize("shape", [(16, 16), (500, 561)])
def test_alternating_columns(shape):
    found = haar_texture_features(np.indices(shape)[1] % 2 * 1.0)
    assert list(found) == ["a3", "h3", "v3", "d3", "h2", "v2", "d2", "h1", "v1", "d1"]
    assert found == pytest.approx({**dict.fromkeys(found, 0), "a3": 0.25, "v1": 0.25})


@pytest.mark.parametrize("wavelet", ["haar", "db2", "bior2.2"])
@pytest.mark.filterwarnings("ignore:norm=True")
def test_energies_match_pywavelets_inside_the_mask(image, mask, wavelet):
    # NaN marks each coefficient that touches a pixel outside.
    marked = np.where(mask, image / 255, np.nan)
    coarse, *details = pywt.swt2(marked, wavelet, 3, trim_approx=True, norm=True)
    expected = [np.nanmean(band**2) for band in (coarse, *np.concatenate(details))]
    found = haar_texture_features(image, mask, wavelet=wavelet)
    assert_allclose(list(found.values()), expected, rtol=1e-5)


def test_levels_too_wide_for_the_region_are_zero(image, mask):
    band = mask & ~ndimage.binary_erosion(mask, np.ones((3, 3)), iterations=4)
    found = haar_texture_features(image, band)
    assert found["a3"] == found["h3"] == 0 < found["h2"]
