import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage
from skimage.draw import disk

from benchmarks.published_variables import STAGES, TEXTURE_AND_INTENSITY, measure
from embryokit import RegionMap, Specimen
from embryokit.features import BlastocystFeatures, blastocyst_features

NAMES = ["background", "zona", "te", "cavity", "icm"]


def drawn(shape=(480, 640), radius=140):
    """A grainy embryo with a dark ICM, and its regions."""
    rows, columns = np.indices(shape) - np.reshape(shape, (2, 1, 1)) // 2
    depth = np.hypot(rows, columns) / radius
    mask = np.digitize(depth, [1, 0.9, 0.75], right=True)
    mask[(mask == 3) & (rows > 0.3 * radius)] = 4
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 30, shape), 1.5)
    image = np.take([220, 80, 100, 120, 50], mask) + grain * (mask > 1)
    return image.astype(np.uint8), RegionMap(mask, NAMES)


@pytest.fixture(scope="module")
def published(data):
    return pd.read_csv(data / "bovine/published_variables.csv", index_col="image")


@pytest.fixture(scope="module")
def recomputed(published):
    return measure(STAGES["paper"], published.index)


def test_columns_are_those_of_the_published_table(published, recomputed):
    assert list(recomputed) == list(published)


def test_texture_and_intensity_follow_the_published_table(published, recomputed):
    columns = published.columns[TEXTURE_AND_INTENSITY]
    correlations = recomputed[columns].corrwith(published[columns])
    # With 16 images, a pixel's shift of one circle moves a correlation by a few hundredths.
    assert correlations.min() > 0.8
    assert correlations.median() > 0.94


def test_the_first_published_embryo(published, recomputed):
    found, expected = recomputed.loc["blq1.jpg"], published.loc["blq1.jpg"]
    assert found["radius_er"] == pytest.approx(144, abs=3)
    columns = [*published.columns[:4], "mean_grey_er", "deviation_rr", "dark_rr", "dark_te"]
    assert_allclose(found[columns], expected[columns], rtol=0.07)


def test_corners_count_and_te_shares_are_over_the_inner_crop():
    image = np.full((480, 640), 200, np.uint8)
    embryo = np.hypot(*np.ogrid[-240:240, -320:320]) < 130
    found = blastocyst_features(image, embryo)
    ring = np.pi * (135**2 - 90**2)
    assert found["radius_er"] == 135
    assert found["mean_grey_rr"] == pytest.approx(200 * np.pi * 90**2 / 179**2, rel=0.005)
    assert found["dark_te"] == pytest.approx((269**2 - ring) / 179**2, rel=0.005)
    assert found["mode_rr"] == found["mode_te"] == 200


def test_the_circle_is_refined_from_a_rough_outline():
    embryo = drawn()[1].region("embryo")
    rough = np.roll(ndimage.binary_dilation(embryo, iterations=14), 9, axis=1)
    found = blastocyst_features(np.where(embryo, 100, 200).astype(np.uint8), rough)
    assert found["radius_er"] == pytest.approx(145, abs=2)
    assert found["mean_grey_er"] == pytest.approx(np.pi / 4 * 108, rel=0.03)


def test_the_te_of_a_cut_embryo_ends_at_the_published_radius():
    embryo = np.hypot(*np.ogrid[-120:360, -320:320]) < 130
    found = blastocyst_features(np.where(embryo, 100, 200).astype(np.uint8), embryo)
    radius = found["radius_er"]
    assert radius == pytest.approx((120 + 136) / 2, abs=1.5)
    assert found["mean_grey_te"] < 0.9 * (found["mean_grey_er"] - 100 * np.pi * 90**2 / 256 / 270)


@pytest.mark.parametrize("mask_only", [False, True])
def test_dark_and_light_spots_are_counted(mask_only):
    image, regions = drawn()
    image[regions.mask > 2] = 130
    for centre, radius, grey in [((200, 280), 6, 30), ((200, 360), 6, 30), ((260, 320), 12, 240)]:
        image[disk(centre, radius)] = grey
    found = blastocyst_features(ndimage.gaussian_filter(image, 1), regions, mask_only=mask_only)
    assert [found[name] for name in ("dc1", "dc2", "lc2", "mean_dc2")] == [2, 0, 1, 0]
    assert found["mean_dc1"] < 60 and found["mean_lc2"] > 220


@pytest.mark.parametrize(
    ("shape", "radius"), [((60, 80), 18), ((960, 1280), 280), ((480, 640), 30), ((300, 300), 148)]
)
def test_embryos_of_any_size_give_like_values(shape, radius):
    found, usual = blastocyst_features(*drawn(shape, radius)), blastocyst_features(*drawn())
    assert found["radius_er"] - 5 == pytest.approx(radius * 640 / shape[1], rel=0.08)
    for name in ("mean_grey_er", "mean_grey_rr", "deviation_rr", "homogeneity_te"):
        assert found[name] == pytest.approx(usual[name], rel=0.15)


def test_mask_only_measures_the_regions_and_nothing_else():
    image, regions = drawn()
    found = blastocyst_features(image, regions, mask_only=True)
    noise = np.random.default_rng(0).integers(0, 256, image.shape, np.uint8)
    noisy = np.where(regions.mask > 0, image, noise)
    assert blastocyst_features(noisy, regions, mask_only=True) == found
    assert found["mean_grey_te"] == pytest.approx(image[regions.mask == 2].mean())
    assert found["deviation_rr"] == pytest.approx(image[regions.mask > 2].std())
    assert found["mean_icm"] == pytest.approx(image[regions.mask == 4].mean())
    assert found["area_icm"] == pytest.approx(np.sum(regions.mask == 4) / np.sum(regions.mask > 0))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mask_only", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 2), (96, 104)])
def test_empty_and_tiny_regions_give_finite_values(image, shape, mask_only):
    image, mask = image[: shape[0], : shape[1]], np.zeros(shape, int)
    assert not any(blastocyst_features(image, RegionMap(mask, NAMES), mask_only=mask_only).values())
    mask[-1, -1] = 3
    found = blastocyst_features(image, RegionMap(mask, NAMES), mask_only=mask_only)
    assert np.isfinite(list(found.values())).all()


@pytest.mark.parametrize("mask_only", [False, True])
def test_depth_and_memory_layout_change_nothing(mask_only):
    image, regions = drawn()
    copies = [image, image / 255, np.asfortranarray(image)]
    image.flags.writeable = False
    rows = BlastocystFeatures(mask_only=mask_only).transform([Specimen(c, regions) for c in copies])
    assert (rows == rows[0]).all()


def test_mask_only_needs_a_segmenter(image):
    with pytest.raises(ValueError, match="put a segmenter"):
        BlastocystFeatures(mask_only=True).transform([image])
