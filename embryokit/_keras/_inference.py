"""Running a network whose only stored form is NumPy weights."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ._backend import keras_turn

# Held outside the estimators, so that no network enters a pickle, a copy or a cache key.
_NETWORKS: WeakKeyDictionary[Any, tuple[list[np.ndarray], Any]] = WeakKeyDictionary()


def predict(
    owner: Any, build: Callable[[], Any], weights: list[np.ndarray], inputs: Any
) -> np.ndarray:
    """Run the network of the estimator ``owner``, building it if ``weights`` is a new list."""
    with keras_turn():
        if owner not in _NETWORKS or _NETWORKS[owner][0] is not weights:
            network = build()
            network.set_weights(weights)
            _NETWORKS[owner] = weights, network
        return _NETWORKS[owner][1].predict_on_batch(inputs)
