import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

from embryokit import RegionMap, Specimen
from embryokit.base import ImageStage, Segmenter
from embryokit.base._segmenter import true_regions
from embryokit.features import IntensityFeatures
from embryokit.io import write_image, write_mask
from embryokit.segmentation import segmentation_scorer

NAMES = ("background", "te", "icm")
MASK = np.array([[0, 0, 1, 1, 2, 2, 2, 2]] * 6, np.uint8)
IMAGE = np.array([[0, 0, 100, 100, 150, 150, 200, 200]] * 6, np.uint8)
SPECIMENS = [Specimen(IMAGE, annotation=RegionMap(MASK, NAMES))] * 4


class Levels(Segmenter):
    def __init__(self, level=120):
        self.level = level

    def _segment(self, specimen):
        return RegionMap(np.digitize(specimen.image, [50, self.level]), NAMES)


class Mirror(ImageStage):
    def _transform_one(self, specimen):
        true = specimen.annotation
        moved = true and replace(true, mask=true.mask[:, ::-1])
        return Specimen(specimen.image[:, ::-1], annotation=moved)


@pytest.mark.parametrize(
    ("metric", "region", "level", "expected"),
    [
        ("global_accuracy", None, 170, 0.75),
        ("mean_accuracy", None, 170, 0.75),
        ("mean_iou", None, 170, 0.5),
        ("weighted_iou", None, 255, 1 / 9),
        ("boundary_f1", None, 120, 1),
        ("dice", None, 170, 2 / 3),
        ("tpr", "icm", 170, 0.5),
        ("neg_fdr", "te", 170, -0.5),
        ("ppv", "icm", 255, 0),
        ("neg_fdr", "icm", 255, -1),
    ],
)
def test_values(metric, region, level, expected):
    scorer = pickle.loads(pickle.dumps(segmentation_scorer(metric, region)))
    assert scorer(Levels(level), SPECIMENS) == pytest.approx(expected)


def test_a_search_over_a_grader_with_grades_as_y():
    steps = [("m", Mirror()), ("p", "passthrough"), ("s", Levels())]
    grader = Pipeline([*steps, ("f", IntensityFeatures()), ("c", DummyClassifier())])
    grid = {"s": [Levels(170), FrozenEstimator(Levels()), make_pipeline(Mirror(), Levels(170))]}
    search = GridSearchCV(grader, grid, scoring=segmentation_scorer(), cv=2, error_score="raise")
    search.fit(SPECIMENS, ["4AA", "3BB"] * 2)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1, 0.5]
    assert b"embryokit.segmentation._" not in pickle.dumps(search.scorer_)


def test_masks_in_y_move_with_their_images(tmp_path):
    write_image(tmp_path / "plain.png", MASK)
    write_mask(tmp_path / "named.png", RegionMap(-MASK.astype(int) % 3, NAMES[:1] + NAMES[:0:-1]))
    forms = [MASK, MASK * 1.0, RegionMap(MASK, NAMES), tmp_path / "plain.png"]
    for y in ([form] for form in [*forms, str(tmp_path / "named.png")]):
        assert segmentation_scorer()(make_pipeline(Mirror(), Levels()), [IMAGE], y) == 1
        assert Levels().score([IMAGE], pd.Series(y, index=[7])) == 1


def test_true_regions():
    own = RegionMap(MASK, NAMES)
    for grades in (None, [1, 2], ["4AA", "3.5"], np.ones((2, 3)), pd.DataFrame(np.ones((2, 3)))):
        assert true_regions([own, None], grades, None) == [own, None]
    first, second, kept = true_regions([own] * 3, [MASK // 2, MASK, None], None)
    assert first.names == second.names == ("background", "region_1", "region_2") and kept is own
    for outline in (MASK > 0, (MASK > 0) * 255):
        assert true_regions([None], [outline], NAMES)[0].names == ("background", "embryo")
        assert true_regions([None], [outline], NAMES[:2])[0].names == NAMES[:2]
    with pytest.raises(ValueError, match="Mask 0: unknown value 2"):
        true_regions([None], [MASK], NAMES[:2])
    with pytest.raises(ValueError, match="2 images but 1 masks"):
        true_regions([None, None], [MASK], None)


def test_mistakes():
    with pytest.raises(ValueError, match="one region must be one of"):
        segmentation_scorer("mean_iou", "icm")
    with pytest.raises(ValueError, match="region must be one of 'te', 'icm'"):
        segmentation_scorer("iou", "ICM")(Levels(), SPECIMENS)
    with pytest.raises(ValueError, match="needs true masks"):
        segmentation_scorer()(Levels(), [IMAGE], ["4AA"])
    with pytest.raises(TypeError, match="A segmenter"):
        segmentation_scorer()(make_pipeline(Mirror()), SPECIMENS)
