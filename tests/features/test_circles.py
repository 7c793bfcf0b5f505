import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage
from skimage.draw import disk
from skimage.morphology import local_maxima, reconstruction

from embryokit._imaging.circles import _peaks, find_circles, find_edges


def circles(image, radii, voters=None, box=None, **options):
    whole = np.s_[0 : image.shape[0], 0 : image.shape[1]]
    return find_circles(find_edges(image, voters), box or whole, radii, **options)


@pytest.fixture
def spotted():
    image = np.full((120, 160), 120, np.uint8)
    image[disk((40, 50), 20)] = 220
    image[disk((80, 115), 26)] = 20
    return ndimage.gaussian_filter(image, 1.5)


@pytest.mark.parametrize(("bright", "expected"), [(True, (40, 50, 20)), (False, (80, 115, 26))])
def test_a_circle_is_found_by_its_polarity(spotted, bright, expected):
    (circle,) = circles(spotted, (15, 32), bright=bright)
    assert_allclose(circle[:3], expected, atol=0.7)


def test_only_voters_count(spotted):
    right_half = np.indices(spotted.shape)[1] > 80
    assert circles(spotted, (15, 32), voters=right_half) == []
    assert len(circles(spotted, (15, 32), bright=False, voters=right_half)) == 1


def test_a_box_finds_the_same_circle_or_none(spotted):
    (whole,), (near,) = (circles(spotted, (15, 32), box=b) for b in (None, np.s_[25:60, 30:65]))
    assert_allclose(near, whole)
    assert circles(spotted, (15, 32), box=np.s_[60:120, 0:160]) == []


def test_a_flat_image_has_no_circles():
    assert circles(np.zeros((30, 30), bool), (4, 8)) == []


def test_peaks_are_the_regional_maxima_of_the_h_maxima_transform(image):
    votes, depth = (image / np.float32(256)) ** 2, 0.125
    surface = ndimage.median_filter(votes, 5, mode="constant")
    suppressed = reconstruction(surface - depth, surface)
    plateaus, count = ndimage.label(local_maxima(suppressed), np.ones((3, 3)))
    centres = ndimage.center_of_mass(votes, plateaus, range(1, count + 1))
    expected = [(y, x, suppressed[round(y), round(x)]) for y, x in centres]
    expected = [peak for peak in expected if peak[2] >= depth]
    assert len(expected) > 20
    found = _peaks(votes, depth)
    assert_allclose(np.array(sorted(found))[:, :2], np.array(sorted(expected))[:, :2], atol=1e-3)
