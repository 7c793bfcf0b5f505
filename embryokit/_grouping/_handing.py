"""Fitting any estimator so that groups and votes reach all that is inside it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn import config_context
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_consistent_length
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._steps import estimators_in
from .._typing import Matrix, Targets
from ._folds import PatientFolds, count_samples


def fit_with_groups(
    estimator: Any, X: Matrix, y: Targets, *, groups: Any = None, votes: Any = None
) -> Any:
    """Fit an estimator in place, keeping groups whole in every split that is made inside it.

    Each ``fit`` in it that takes ``groups`` or ``votes`` gets those of its samples. Any other
    ``cv`` parameter, such as that of a search or a calibrator, becomes a :class:`PatientFolds`.
    The fitted estimator keeps no group.

    Parameters
    ----------
    estimator : estimator or Pipeline
    X, y : as for its ``fit``
    groups : array-like of shape (n_samples,), optional
    votes : array-like of shape (n_samples, n_raters), optional

    Examples
    --------
    >>> from sklearn.calibration import CalibratedClassifierCV
    >>> X, y = [[0], [1], [2], [3]], [0, 1, 0, 1]
    >>> fit_with_groups(CalibratedClassifierCV(cv=2), X, y, groups=list("aabb")).cv
    PatientFolds(cv=2, random_state=0)
    """
    with handing_down(estimator, X, groups, votes) as arguments:
        return estimator.fit(X, y, **arguments)


@contextmanager
def handing_down(estimator: Any, X: Matrix, groups: Any, votes: Any) -> Iterator[dict[str, Any]]:
    """Prepare ``estimator`` for one fit within this context, and give that call's arguments."""
    check_consistent_length(X, groups, votes)
    given = {} if votes is None else {"votes": votes}
    # As numbers, so that no identifier can end up in a model.
    codes = np.arange(count_samples(X)) if groups is None else pd.factorize(np.asarray(groups))[0]
    if (codes < 0).any():
        raise ValueError(f"The sample at position {codes.argmin()} has no group.")
    if len(set(codes)) < len(codes):
        given["groups"] = codes
    inside = estimators_in(estimator, skip=FrozenEstimator)
    splitters = _regroup_splits(inside, "groups" in given)
    known = [(X, codes)] if "groups" in given else []
    with ExitStack() as contexts:
        if splitters:
            # Other processes would send back copies of the splitters, which cannot be emptied.
            contexts.enter_context(parallel_config(backend="threading"))
        for splitter in splitters:
            splitter._known = known
        contexts.callback(known.clear)
        routed = _request(estimator, inside, list(given))
        contexts.enter_context(config_context(enable_metadata_routing=bool(routed)))
        yield {k: v for k, v in given.items() if k in routed or has_fit_parameter(estimator, k)}


def _regroup_splits(estimators: list[Any], has_groups: bool) -> list[PatientFolds]:
    splitters = []
    for estimator in estimators:
        cv = estimator.get_params(deep=False).get("cv", "prefit")
        if isinstance(cv, str) or has_fit_parameter(estimator, "groups"):
            continue
        if hasattr(cv, "split") or (has_groups and isinstance(cv, Integral | None)):
            settings = (cv.cv, cv.random_state) if isinstance(cv, PatientFolds) else (cv or 5,)
            splitters.append(PatientFolds(*settings))
            estimator.set_params(cv=splitters[-1])
    return splitters


def _request(estimator: Any, inside: list[Any], names: list[str]) -> set[str]:
    """Have scikit-learn route ``names`` to all that take them. Returns those that it can."""
    with config_context(enable_metadata_routing=True):
        if not names or not isinstance(_routing_of(estimator), MetadataRouter):
            return set()
        for inner in inside:
            if taken := [name for name in names if has_fit_parameter(inner, name)]:
                inner.set_fit_request(**dict.fromkeys(taken, True))
        return _routing_of(estimator).consumes("fit", names)


def _routing_of(estimator: Any) -> Any:
    if isinstance(estimator, StackingClassifier):  # its last estimator is given all, asked or not
        return None
    try:
        return get_routing_for_object(estimator)
    except NotImplementedError:  # as AdaBoost says that it routes nothing
        return None
