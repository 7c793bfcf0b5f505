import cv2
import numpy as np
import pytest

from embryokit import RegionMap, Specimen
from embryokit.datasets import make_oocytes
from embryokit.exceptions import SampleError
from embryokit.features import OocyteFeatures, oocyte_features, oocyte_maturity
from embryokit.regions import BLASTOCYST_REGIONS, OOCYTE_REGIONS, merge_regions

STRIPES = np.tile(np.array([0, 255], np.uint8), (416, 208))


def drawn():
    y, x = np.ogrid[:416, :416]
    mask = (np.hypot(x - 200, y - 200) < 160).astype(np.uint8)
    mask[np.hypot((x - 206) / 120, (y - 208) / 96) < 1] = 2
    return mask


def measure(mask, image=STRIPES):
    return oocyte_features(image, RegionMap(mask, OOCYTE_REGIONS))


def test_known_shapes_and_texture():
    mask = drawn()
    mask[70:90, 180:210] = 3
    mask[:10, :30] = 4
    found = measure(mask)
    assert found.pop("zona_eccentricity") < 0.05
    expected = dict.fromkeys(found, 0) | {
        "cytoplasm_mean_axis": 108,
        "cytoplasm_eccentricity": 0.6,
        "cytoplasm_compactness": 1,
        "zona_mean_axis": 160,
        "zona_compactness": 1,
        "misalignment": 10,
        "area_ratio": 0.45,
        "polar_body_count": 1,
        "polar_body_area": 600,
        "cumulus_area": 300,
        "haar_a3": 0.25,
        "haar_v1": 0.25,
        "grey_mean": 127.5,
        "grey_variance": 127.5**2,
        "grey_entropy": 1,
    }
    assert len(found) == 23 and found == pytest.approx(expected, rel=0.004, abs=1e-6)


def test_polar_bodies_count_from_500_pixels_or_that_share():
    mask = drawn()
    assert measure(mask)["polar_body_count"] == measure(mask)["polar_body_area"] == 0
    mask[70:90, 180:205] = mask[320:340, 180:210] = mask[190:206, 50:74] = 3
    mask[70, 180] = 1
    assert measure(mask)["polar_body_area"] == 600
    mask[70, 180] = 3
    assert measure(mask)["polar_body_area"] == 1100
    assert measure(mask[::2, ::2], STRIPES[::2, ::2])["polar_body_count"] == 2


def test_specks_a_touching_neighbour_and_the_outside_change_nothing():
    mask, image = drawn(), STRIPES.copy()
    expected = measure(mask)
    for radius, value in ((160, 1), (110, 2)):
        cv2.circle(mask, (424, 424), radius, value, -1)
    mask[385:415, 290:310] = 3
    mask[5:15, 5:15], mask[5:15, 25:35] = 1, 2
    image[drawn() != 2] = 7
    found = measure(mask, image)
    assert found.pop("zona_eccentricity") < 0.1 and expected.pop("zona_eccentricity") < 0.1
    assert found.pop("misalignment") == pytest.approx(expected.pop("misalignment"), abs=0.5)
    assert found == pytest.approx(expected, rel=0.02)


def test_both_schemes_agree_and_maturity_is_read():
    specimens, _, traits = make_oocytes(40, size=192, return_traits=True, random_state=2)
    seen = set()
    for specimen, row in zip(specimens, traits.itertuples(), strict=True):
        fine, coarse = specimen.annotation, merge_regions(specimen.annotation, OOCYTE_REGIONS)
        assert oocyte_features(specimen.image, fine) == oocyte_features(specimen.image, coarse)
        if row.maturity in ("MI", "GV") or (row.maturity, row.polar_body[:5]) == ("MII", "first"):
            assert oocyte_maturity(fine) == row.maturity
            assert oocyte_maturity(coarse) == ("MII" if row.maturity == "MII" else "MI or GV")
            seen.add(row.maturity)
    assert seen == {"MII", "MI", "GV"}


def test_no_cytoplasm_is_unusable_and_other_regions_are_refused():
    empty = np.zeros(STRIPES.shape, int)
    with pytest.raises(SampleError, match="no cytoplasm"):
        OocyteFeatures().transform([Specimen(STRIPES, RegionMap(empty, OOCYTE_REGIONS))])
    with pytest.raises(ValueError, match="Use OocyteSegmenter"):
        OocyteFeatures().transform([Specimen(STRIPES, RegionMap(empty, BLASTOCYST_REGIONS))])


def test_ragged_regions_give_finite_features():
    rng = np.random.default_rng(0)
    for sigma in (2, 4, 8, 16):
        mask = cv2.GaussianBlur(rng.random((416, 416, 4)), (0, 0), sigma).argmax(axis=2)
        assert np.isfinite(list(measure(mask).values())).all()
