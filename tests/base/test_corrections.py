import pickle
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from embryokit import RegionMap, Specimen
from embryokit._steps import steps_of
from embryokit.base import ImageStage
from embryokit.datasets import make_blastocysts, make_oocytes
from embryokit.exceptions import SampleError
from embryokit.localization import extract_oocytes
from embryokit.pipelines import make_named_pipeline, steps_up_to
from embryokit.plotting import region_colours
from embryokit.preprocessing import EmbryoCropper, ImageStandardizer
from embryokit.regions import merge_regions
from embryokit.segmentation import GaborSegmenter, HoughWatershedSegmenter, OocyteSegmenter

TRUE = make_blastocysts(1, random_state=0)[0][0]
IMAGE, FIXED = TRUE.image, TRUE.annotation
SEGMENTER = HoughWatershedSegmenter()


def segment(sample, segmenter=SEGMENTER):
    return segmenter.transform([sample])[0]


def disc(x, y, radius):
    rows, columns = np.indices(IMAGE.shape)
    return np.hypot(columns - x, rows - y) <= radius


@pytest.mark.parametrize("kind", [HoughWatershedSegmenter, GaborSegmenter, OocyteSegmenter])
def test_the_users_labels_win_over_every_segmenter(kind):
    corrected = Specimen(IMAGE, labels=FIXED)
    assert segment(corrected, kind()).labels is FIXED
    assert np.array_equal(kind().predict([corrected])[0], FIXED.mask)


def test_labels_count_where_the_segmenter_finds_nothing():
    assert segment(Specimen(np.zeros_like(IMAGE), labels=FIXED)).labels is FIXED


@pytest.mark.parametrize("name", ["default", "bovine", "gardner", "oocyte"])
def test_labels_pass_the_fuser_and_resizing_of_every_pipeline(name):
    stack = Specimen(np.stack([IMAGE] * 3), labels=FIXED)
    found = segment(stack, steps_up_to(make_named_pipeline(name), "segmenter")).labels
    shrunk = cv2.resize(found.mask, IMAGE.shape, interpolation=cv2.INTER_NEAREST_EXACT)
    assert np.array_equal(shrunk, FIXED.mask) and not found.is_predicted


class Merging(ImageStage):
    def _transform_one(self, specimen):
        return replace(specimen, labels=merge_regions(specimen.labels, ["background", "embryo"]))


@pytest.mark.parametrize("between", [None, EmbryoCropper(200), ImageStandardizer(200), Merging()])
def test_a_segmenter_replaces_another_segmenters_labels(between):
    first = segment(IMAGE, make_pipeline(GaborSegmenter(), between or "passthrough"))
    first = pickle.loads(pickle.dumps(first))
    assert np.array_equal(segment(first).labels.mask, segment(first.image).labels.mask)


def test_a_crop_of_predicted_labels_is_still_predicted():
    oocyte = make_oocytes(1, random_state=0)[0][0]
    crops, _ = extract_oocytes([segment(oocyte, OocyteSegmenter())])
    assert crops[0].labels.is_predicted


def test_notes_follow_a_predicted_map_until_it_is_edited():
    noted = Specimen(IMAGE, RegionMap(FIXED.mask.copy(), FIXED.names).as_predicted({"a": 1}))
    assert segment(noted, EmbryoCropper(100)).labels.notes == {"a": 1}
    noted.labels.mask[0, 0] = 1
    assert noted.labels.notes == {}


@pytest.mark.parametrize("how", ["in place", "rebuilt", "replaced"])
def test_a_predicted_map_that_was_edited_is_the_users(how):
    found = segment(IMAGE)
    mask = found.labels.mask if how == "in place" else found.labels.mask.copy()
    mask[disc(160, 160, 9)] = 1
    if how == "rebuilt":
        found = Specimen(IMAGE, RegionMap(mask, found.labels.names))
    elif how == "replaced":
        found = replace(found, labels=replace(found.labels, mask=mask))
    assert segment(found, GaborSegmenter()).region("zona")[160, 160]


def test_the_cache_tells_the_users_labels_from_equal_predicted_ones(tmp_path):
    cached = make_pipeline(EmbryoCropper(200, memory=tmp_path), GaborSegmenter(memory=tmp_path))
    predicted = segment(IMAGE)
    own = Specimen(IMAGE, RegionMap(predicted.labels.mask, predicted.labels.names))
    for _ in range(2):
        first, second = cached.transform([predicted, own])
        assert first.labels.is_predicted and not second.labels.is_predicted
        assert np.array_equal(second.labels.mask, segment(own, steps_of(cached)[0]).labels.mask)


def test_a_correction_of_the_icm_alone_keeps_the_other_regions():
    icm, found = disc(160, 160, 12), segment(IMAGE)
    drawn = Specimen(IMAGE, RegionMap(icm, ["background", "icm"]))
    corrected = segment(drawn)
    assert np.array_equal(corrected.region("icm"), icm)
    for name in ("embryo", "zona"):
        assert np.array_equal(corrected.region(name), found.region(name))
    assert corrected.region("cavity")[found.region("icm") & ~icm].mean() > 0.5
    assert (
        segment(drawn, EmbryoCropper()).image.shape == segment(IMAGE, EmbryoCropper()).image.shape
    )


def test_predict_gives_the_segmenters_values_and_a_missing_region_is_empty():
    names = ["background", "cavity", "te", "zona"]
    own = Specimen(IMAGE, merge_regions(FIXED, names))
    assert not segment(own).region("icm").any()
    assert np.array_equal(SEGMENTER.predict([own])[0], FIXED.mask % 4)


def test_numbered_values_are_the_segmenters_only_if_they_mostly_agree():
    numbered = ["background", *(f"region_{i}" for i in range(1, 5))]
    named = segment(Specimen(IMAGE, RegionMap(FIXED.mask, numbered)))
    assert np.array_equal(named.region("icm"), FIXED.region("icm"))
    with pytest.raises(SampleError, match="its values have no names"):
        segment(Specimen(IMAGE, RegionMap((5 - FIXED.mask) % 5, numbered)))


def test_score_leaves_corrections_aside():
    corrected = pd.Series([replace(TRUE, labels=FIXED)])
    assert SEGMENTER.score(corrected) == SEGMENTER.score([TRUE]) < 1


@pytest.mark.parametrize("image", [IMAGE, np.stack([IMAGE] * 2) * 40.0, IMAGE > 99])
def test_a_notebook_shows_a_specimen_with_its_regions(image):
    specimen = Specimen(image, FIXED, source="<b>.png")
    picture = cv2.imdecode(np.frombuffer(specimen._repr_png_(), np.uint8), cv2.IMREAD_COLOR_RGB)
    distances = np.abs(picture.astype(int) - region_colours(FIXED)["icm"]).max(axis=-1)
    assert picture.shape[:2] == IMAGE.shape and (distances < 40).sum() > 50
    page = specimen._repr_html_()
    assert "data:image/png" in page and "icm" in page and "&lt;b&gt;.png" in page
    assert "icm" not in Specimen(image)._repr_html_().rpartition('">')[2]
