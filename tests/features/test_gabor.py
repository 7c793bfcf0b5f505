import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage.filters import gabor, gaussian

from embryokit._imaging.gabor import SIGMA_PER_WAVELENGTH, gabor_amplitudes
from embryokit.features import GaborFeatures, gabor_features


def stripes(wavelength, degrees, size=120):
    y, x = np.mgrid[:size, :size]
    along = x * np.cos(np.radians(degrees)) - y * np.sin(np.radians(degrees))
    return np.rint(128 + 40 * np.sin(2 * np.pi * along / wavelength)).astype(np.uint8)


@pytest.mark.parametrize("n_angles", [3, 4])
def test_the_filters_are_those_of_scikit_image(image, n_angles):
    amplitudes = gabor_amplitudes(image, np.ones_like(image), 5, n_angles)
    detail = image - gaussian(image, 5 * SIGMA_PER_WAVELENGTH, preserve_range=True)
    for index, amplitude in enumerate(amplitudes):
        parts = gabor(detail, 1 / 5, -np.pi * index / n_angles, n_stds=5)
        expected = 2 * np.hypot(*parts)[18:-18, 18:-18]
        assert np.abs(amplitude[18:-18, 18:-18] - expected).mean() < 0.01 * expected.mean()


@pytest.mark.parametrize(("wavelength", "degrees"), [(4, 0), (8, 45), (16, 90), (8, 135)])
def test_stripes_answer_in_their_own_filter_with_their_amplitude(wavelength, degrees):
    found = gabor_features(stripes(wavelength, degrees), average_angles=False)
    assert max(found, key=found.get) == f"w{wavelength}_a{degrees}_mean"
    assert max(found.values()) == pytest.approx(40, rel=0.05)


@pytest.mark.parametrize("options", [{}, {"average_angles": False, "rings": 2}])
def test_pixels_outside_the_region_and_depth_change_nothing(image, mask, options):
    expected = gabor_features(image, mask, **options)
    for copy in (image * mask, np.where(mask, image, 255 - image), image.astype(">u2") * 257):
        assert gabor_features(copy, mask, **options) == expected
    assert gabor_features(np.pad(image, 13), np.pad(mask, 13), **options) == expected


def test_a_border_is_no_texture_but_a_thin_ring_is_measured():
    ring = np.abs(np.hypot(*np.ogrid[-60:60, -60:60]) - 50) < 4
    assert max(gabor_features(ring * np.uint8(200), ring).values()) < 0.01
    found = gabor_features(stripes(4, 0), ring, average_angles=False)
    assert found["w4_a0_mean"] == pytest.approx(40, rel=0.1)


def test_pooled_values_ignore_turns_and_tell_stripes_from_grain(image, mask):
    expected = gabor_features(image, mask, rings=2)
    for move in (np.rot90, np.fliplr, np.transpose):
        assert gabor_features(move(image), move(mask), rings=2) == pytest.approx(expected, rel=1e-4)
    turned = [gabor_features(stripes(8, degrees), n_angles=8) for degrees in (0, 10, 33)]
    assert_allclose([found["w8_mean"] for found in turned], turned[0]["w8_mean"], rtol=0.05)
    assert turned[1]["w8_anisotropy"] > 0.95 > 0.85 > expected["w4_anisotropy"]


def test_rings_tell_where_the_texture_is():
    radius = np.hypot(*np.ogrid[-60:60, -60:60])
    image = np.where(np.abs(radius - 27) < 5, stripes(4, 0), 128)
    found = gabor_features(image, radius < 54, wavelengths=4, rings=3)
    assert found["ring2_w4_mean"] > 10 * max(found["ring1_w4_mean"], found["ring3_w4_mean"])


@pytest.mark.filterwarnings("error")
def test_tiny_images_are_finite_and_an_empty_region_is_zero(image):
    corners = [image[:1, :1], image[:1, :9], image[:9, :1], image[:3, :4]]
    assert np.isfinite(GaborFeatures(None, rings=2).transform(corners)).all()
    assert not any(gabor_features(image, np.zeros(image.shape, bool)).values())


@pytest.mark.parametrize(
    ("name", "values"), [("wavelengths", [1.5, (), (4, 4), "4", 1e6]), ("n_angles", [0, 2.0])]
)
def test_a_bad_parameter_is_named_at_fit(name, values):
    for value in values:
        with pytest.raises((ValueError, TypeError), match=name):
            GaborFeatures(**{name: value}).fit(["unread.png"])
