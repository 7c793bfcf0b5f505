"""MATLAB's full-batch training functions.

Each yields new weights once an epoch, and ends when the gradient vanishes or no step helps. It
yields before it prepares the next epoch, which may never be asked for. The numbers in each are
MATLAB's default parameters.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from math import sqrt

import numpy as np

from .line_search import Objective, wolfe_step

Epochs = Iterator[np.ndarray]


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(a.dot(b))


def _exceeds_min_grad(gradient: np.ndarray, min_grad: float) -> bool:
    return min_grad**2 < _dot(gradient, gradient) < np.inf


def _gradient_descent(
    objective: Objective, weights: np.ndarray, rate: float, *, momentum: float, adaptive: bool
) -> Epochs:
    loss, gradient = objective.loss(weights), objective.gradient()
    step = -rate * gradient
    while _exceeds_min_grad(gradient, 1e-5):
        step = momentum * step - (1 - momentum) * rate * gradient
        moved = weights + step
        new_loss = objective.loss(moved)
        is_rejected = adaptive and not new_loss <= 1.04 * loss
        yield weights if is_rejected else moved
        if is_rejected:
            rate *= 0.7
            step = -rate * gradient
        else:
            if adaptive and new_loss < loss:
                rate *= 1.05
            weights, loss, gradient = moved, new_loss, objective.gradient()


def _resilient(objective: Objective, weights: np.ndarray, rate: float) -> Epochs:
    steps, previous = np.full_like(weights, 0.07), np.zeros_like(weights)
    objective.loss(weights)
    while _exceeds_min_grad(gradient := objective.gradient(), 1e-5):
        signs = np.sign(gradient)
        agreement = signs * previous
        # 0.5 where the sign flipped, 1.2 where it held, 1 at a zero: cheaper than a selection.
        steps *= 1 + agreement * (0.35 - 0.15 * agreement)
        np.minimum(steps, 50, out=steps)
        weights, previous = weights - steps * signs, signs
        yield weights
        objective.loss(weights)


def _fletcher_reeves(gradient: np.ndarray, previous: np.ndarray, last: np.ndarray) -> np.ndarray:
    return _dot(gradient, gradient) / _dot(previous, previous) * last - gradient


def _polak_ribiere(gradient: np.ndarray, previous: np.ndarray, last: np.ndarray) -> np.ndarray:
    return _dot(gradient, gradient - previous) / _dot(previous, previous) * last - gradient


class _PowellBeale:
    """Directions conjugate to the last one and to the one at the latest restart."""

    def __init__(self) -> None:
        self._age = np.inf

    def __call__(self, gradient: np.ndarray, previous: np.ndarray, last: np.ndarray) -> np.ndarray:
        change = gradient - previous
        direction = _conjugate(gradient, last, change) - gradient
        self._age += 1
        lost_orthogonality = abs(_dot(gradient, previous)) >= 0.2 * _dot(gradient, gradient)
        if lost_orthogonality or self._age >= len(gradient):
            self._restart, self._age = (last, change), 0
            return direction
        return direction + _conjugate(gradient, *self._restart)


def _conjugate(gradient: np.ndarray, direction: np.ndarray, change: np.ndarray) -> np.ndarray:
    curvature = _dot(direction, change)
    return (_dot(gradient, change) / curvature if curvature else 0.0) * direction


def _conjugate_gradient(
    objective: Objective,
    weights: np.ndarray,
    next_direction: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
) -> Epochs:
    loss, gradient = objective.loss(weights), objective.gradient()
    direction, gain = -gradient, 0.0
    while _exceeds_min_grad(gradient, 1e-10):
        if not _dot(direction, gradient) < 0:
            direction = -gradient
        slope = _dot(direction, gradient)
        # After the first epoch, try the step that would gain as much as the last one did.
        trial = 2 * gain / -slope if gain else 0.01 / sqrt(-slope)
        found = wolfe_step(objective, weights, direction, loss, slope, trial)
        if found is None:
            return
        previous, previous_loss = gradient, loss
        weights, loss, gradient = found
        yield weights
        gain = previous_loss - loss
        direction = next_direction(gradient, previous, direction)


def _scaled_conjugate_gradient(objective: Objective, weights: np.ndarray, rate: float) -> Epochs:
    loss, gradient = objective.loss(weights), objective.gradient()
    # Møller's 5e-5 would be lost in rounding when the weights are in single precision.
    sigma = max(5e-5, 10 * sqrt(np.finfo(weights.dtype).eps))
    direction, damping, curvature = -gradient, 5e-7, None
    for epoch in count(1):
        descent, length2 = -_dot(direction, gradient), _dot(direction, direction)
        if not (_exceeds_min_grad(gradient, 1e-6) and descent and length2 and damping < 1e30):
            return
        if curvature is None:
            probe = sigma / sqrt(length2)
            objective.loss(weights + probe * direction)
            curvature = _dot(direction, objective.gradient() - gradient) / probe
        if (delta := curvature + damping * length2) <= 0:
            damping, delta = 2 * (damping - delta / length2), damping * length2 - delta
            curvature = delta - damping * length2
        moved = weights + descent / delta * direction
        new_loss = objective.loss(moved)
        quality = 2 * delta * (loss - new_loss) / (descent * descent)
        yield moved if quality >= 0 else weights
        if quality >= 0:
            previous, gradient = gradient, objective.gradient()
            beta = _dot(gradient, gradient - previous) / descent if epoch % len(weights) else 0.0
            weights, loss, direction, curvature = moved, new_loss, beta * direction - gradient, None
        if quality >= 0.75:
            damping /= 4
        elif not quality >= 0.25:
            damping += delta * (1 - quality) / length2


TRAINERS: dict[str, Callable[[Objective, np.ndarray, float], Epochs]] = {
    "traingd": partial(_gradient_descent, momentum=0.0, adaptive=False),
    "traingdm": partial(_gradient_descent, momentum=0.9, adaptive=False),
    "traingdx": partial(_gradient_descent, momentum=0.9, adaptive=True),
    "trainrp": _resilient,
    "trainscg": _scaled_conjugate_gradient,
    "traincgf": lambda objective, start, _: _conjugate_gradient(objective, start, _fletcher_reeves),
    "traincgp": lambda objective, start, _: _conjugate_gradient(objective, start, _polak_ribiere),
    "traincgb": lambda objective, start, _: _conjugate_gradient(objective, start, _PowellBeale()),
}
USES_LEARNING_RATE = ("traingd", "traingdm", "traingdx")
