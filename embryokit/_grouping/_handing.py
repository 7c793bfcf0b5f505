"""Fitting any estimator so that groups and votes reach all that is inside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.utils import check_consistent_length, get_tags
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._steps import estimators_in, inner_estimators
from .._typing import Matrix, Targets
from .._validation import group_codes
from ._folds import PatientFolds, count_samples

_DEFAULT_FINAL = {StackingClassifier: LogisticRegression, StackingRegressor: RidgeCV}


def fit_with_groups(
    estimator: Any, X: Matrix, y: Targets, *, groups: Any = None, votes: Any = None
) -> Any:
    """Fit an estimator in place, keeping groups whole in every split that is made inside it.

    Each ``fit`` in it that takes ``groups`` or ``votes`` gets those of its samples. Any other
    ``cv`` parameter, such as that of a search or a calibrator, becomes a :class:`PatientFolds`.
    Both travel by scikit-learn's metadata routing, which is on only during this call. A wrapper
    that cannot pass them on raises a ``ValueError``. The fitted estimator keeps no group.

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
    codes = group_codes(groups, count_samples(X))
    if len(set(codes)) < len(codes):
        given["groups"] = codes
    inside = estimators_in(estimator, skip=FrozenEstimator)
    splits_groups = _regroup_splits(inside, "groups" in given)
    given = {
        name: value
        for name, value in given.items()
        if (name == "groups" and splits_groups) or any(has_fit_parameter(e, name) for e in inside)
    }
    try:
        with config_context(enable_metadata_routing=True):
            taken = _request(estimator, set(given))
        with config_context(enable_metadata_routing=bool(taken)):
            yield {name: given[name] for name in taken}
    finally:
        if given and any("cv" in vars(inner) for inner in inside):
            _restore(estimator)


def _regroup_splits(estimators: list[Any], has_groups: bool) -> bool:
    """Replace each ``cv`` that could divide a group, and tell whether there was one."""
    found = False
    for estimator in estimators:
        cv = estimator.get_params(deep=False).get("cv", "prefit")
        if isinstance(cv, str) or has_fit_parameter(estimator, "groups"):
            continue
        if has_groups and isinstance(cv, float):  # a share to hold out
            cv = StratifiedShuffleSplit(1, test_size=cv, random_state=0)
        if hasattr(cv, "split") or (has_groups and isinstance(cv, Integral | list | None)):
            settings = (cv.cv, cv.random_state) if isinstance(cv, PatientFolds) else (cv or 5,)
            folds = PatientFolds(*settings)
            folds._needs_groups = has_groups
            estimator.set_params(cv=folds)
            found = True
    return found


def _request(estimator: Any, names: set[str], is_inner: bool = False) -> set[str]:
    """Have scikit-learn route ``names`` to all that need them. Return those that are needed."""
    taken = {name for name in names if has_fit_parameter(estimator, name)}
    if taken and is_inner:
        estimator.set_fit_request(**dict.fromkeys(taken, True))
    # A fit that takes groups answers for all inside it, as our own wrappers do.
    if not names or has_fit_parameter(estimator, "groups") or not _fits_anything(estimator):
        return taken
    parameters = estimator.get_params(deep=False)
    if "cv" in parameters and is_inner:
        estimator.__class__ = _accepting(estimator.__class__)
        return names
    if "cv" in parameters:
        if type(estimator) in _DEFAULT_FINAL and estimator.final_estimator is None:
            estimator.set_params(final_estimator=_DEFAULT_FINAL[type(estimator)]())
        inner = inner_estimators(estimator)
        for part in inner:
            part.__class__ = _accepting(part.__class__)
        is_split = isinstance(parameters["cv"], PatientFolds)
        needed = names if inner else names & {"groups"} if is_split else set()
    else:
        needed = set().union(*(_request(e, names, True) for e in inner_estimators(estimator)))
    lost = needed - taken
    for method in ("fit", "fit_transform"):
        if lost:
            lost -= _routing_of(estimator).consumes(method, lost)
    if lost:
        raise ValueError(
            f"The {' and '.join(sorted(lost))} cannot reach an inner split or fit: "
            f"{type(estimator).__name__} does not pass them on."
        )
    return taken | needed


def _fits_anything(estimator: Any) -> bool:
    if isinstance(estimator, FrozenEstimator):
        return False
    return isinstance(estimator, BaseEstimator) and get_tags(estimator).requires_fit


def _routing_of(estimator: Any) -> Any:
    try:
        return get_routing_for_object(estimator)
    except NotImplementedError:  # as AdaBoost says that it routes nothing
        return MetadataRequest(type(estimator).__name__)


@cache
def _accepting(cls: type) -> type:
    """Return a subclass whose fit accepts groups and votes, and hands down those that it needs.

    Routing alone falls short around an estimator that has a ``cv``. A search routes once for all
    its candidates. Stacking and calibration give their splitter only what their estimators ask
    for, and stacking gives its final estimator everything. A Pipeline gives a selector nothing.
    """
    if hasattr(cls, "_plain_class"):
        return cls

    def as_plain(self: Any) -> Any:
        plain: Any = object.__new__(cls)
        plain.__dict__ = self.__dict__
        return plain

    def fit(self: Any, X: Matrix, y: Targets = None, **params: Any) -> Any:
        plain = as_plain(self)
        groups, votes = params.pop("groups", None), params.pop("votes", None)
        others = {name: value for name, value in params.items() if value is not None}
        with handing_down(plain, X, groups, votes) as arguments:
            plain.fit(X, y, **arguments, **others)
        return self

    def get_metadata_routing(self: Any) -> Any:
        request = MetadataRequest(cls.__name__)
        request.fit.add_request(param="groups", alias=True).add_request(param="votes", alias=True)
        # A Pipeline needs its own routes to predict and score.
        routing = _routing_of(as_plain(self))
        return routing.add_self_request(request) if isinstance(routing, MetadataRouter) else request

    members = {
        "_plain_class": cls,
        "fit": fit,
        "get_metadata_routing": get_metadata_routing,
        "__reduce__": lambda self: (_new_accepting, (cls,), self.__getstate__()),
    }
    return type(cls.__name__, (cls,), members)


def _new_accepting(cls: type) -> Any:
    return object.__new__(_accepting(cls))


def _restore(estimator: Any) -> None:
    """Undo the preparation, also in the fitted copies, which may have come from other processes."""
    for inner in estimators_in(estimator):
        inner.__class__ = getattr(type(inner), "_plain_class", type(inner))
        if isinstance(cv := vars(inner).get("cv"), PatientFolds):
            cv._needs_groups = False
