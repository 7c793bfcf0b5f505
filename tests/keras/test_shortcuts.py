"""What is rearranged for speed computes what the plain form does."""

import numpy as np
import pytest

from embryokit._keras.layers import Layers
from embryokit._keras.onnx import round_kernel
from embryokit._keras.optimizers import joined

pytest.importorskip("keras")


def two_convolutions(layers):
    image = layers.input(8, 8, 2)
    x = layers.conv_norm(image, 5, stride=2, epsilon=0.5)
    return layers.keras.Model(image, layers.conv_norm(x, None, 3, None, dilation=2))


def test_folded_normalisations_give_the_same():
    layers, rng = Layers(), np.random.default_rng(0)
    plain = two_convolutions(layers)
    weights = {key: rng.normal(size=v.shape).astype("f") for key, v in layers.variables.items()}
    weights |= {key: abs(array) for key, array in weights.items() if key.endswith("var")}
    layers.set_weights(weights)
    folded, x = two_convolutions(Layers(fitted=weights)), rng.normal(size=(1, 8, 8, 2))
    assert len(folded.weights) == 4
    np.testing.assert_allclose(folded(x), plain(x), atol=1e-4)
    with pytest.raises(ValueError, match="another network's"):
        two_convolutions(Layers(fitted={}))


def test_networks_reuse_the_names_for_which_tensorflow_keeps_kernels():
    first, second = ([v.path for v in two_convolutions(Layers()).weights] for _ in range(2))
    assert first == second


@pytest.mark.parametrize("name, settings", [("Adam", {}), ("SGD", {"momentum": 0.9})])
def test_joined_variables_take_the_same_steps(name, settings):
    keras, rng = Layers().keras, np.random.default_rng(0)
    starts = [rng.normal(size=shape).astype("f") for shape in [(3,), (200, 200), (2, 1, 4)]]
    apart, together = ([keras.Variable(start) for start in starts] for _ in range(2))
    plain, inner = (getattr(keras.optimizers, name)(0.1, **settings) for _ in range(2))
    outer = joined(inner, together)
    for _ in range(3):
        gradients = [rng.normal(size=start.shape).astype("f") for start in starts]
        plain.apply(gradients, apart)
        outer.apply(gradients, together)
    for got, wanted in zip(together, apart, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-6)


@pytest.mark.parametrize("shape, window", [((4, 6, 3, 3), (2, 3)), ((4, 40, 1, 1), (1, 2, 3))])
def test_rounding_keeps_the_steps_and_the_sum_of_each_window(shape, window):
    kernel = np.random.default_rng(0).normal(size=shape).astype("f")
    step = abs(kernel).max(axis=(1, 2, 3), keepdims=True) / 64
    rounded = round_kernel(kernel) / step
    np.testing.assert_allclose(rounded, rounded.round(), atol=1e-4)
    np.testing.assert_allclose(abs(rounded).max(axis=(1, 2, 3)), 64, atol=1e-4)
    assert abs(rounded - kernel / step).max() < 1
    assert abs((rounded - kernel / step).sum(axis=window)).max() < 0.501
    assert not round_kernel(np.zeros(shape, "f")).any()
