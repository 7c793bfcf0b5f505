"""Keeping each patient, and each copy of an image, on one side of every split."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn import config_context
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def inseparable_units(patients: pd.Series, data: np.ndarray) -> np.ndarray:
    """Number the sets of samples that share a patient or are copies of one image."""
    contents = pd.Series([hash(np.asarray(getattr(row, "image", row)).tobytes()) for row in data])
    patient, content = patients.factorize()[0], contents.factorize()[0] + len(data)
    links = coo_array((np.ones(len(data)), (patient, content)), shape=(2 * len(data),) * 2)
    return connected_components(links, directed=False)[1][patient]


def make_folds(cv: Any, grades: np.ndarray, units: np.ndarray, random_state: Any) -> list[Any]:
    if isinstance(cv, int):
        if len(set(units)) < 2:
            raise ValueError("Validation needs at least two groups, but all images are in one.")
        largest_class = np.unique(grades, return_counts=True)[1].max()
        n_splits = min(cv, len(set(units)), largest_class)
        cv = StratifiedGroupKFold(n_splits, shuffle=True, random_state=random_state)
    with warnings.catch_warnings():
        # Rare grades are allowed for, and a splitter may ignore the groups.
        warnings.simplefilter("ignore", UserWarning)
        folds = [(train, test) for train, test in cv.split(grades, grades, units) if len(test)]
    if sorted(np.concatenate([test for _, test in folds])) != list(range(len(grades))):
        raise ValueError("cv must test every image exactly once.")
    if any(len(set(grades[train])) < 2 for train, _ in folds):
        raise ValueError("Too few groups: holding some out leaves only one grade to learn from.")
    return folds


def fit_with_groups(
    learner: Pipeline, data: np.ndarray, grades: np.ndarray, units: np.ndarray
) -> Pipeline:
    with config_context(enable_metadata_routing=False):
        return learner.fit(data, grades, **dict.fromkeys(_group_parameters(learner), units))


def _group_parameters(step: Any, prefix: str = "") -> list[str]:
    """The names under which ``fit`` hands groups to each step that splits its data."""
    if isinstance(step, Pipeline):
        named = (_group_parameters(inner, f"{prefix}{name}__") for name, inner in step.steps)
        return [parameter for parameters in named for parameter in parameters]
    splits_by_group = "Group" in type(getattr(step, "cv", None)).__name__
    takes_groups = splits_by_group or has_fit_parameter(step, "groups")
    return [f"{prefix}groups"] if takes_groups else []
