"""When a network's training ends: MATLAB's validation rule, the clock, and pruning."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import median
from typing import NamedTuple

import numpy as np

_MAX_FAIL = 6  # MATLAB's max_fail
_CHECKPOINTS = frozenset(2**power for power in range(3, 20))
_MIN_NETWORKS = 3  # for a median to prune by

Progress = dict[int, float]
"""The lowest validation error so far, by checkpoint epoch."""


class Limits(NamedTuple):
    """The ``time.time()`` at which to stop, and the progress needed to go on."""

    deadline: float
    pace: Progress


def median_pace(earlier: Iterable[Progress]) -> Progress:
    """Return the median progress of the networks that reached each checkpoint."""
    errors = defaultdict(list)
    for progress in earlier:
        for epoch, error in progress.items():
            errors[epoch].append(error)
    return {epoch: median(found) for epoch, found in errors.items() if len(found) >= _MIN_NETWORKS}


def stop_early(
    start: np.ndarray,
    epochs: Iterable[np.ndarray],
    validation_error: Callable[[np.ndarray], float],
    limits: Limits,
) -> tuple[np.ndarray, int, Progress]:
    """Return the weights with the lowest validation error, their epoch, and the progress made."""
    best, lowest, failures, progress = (start, 0), validation_error(start), 0, {}
    for epoch, weights in enumerate(epochs, 1):
        error = validation_error(weights)
        if error < lowest:
            best, lowest, failures = (weights, epoch), error, 0
        elif error != lowest:
            failures += 1
        if epoch in _CHECKPOINTS:
            progress[epoch] = lowest
        behind = lowest > limits.pace.get(epoch, np.inf)
        if failures == _MAX_FAIL or behind or time.time() > limits.deadline:
            break
    return *best, progress
