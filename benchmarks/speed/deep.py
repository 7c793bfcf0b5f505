"""Deep stages.

Plain Keras runs the same network with `predict_on_batch`, on the same views of the image, so the
rows without a target are thin calls of it. The segmenters have their default shape, but are
trained for only a few steps, which does not change their speed. So the ONNX rows take 8 bits
whatever the agreement; that of trained networks is [above](#networks). FCN and SegNet share all but
the network with the other two, and have one size. The paper's fuser, training and the command leave
out the sizes that take minutes. Training includes building and tracing, and plain `fit` gets its
images scaled and does not augment them.
"""

import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np

from embryokit._keras.encoders import ENCODERS, load_published
from embryokit._keras.layers import Layers
from embryokit._keras.losses import segmentation_loss
from embryokit._keras.padding import pad_to, round_up
from embryokit._keras.views import window_around
from embryokit.datasets import make_blastocysts, make_focal_stacks
from embryokit.deployment import to_onnx
from embryokit.features import KerasEmbeddingFeatures
from embryokit.fusion import KerasUNetFuser
from embryokit.fusion._networks.slim import SlimUNet
from embryokit.io import write_image
from embryokit.pipelines import load_model
from embryokit.segmentation import (
    KerasDeepLabSegmenter,
    KerasFCNSegmenter,
    KerasSegNetSegmenter,
    KerasUNetSegmenter,
)

from ._cases import SMALL, USUAL, Race, case
from ._inputs import FOLDER, PIXELS, SEED, SIDES, blastocysts, stored


@cache
def annotated(count):
    return stored(make_blastocysts)(count, size=SIDES[SMALL], random_state=SEED)[0]


@cache
def segmenter(kind):
    """Trained on thumbnails until it finds several regions, then set to its default size."""
    model = kind(size=32, frozen_stages=5, epochs=10, random_state=SEED).fit(annotated(4))
    model.design_["size"] = kind().size
    return model


@cache
def plain_network(kind):
    """With the layers that it was trained with."""
    model, layers = segmenter(kind), Layers()
    network = model._as_fitted()._build(layers, len(model.regions_))
    layers.set_weights(model.weights_)
    return network


@cache
def deployed(kind):
    with patch("embryokit.deployment._MIN_AGREEMENT", 0):
        return to_onnx(segmenter(kind), annotated(4)[:2])


def turns_of(image, side, count):
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    small = (small - small.mean()) / small.std()
    return np.stack([np.rot90(small, turns) for turns in range(count)])[..., None]


def keras_mask(network, image):
    side = network.input_shape[1]

    def look(part, count):
        outputs = network.predict_on_batch(turns_of(part, side, count))
        logits = sum(np.rot90(output, -turns) for turns, output in enumerate(outputs))
        return cv2.resize(logits, part.shape[::-1]).argmax(axis=-1)

    mask = np.zeros(image.shape, np.uint8)
    window = window_around(look(image, 1) > 0, side) or ...
    mask[window] = look(image[window], 4)
    return mask


def segmenting(kind, model=segmenter):
    def prepare(size):
        image, ours, network = blastocysts(size)[0].image, model(kind), plain_network(kind)
        return Race(lambda: ours.predict([image]), {"Keras": lambda: keras_mask(network, image)})

    return prepare


def one_pass(kind):
    def prepare(size):
        model, network = deployed(kind), plain_network(kind)
        view = turns_of(blastocysts(size)[0].image, network.input_shape[1], 1)
        peers = {"`predict_on_batch`": lambda: network.predict_on_batch(view)}
        return Race(lambda: model._run(view), peers)

    return prepare


ONE_SIZE = {"inputs": f"{SIDES[USUAL]} px", "sizes": (USUAL,)}
unet = case("`KerasUNetSegmenter`", PIXELS, target=None)(segmenting(KerasUNetSegmenter))
deeplab = case("`KerasDeepLabSegmenter`", PIXELS, target=None)(segmenting(KerasDeepLabSegmenter))
fcn = case("`KerasFCNSegmenter`", target=None, **ONE_SIZE)(segmenting(KerasFCNSegmenter))
segnet = case("`KerasSegNetSegmenter`", target=None, **ONE_SIZE)(segmenting(KerasSegNetSegmenter))

onnx_unet = case("`to_onnx`, U-Net", PIXELS)(segmenting(KerasUNetSegmenter, deployed))
onnx_deeplab = case("`to_onnx`, DeepLab", PIXELS)(segmenting(KerasDeepLabSegmenter, deployed))
ONE_VIEW = {"inputs": "one view", "sizes": (USUAL,)}
unet_pass = case("`to_onnx`, U-Net's graph alone", **ONE_VIEW)(one_pass(KerasUNetSegmenter))
deeplab_pass = case("`to_onnx`, DeepLab's graph alone", **ONE_VIEW)(one_pass(KerasDeepLabSegmenter))


@cache
def embedders():
    layers = Layers()
    image = layers.input(224, 224, 1)
    *_, deepest = ENCODERS["resnet18"](layers, image, 32)
    layers.set_weights(load_published("resnet18", "imagenet"))
    return KerasEmbeddingFeatures(), layers.keras.Model(image, layers.average(deepest))


@case("`KerasEmbeddingFeatures`", PIXELS, target=None)
def embedding(size):
    image, (ours, network) = blastocysts(size)[0].image, embedders()
    peers = {"Keras": lambda: network.predict_on_batch(turns_of(image, 224, 4)).mean(axis=0)}
    return Race(lambda: ours.transform([image]), peers)


def stack_of(size):
    (stack,), _ = stored(make_focal_stacks)(1, size=SIDES[USUAL], random_state=SEED)
    return np.stack([cv2.resize(plane, (SIDES[size],) * 2) for plane in stack])


@cache
def slim_fusers():
    fuser = load_model("unet-fuser").set_params(align=False)
    return fuser, fuser._network()


def keras_fusion(network, stack):
    design, side, mean, deviation = SlimUNet(), stack.shape[-1], stack.mean(), stack.std()
    padded = pad_to(stack, *[round_up(side, design.multiple)] * 2)
    bands = design.prepare((padded[None] - np.float32(mean)) / np.float32(deviation))
    fused = network.predict_on_batch(bands)[0, :side, :side, 0] * deviation + mean
    return fused.clip(0, 255).astype(np.uint8)


@case("`KerasUNetFuser`, not aligning", f"7 planes of {PIXELS}", target=None)
def fuser(size):
    stack, (ours, network) = stack_of(size), slim_fusers()
    return Race(lambda: ours.transform([stack]), {"Keras": lambda: keras_fusion(network, stack)})


@cache
def rival_fusers():
    stack = stack_of(SMALL)
    paper = KerasUNetFuser(architecture="paper", epochs=1, steps_per_epoch=1, batch_size=1)
    fusers = load_model("unet-fuser"), paper.set_params(crop_size=16).fit([stack])
    for model in fusers:
        # After two shapes, TensorFlow has one graph for all.
        model.transform([stack[:, :32, :32], stack[:, :64, :64]])
    return fusers


@case("`KerasUNetFuser`", "7 planes of 240, 720 px", target=30, sizes=(SMALL, USUAL), warm_up=False)
def slim_and_paper(size):
    X, (slim, paper) = [stack_of(size)], rival_fusers()
    return Race(lambda: slim.transform(X), {"the paper's network": lambda: paper.transform(X)})


@case(
    "A step of `KerasUNetSegmenter.fit`",
    "1, 10 steps of 4 images",
    target=None,
    sizes=(SMALL, USUAL),
    warm_up=False,
)
def training(size):
    X, model, steps = annotated(4), KerasUNetSegmenter(random_state=SEED), (1, 10)[size]
    side, n_regions = model.size, len(X[0].annotation.names)
    images = np.concatenate([turns_of(specimen.image, side, 1) for specimen in X])
    masks = [cv2.resize(s.annotation.mask, (side, side), None, 0, 0, cv2.INTER_NEAREST) for s in X]
    loss = segmentation_loss("combined", np.ones(n_regions, np.float32))

    def keras_fit():
        network = model._build(Layers(), n_regions, "imagenet")
        network.compile("adam", loss)
        network.fit(images, np.stack(masks), batch_size=4, epochs=steps, verbose=0)

    return Race(lambda: model.set_params(epochs=steps).fit(X), {"Keras `fit`": keras_fit}, steps)


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


@case(
    "`embryokit train-segmenter`",
    "4 files of 240 px, one epoch",
    target=None,
    sizes=(SMALL,),
    warm_up=False,
)
def command(size):
    images, masks = FOLDER / "annotated" / "images", FOLDER / "annotated" / "masks"
    for number, specimen in enumerate(annotated(4)):
        write_image(images / f"{number}.png", specimen.image)
        write_image(masks / f"{number}.png", specimen.annotation.mask)

    def ours():
        with TemporaryDirectory() as folder:
            options = ["--masks", masks, "--epochs", "1", "--out", Path(folder, "out")]
            python("-m", "embryokit", "train-segmenter", images, *options)

    return Race(ours, {"only importing Keras": lambda: python("-c", "import keras")})
