"""What all the extractors of regions share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_union

from embryokit import RegionMap, Specimen
from embryokit.exceptions import SampleError
from embryokit.features import (
    GeometryFeatures,
    GLCMFeatures,
    HaarTextureFeatures,
    IntensityFeatures,
    LBPFeatures,
    ZernikeFeatures,
    glcm_features,
    intensity_features,
)
from embryokit.io import read_image

EXTRACTORS = [
    GeometryFeatures(),
    GLCMFeatures(),
    GLCMFeatures(statistics="haralick", distances=(1, 3), levels=16, rings=3),
    HaarTextureFeatures(),
    HaarTextureFeatures(wavelet="db2", levels=2, rings=3),
    IntensityFeatures(),
    IntensityFeatures(rings=(0.2, 0.5)),
    LBPFeatures(),
    LBPFeatures(radii=(1, 2.5), rings=3),
    ZernikeFeatures(),
]
every_extractor = pytest.mark.parametrize("extractor", EXTRACTORS, ids=repr)


def measure(extractor, image, mask):
    specimen = Specimen(image, RegionMap(mask, ["background", "cell"]))
    return extractor.transform([specimen])[0]


@every_extractor
def test_pixels_outside_the_region_change_nothing(extractor, image, mask):
    expected = measure(extractor, image, mask)
    for outside in (0, 255 - image):
        assert_array_equal(measure(extractor, np.where(mask, image, outside), mask), expected)
    assert_array_equal(measure(extractor, np.pad(image, 13), np.pad(mask, 13)), expected)


@every_extractor
def test_depth_and_memory_layout_change_nothing(extractor, image, mask):
    read_only = image.copy()
    read_only.flags.writeable = False
    copies = [
        np.round(image * (4095 / 255)).astype(np.uint16),
        image.astype(">u2") * 257,
        image / 255,
        np.asfortranarray(image),
        np.repeat(image, 2, axis=1)[:, ::2],
        read_only,
    ]
    expected = measure(extractor, image, mask)
    for copy in copies:
        assert_array_equal(measure(extractor, copy, np.asfortranarray(mask)), expected)


@every_extractor
def test_an_empty_region_gives_zeros(extractor, image):
    assert not measure(extractor, image, np.zeros(image.shape, bool)).any()


@every_extractor
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (3, 4), (9, 8)])
def test_tiny_and_flat_images_give_finite_values(extractor, image, shape):
    corner = image[: shape[0], : shape[1]]
    rows = clone(extractor).set_params(region=None).transform([corner, np.zeros_like(corner)])
    assert np.isfinite(rows).all()


@pytest.mark.parametrize(
    "extractor",
    [
        GeometryFeatures(),
        GLCMFeatures(rings=3, distances=(1, 2)),
        GLCMFeatures(statistics="haralick"),
        HaarTextureFeatures(average_angles=True),
        IntensityFeatures(rings=4),
        LBPFeatures(rings=3, radii=(1, 2)),
        ZernikeFeatures(),
    ],
    ids=repr,
)
def test_quarter_turns_and_flips_change_nothing(extractor, image, mask):
    expected = measure(extractor, image, mask)
    for move in (np.rot90, np.fliplr, np.transpose):
        assert_allclose(measure(extractor, move(image), move(mask)), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("extractor", "column"),
    [
        (IntensityFeatures, "intensity_embryo_ring{}_std"),
        (GLCMFeatures, "glcm_embryo_ring{}_d1_contrast"),
        (HaarTextureFeatures, "haar_embryo_ring{}_d1"),
        (LBPFeatures, "lbp_embryo_ring{}_r1_nonuniform"),
    ],
)
def test_rings_tell_where_the_texture_is(extractor, column):
    radius = np.hypot(*np.ogrid[-50:51, -50:51])
    noise = np.random.default_rng(0).integers(0, 256, radius.shape, np.uint8)
    image = np.where((radius > 18) & (radius < 27), noise, 100)
    ringed = extractor(rings=3)
    values = measure(ringed, image, radius < 45)
    found = dict(zip(ringed.get_feature_names_out(), values, strict=True))
    assert [found[column.format(ring)] > 0 for ring in (1, 2, 3)] == [False, True, False]
    whole = measure(extractor(), image, radius < 45)
    assert_allclose(values[: len(whole)], whole, rtol=1e-5)


def test_rings_follow_the_outline_from_the_edge_inwards():
    steps = sum(np.pad(np.ones((30 - 2 * i, 70 - 2 * i), np.uint8), i) for i in (0, 5, 10))
    found = intensity_features(steps, rings=3)
    assert [found[f"ring{ring}_mean"] for ring in (1, 2, 3)] == [1, 2, 3]
    found = intensity_features(steps, rings=[0.7])
    assert (found["ring1_p95"], found["ring2_mean"]) == (2, 3)


def test_joined_extractors_have_unique_names_for_each_region(image, mask):
    labels = RegionMap(mask * np.where(np.arange(104) < 50, 1, 2), ["background", "te", "icm"])
    kinds = (GeometryFeatures, GLCMFeatures, HaarTextureFeatures, IntensityFeatures, LBPFeatures)
    union = make_union(
        *(kind(["embryo", "icm", None]) for kind in kinds), verbose_feature_names_out=False
    )
    row = union.set_output(transform="pandas").fit_transform([Specimen(image, labels)]).iloc[0]
    assert row.index.is_unique
    assert row["intensity_icm_mean"] == pytest.approx(image[labels.region("icm")].mean())
    assert row["intensity_image_mean"] == pytest.approx(image.mean())
    assert row["geometry_embryo_area"] == mask.sum()


def test_the_embryo_is_found_without_a_segmenter(data):
    image = read_image(data / "bovine/images/blq1.jpg")
    diameter = GeometryFeatures().set_output(transform="pandas").transform([image])
    # The published radius is 144 - 5 at half size.
    assert 0.9 < diameter["geometry_embryo_diameter"][0] / (4 * 139) < 1.2


def test_a_blank_image_is_refused():
    with pytest.raises(SampleError, match="position 0"):
        GLCMFeatures().transform([np.full((200, 200), 128, np.uint8)])


def test_other_regions_need_a_segmenter(image):
    with pytest.raises(ValueError, match="put a segmenter"):
        GLCMFeatures("icm").transform([image])


@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        (IntensityFeatures, "region", [[], 3, ["te", "te"], [["te"]]]),
        (IntensityFeatures, "rings", [-1, 2.0, 256, None, "3", (0.5, 0.2), (0.5, 1.0), (1, 2)]),
        (GLCMFeatures, "levels", [1, 257, 8.0]),
        (GLCMFeatures, "distances", [0, (), 1.5, (1, 1)]),
        (GLCMFeatures, "angles", [(), 30, (0, 0), np.pi / 4]),
        (GLCMFeatures, "statistics", ["all"]),
        (HaarTextureFeatures, "levels", [0]),
        (HaarTextureFeatures, "wavelet", ["morl", "nope", None]),
        (LBPFeatures, "radii", [0, np.nan, "1"]),
        (LBPFeatures, "points", [1, 300]),
        (ZernikeFeatures, "degree", [0, 25, 2.0]),
        (GeometryFeatures, "units", ["mm"]),
    ],
)
def test_a_bad_parameter_is_named_at_fit(kind, name, values):
    for value in values:
        with pytest.raises((ValueError, TypeError), match=name):
            kind(**{name: value}).fit(["unread.png"])


def test_the_functions_refuse_stacks_and_masks_of_another_size(image, mask):
    with pytest.raises(ValueError, match="Fuse"):
        glcm_features(np.stack([image, image]))
    with pytest.raises(ValueError, match="mask has shape"):
        glcm_features(image, mask[1:])
