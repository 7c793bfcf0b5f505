import cv2
import numpy as np
import pytest

from embryokit.datasets import load_bovine, make_blastocysts
from embryokit.evaluation import train_grader
from embryokit.io import read_image
from embryokit.pipelines import load_model, make_bovine_pipeline, make_grader, save_model


def test_the_default_grader_learns(grader):
    assert grader.score(*make_blastocysts(30, size=192, random_state=1)) > 0.6


@pytest.mark.filterwarnings("ignore:.*hardlim")
def test_the_papers_pipeline_learns():
    pipeline = make_bovine_pipeline(random_state=0)
    pipeline.set_params(classifier__population_size=12, classifier__n_generations=2)
    pipeline.fit(*make_blastocysts(60, random_state=0))
    assert pipeline["selector"].n_features_in_ == 36
    assert pipeline.score(*make_blastocysts(30, random_state=1)) > 0.5


@pytest.mark.parametrize("make", [make_grader, make_bovine_pipeline])
def test_depth_changes_no_measurement(make, blastocysts):
    pipeline = make()
    measure = pipeline[: list(pipeline.named_steps).index("features") + 1].transform
    images = np.stack([specimen.image for specimen in blastocysts[0][:4]])
    np.testing.assert_array_equal(measure(images.astype(np.uint16) << 4), measure(images))


def test_a_stored_model_gives_the_same(grader, blastocysts, tmp_path):
    save_model(grader, tmp_path / "m.joblib")
    X = blastocysts[0][:3]
    stored = load_model(tmp_path / "m.joblib")
    np.testing.assert_array_equal(stored.predict_proba(X), grader.predict_proba(X))


def test_real_bovine_grades_and_burnt_in_text(data):
    table = load_bovine(data / "bovine")
    training = train_grader(make_grader(), table["image"], table["grade"])
    assert training.metrics["n_used"] == len(table)
    assert training.metrics["accuracy"] >= 0.6

    def captioned(path, text):
        image = cv2.rectangle(read_image(path), (0, 985), (170, 1024), 255, -1)
        return cv2.putText(image, text, (5, 1015), cv2.FONT_HERSHEY_SIMPLEX, 1, 0, 2)

    first, second = ([captioned(p, t) for p in table["image"][::10]] for t in ("Well 1", "98.4 h"))
    np.testing.assert_array_equal(training.model.predict(first), training.model.predict(second))
