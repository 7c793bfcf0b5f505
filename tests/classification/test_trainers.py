from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der
from sklearn.datasets import load_iris
from sklearn.preprocessing import minmax_scale

from embryokit.classification._genetic.line_search import wolfe_step
from embryokit.classification._genetic.network import Network, as_inputs
from embryokit.classification._genetic.trainers import TRAINERS, _PowellBeale

CONJUGATE = ["trainscg", "traincgf", "traincgp", "traincgb"]


class Function:
    def __init__(self, value, derivative):
        self.value, self.derivative = value, derivative

    def loss(self, weights):
        self.at = weights
        return float(self.value(weights))

    def gradient(self):
        return self.derivative(self.at)


def bowl(curvatures=1.0):
    return Function(lambda w: w @ (curvatures * w) / 2, lambda w: curvatures * w)


def run(name, objective, start, n_epochs, rate=0.01):
    return np.array(list(islice(TRAINERS[name](objective, np.array(start), rate), n_epochs)))


@pytest.mark.parametrize("name", TRAINERS)
def test_each_trainer_descends_on_a_network(name):
    X, y = load_iris(return_X_y=True)
    inputs = as_inputs(minmax_scale(X, (-1, 1)), np.float32)
    network = Network((8, 3), ("tansig", "purelin"), inputs, np.arange(3)[:, None] == y)
    start = network.initial_weights(np.random.default_rng(0))
    path = run(name, network, start, 100)
    losses = np.array([network.loss(weights) for weights in [start, *path]])
    assert path.dtype == np.float32
    assert losses[-1] < (0.08 if name in CONJUGATE else losses[0] / 2)
    if name in CONJUGATE:
        assert (np.diff(losses) <= 0).all()


@pytest.mark.parametrize("name", TRAINERS)
def test_a_flat_gradient_ends_training(name):
    assert len(run(name, bowl(), [1e-11], 5)) == 0


def test_traingd():
    assert_allclose(run("traingd", bowl(), [1.0], 3)[:, 0], [0.99, 0.99**2, 0.99**3])


def test_traingdm():
    second_step = 0.9 * -0.01 - 0.1 * 0.01 * 0.99
    assert_allclose(run("traingdm", bowl(), [1.0], 2)[:, 0], [0.99, 0.99 + second_step])


def test_traingdx_speeds_up_while_the_loss_falls():
    second_step = 0.9 * -0.01 - 0.1 * 0.0105 * 0.99
    assert_allclose(run("traingdx", bowl(), [1.0], 2)[:, 0], [0.99, 0.99 + second_step])


def test_traingdx_rejects_a_rise_and_slows_down():
    assert_allclose(run("traingdx", bowl(), [1.0], 2, rate=2.5)[:, 0], [1, 1 - 2.5 * 0.7])


def test_trainrp():
    assert_allclose(
        np.diff(run("trainrp", bowl(), [0.1], 3)[:, 0], prepend=0.1), [-0.07, -0.084, 0.042]
    )
    assert_allclose(np.diff(run("trainrp", bowl(), [1e6], 60)[-2:, 0]), -50)


def test_trainscg_solves_a_quadratic_in_as_many_epochs_as_weights():
    path = run("trainscg", bowl(np.array([1.0, 3, 10, 30])), np.ones(4), 4)
    assert abs(path[2]).max() > 0.1 > 1e-3 > abs(path[3]).max()


@pytest.mark.parametrize("name", CONJUGATE)
def test_conjugate_trainers_follow_a_curved_valley(name):
    assert_allclose(run(name, Function(rosen, rosen_der), [-1.2, 1], 200)[-1], 1, atol=1e-3)


@pytest.mark.parametrize("name", ["traincgf", "traincgp", "traincgb"])
def test_second_direction(name):
    start = np.array([-1.2, 1, 0.5])
    first, second = run(name, Function(rosen, rosen_der), start, 2)
    g0, g = rosen_der(start), rosen_der(first)
    beta = {
        "traincgf": g @ g / (g0 @ g0),
        "traincgp": g @ (g - g0) / (g0 @ g0),
        "traincgb": g @ (g - g0) / (-g0 @ (g - g0)),
    }[name]
    multiples = (second - first) / (-g - beta * g0)
    assert_allclose(multiples, abs(multiples[0]))


def test_powell_beale_adds_the_restart_direction_until_the_next_restart():
    g0, g1, g2 = np.eye(5)[:3] + np.random.default_rng(0).uniform(0, 0.03, (3, 5))
    rule = _PowellBeale()
    d1 = rule(g1, g0, -g0)

    def term(g, d, y):
        return g @ y / (d @ y) * d

    d2 = rule(g2, g1, d1)
    assert_allclose(d2, -g2 + term(g2, d1, g2 - g1) + term(g2, -g0, g1 - g0))
    g3 = g2 + g0
    assert_allclose(rule(g3, g2, d2), -g3 + term(g3, d2, g3 - g2))


@pytest.mark.parametrize("trial", [1e-7, 1e-3, 1])
def test_line_search_meets_the_strong_wolfe_conditions(trial):
    start = np.array([-1.2, 1])
    direction = -rosen_der(start)
    objective, slope = Function(rosen, rosen_der), -direction @ direction
    moved, loss, gradient = wolfe_step(objective, start, direction, rosen(start), slope, trial)
    assert loss == rosen(moved) <= rosen(start) - 0.001 * (moved - start) @ direction
    assert abs(gradient @ direction) <= 0.1 * abs(slope)
