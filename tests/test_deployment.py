import subprocess
import sys

import joblib
import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from embryokit.datasets import make_blastocysts, make_focal_stacks
from embryokit.deployment import to_onnx
from embryokit.features import KerasEmbeddingFeatures
from embryokit.pipelines import load_model
from embryokit.segmentation import HoughWatershedSegmenter, KerasUNetSegmenter

pytest.importorskip("tf2onnx")

SPECIMENS, GRADES = make_blastocysts(20, size=96, random_state=0)


@pytest.fixture(scope="module")
def segmenter():
    params = {"filters": 4, "size": 32, "epochs": 25, "learning_rate": 0.02, "random_state": 0}
    return KerasUNetSegmenter(None, **params).fit(SPECIMENS[:12])


def test_a_converted_pipeline_gives_the_same_without_keras(segmenter, tmp_path, capfd):
    embedding = KerasEmbeddingFeatures(segmenter, size=32)
    model = make_pipeline(FrozenEstimator(segmenter), embedding, RidgeClassifier())
    deployed = to_onnx(model.fit(SPECIMENS, GRADES))
    assert capfd.readouterr() == ("", "") and isinstance(segmenter.weights_, dict)
    joblib.dump((deployed, SPECIMENS), tmp_path / "in")
    script = (
        "import sys, os; sys.modules['keras'] = sys.modules['tensorflow'] = None; import joblib;"
        "read = lambda: print(os.environ.get('ORT_DISABLE_TELEMETRY'), file=sys.stderr);"
        "sys.addaudithook(lambda e, a: e == 'import' and a[0] == 'onnxruntime.capi' and read());"
        "model, X = joblib.load('in');"
        "joblib.dump((model[0].predict(X), model.decision_function(X)), 'out');"
        "read()"
    )
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert process.stderr == b"1\nNone\n"
    masks, scores = joblib.load(tmp_path / "out")
    assert np.mean(np.stack(masks) == np.stack(segmenter.predict(SPECIMENS))) > 0.9999
    np.testing.assert_allclose(scores, model.decision_function(SPECIMENS), atol=1e-3)


@pytest.mark.parametrize("agreement, is_rounded", [(0.9, True), (1.01, False)])
def test_8_bits_are_used_only_where_the_masks_hold(segmenter, monkeypatch, agreement, is_rounded):
    monkeypatch.setattr("embryokit.deployment._MIN_AGREEMENT", agreement)
    # X reaches the segmenter only through the step before it, which pickle could not store.
    look_up = FunctionTransformer(lambda positions: [SPECIMENS[p] for p in positions])
    deployed = to_onnx(make_pipeline(look_up, segmenter), range(12))[-1]
    assert (b"QuantizeLinear" in deployed.weights_) == is_rounded
    masks = [np.stack(stage.predict(SPECIMENS[12:])) for stage in (segmenter, deployed)]
    assert np.mean(masks[0] == masks[1]) > 0.95


def test_the_fuser_converts_for_any_size_and_number_of_planes():
    fuser = load_model("unet-fuser").set_params(align=False)
    stack = make_focal_stacks(1, size=100, random_state=0)[0][0]
    stacks = [stack, stack[:3, :70]]
    for got, wanted in zip(to_onnx(fuser).transform(stacks), fuser.transform(stacks), strict=True):
        np.testing.assert_allclose(got.image, wanted.image, atol=1)


@pytest.mark.parametrize("model", [HoughWatershedSegmenter(), KerasUNetSegmenter()])
def test_a_model_without_a_fitted_network_is_refused(model):
    with pytest.raises(ValueError, match="no fitted Keras stage"):
        to_onnx(model)
