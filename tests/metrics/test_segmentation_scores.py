import numpy as np
import pytest
from scipy import ndimage
from sklearn import metrics as sklearn_metrics

from benchmarks.segmentation_metrics import peer_boundary_f1
from embryokit import RegionMap
from embryokit.metrics import (
    boundary_f1,
    iou_by_region,
    mean_iou,
    pixel_confusion_matrix,
    segmentation_scores,
)
from embryokit.regions import OOCYTE_REGIONS, OOCYTE_STRUCTURES, UNLABELLED, merge_regions

NAMES = ("background", "zona", "te", "icm")


def blobs(seed, names=NAMES, shape=(150, 260)):
    noise = np.random.default_rng(seed).random((len(names), *shape))
    return RegionMap(ndimage.uniform_filter(noise, (1, 25, 25)).argmax(axis=0), names)


def row(*names):
    scheme = list(dict.fromkeys(["background", *names]))
    return [RegionMap([[scheme.index(name) for name in names]], scheme)]


@pytest.fixture(scope="module")
def maps():
    truth = [blobs(0), blobs(1, shape=(200, 190))]
    return truth, [RegionMap(np.roll(t.mask, (2, 5), (0, 1)), NAMES) for t in truth]


@pytest.mark.parametrize(("background", "first"), [("include", 0), ("exclude", 1), ("ignore", 1)])
def test_overlap_scores_are_scikit_learns(maps, background, first):
    true, found = (np.concatenate([m.mask.ravel() for m in side]) for side in maps)
    if background == "ignore":
        true, found = true[true > 0], found[true > 0]
    scores = segmentation_scores(*maps, background=background)
    options = {"labels": range(first, 4), "average": None}
    ppv, tpr, dice, area = sklearn_metrics.precision_recall_fscore_support(true, found, **options)
    iou = sklearn_metrics.jaccard_score(true, found, **options)
    assert list(scores.by_region.index) == list(NAMES[first:])
    np.testing.assert_allclose(
        scores.by_region[["tpr", "fnr", "ppv", "fdr", "iou", "dice"]].T,
        [tpr, 1 - tpr, ppv, 1 - ppv, iou, dice],
    )
    np.testing.assert_array_equal(scores.confusion, sklearn_metrics.confusion_matrix(true, found))
    np.testing.assert_allclose(
        [scores.global_accuracy, scores.mean_accuracy, scores.mean_iou, scores.weighted_iou],
        [np.mean(true == found), tpr.mean(), iou.mean(), np.average(iou, weights=area)],
    )


def test_boundary_f1_follows_its_definition(maps):
    truth, found = maps
    without_icm = RegionMap(found[1].mask % 3, NAMES)
    for predicted in (found, [found[0], without_icm]):
        assert 0.2 < boundary_f1(truth, predicted) < 0.9
        assert boundary_f1(truth, predicted) == pytest.approx(peer_boundary_f1(truth, predicted))


def test_values_do_not_matter_and_iterators_will_do(maps):
    truth, found = maps
    recoded = (merge_regions(m, ["background", "icm", "other", "zona", "te"]) for m in found)
    scores = segmentation_scores(iter(truth), recoded)
    assert scores.by_region.equals(segmentation_scores(truth, found).by_region)
    assert scores.mean_iou == pytest.approx(mean_iou(truth, found))


def test_fine_and_coarse_are_compared_as_coarse():
    fine = blobs(2, OOCYTE_STRUCTURES)
    coarse = merge_regions(fine, OOCYTE_REGIONS)
    perfect = dict.fromkeys(OOCYTE_REGIONS[1:], 1.0)
    assert iou_by_region([fine], [coarse]) == iou_by_region([coarse], [fine]) == perfect


def test_regions_that_only_one_side_names():
    assert iou_by_region(row("background", "te"), row("zona", "te")) == {"te": 1}
    assert iou_by_region(row("embryo", "embryo"), row("zona", "te")) == {"embryo": 1}
    assert iou_by_region(row("te", "icm"), row("embryo", "embryo")) == {"te": 0, "icm": 0}
    assert iou_by_region(row("te", "te"), row("te", UNLABELLED)) == {"te": 0.5}
    confusion = pixel_confusion_matrix(row("te") + row("icm"), row("te") + row("te"))
    assert confusion.to_numpy().tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 0]]


def test_unlabelled_pixels_count_nowhere(maps):
    true = maps[0][0].mask
    hidden = blobs(3).mask == 1
    truth = RegionMap(np.where(hidden, 4, true), [*NAMES, UNLABELLED])
    found = RegionMap(np.where(hidden, blobs(4).mask, true), NAMES)
    scores = segmentation_scores([truth], [found], background="include", tolerance=1)
    assert scores.global_accuracy == scores.mean_iou == scores.boundary_f1 == 1
    assert scores.confusion.to_numpy().sum() == (~hidden).sum()
    assert tuple(scores.confusion.index) == NAMES


def test_an_absent_region_is_in_no_mean_and_a_false_one_scores_zero():
    truth, found = RegionMap([[2, 2, 0]], NAMES), RegionMap([[2, 2, 3]], NAMES)
    scores = segmentation_scores([truth], [found])
    assert scores.by_region.loc["zona"].isna().all()
    assert (scores.mean_iou, scores.boundary_f1) == (0.5, 0.5)
    assert (scores.mean_accuracy, scores.weighted_iou) == (1, 1)


@pytest.mark.parametrize(
    ("truth", "found", "options", "message"),
    [
        (row("te"), row("te") * 2, {}, "differ in number"),
        (row("te"), row("te", "te"), {}, "differ in shape"),
        (row("te"), [np.ones((1, 1), int)], {}, "must be a RegionMap"),
        (row("te")[0], row("te")[0], {}, r"pass \[truth\]"),
        ([], [], {}, "no masks"),
        (row(UNLABELLED), row("te"), {}, "nothing to score"),
        (row("te"), row("te"), {"background": True}, "background must be"),
        (row("te"), row("te"), {"tolerance": 0}, "tolerance must be"),
    ],
)
def test_bad_input(truth, found, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        segmentation_scores(truth, found, **options)
