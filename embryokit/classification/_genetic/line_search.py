"""A strong Wolfe line search. SciPy's has no first trial step and warns when it fails."""

from typing import Protocol

import numpy as np

_DECREASE, _CURVATURE = 0.001, 0.1
_MAX_TRIALS = 12


class Objective(Protocol):
    """A function to minimise."""

    def loss(self, weights: np.ndarray) -> float:
        """Return the value at ``weights``."""

    def gradient(self) -> np.ndarray:
        """Return the gradient where ``loss`` was last called."""


def wolfe_step(
    objective: Objective,
    weights: np.ndarray,
    direction: np.ndarray,
    loss: float,
    slope: float,
    step: float,
) -> tuple[np.ndarray, float, np.ndarray] | None:
    """Search downhill, trying ``step`` first; ``loss`` and ``slope`` are those at ``weights``.

    Returns the weights, loss and gradient of a point that meets both conditions, or else of the
    lowest one tried. None means that no trial lowered the loss.
    """
    found = None
    best, best_loss, best_slope = 0.0, loss, slope
    bound, bound_loss = np.inf, np.inf
    for _ in range(_MAX_TRIALS):
        moved = weights + step * direction
        new_loss = objective.loss(moved)
        if new_loss < best_loss and new_loss <= loss + _DECREASE * step * slope:
            gradient = objective.gradient()
            new_slope = float(gradient.dot(direction))
            found = moved, new_loss, gradient
            if abs(new_slope) <= -_CURVATURE * slope:
                break
            if new_slope * (bound - step) > 0:
                bound, bound_loss = best, best_loss
            best, best_loss, best_slope = step, new_loss, new_slope
        else:
            bound, bound_loss = step, new_loss

        if bound == np.inf:
            # Extend to where the slope, changing as it has so far, would reach zero.
            step = best * (min(10, slope / (slope - best_slope)) if best_slope > slope else 10)
        else:
            # The lowest point of the parabola through both ends, kept well between them.
            fall = -best_slope * (bound - best)
            rise = bound_loss - best_loss + fall
            share = min(max(0.1, fall / (2 * rise)), 0.9) if rise > 0 else 0.1
            step = best + share * (bound - best)
    return found
