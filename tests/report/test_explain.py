import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from embryokit import features
from embryokit.batch import run_batch
from embryokit.classification import AbstainingClassifier, GAMLPClassifier, GradeClassifier
from embryokit.features import GLCMFeatures, IntensityFeatures
from embryokit.preprocessing import EmbryoCropper
from embryokit.report import Explanation, explain, measurement_meaning, rank_embryos
from embryokit.segmentation import HoughWatershedSegmenter
from embryokit.selection import VIFSelector


def networks():
    return GAMLPClassifier(population_size=3, n_generations=1, transfers=["tansig"], random_state=0)


def test_rows_are_those_of_run_batch_and_each_image_is_segmented_once(
    grader, blastocysts, monkeypatch
):
    image = blastocysts[0][0].image
    X = [image, np.zeros((99, 99)), "absent.jpg", cv2.blur(image, (7, 7)), np.stack([image] * 2)]
    X.append(np.tile(np.arange(99, dtype=np.uint8), (99, 1)))
    expected = run_batch(grader, X)
    calls, segment = [], HoughWatershedSegmenter._segment
    monkeypatch.setattr(
        HoughWatershedSegmenter, "_segment", lambda *both: calls.append(1) or segment(*both)
    )
    sound, blank, absent, blurred, stack, empty = found = explain(grader, X)

    assert (len(calls), empty.row["status"]) == (4, "no embryo found")
    table = pd.DataFrame([one.row for one in found]).astype({"grade": "Int64"})
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=1e-6)
    assert [step.title for step in sound.steps] == ["As given", "Located", "Regions"]
    assert list(sound.steps[-1].colours) == ["zona", "te", "cavity", "icm"]
    assert stack.steps[0].title == "As given: 2 planes"
    assert (len(blank.steps), blank.measurements, absent.steps) == (1, [], [])
    assert blurred.probabilities == {}
    sharpness = blurred.measurements[-1]
    assert sharpness.name == "quality_sharpness" and sharpness.value < sharpness.low
    measured = grader[:-1].transform([image]).iloc[0]
    assert {m.name: m.value for m in sound.measurements} == pytest.approx(dict(measured), abs=1e-6)
    assert all(m.low - 1e-6 <= m.value <= m.high + 1e-6 for m in sound.measurements)


@pytest.mark.parametrize(
    ("wrap", "labels", "parts"),
    [
        (lambda inner: inner, [1.0, 2.0, 3.0], ["grade"]),
        (lambda inner: make_pipeline(StandardScaler(), inner), ["a", "b", "c"], ["grade"]),
        (GradeClassifier, ["4AA", "3BB", "2CB"], ["expansion", "icm", "te"]),
        (lambda i: AbstainingClassifier(GradeClassifier(i)), ["4AA", "4BB", "4BA"], ["icm", "te"]),
    ],
    ids=["plain", "scaled", "gardner", "abstaining"],
)
def test_the_networks_votes_average_to_the_probabilities(blastocysts, wrap, labels, parts):
    X = blastocysts[0][:12]
    model = make_pipeline(GLCMFeatures(None), wrap(networks())).fit(X, labels * 4)
    for found in explain(model, X[:2]):
        assert list(found.votes) == parts
        for part, votes in found.votes.items():
            assert len(votes) == 3
            assert dict(pd.DataFrame(votes).mean()) == pytest.approx(found.probabilities[part])


def test_networks_give_ranges_for_the_measurements_that_they_use(blastocysts):
    X, y = blastocysts
    model = make_pipeline(IntensityFeatures(None), VIFSelector(), networks()).fit(X, y)
    measured = explain(model, X[:1])[0].measurements
    assert [m.low is not None for m in measured] == model[1].get_support().tolist()
    for measurement, column in zip(measured, model[0].transform(X).T, strict=True):
        if measurement.low is not None:
            assert measurement.low < measurement.high
            assert np.isclose(column, measurement.low).any()
            assert np.isclose(column, measurement.high).any()


def test_another_model_has_its_own_steps_and_neither_votes_nor_ranges(blastocysts):
    X = blastocysts[0][:4]
    stages = FrozenEstimator(HoughWatershedSegmenter()), EmbryoCropper(64), GLCMFeatures()
    model = make_pipeline(*stages, StandardScaler(), LogisticRegression()).fit(X, [0, 1] * 2)
    (found,) = explain(model, X[:1])
    assert [step.title for step in found.steps] == ["As given", "Located", "Regions", "Cropped"]
    assert [m.value for m in found.measurements] == model[:3].transform(X[:1])[0].tolist()
    assert (found.votes, {m.low for m in found.measurements}) == ({}, {None})
    with pytest.raises(ValueError, match="no grader"):
        explain(model[:3], X)


@pytest.mark.parametrize(
    "extractor",
    [
        features.MorphologyFeatures(),
        features.QualityFeatures(),
        features.BlastocystFeatures(),
        features.OocyteFeatures(),
        features.GeometryFeatures(["icm", "first_polar_body"]),
        features.IntensityFeatures(rings=2),
        features.GLCMFeatures(None, average_angles=False),
        features.GLCMFeatures(statistics="haralick"),
        features.HaarTextureFeatures(average_angles=True),
        features.LBPFeatures(),
        features.ZernikeFeatures(),
        features.GaborFeatures(average_angles=False),
    ],
    ids=lambda extractor: type(extractor).__name__,
)
def test_every_measurement_has_a_meaning(extractor):
    meanings = {name: measurement_meaning(name) for name in extractor.get_feature_names_out()}
    assert {name for name, words in meanings.items() if not words or "None" in words} == set()


def test_meanings_name_the_right_place():
    assert measurement_meaning("union__intensity_polar_body_ring2_near_mean") == (
        "Amount of ring 2 of the polar body that is close to its average brightness"
    )
    assert measurement_meaning("geometry_icm_convex_area").startswith(
        "Area of the inner cell mass w"
    )
    assert {measurement_meaning(name) for name in ("resnet18_7", "age")} == {None}


def test_embryos_are_ranked_by_grade_and_then_by_probability():
    def embryo(grade, *chances):
        return Explanation({"grade": grade}, class_probabilities=dict(enumerate(chances, 1)))

    good_or_poor, fair, good = (
        embryo(1, 0.4, 0.25, 0.35),
        embryo(2, 0.4, 0.6, 0),
        embryo(1, 1, 0, 0),
    )
    embryos = [fair, good_or_poor, embryo(None), good, good]
    assert rank_embryos(embryos, [1, 2, 3]) == [4, 3, None, 1, 1]
    assert rank_embryos(embryos, []) == [None] * 5
