"""What a fitted classifier knows beyond its answer, through any of the library's wrappers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin

from ..._steps import steps_of
from ..._typing import Matrix
from ...classification import (
    AbstainingClassifier,
    GAMLPClassifier,
    GardnerClassifier,
    GradeClassifier,
)
from ...classification._gardner import _CODES
from ...grades import GARDNER_PARTS

WHOLE = "grade"
_ROUNDING = 1e-12


def member_votes(
    model: Any, X: Matrix, part: str = WHOLE
) -> Iterator[tuple[str, list, np.ndarray]]:
    """For the grade, or each part of it: the labels, and ``predict_member_proba`` of features X."""
    if not _has_networks(model):
        return
    *first, final = steps_of(model)
    for step in first:
        X = step.transform(X)
    if isinstance(final, GAMLPClassifier):
        names = {code: label for label, code in _CODES.get(part, {}).items()}
        labels = [names.get(label, label) for label in final.classes_.tolist()]
        yield part, labels, final.predict_member_proba(X)
        return
    if isinstance(final, AbstainingClassifier):
        X, _ = final._split(X)
    for name, inner in _inner(final).items():
        yield from member_votes(inner, X, part if name == WHOLE else name)


def training_ranges(steps: Sequence[Any], names: np.ndarray) -> dict[str, tuple[float, float]]:
    """The lowest and highest training values that ``steps`` remember of the columns they take."""
    step = steps[0]
    if isinstance(step, SelectorMixin):
        return training_ranges(steps[1:], names[step.get_support()])
    if isinstance(step, AbstainingClassifier):
        return dict(zip(names, map(tuple, step.training_ranges_.tolist()), strict=True))
    if isinstance(step, GAMLPClassifier):
        reach = np.divide(1, step.scale_, out=np.zeros(len(names)), where=step.scale_ > 0)
        ends = np.c_[step.center_ - reach, step.center_ + reach]
        ends[np.abs(ends) < _ROUNDING * reach[:, None]] = 0
        return dict(zip(names, map(tuple, ends.tolist()), strict=True))
    ranges: dict[str, tuple[float, float]] = {}
    for inner in _inner(step).values():
        for name, (low, high) in training_ranges(steps_of(inner), names).items():
            lowest, highest = ranges.get(name, (low, high))
            ranges[name] = min(low, lowest), max(high, highest)
    return ranges


def _has_networks(model: Any) -> bool:
    final = steps_of(model)[-1]
    return isinstance(final, GAMLPClassifier) or any(map(_has_networks, _inner(final).values()))


def _inner(wrapper: Any) -> dict[str, Any]:
    if isinstance(wrapper, GardnerClassifier):
        return {part: one for part, one in wrapper.estimators_.items() if part in GARDNER_PARTS}
    if isinstance(wrapper, AbstainingClassifier | GradeClassifier):
        return {WHOLE: wrapper.estimator_}
    return {}
