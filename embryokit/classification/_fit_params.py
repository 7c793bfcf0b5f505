"""Handing groups and votes to whichever inner estimators take them."""

from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def fit_with(estimator: Any, X: Any, y: Any, **offered: Any) -> Any:
    """Fit, with each offered value that is not None going to every step that takes it."""
    params = {
        key: value
        for name, value in offered.items()
        if value is not None
        for key in _keys_for(name, estimator)
    }
    with config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **params)


def _keys_for(name: str, estimator: Any) -> list[str]:
    if isinstance(estimator, Pipeline):
        return [f"{s}__{key}" for s, step in estimator.steps for key in _keys_for(name, step)]
    splits_by_group = name == "groups" and "Group" in type(getattr(estimator, "cv", None)).__name__
    return [name] if splits_by_group or has_fit_parameter(estimator, name) else []
