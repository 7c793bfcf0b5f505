"""The published weights mean what they meant to their publishers."""

import cv2
import numpy as np
import pytest
from skimage import data

from embryokit._keras.encoders import ENCODERS, load_published
from embryokit._keras.layers import Layers
from embryokit.datasets import make_blastocysts
from embryokit.features import KerasEmbeddingFeatures
from embryokit.io import to_grey
from embryokit.segmentation import KerasUNetSegmenter

pytest.importorskip("keras")

CAT, COFFEE = to_grey(data.chelsea()), to_grey(data.coffee())
CATS, ESPRESSO = {281, 282, 285}, 967  # in ImageNet's numbering


@pytest.mark.parametrize(
    "name, head, size, scale",
    [
        ("resnet18", "fc", 224, 0.226),
        ("resnet50", "fc", 224, 0.226),
        ("mobilenetv2", "classifier", 224, 0.226),
        ("inception_resnet_v2", "classif", 288, 0.5),
        ("vgg16", "head.fc", 224, 0.226),
    ],
)
def test_known_photographs_are_classified(name, head, size, scale):
    weights = load_published(name, "imagenet")
    layers = Layers(fitted=weights)
    image = layers.input(size, size, 1)
    network = layers.keras.Model(image, [*ENCODERS[name](layers, image, 32)][-1])
    photographs = [cv2.resize(p, (size, size), interpolation=cv2.INTER_AREA) for p in (CAT, COFFEE)]
    x = np.asarray(network((np.array(photographs, "f")[..., None] / 255 - 0.45) / scale))
    if name == "vgg16":
        x = x.reshape(2, 7, 2, 7, 2, -1).max(axis=(2, 4)).reshape(2, -1)
        for dense in ("pre_logits.fc1", "pre_logits.fc2"):
            x = (x @ weights[f"{dense}.weight"].reshape(-1, 4096) + weights[f"{dense}.bias"]).clip(
                0
            )
    else:
        x = x.mean(axis=(1, 2))
    cat, coffee = (x @ weights[f"{head}.weight"] + weights[f"{head}.bias"]).argmax(axis=1)
    assert cat in CATS and coffee == ESPRESSO


def test_pooling_signed_values_takes_nothing_from_beyond_the_border():
    layers = Layers()
    image, x = layers.input(4, 4, 1), -np.arange(1, 17, dtype="f").reshape(1, 4, 4, 1)
    pooled = layers.keras.Model(image, layers.max_pool(image, 3, signed=True))(x)
    np.testing.assert_array_equal(np.squeeze(pooled), [[-1, -2], [-5, -6]])


@pytest.mark.parametrize("encoder", ["resnet18", "dinov2"])
def test_embeddings_tell_the_same_subject_from_another(encoder):
    images = [CAT, CAT[20:, :60:-1], COFFEE]
    likeness = np.corrcoef(KerasEmbeddingFeatures(encoder, rotations=1).transform(images))[0]
    assert likeness[1] > 0.85 and likeness[2] < 0.35


def test_a_fitted_embedding_holds_its_weights_and_follows_its_parameters(monkeypatch):
    features = KerasEmbeddingFeatures(size=32, rotations=1).fit([CAT])
    with monkeypatch.context() as offline:
        offline.setattr("embryokit.features._embedding.load_published", None)
        small = features.transform([CAT])
    assert not np.allclose(features.set_params(size=64).transform([CAT]), small)


def test_missing_or_foreign_weights_are_an_error(tmp_path, monkeypatch):
    from safetensors.numpy import save_file

    def unreachable(*_):
        raise OSError("no connection")

    specimens, _ = make_blastocysts(2, size=96, random_state=0)
    save_file({"conv1.weight": np.zeros((8, 3, 3, 3), "f")}, tmp_path / "other.safetensors")
    (tmp_path / "text").write_text("no weights")
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    for weights, error, message in [
        ("imagenet", OSError, 'or ask for weights="random"'),
        (tmp_path / "absent", OSError, "absent"),
        (tmp_path / "text", ValueError, "is no safetensors file"),
        (tmp_path / "other.safetensors", ValueError, "another network's"),
    ]:
        with pytest.raises(error, match=message):
            KerasUNetSegmenter(weights=weights, size=32).fit(specimens)
