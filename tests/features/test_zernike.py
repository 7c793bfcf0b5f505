import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from embryokit.features import zernike_features


def values(*args):
    return list(zernike_features(*args).values())


def test_moments_follow_their_definition(image, mask):
    rows, columns = np.nonzero(mask)
    places = columns - columns.mean() + 1j * (rows - rows.mean())
    places /= abs(places).max() + 0.5
    weights, r = image[mask] / image[mask].sum(), abs(places)
    expected = {
        "n0_m0": 1,
        "n1_m1": 2 * places,
        "n2_m0": 3 * (2 * r**2 - 1),
        "n4_m2": 5 * (4 * r**2 - 3) * places**2,
    }
    found = zernike_features(image, mask)
    assert len(found) == 25
    for name, polynomial in expected.items():
        assert found[name] == pytest.approx(abs(np.sum(weights * polynomial)) / np.pi)


def test_size_rotation_and_exposure_hardly_matter(image, mask):
    expected = values(image, mask)
    warp = cv2.getRotationMatrix2D((50, 47), 35, 5) + np.array([[0, 0, 300], [0, 0, 300]])
    moved, inside = (cv2.warpAffine(a, warp, (700, 700)) for a in (image, mask * np.uint8(255)))
    assert_allclose(values(moved // 2, inside > 127), expected, atol=0.015)
    assert np.abs(np.subtract(values(255 - image, mask), expected)).max() > 0.05
