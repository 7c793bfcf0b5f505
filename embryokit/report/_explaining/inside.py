"""The networks' votes and the training values, from inside a fitted classifier's wrappers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer

from ..._arithmetic import safe_divide
from ..._steps import parts_of, steps_of
from ..._typing import Matrix
from ...classification import (
    AbstainingClassifier,
    AbstainingRegressor,
    GAMLPClassifier,
    RecalibratedClassifier,
)
from ...grades import GARDNER_PARTS

WHOLE_GRADE = "grade"
# The end of a range that is this close to zero, relative to the range, is zero but for rounding.
_ZERO_TOLERANCE = 1e-12


def member_votes(
    model: Any, X: Matrix, part: str = WHOLE_GRADE
) -> Iterator[tuple[str, list, np.ndarray]]:
    """Yield the grade or each Gardner part, its labels, and ``predict_member_proba`` of X."""
    if not _has_networks(model):
        return
    *transformers, final = steps = steps_of(model)
    if isinstance(X, pd.DataFrame):
        # An AbstainingClassifier keeps the columns of image quality to itself.
        X = X[getattr(steps[0], "feature_names_in_", X.columns)]
    for step in transformers:
        X = step.transform(X)
    if isinstance(final, GAMLPClassifier):
        labels = final.classes_.tolist()
        if part in GARDNER_PARTS:
            first_code = 0 if part == "expansion" else 1
            labels = [GARDNER_PARTS[part][code - first_code] for code in labels]
        yield part, labels, final.predict_member_proba(X)
    for name, inner in _inner_graders(final).items():
        yield from member_votes(inner, X, name if name in GARDNER_PARTS else part)


def training_ranges(steps: Sequence[Any], names: np.ndarray) -> dict[str, tuple[float, float]]:
    """Return the lowest and highest training values that ``steps`` keep of their input columns."""
    step, *later = steps
    if isinstance(step, SelectorMixin | SimpleImputer):
        return training_ranges(later, step.get_feature_names_out(names)) if later else {}
    if isinstance(step, AbstainingClassifier | AbstainingRegressor):
        return dict(zip(names, map(tuple, step.training_ranges_.tolist()), strict=True))
    if isinstance(step, GAMLPClassifier):
        half_range = np.divide(1, step.scale_, out=np.zeros(len(names)), where=step.scale_ > 0)
        ends = np.c_[step.center_ - half_range, step.center_ + half_range]
        ends[np.abs(ends) < _ZERO_TOLERANCE * half_range[:, None]] = 0
        return dict(zip(names, map(tuple, ends.tolist()), strict=True))
    ranges: dict[str, tuple[float, float]] = {}
    for inner in _inner_graders(step).values():
        for name, (low, high) in training_ranges(steps_of(inner), names).items():
            lowest, highest = ranges.get(name, (low, high))
            ranges[name] = min(low, lowest), max(high, highest)
    return ranges


def training_means(steps: Sequence[Any], names: np.ndarray) -> dict[str, tuple[float, float]]:
    """Return the training mean and spread that ``steps`` keep of their input columns."""
    step, *later = steps
    if isinstance(step, SelectorMixin | SimpleImputer):
        return training_means(later, step.get_feature_names_out(names)) if later else {}
    if isinstance(step, AbstainingClassifier | AbstainingRegressor):
        names = names[step.support_]
        means, spreads = step.spread_["mean"], step.spread_["scale"]
    elif getattr(step, "mean_", None) is not None and getattr(step, "scale_", None) is not None:
        means, spreads = step.mean_, step.scale_
    elif isinstance(step, GAMLPClassifier):
        # It keeps only the range, which spans about four standard deviations.
        means, spreads = step.center_, safe_divide(0.5, step.scale_)
    else:
        inner = (training_means(steps_of(one), names) for one in _inner_graders(step).values())
        return {name: pair for known in inner for name, pair in known.items()}
    return dict(zip(names, zip(means, spreads, strict=True), strict=True))


def _has_networks(model: Any) -> bool:
    final = steps_of(model)[-1]
    if isinstance(final, RecalibratedClassifier):
        return False  # its networks' votes are those from before the recalibration
    return isinstance(final, GAMLPClassifier) or any(map(_has_networks, parts_of(final).values()))


def _inner_graders(wrapper: Any) -> dict[str, Any]:
    """Return a wrapper's parts, without the one that learns whether a Gardner grade applies."""
    return {name: part for name, part in parts_of(wrapper).items() if name != "assessable"}
