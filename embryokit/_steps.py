"""Looking into pipelines and searches, and copying them."""

import copy
from collections.abc import Set
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


def steps_of(model: Any) -> list[Any]:
    """The estimators that data passes through, out of any Pipeline or FrozenEstimator."""
    if isinstance(model, FrozenEstimator):
        return steps_of(model.estimator)
    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, Pipeline):
        return [model]
    steps = (step for _, step in model.steps if step is not None and step != "passthrough")
    return [inner for step in steps for inner in steps_of(step)]


def copy_without(model: Any, parameters: Set[str]) -> tuple[Any, list[BaseEstimator]]:
    """A deep copy, and every estimator in it, fitted or not, with these parameters set to None."""
    parts: dict[int, Any] = {}
    copied = copy.deepcopy(model, parts)
    estimators = [part for part in parts.values() if isinstance(part, BaseEstimator)]
    for estimator in estimators:
        vars(estimator).update(dict.fromkeys(vars(estimator).keys() & parameters))
    return copied, estimators
