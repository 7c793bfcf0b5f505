import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from embryokit.fusion import BestFocusSelector, ECCFuser, LaplacianPyramidFuser, fusion_scorer
from embryokit.metrics import q_abf, ssim


def search(scoring):
    candidates = {"fuser": [ECCFuser(), LaplacianPyramidFuser(), BestFocusSelector()]}
    pipeline = Pipeline([("fuser", ECCFuser())])
    return GridSearchCV(pipeline, candidates, scoring=scoring, cv=2, error_score="raise")


@pytest.mark.parametrize("metric", ["neg_rmse", "neg_sam", "psnr", "ssim", "ms_ssim", "uqi"])
def test_a_search_with_truths_chooses_the_pyramid(simulated, metric):
    assert search(fusion_scorer(metric)).fit(*simulated).best_index_ == 1


@pytest.mark.parametrize("scoring", [None, fusion_scorer(), fusion_scorer("spatial_frequency")])
def test_a_search_without_truths_chooses_the_pyramid_and_can_be_stored(simulated, scoring):
    stored = pickle.dumps(search(scoring).fit(pd.Series(list(simulated[0]))))
    assert pickle.loads(stored).best_index_ == 1
    assert b"embryokit.fusion._" not in stored


def test_score_uses_images_in_y_and_ignores_grades(simulated):
    stacks, truths = simulated
    fuser = LaplacianPyramidFuser()
    fusions = fuser.fuse(stacks)
    similarity = np.mean([ssim(t, f.image) for t, f in zip(truths, fusions, strict=True)])
    edges = np.mean([q_abf(f.planes, f.image, strongest=True) for f in fusions])
    assert fuser.score(stacks, truths) == fuser.score(stacks, pd.Series(list(truths))) == similarity
    assert fuser.score(stacks) == fuser.score(stacks, ["A", "B", "A", "C"]) == edges


@pytest.mark.parametrize("metric", ["q_abf", "q_mi"])
def test_a_fuser_that_does_not_align_scores_lower(simulated, metric):
    scorer, stacks = fusion_scorer(metric), simulated[0]
    assert scorer(ECCFuser(align=False), stacks) < scorer(ECCFuser(), stacks)


def test_mistakes_are_explained(simulated):
    stacks, truths = simulated
    with pytest.raises(ValueError, match="'neg_rmse'"):
        fusion_scorer("rmse")
    for y in (None, [1, 2, 1, 2]):
        with pytest.raises(ValueError, match="needs the all-in-focus images"):
            fusion_scorer("psnr")(ECCFuser(), stacks, y)
    with pytest.raises(ValueError, match="4 stacks but 2 images"):
        fusion_scorer("psnr")(ECCFuser(), stacks, truths[:2])
