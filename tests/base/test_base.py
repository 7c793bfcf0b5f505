import pickle
import threading
import time
from dataclasses import FrozenInstanceError, replace

import cv2
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from embryokit import RegionMap, Specimen, _storage
from embryokit.base import Segmenter, as_specimens
from embryokit.batch import run_batch
from embryokit.exceptions import SampleError
from embryokit.features import IntensityFeatures
from embryokit.io import write_image
from embryokit.preprocessing import ImageStandardizer
from embryokit.segmentation import HoughWatershedSegmenter

CALLS = []


class Threshold(Segmenter):
    def __init__(self, level=100, *, memory=None, n_jobs=None):
        self.level, self.memory, self.n_jobs = level, memory, n_jobs

    def _segment(self, specimen):
        CALLS.append(specimen)
        return RegionMap(specimen.image < self.level, ["background", "icm"])


class LearnedThreshold(Threshold):
    def fit(self, X, y=None):
        self.level_ = np.mean([s.image[s.annotation.region("icm")].mean() for s in X])
        return self

    def _segment(self, specimen):
        return RegionMap(specimen.image < self.level_, ["background", "icm"])


@pytest.fixture(autouse=True)
def forget_calls():
    CALLS.clear()


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros((2, 50, 50, 3)), "to_grey"),
        ([np.zeros((50, 50, 3))], "to_grey"),
        (pd.DataFrame({"a": [1], "b": [2]}), "2 columns"),
        ([1, 2], "numeric array"),
    ],
)
def test_axes_are_never_guessed(X, message):
    with pytest.raises(ValueError, match=message):
        as_specimens(X)


def test_missing_and_non_finite_samples_have_reasons():
    with pytest.raises(SampleError) as caught:
        as_specimens([None, np.ones((9, 9)), np.full((9, 9), np.nan), float("nan")])
    assert caught.value.positions == [0, 2, 3]


def test_specimens_are_frozen_and_checked():
    with pytest.raises(FrozenInstanceError):
        Specimen(np.ones((5, 5))).source = "x"
    with pytest.raises(ValueError, match="shape"):
        Specimen(np.ones((5, 5)), RegionMap(np.zeros((5, 6), int), ["background"]))
    with pytest.raises(ValueError, match="have names"):
        RegionMap([[2]], ["background", "te"])
    with pytest.raises(ValueError, match="start with 'background'"):
        RegionMap([[0]], ["te"])
    with pytest.raises(ValueError, match="There are: embryo, background, te"):
        RegionMap([[1]], ["background", "te"]).region("icm")


def test_a_stack_needs_a_fuser_unless_it_has_one_plane():
    assert Threshold().predict([np.ones((1, 9, 9))])[0].shape == (9, 9)
    with pytest.raises(SampleError, match="fuse it first"):
        Threshold().predict([np.ones((7, 9, 9))])


def test_prediction_never_sees_the_annotation(blastocysts):
    Threshold().transform(blastocysts[0][:2])
    assert [specimen.annotation for specimen in CALLS] == [None, None]


def test_a_grid_search_segments_each_image_once(blastocysts, tmp_path):
    steps = [("s", Threshold(memory=tmp_path)), ("f", IntensityFeatures("icm"))]
    pipeline = Pipeline([*steps, ("c", LogisticRegression(solver="newton-cholesky"))])
    GridSearchCV(pipeline, {"c__C": [0.1, 1]}, cv=2, error_score="raise").fit(*blastocysts)
    assert len(CALLS) == len(blastocysts[0])


def test_the_cache_goes_by_pixels_and_parameters_not_by_path(tmp_path):
    first, second = tmp_path / "a.png", tmp_path / "b.png"
    for path in (first, second):
        write_image(path, np.full((9, 9), 50, np.uint8))
    segmenter = Threshold(memory=tmp_path / "cache")
    assert [s.source for s in segmenter.transform([first, second])] == [str(first), str(second)]
    assert len(CALLS) == 1
    assert not segmenter.set_params(level=10).predict([first])[0].any()
    write_image(first, np.full((9, 9), 200, np.uint8))
    assert not segmenter.set_params(level=100).predict([first])[0].any()


class SlowThreshold(Threshold):
    def _segment(self, specimen):
        time.sleep(0.005)
        return super()._segment(specimen)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_search_over_the_classifier_segments_each_image_once(blastocysts, tmp_path, n_jobs):
    steps = [("s", SlowThreshold(memory=tmp_path)), ("f", IntensityFeatures("icm"))]
    pipeline = Pipeline([*steps, ("c", LogisticRegression(solver="newton-cholesky"))])
    with parallel_config("threading"):
        GridSearchCV(pipeline, {"c__C": [0.1, 1]}, cv=3, n_jobs=n_jobs).fit(*blastocysts)
    assert len(CALLS) == len(blastocysts[0])


class CountsThreads(Threshold):
    def _segment(self, specimen):
        time.sleep(0.005)
        CALLS.append((threading.get_ident(), cv2.getNumThreads()))
        return RegionMap(specimen.image < self.level, ["background", "icm"])


def test_nested_jobs_start_no_more_threads_than_the_outer_ones(blastocysts):
    before = cv2.getNumThreads()
    run_batch(CountsThreads(n_jobs=-1), blastocysts[0], chunk_size=4, n_jobs=2)
    threads, opencv_threads = map(set, zip(*CALLS, strict=True))
    assert (len(threads), opencv_threads) == (2, {1})
    assert cv2.getNumThreads() == before


def test_a_grid_swaps_classical_trainable_and_frozen_segmenters(blastocysts):
    steps = [("r", ImageStandardizer(128)), ("s", None), ("f", IntensityFeatures("icm"))]
    pipeline = Pipeline([*steps, ("c", LogisticRegression(solver="newton-cholesky"))])
    frozen = FrozenEstimator(LearnedThreshold().fit(blastocysts[0]))
    grid = {"s": [HoughWatershedSegmenter(), LearnedThreshold(), frozen]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*blastocysts)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_a_segmenter_scores_by_region_name():
    image = np.array([[0, 0, 200, 200]], np.uint8).repeat(5, axis=0)
    truth = RegionMap(np.array([[2, 1, 0, 0]]).repeat(5, axis=0), ["background", "te", "icm"])
    assert Threshold().score([image], [truth]) == 0.25
    assert Threshold().score([Specimen(image, annotation=truth)]) == 0.25
    assert Threshold().fit([image], [image < 9]).score([image], [image < 9]) == 1
    with pytest.raises(ValueError, match="true masks"):
        Threshold().score([replace(Specimen(image), labels=truth)])


def test_a_newer_storage_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_storage, "FORMAT_VERSION", 99)
        stored = pickle.dumps(ImageStandardizer())
    with pytest.raises(ValueError, match="Upgrade embryokit"):
        pickle.loads(stored)
