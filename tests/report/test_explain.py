import copy

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from embryokit import features
from embryokit.batch import run_batch
from embryokit.classification import AbstainingClassifier, GAMLPClassifier, GradeClassifier
from embryokit.features import GLCMFeatures, IntensityFeatures
from embryokit.preprocessing import EmbryoCropper
from embryokit.report import Explanation, explain, measurement_meaning, rank_embryos
from embryokit.report._explaining.scales import grade_meaning
from embryokit.segmentation import HoughWatershedSegmenter
from embryokit.selection import VIFSelector
from embryokit.timelapse import MorphokineticFeatures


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
        features.CleavageFeatures(),
        MorphokineticFeatures(),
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
    families = ("morphology_dark60_*", "morphology_te_*", "glcm_icm_*", "timings__*", "cleavage_*")
    assert all(map(measurement_meaning, families))
    assert {measurement_meaning(name) for name in ("resnet18_7", "age")} == {None}


@pytest.mark.parametrize(
    ("final", "best", "directions"),
    [
        (AbstainingClassifier(), "light", ["towards a worse grade", "towards a better grade"]),
        (AbstainingClassifier(), "dark", ["towards a better grade", "towards a worse grade"]),
        (make_pipeline(StandardScaler(), LogisticRegression()), None, ["for this grade"] * 2),
    ],
)
def test_what_counted_most_is_what_the_grades_depend_on(final, best, directions):
    X = np.random.default_rng(0).integers(0, 100, (40, 16, 16), np.uint8)
    X[1::2] += 100
    model = make_pipeline(IntensityFeatures(None), final).fit(X, ["dark", "light"] * 20)
    model.embryokit_best = best
    firsts = [one.influences[0] for one in explain(model, X[:2])]
    assert all("bright" in first.topic.lower() for first in firsts)
    assert [first.finding for first in firsts] == ["lower than usual", "higher than usual"]
    assert [first.direction for first in firsts] == directions


def test_what_counted_is_found_behind_an_imputer():
    X = np.random.default_rng(0).integers(0, 100, (20, 16, 16), np.uint8)
    X[1::2] += 100
    model = make_pipeline(IntensityFeatures(None), SimpleImputer(), AbstainingClassifier())
    (found,) = explain(model.fit(X, ["A", "B"] * 10), X[:1])
    assert found.influences[0].direction == "towards a better grade"
    assert found.measurements[0].low is not None


def test_an_effect_is_what_the_expected_grade_loses_without_the_topic(grader, blastocysts):
    model = copy.copy(grader)
    model.embryokit_best = 1
    measured = model[:-1].transform(blastocysts[0])
    found = explain(model, blastocysts[0])
    row, edge = next(
        (row, influence)
        for row, one in enumerate(found)
        for influence in one.influences
        if influence.topic == "Edge of the inner cell mass"
    )
    usual = measured.assign(**measured.filter(regex="dark.*_edge$").mean())
    own, without = (model[-1].predict_proba(X)[row] @ [1, 0.5, 0] for X in (measured, usual))
    assert edge.effect == pytest.approx(logit(own) - logit(without), abs=1e-3)
    assert all(1 <= len(one.influences) <= 4 for one in found if one.row["status"] == "ok")


@pytest.mark.parametrize(
    ("grade", "order", "target", "start"),
    [
        (3, [1, 2, 3], "IETS quality", "Poor"),
        (3, [1, 2, 3], "grade", "The worst of this model's 3 grades"),
        (3, [3, 2, 1], "IETS stage", "The best"),
        ("7-2", [], "", "Expanded blastocyst. Fair"),
        ("4AB", [], "", "Expanded blastocyst, with a thinned zona. The inner cell mass has many"),
        ("MII", [], "", "Mature"),
        (3, [], "grade", "None"),
    ],
)
def test_what_a_grade_means(grade, order, target, start):
    assert str(grade_meaning(grade, order, target)).startswith(start)


def test_a_toss_up_names_the_grades_that_were_about_as_likely():
    assert Explanation({"grade": 1, "p_1": 0.7, "p_2": 0.3}).toss_ups == {}
    close = {"grade": 2, "p_1": 0.05, "p_2": 0.5, "p_3": 0.45}
    assert Explanation(close).toss_ups == {"grade": ["2", "3"]}
    parts = {"p_icm_A": 0.36, "p_icm_B": 0.32, "p_icm_C": 0.32, "p_te_A": 0.1, "p_te_B": 0.9}
    assert Explanation({"grade": "4BB"} | parts).toss_ups == {"icm": ["A", "B", "C"]}


def test_embryos_are_ranked_by_their_expected_grade():
    def embryo(grade, *chances):
        return Explanation({"grade": grade}, class_probabilities=dict(enumerate(chances, 1)))

    good_or_poor, fair, good = (
        embryo(1, 0.4, 0.25, 0.35),
        embryo(2, 0.4, 0.6, 0),
        embryo(1, 1, 0, 0),
    )
    embryos = [fair, good_or_poor, embryo(None), good, good]
    assert rank_embryos(embryos, [1, 2, 3]) == [3, 4, None, 1, 1]
    assert rank_embryos(embryos, []) == [None] * 5
