from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.measure import regionprops
from skimage.morphology import convex_hull_image

from embryokit import RegionMap, Specimen
from embryokit.exceptions import SampleError
from embryokit.features import GeometryFeatures, geometry_features


@pytest.fixture
def unscaled(image, mask):
    return Specimen(image, RegionMap(mask, ["background", "cell"]))


@pytest.fixture
def scaled(unscaled):
    return replace(unscaled, um_per_pixel=0.5)


def test_matlab_eccentricity_of_a_rectangle():
    assert geometry_features(np.ones((2, 4)))["eccentricity"] == pytest.approx(0.8660, abs=5e-5)


def test_measures_match_scikit_image(mask):
    (expected,) = regionprops(mask.astype(int))
    found = geometry_features(mask)
    assert found["area"] == expected.area
    assert found["convex_area"] == convex_hull_image(mask, offset_coordinates=False).sum()
    assert found["perimeter"] == pytest.approx(expected.perimeter_crofton)
    assert found["diameter"] == pytest.approx(expected.equivalent_diameter_area)
    assert found["major_axis"] ** 2 == pytest.approx(expected.axis_major_length**2 + 16 / 12)
    assert found["minor_axis"] ** 2 == pytest.approx(expected.axis_minor_length**2 + 16 / 12)


def test_a_disc_a_band_and_nested_pieces():
    radius = np.hypot(*np.ogrid[-90:91, -90:91])
    disc, band = radius < 80, abs(radius - 70) < 6
    found = geometry_features(disc)
    assert (found["solidity"], found["pieces"]) == (1, 1)
    assert found["circularity"] == pytest.approx(1, abs=0.01)
    assert geometry_features(band)["thickness"] == pytest.approx(12, rel=0.02)
    assert geometry_features(band | (radius < 9))["pieces"] == 2


def test_lengths_and_areas_are_in_micrometres(scaled, unscaled):
    pixels = GeometryFeatures().fit_transform([unscaled])
    factors = [0.25] * 2 + [0.5] * 5 + [1] * 4
    assert_allclose(GeometryFeatures().fit_transform([scaled]), pixels * factors)
    assert_allclose(GeometryFeatures().transform([scaled]), pixels * factors)
    assert_array_equal(GeometryFeatures(units="px").fit_transform([scaled, unscaled])[:1], pixels)


@pytest.mark.parametrize("method", ["fit", "transform"])
def test_a_batch_of_mixed_units_is_refused(scaled, unscaled, method):
    with pytest.raises(ValueError, match="mix micrometres with pixels"):
        getattr(GeometryFeatures(), method)([scaled, unscaled])


def test_later_batches_keep_the_units_of_training(scaled, unscaled):
    in_pixels = GeometryFeatures().fit([unscaled])
    assert_array_equal(*in_pixels.transform([scaled, unscaled]))
    with pytest.raises(SampleError, match="position 1: no pixel size"):
        GeometryFeatures().fit([scaled]).transform([scaled, unscaled])
