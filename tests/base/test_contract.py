"""The sample contract, for every public estimator that takes images."""

import inspect
import pickle
import pickletools
import subprocess
import sys
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks, get_tags

from embryokit import RegionMap, Specimen, features, fusion, preprocessing, segmentation
from embryokit.base import FeatureExtractor, ImageStage, SampleEstimator
from embryokit.datasets import make_blastocysts, make_embryos
from embryokit.exceptions import SampleError
from embryokit.features import IntensityFeatures
from embryokit.io import write_image

# The networks share all that is tested here, so the smallest stands for them.
LEFT_OUT = {
    fusion.Fuser,
    segmentation.KerasSegmenter,
    *segmentation.KerasSegmenter.__subclasses__(),
}
LEFT_OUT.remove(segmentation.KerasUNetSegmenter)
STAGES = [
    member
    for module in (preprocessing, fusion, segmentation, features)
    for member in map(module.__dict__.get, module.__all__)
    if inspect.isclass(member) and issubclass(member, SampleEstimator) and member not in LEFT_OUT
]
QUICK_TRAINING = {
    "KerasUNetFuser": {"epochs": 1, "steps_per_epoch": 2, "crop_size": 32, "random_state": 0},
    "KerasUNetSegmenter": {
        "encoder": None,
        "depth": 2,
        "filters": 4,
        "size": 32,
        "epochs": 8,
        "random_state": 0,
    },
    "KerasEmbeddingFeatures": {"size": 32, "rotations": 2},
}
SPECIMENS, _ = make_blastocysts(6, size=128, random_state=3)
GRADES = np.array([1, 2] * 3)


def inputs_for(stage):
    if isinstance(stage, features.CleavageFeatures):  # to which all blastocysts are alike
        early, _ = make_embryos(len(SPECIMENS), size=128, stage="cleavage", random_state=3)
        return np.stack([specimen.image for specimen in early])
    images = [specimen.image for specimen in SPECIMENS]
    if not isinstance(stage, fusion.Fuser | preprocessing.StackAligner):
        return np.stack(images)
    return np.stack([[np.roll(i, 2, 0) // 2 + 40, i, np.roll(i, -1, 1)] for i in images])


def for_fitting(stage):
    return SPECIMENS if isinstance(stage, segmentation.KerasSegmenter) else inputs_for(stage)


def fit(stage_class):
    if stage_class.__name__.startswith("Keras"):
        pytest.importorskip("keras")
    stage = stage_class(**QUICK_TRAINING.get(stage_class.__name__, {}))
    return stage.fit(for_fitting(stage))


@pytest.fixture(scope="module", params=STAGES, ids=lambda stage: stage.__name__)
def stage(request):
    return fit(request.param)


@pytest.fixture
def X(stage):
    return inputs_for(stage)


@pytest.fixture(scope="module")
def expected(stage):
    return stage.transform(inputs_for(stage))


def content(output):
    if not isinstance(output, Specimen):
        return [output]
    return [output.image, output.labels and output.labels.mask]


def assert_same(outputs, expected):
    for got, wanted in zip(np.asarray(outputs), expected, strict=True):
        np.testing.assert_equal(content(got), content(wanted))


def save(X, folder):
    paths = []
    for i, sample in enumerate(X):
        files = [folder / f"{i}_{p}.png" for p in range(len(sample) if sample.ndim == 3 else 1)]
        for file, plane in zip(files, sample.reshape(-1, *sample.shape[-2:]), strict=True):
            write_image(file, plane)
        paths.append(files if sample.ndim == 3 else files[0])
    return paths


def with_classifier(stage):
    measure = [] if isinstance(stage, FeatureExtractor) else [("measure", IntensityFeatures(None))]
    if isinstance(stage, preprocessing.StackAligner):
        measure.insert(0, ("fuse", fusion.ECCFuser(align=False)))
    return [("stage", clone(stage)), *measure]


def test_every_form_of_input_gives_the_same(stage, X, expected, tmp_path):
    paths = save(X, tmp_path)
    forms = [
        list(X),
        tuple(map(Specimen, X)),
        [np.asfortranarray(sample) for sample in X],
        paths,
        np.array(paths).astype(str),
        pd.Series(paths),
        pd.DataFrame({"image": paths}),
        pd.Series(map(Specimen, X)),
    ]
    for form in forms:
        assert_same(stage.transform(form), expected)


def test_samples_differ_so_that_a_mix_up_would_show(expected):
    with pytest.raises(AssertionError):
        assert_same(expected[::-1], expected)


def test_neither_order_nor_company_matters(stage, X, expected):
    assert_same(stage.transform(X[::-1]), expected[::-1])
    assert_same(stage.transform(X[2:3]), expected[2:3])
    assert_same(stage.transform([X[0][..., 3:, :-5], X[1]])[1:], expected[1:2])


def test_results_do_not_depend_on_n_jobs(stage, X, expected):
    parallel = pickle.loads(pickle.dumps(stage)).set_params(n_jobs=2)
    assert_same(parallel.transform(X), expected)


def test_neither_input_nor_stage_is_modified(stage, X):
    original, state = X.copy(), joblib.hash(stage)
    stage.transform(X)
    np.testing.assert_array_equal(X, original)
    X.flags.writeable = False
    stage.transform(X)
    assert joblib.hash(stage) == state


def test_a_clone_gives_the_same(stage, X, expected):
    assert_same(clone(stage).fit_transform(for_fitting(stage)), expected)
    if not get_tags(stage).requires_fit:
        assert_same(clone(stage).transform(X), expected)


def test_parameters_follow_scikit_learn(stage):
    name, unfitted = type(stage).__name__, type(stage)()
    estimator_checks.check_parameters_default_constructible(name, unfitted)
    estimator_checks.check_no_attributes_set_in_init(name, unfitted)
    estimator_checks.check_get_params_invariance(name, unfitted)
    estimator_checks.check_set_params(name, unfitted)


def test_an_annotation_travels_but_changes_nothing(stage, X, expected):
    annotated = [replace(s, image=x, um_per_pixel=None) for s, x in zip(SPECIMENS, X, strict=True)]
    outputs = stage.transform(annotated)
    assert_same(outputs, expected)
    if isinstance(stage, ImageStage):
        assert all(s.annotation.mask.shape == s.image.shape[-2:] for s in outputs)


def test_the_pandas_index_is_kept(stage, X):
    series = pd.Series(list(X), index=list("fedcba"))
    stage = pickle.loads(pickle.dumps(stage)).set_output(transform="pandas")
    assert list(stage.transform(series).index) == list("fedcba")


def test_a_shuffled_frame_keeps_its_rows_in_a_column_transformer(stage):
    X = for_fitting(stage)
    frame = pd.DataFrame({"image": list(X), "number": range(len(X))}).iloc[[3, 0, 5, 1, 4, 2]]
    images = Pipeline(with_classifier(stage))
    columns = ColumnTransformer([("images", images, "image"), ("rest", "passthrough", ["number"])])
    table = columns.set_output(transform="pandas").fit_transform(frame)
    alone = clone(images).fit_transform(list(frame["image"]))
    np.testing.assert_array_equal(table.iloc[:, :-1], alone)
    assert list(table["rest__number"]) == list(table.index) == list(frame.index)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_grid_search_in_worker_processes(stage, X):
    if isinstance(stage, fusion.KerasUNetFuser | features.KerasEmbeddingFeatures):
        pytest.skip("the segmenter stands for the networks, which are slow to start in a worker")
    pipeline = Pipeline([*with_classifier(stage), ("classifier", LogisticRegression(max_iter=5))])
    search = GridSearchCV(pipeline, {"classifier__C": [1]}, cv=2, n_jobs=2, error_score="raise")
    assert set(search.fit(for_fitting(stage), GRADES).predict(X)) <= {1, 2}


def test_unreadable_files_are_listed_by_position(stage, X, tmp_path):
    (tmp_path / "broken.png").write_bytes(b"not an image")
    with pytest.raises(SampleError) as caught:
        stage.transform([X[0], tmp_path / "broken.png", X[1], tmp_path / "absent.png"])
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.positions == [1, 3]
    assert all(reason.startswith("unreadable") for reason in error.reasons)


@pytest.mark.parametrize("bare", ["a.png", np.zeros((50, 50)), np.zeros((50, 50, 3)), SPECIMENS[0]])
def test_a_bare_sample_is_refused_with_the_mend(stage, bare):
    with pytest.raises(ValueError, match=r"pass \["):
        stage.transform(bare)


def test_the_cache_gives_the_same(stage, X, expected, tmp_path):
    cached = pickle.loads(pickle.dumps(stage)).set_params(memory=tmp_path)
    assert_same(cached.transform(X[:4]), expected[:4])
    assert_same(cached.transform(X), expected)
    assert len(list(tmp_path.rglob("output.pkl"))) == len(X)


def test_a_pickle_names_only_public_modules(stage):
    payload = pickle.dumps([stage, Specimen(np.ones((1, 1)), RegionMap([[0]], ["background"]))])
    texts = [text for _, text, _ in pickletools.genops(payload) if isinstance(text, str)]
    modules = [text for text in texts if text.startswith("embryokit")]
    assert modules and not any("._" in module for module in modules)
    assert "_format_version" in texts


def test_joblib_files_work_in_a_new_process(tmp_path):
    stages = [fit(stage) for stage in STAGES]
    joblib.dump([(stage, inputs_for(stage)[:2]) for stage in stages], tmp_path / "in.joblib")
    script = (
        "import joblib;"
        "joblib.dump([s.transform(X) for s, X in joblib.load('in.joblib')], 'out.joblib')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for stage, outputs in zip(stages, joblib.load(tmp_path / "out.joblib"), strict=True):
        assert_same(outputs, stage.transform(inputs_for(stage)[:2]))
