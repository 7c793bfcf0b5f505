"""Fitting the steps that learn within each fold, and grading the images held out."""

from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs, parallel_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from .._grouping import handing_down
from .._jobs import libraries_on_one_thread
from .._steps import estimators_in, is_absent
from ..features import KerasEmbeddingFeatures
from ._stages import Measured, Steps, identity, learns
from ._study import Study


@dataclass(frozen=True, eq=False)
class FoldModel:
    """What was fitted in one fold, and the held-out samples as each step received them."""

    steps: Steps
    inputs: list[Measured]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One pipeline's results for each usable image, from the fold that did not see it."""

    classes: np.ndarray
    probabilities: np.ndarray
    abstentions: dict[int, str]  # by position in X
    models: list[FoldModel]
    seconds: float  # for each image


def cross_validate(
    study: Study, candidates: Sequence[tuple[Steps, Measured]], verbose: bool
) -> list[HeldOut]:
    """Validate each candidate. Within a fold, leading steps that they share are fitted once."""

    def run_fold(train: np.ndarray, test: np.ndarray) -> list[tuple]:
        done: dict[Hashable, Any] = {}
        models = (
            fit_steps(steps, study, flow.only(study.rows[train]), flow.only(study.rows[test]), done)
            for steps, flow in candidates
        )
        return [(model, *_grade(model, study, train, test)) for model in models]

    parts = estimators_in([steps for steps, _ in candidates])
    n_jobs = study.n_jobs if all(map(_can_fit_in_threads, parts)) else 1
    parallel = Parallel(n_jobs, require="sharedmem", return_as="generator")
    with libraries_on_one_thread() if effective_n_jobs(n_jobs) > 1 else nullcontext():
        folds = parallel(delayed(run_fold)(*fold) for fold in study.folds)
        results = list(
            tqdm(folds, "Validating", len(study.folds), unit="fold", disable=not verbose)
        )
    return [_pool_folds(study, *zip(*own, strict=True)) for own in zip(*results, strict=True)]


def _can_fit_in_threads(estimator: Any) -> bool:
    """Tell whether folds may share the cores, rather than the estimator's own ``n_jobs``.

    Another library's estimator may keep one random generator for all threads, as libsvm does.
    """
    return type(estimator).__module__.startswith("embryokit.") and not hasattr(estimator, "n_jobs")


def fit_steps(
    steps: Steps, study: Study, train: Measured, test: Measured, done: dict[Hashable, Any]
) -> FoldModel:
    """Fit a clone of each step in turn, without the images that an earlier one refuses."""
    fitted, inputs = [], []
    train, test = replace(train, faults={}), replace(test, faults={})
    history = train.history
    for number, (name, step) in enumerate(steps, start=1):
        inputs.append(test)
        if not is_absent(step):
            is_last = number == len(steps)
            history = history, identity(step), is_last
            if history not in done:
                done[history] = _fit_step(clone(step), study, train, test, is_last)
            step, train, test = done[history]
        fitted.append((name, step))
    return FoldModel(fitted, inputs)


def as_pipeline(fixed: Steps, model: FoldModel) -> Pipeline:
    for stage in estimators_in(fixed):
        if isinstance(stage, KerasEmbeddingFeatures):
            stage.fit([])  # learns nothing, but takes in its published weights
    return Pipeline(fixed + model.steps)


def _fit_step(
    step: Any, study: Study, train: Measured, test: Measured, is_last: bool
) -> tuple[Any, Measured, Measured]:
    if not len(train.rows):
        reasons = ", ".join(sorted(set(train.faults.values())))
        raise ValueError(f"A trained stage leaves no usable image: {reasons}.")

    def call(method: str, flow: Measured) -> Any:
        known = np.searchsorted(study.rows, flow.rows)
        votes = None if study.votes is None else _as_array(study.votes.iloc[known])
        with handing_down(step, flow.data, study.units[known], votes) as arguments:
            return getattr(step, method)(flow.data, study.grades[known], **arguments)

    if is_last:
        n_jobs = effective_n_jobs(study.n_jobs if train.data.ndim == 2 else None)
        with parallel_config(n_jobs=n_jobs):
            return call("fit", train), train, test
    # fit_transform may differ from fit and then transform, but it cannot refuse an image.
    if train.data.ndim == 2 and hasattr(step, "fit_transform"):
        train = replace(train, data=call("fit_transform", train))
    else:
        if learns(step):
            call("fit", train)
        train = train.through(step.transform)
    return step, train, test.through(step.transform)


def _as_array(votes: pd.DataFrame) -> np.ndarray:
    """Return floats with NaN if the grades are numbers, and else objects with None."""
    cells = votes.to_numpy(object, na_value=None)
    return cells if any(isinstance(cell, str) for cell in cells.flat) else cells.astype(float)


def _grade(
    model: FoldModel, study: Study, train: np.ndarray, test: np.ndarray
) -> tuple[pd.DataFrame, dict[int, str], float]:
    classifier, given = model.steps[-1][1], model.inputs[-1]
    graded = given.through(classifier.predict_proba)
    tables = []
    reasons = dict(graded.faults)
    if len(graded.rows):
        tables.append(pd.DataFrame(graded.data, graded.rows, classifier.classes_))
        reasons |= given.only(graded.rows).abstentions(classifier)
    if graded.faults:
        # Leaving out what a trained stage fails on would reward it for failing on hard images.
        shares = pd.Series(study.grades[train]).value_counts(normalize=True)
        tables.append(pd.DataFrame([shares] * len(graded.faults), list(graded.faults)))
    return pd.concat(tables), reasons, graded.seconds


def _pool_folds(
    study: Study,
    models: Sequence[FoldModel],
    tables: Sequence[pd.DataFrame],
    reasons: Sequence[dict[int, str]],
    seconds: Sequence[float],
) -> HeldOut:
    table = pd.concat(tables)
    classes = np.array(sorted({*table.columns.tolist(), *study.grades.tolist()}))
    probabilities = table.reindex(index=study.rows, columns=classes).fillna(0).to_numpy(float)
    abstentions = dict(sorted(item for fold in reasons for item in fold.items()))
    return HeldOut(classes, probabilities, abstentions, list(models), float(np.median(seconds)))
