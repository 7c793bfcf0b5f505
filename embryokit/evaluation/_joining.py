"""Measuring each image once, also where a ColumnTransformer joins it with covariates.

Within the folds, a placeholder in the image's branch looks up what the fixed steps gave.
"""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import Tags

from .._steps import estimators_in, named_steps_of
from ..batch import Flow
from ..covariates import CovariateEncoder, column_names, image_branch, joining_step, other_branches

Steps = list[tuple[str, Any]]


class Lookup(BaseEstimator):
    """Stands for an image's fixed steps. The table's index is the position in X.

    It holds a function, which ``clone`` does not copy as it would the data.
    """

    def __init__(self, measured: Callable[[], Flow] | None = None) -> None:
        self.measured = measured

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        flow = self._flow()
        data = getattr(flow.data, "iloc", flow.data)[flow.rows.searchsorted(X.index)]
        if isinstance(data, pd.DataFrame):
            return data.set_axis(X.index)
        return data if data.ndim == 2 else pd.Series(data, X.index)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        data = self._flow().data
        names = [f"x{i}" for i in range(data.shape[1])] if data.ndim == 2 else ["image"]
        return np.array(getattr(data, "columns", names), object)

    def set_output(self, *, transform: Any = None) -> Self:
        return self

    def _flow(self) -> Flow:
        assert self.measured is not None
        return self.measured()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def keep_column_names(pipeline: Any) -> None:
    """Have an unfitted ColumnTransformer give a table, if the last step checks columns by name."""
    if (joining := joining_step(pipeline)) is None:
        return
    joining.set_params(sparse_threshold=0)
    if any(hasattr(part, "abstention_reasons") for part in estimators_in(pipeline)):
        for part in estimators_in(joining):
            if isinstance(part, OneHotEncoder):
                part.set_params(sparse_output=False)
        joining.set_output(transform="pandas")


def with_lookup(joining: Any, n_fixed: int) -> Any:
    """Return a ColumnTransformer with a placeholder for the first steps of the image's branch."""
    return _change_branch(joining, lambda steps: [("lookup", Lookup()), *steps[n_fixed:]])


def without_lookup(joining: Any, fixed: Steps) -> Any:
    """Undo :func:`with_lookup`. Any other step is returned as it is."""
    if joining is not joining_step(joining) or not lookups_in(joining):
        return joining
    return _change_branch(joining, lambda steps: fixed + steps[1:])


def lookups_in(model: Any) -> list[Lookup]:
    return [part for part in estimators_in(model) if isinstance(part, Lookup)]


def _change_branch(joining: Any, change: Callable[[Steps], Steps]) -> Any:
    changed, name = copy.copy(joining), _image_name(joining)
    for attribute in vars(joining).keys() & {"transformers", "transformers_"}:
        entries = [
            (own, Pipeline(change(named_steps_of(part))) if own == name else part, columns)
            for own, part, columns in getattr(joining, attribute)
        ]
        setattr(changed, attribute, entries)
    return changed


def _image_name(joining: Any) -> str:
    holders = (name for name, part, _ in joining.transformers if lookups_in(part))
    return next(holders, None) or getattr(image_branch(joining), "name", "")


def halves(learners: Steps) -> dict[str, Steps]:
    """Return the steps for the images alone and for the covariates alone, if there are both."""
    (name, joining), *rest = learners
    if joining is not joining_step(joining) or not (image := _image_name(joining)):
        return {}
    others = {branch.name: "drop" for branch in other_branches(joining) if branch.name != image}
    if not others and joining.remainder == "drop":
        return {}
    dropped = {"images alone": others | {"remainder": "drop"}, "covariates alone": {image: "drop"}}
    return {
        title: [(name, clone(joining).set_params(**params)), *rest]
        for title, params in dropped.items()
    }


def impossible_values(pipeline: Any, table: pd.DataFrame) -> dict[int, str]:
    """Return the reason for each row that a CovariateEncoder refuses. No label is looked at."""
    faults: dict[int, str] = {}
    for _, encoder, columns in other_branches(joining_step(pipeline)):
        if isinstance(encoder, CovariateEncoder) and len(table):
            cells = table[column_names(table.columns, columns)]
            fitted = encoder if hasattr(encoder, "limits_") else clone(encoder).fit(cells)
            faults |= Flow(table.index.to_numpy(), cells).through(fitted.transform).faults
    return faults
