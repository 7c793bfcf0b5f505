import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from embryokit.batch import usable
from embryokit.datasets import make_blastocysts
from embryokit.exceptions import SampleError
from embryokit.features import GLCMFeatures, IntensityFeatures
from embryokit.io import write_image
from embryokit.pipelines import make_grader
from embryokit.segmentation import HoughWatershedSegmenter

WHOLE, EMBRYO = IntensityFeatures(None), GLCMFeatures()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    ramp = np.tile(np.arange(160, dtype=np.uint8), (160, 1))
    images = [s.image for s in make_blastocysts(4, size=160, random_state=0)[0]]
    for i, image in enumerate([*images, ramp]):
        write_image(folder / f"e{i}.png", image)
    return np.array([folder / f"e{i}.png" for i in range(6)])


@pytest.mark.parametrize(
    "model",
    [
        make_grader(),
        make_pipeline(FrozenEstimator(HoughWatershedSegmenter()), WHOLE, DummyClassifier()),
        make_union(WHOLE, make_pipeline(EMBRYO, StandardScaler())),
        ColumnTransformer([("a", EMBRYO, "image"), ("b", StandardScaler(), ["age"])]),
        GridSearchCV(Pipeline([("f", WHOLE), ("c", DummyClassifier())]), {"f": [WHOLE, EMBRYO]}),
    ],
)
def test_usable_asks_every_stage_that_an_image_would_reach(files, model):
    X = pd.DataFrame({"image": files, "age": 30}, index=range(6, 0, -1))
    assert usable(model, X).tolist() == [True] * 4 + [False] * 2


def test_only_the_pipelines_own_stages_decide(files):
    assert usable(WHOLE, files).tolist() == [True] * 5 + [False]
    assert usable(WHOLE, []).shape == (0,)


def test_a_failed_search_names_the_file_and_usable_mends_it(files):
    pipeline = make_pipeline(HoughWatershedSegmenter(), EMBRYO, DummyClassifier())
    search = GridSearchCV(pipeline, {}, cv=2, error_score="raise")
    X, y = files[:5], np.arange(5) % 2
    with pytest.raises(SampleError, match=r"e4\.png at position .*usable\(pipeline, X\)") as caught:
        search.fit(X, y)
    assert pickle.loads(pickle.dumps(caught.value)).sources == [str(X[4])]
    keep = usable(search, X)
    assert search.fit(X[keep], y[keep]).best_score_ == 0.5
