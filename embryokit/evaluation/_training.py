"""Cross-validating a grader on images, then training it on all of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import check_consistent_length, get_tags
from tqdm import tqdm

from .._specimen import Specimen
from ..base import ImageStage, SampleEstimator, as_samples, source_of
from ..batch import OK, grade_table, iter_batch
from ._groups import fit_with_groups, inseparable_units, make_folds
from ._scores import grading_scores


@dataclass(frozen=True, eq=False)
class Training:
    """A fitted grader, and how well it did on images that it had not seen.

    Attributes
    ----------
    model : Pipeline
        Fitted on every usable image.
    predictions : DataFrame
        One row per input, as from :func:`~embryokit.batch.run_batch` but out of fold, with the
        ``true_grade`` and the ``fold``.
    metrics : dict
        See :func:`grading_scores`, with the counts of images, groups and folds.
    """

    model: Pipeline
    predictions: pd.DataFrame
    metrics: dict[str, Any]


def train_grader(
    pipeline: Pipeline,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    status: Any = None,
    cv: Any = 5,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Training:
    """Screen out unusable images, cross-validate on the rest, and fit the final model.

    The leading stages that learn nothing run once per image; all later ones are fitted within
    each fold. A group stays in one fold, in inner splits too, and so do copies of an image.

    Parameters
    ----------
    pipeline : Pipeline
        From images to a classifier with ``predict_proba``. It is cloned.
    X : images in any form that :func:`~embryokit.base.as_specimens` takes
    y : array-like of shape (n_samples,)
        The grades. An image whose grade is missing, or the only one of its kind, is left out.
    groups : array-like of shape (n_samples,), optional
        Such as patients.
    status : array-like of shape (n_samples,), optional
        ``"ok"``, or a reason known beforehand to leave that image out.
    cv : int or splitter, default=5
        A number of shuffled, stratified folds. A splitter is used as it is.
    random_state : int or RandomState, default=0
        For the shuffle.
    n_jobs : int, optional
        How many images to work on at once.
    verbose : bool, default=False
        Show progress bars.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> from embryokit.pipelines import make_grader
    >>> training = train_grader(make_grader(), *make_blastocysts(12, random_state=0), cv=2)
    >>> training.metrics["n_used"]
    12
    """
    samples = as_samples(X)
    check_consistent_length(samples, y, groups, status)
    table = pd.DataFrame({"file": list(map(source_of, samples))})
    table["status"] = OK if status is None else list(status)
    truth = pd.Series(y).reset_index(drop=True).convert_dtypes()
    patients = pd.Series(table.index if groups is None else list(groups))
    _leave_out(table, truth.isna(), "no grade")
    _leave_out(table, patients.isna(), "no group")

    fixed, learner = _split_at_first_learner(clone(pipeline))
    measured = _measure(fixed, samples, table, n_jobs, verbose)
    is_alone = ~truth[table["status"] == OK].duplicated(keep=False)
    _leave_out(table, is_alone.reindex(table.index, fill_value=False), "only image of its grade")
    used = table.index[table["status"] == OK]
    grades = np.array(truth[used].tolist())
    _check_enough(grades, table)
    data = np.array([measured[i] for i in used])
    units = inseparable_units(patients[used], data)

    classes = np.unique(grades)
    probabilities, fold_of = np.zeros((len(used), len(classes))), np.zeros(len(used), int)
    folds = make_folds(cv, grades, units, random_state)
    for number, (train, test) in enumerate(tqdm(folds, unit="fold", disable=not verbose), start=1):
        fitted = fit_with_groups(clone(learner), data[train], grades[train], units[train])
        columns = np.searchsorted(classes, fitted.classes_)
        probabilities[np.ix_(test, columns)] = fitted.predict_proba(data[test])
        fold_of[test] = number
    fit_with_groups(learner, data, grades, units)

    results = grade_table(probabilities, classes).set_axis(used)
    predictions = table.join(results).assign(
        true_grade=truth, fold=pd.Series(fold_of, used, dtype="Int64")
    )
    metrics = {
        "n_images": len(table),
        "n_used": len(used),
        "left_out": table["status"].drop(used).value_counts().to_dict(),
        "n_groups": None if groups is None else patients[used].nunique(),
        "n_folds": len(folds),
        **grading_scores(grades, probabilities, classes),
    }
    if isinstance(X, pd.Series | pd.DataFrame):
        predictions.index = X.index
    return Training(Pipeline(fixed + learner.steps), predictions, metrics)


def _leave_out(table: pd.DataFrame, rows: pd.Series, reason: str) -> None:
    table.loc[rows & (table["status"] == OK), "status"] = reason


def _split_at_first_learner(pipeline: Pipeline) -> tuple[list[tuple[str, Any]], Pipeline]:
    first = next(i for i, (_, step) in enumerate(pipeline.steps) if _learns(step))
    return pipeline.steps[:first], pipeline[first:]


def _learns(step: Any) -> bool:
    if isinstance(step, FeatureUnion | Pipeline):
        inner = step.transformer_list if isinstance(step, FeatureUnion) else step.steps
        return any(_learns(part) for _, part in inner)
    if step is None or isinstance(step, str):
        return False
    return not isinstance(step, SampleEstimator) or get_tags(step).requires_fit


def _measure(
    fixed: list[tuple[str, Any]],
    samples: list[Any],
    table: pd.DataFrame,
    n_jobs: int | None,
    verbose: bool,
) -> dict[int, Any]:
    """Each usable sample after the fixed stages, by position. Failures go into ``table``."""
    rows = table.index[table["status"] == OK]
    stages = Pipeline([("reader", _Reader()), *fixed])
    outcomes = iter_batch(stages, [samples[i] for i in rows], n_jobs=n_jobs, verbose=verbose)
    measured = {}
    for row, (status, output) in zip(rows, outcomes, strict=True):
        table.loc[row, "status"], measured[row] = status, output
    return measured


def _check_enough(grades: np.ndarray, table: pd.DataFrame) -> None:
    if len(set(grades)) < 2:
        counts = ", ".join(f"{n} {status}" for status, n in table["status"].value_counts().items())
        raise ValueError(
            f"Training needs at least two grades with two usable images each. Images: {counts}."
        )


class _Reader(ImageStage):
    """Screens out unreadable files even when the pipeline's first stage learns."""

    _takes_stacks = True

    def _transform_one(self, specimen: Specimen) -> Specimen:
        return specimen
