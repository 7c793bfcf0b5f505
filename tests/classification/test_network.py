import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import expit

from embryokit.classification._genetic.network import Network, as_inputs
from embryokit.classification._genetic.transfer import TRANSFERS

DEFINITIONS = {
    "logsig": expit,
    "tansig": np.tanh,
    "purelin": lambda n: n,
    "hardlim": lambda n: 1.0 * (n >= 0),
    "tribas": lambda n: np.maximum(0, 1 - abs(n)),
    "radbas": lambda n: np.exp(-(n**2)),
    "satlin": lambda n: n.clip(0, 1),
}


def small_network(sizes, transfers):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (20, 4))
    members = np.arange(sizes[-1])[:, None] == rng.integers(sizes[-1], size=20)
    network = Network(sizes, transfers, as_inputs(X, np.float64), members)
    return network, network.initial_weights(rng), X, members


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", DEFINITIONS)
def test_transfer_values(name, dtype):
    n = np.r_[np.linspace(-25, 25, 2001), 0, -1e15, 1e15].astype(dtype)
    values = n.copy()
    TRANSFERS[name].apply(values, np.empty_like(n))
    assert_allclose(values, DEFINITIONS[name](n.astype(float)), atol=1e-6)


def test_outputs_and_loss_are_those_of_a_perceptron():
    network, weights, X, members = small_network((5, 3), ("radbas", "tansig"))
    first, second = weights[:25].reshape(5, 5), weights[25:].reshape(3, 6)
    hidden = DEFINITIONS["radbas"](X @ first[:, :-1].T + first[:, -1])
    outputs = np.tanh(hidden @ second[:, :-1].T + second[:, -1])
    assert_allclose(network.scores(weights), (outputs + 1) / 2, atol=1e-5)
    assert network.loss(weights) == pytest.approx(np.mean((outputs - (2 * members.T - 1)) ** 2))


@pytest.mark.parametrize("name", DEFINITIONS)
@pytest.mark.parametrize("layer", range(4))
def test_gradient_matches_finite_differences(name, layer):
    transfers = ["tansig", "logsig", "radbas", "purelin"]
    transfers[layer] = name
    network, weights, *_ = small_network((5, 4, 6, 3), transfers)
    differences = [
        (network.loss(weights + nudge) - network.loss(weights - nudge)) / 2e-7
        for nudge in 1e-7 * np.eye(len(weights))
    ]
    network.loss(weights)
    gradient = network.gradient()
    assert_allclose(gradient, differences, atol=1e-5)
    assert gradient[:25].any() == (name != "hardlim")


@pytest.mark.parametrize("sizes", [(5, 6, 7, 3), (9, 1, 9, 3)], ids=["folded", "bottleneck"])
def test_linear_layers_in_a_row(sizes):
    network, weights, X, _ = small_network(sizes, ["purelin"] * 3 + ["logsig"])
    rest = weights = weights / 4
    for units in sizes:
        matrix, rest = np.split(rest, [units * (X.shape[1] + 1)])
        X = np.c_[X, np.ones(20)] @ matrix.reshape(units, -1).T
    assert_allclose(network.scores(weights), expit(X), atol=1e-5)
    slopes = approx_fprime(weights, network.loss)
    network.loss(weights)
    assert_allclose(network.gradient(), slopes, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "half_width", "middle"),
    [("tansig", 2, 0), ("logsig", 4, 0), ("satlin", 0.5, 0.5), ("hardlim", 1, 0)],
)
def test_nguyen_widrow(name, half_width, middle):
    _, weights, *_ = small_network((9, 2), (name, "purelin"))
    first = weights[:45].reshape(9, 5)
    length = 0.7 * 9 ** (1 / 4) * half_width
    assert_allclose(np.linalg.norm(first[:, :-1], axis=1), length)
    assert_allclose(first[:, -1], length * np.linspace(-1, 1, 9) * np.sign(first[:, 0]) + middle)
    assert 0.5 < abs(weights[45:]).max() <= 1


def test_nguyen_widrow_allows_for_the_range_of_the_layer_before():
    after_tansig = small_network((4, 3), ("tansig", "tansig"))[1][20:].reshape(3, 5)
    after_logsig = small_network((4, 3), ("logsig", "tansig"))[1][20:].reshape(3, 5)
    unit = np.random.default_rng(0).random(4)
    assert_allclose(after_logsig @ np.r_[unit, 1], after_tansig @ np.r_[2 * unit - 1, 1])
