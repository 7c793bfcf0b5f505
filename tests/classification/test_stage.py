import pickle

import cv2
import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.model_selection import cross_val_score

from embryokit.batch import run_batch
from embryokit.classification import StageClassifier, stage_probabilities
from embryokit.datasets import make_blastocysts, make_embryos, make_oocytes
from embryokit.exceptions import SampleError
from embryokit.io import list_images
from embryokit.localization import extract_oocytes
from embryokit.regions import STAGES


@pytest.fixture(scope="module")
def embryos():
    specimens, stages = make_embryos(32, size=256, random_state=1)
    return [specimen.image for specimen in specimens], stages


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image,
        lambda image: 255 - image,
        lambda image: image.astype(np.uint16) * 16,
        lambda image: cv2.resize(image, None, fx=2.5, fy=2.5, interpolation=cv2.INTER_CUBIC),
    ],
    ids=["as given", "negative", "12 bits", "large"],
)
def test_simulated_stages_need_no_training(embryos, change):
    images, stages = embryos
    assert StageClassifier().score([change(image) for image in images], stages) >= 0.85


def test_opaque_blastocysts_and_oocytes():
    model = StageClassifier()
    assert set(model.predict(make_blastocysts(8, size=160, random_state=1)[0])) == {"blastocyst"}
    assert np.mean(model.predict(make_oocytes(10, random_state=1)[0]) == "one-cell") >= 0.9


def test_the_columns_follow_the_sorted_classes(embryos):
    model, image = StageClassifier(), embryos[0][1]
    assert model.classes_.tolist() == sorted(STAGES) and is_classifier(model)
    found = dict(zip(model.classes_, model.predict_proba([image])[0], strict=True))
    assert found == stage_probabilities(image) and sum(found.values()) == pytest.approx(1)


def test_fit_learns_a_labs_own_names_and_borders():
    early, late = (make_embryos(9, size=200, stage=n, random_state=n)[0] for n in (4, 8))
    X, y = np.concatenate([early, late]), np.repeat(["day 2", "day 3"], 9)
    assert cross_val_score(StageClassifier(), X, y, cv=3).mean() > 0.85


def test_one_label_of_each_stage_does_no_harm(embryos):
    images, stages = embryos
    model = pickle.loads(pickle.dumps(StageClassifier().fit(images[:4], stages[:4])))
    assert (
        model.score(images[4:], stages[4:])
        >= StageClassifier().score(images[4:], stages[4:]) - 0.05
    )


def test_fit_without_labels_forgets_the_last_fit(embryos):
    images = embryos[0][:4]
    model = StageClassifier().fit(images, [0, 0, 1, 1]).fit(images)
    assert model.predict(images).tolist() == StageClassifier().predict(images).tolist()


@pytest.mark.parametrize(
    ("y", "message"),
    [(["a", "a"], "one class"), (["a"], "inconsistent"), ([0.5, 1.2], "continuous")],
)
def test_bad_labels_are_refused(embryos, y, message):
    with pytest.raises(ValueError, match=message):
        StageClassifier().fit(embryos[0][:2], y)


def test_an_image_without_an_embryo_has_no_stage(embryos):
    with pytest.raises(SampleError, match="blank"):
        StageClassifier().predict([embryos[0][0], np.full((200, 200), 90, np.uint8)])


def test_real_images(data):
    model = StageClassifier()
    blastocysts = list_images(data / "bovine" / "images")[1::9] + list_images(data / "time-lapse")
    assert np.mean(model.predict(blastocysts) == "blastocyst") >= 0.98
    oocytes, _ = extract_oocytes(list_images(data / "oocyte-frames" / "run1"))
    calls = run_batch(model, oocytes)["grade"].dropna()
    assert len(calls) > 5 and np.mean(calls == "one-cell") >= 0.8
    crops = sorted((data / "cleavage-crops").glob("*/*cell*"))
    stages = ["one-cell" if path.name.startswith("1") else "cleavage" for path in crops]
    assert model.score(crops, stages) >= 0.9
