from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from skimage.color import deltaE_cie76, rgb2lab
from sklearn.pipeline import make_pipeline

from embryokit import RegionMap, regions
from embryokit.plotting import PixelConfusionDisplay, SegmentationDisplay, region_colours
from embryokit.preprocessing import EmbryoCropper
from embryokit.segmentation import HoughWatershedSegmenter

TRUTH = RegionMap([[0, 1, 1, 0, 2, 3, 0]], ["background", "te", "icm", "unlabelled"])
FOUND = RegionMap([[0, 2, 0, 2, 2, 1, 3]], ["background", "icm", "te", "zona"])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "names",
    [regions.OOCYTE_STRUCTURES, regions.OOCYTE_REGIONS, ("background", "a", "zona", "b", "te")],
)
def test_colours_are_distinct_and_known_regions_keep_theirs(names):
    colours = region_colours(RegionMap([[0]], names))
    lab = rgb2lab(np.array(list(colours.values()), np.uint8))
    assert min(deltaE_cie76(a, b) for a, b in combinations(lab, 2)) > 25
    assert colours["zona"] == region_colours(FOUND)["zona"]


def test_differences_are_those_that_count_and_match_the_legend():
    display = SegmentationDisplay.from_predictions(np.zeros((1, 7), np.uint8), FOUND, truth=TRUTH)
    keys = {key.get_label(): key.get_facecolor()[:3] for key in display.legend_.legend_handles}
    pixels = {title: ax.images[0].get_array()[0] for title, ax in display.axes_.items()}
    drawn = pixels["Differences"]
    for place, kind in enumerate(["missed", "extra", "wrong region", "unlabelled"], start=2):
        np.testing.assert_allclose(drawn[place], np.multiply(keys[kind], 0.85 * 255), atol=1.5)
    assert not drawn[[0, 1, 6]].any()
    assert (pixels["Truth"][1] == pixels["Prediction"][1]).all()


def test_from_estimator(blastocysts):
    specimen = blastocysts[0][0]
    model = make_pipeline(EmbryoCropper(), HoughWatershedSegmenter())
    assert list(SegmentationDisplay.from_estimator(model, specimen.image).axes_) == [
        "Image",
        "Prediction",
    ]
    display = SegmentationDisplay.from_estimator(model, specimen.image, specimen.annotation.mask)
    assert np.mean(display.truth.mask == display.predicted.mask) > 0.7
    confusion = PixelConfusionDisplay.from_estimator(model, [specimen]).confusion
    assert np.trace(confusion) == np.sum(display.truth.mask == display.predicted.mask)


@pytest.mark.parametrize(
    ("normalize", "te_row"),
    [("true", [50, 50, 0]), ("pred", [100 / 3, 100 / 3, 0]), (None, [1, 1, 0])],
)
def test_confusion_rows_are_the_truth(normalize, te_row):
    _, ax = plt.subplots()
    display = PixelConfusionDisplay.from_predictions([TRUTH], [FOUND], normalize=normalize, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["background", "te", "icm"]
    np.testing.assert_allclose(display.im_.get_array()[1], te_row)


def test_names_stay_text_and_sizes_must_agree():
    odd = RegionMap([[0, 1]], ["background", r"_$\oops$"])
    SegmentationDisplay.from_predictions(np.eye(1, 2), odd).figure_.canvas.draw()
    with pytest.raises(ValueError, match="shape"):
        SegmentationDisplay.from_predictions(np.eye(5), odd)
