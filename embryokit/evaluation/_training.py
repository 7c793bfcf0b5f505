"""Cross-validating a grader on images, then training it on all of them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._arithmetic import safe_divide
from .._typing import Images, Seed, Targets
from ..batch import grade_table, with_columns
from ..grades import check_best
from ._audit.background import background_grader
from ._audit.findings import Audit
from ._folds import HeldOut, as_pipeline, cross_validate, fit_steps
from ._scoring.agreement import rater_agreement
from ._scoring.bootstrap import bootstrap_intervals
from ._scoring.scores import grading_scores, nested
from ._stages import Measured, split_steps
from ._study import Study, prepare_study


@dataclass(frozen=True, eq=False)
class Training:
    """A fitted grader, and how well it did on images that it had not seen.

    Attributes
    ----------
    model : Pipeline
        Fitted on every usable image. Its ``embryokit_target`` is the name of a Series ``y``, and
        its ``embryokit_best`` the ``best`` grade, if one was stated.
    predictions : DataFrame
        One row per input, as from :func:`~embryokit.batch.run_batch` but out of fold, with the
        ``true_grade`` and the ``fold``. An abstention has its reason, a fold and no grade.
    metrics : dict
        The counts of images, groups and folds, and :func:`grading_scores` over every usable
        image, as if the model never abstained. ``abstentions`` has their number and reasons, and
        the accuracy on the other images.
    grades, probabilities, classes, groups : ndarray
        What was scored, for the usable images. Patients who share an image are one group.
    audit : Audit or None
    """

    model: Pipeline = field(repr=False)
    predictions: pd.DataFrame = field(repr=False)
    metrics: dict[str, Any]
    audit: Audit | None = field(repr=False)
    study: Study = field(repr=False)
    held_out: HeldOut = field(repr=False)

    grades = property(lambda self: self.study.grades)
    groups = property(lambda self: self.study.units)
    probabilities = property(lambda self: self.held_out.probabilities)
    classes = property(lambda self: self.held_out.classes)

    @cached_property
    def background(self) -> dict[str, Any]:
        """See :func:`background_baseline`."""
        return background_baseline(self)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """See :func:`rater_agreement`. Without votes, the grades are those of the one rater."""
        study = self.study
        votes = pd.DataFrame({"grade": study.grades}) if study.votes is None else study.votes
        repeats = votes.set_axis(study.survey.copies[study.rows])
        return rater_agreement(
            self.classes[self.probabilities.argmax(axis=1)],
            votes,
            groups=self.groups,
            repeats=repeats if self.audit is None else self.audit.repeats,
        )


def train_grader(
    pipeline: Any,
    X: Images,
    y: Targets,
    *,
    groups: Any = None,
    votes: Any = None,
    audit: Audit | None = None,
    best: Any = None,
    cv: Any = 5,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Training:
    """Screen out unusable images, cross-validate on the rest, and fit the final model.

    The leading stages that learn nothing, or are frozen, run once per image; all later ones are
    fitted within each fold. A group stays in one fold, and so do copies of an image, in inner
    splits too: see :func:`fit_with_groups` and :func:`find_duplicates`.

    Parameters
    ----------
    pipeline : Pipeline, or a search over one
        From images to a classifier with ``predict_proba``. It is cloned.
    X : images in any form that :func:`~embryokit.base.as_specimens` takes
        Or a table of samples, whose other columns come last in the predictions.
    y : array-like of shape (n_samples,), or (n_samples, 3) for the parts of Gardner grades
        An image whose grade is missing is left out. So is the only image of its grade, unless
        the grades are Gardner's.
    groups : array-like of shape (n_samples,), optional
        Such as patients.
    votes : array-like of shape (n_samples, n_raters), optional
        Each rater's grade, or None. For the agreement, and for each ``fit`` that takes ``votes``.
    audit : Audit, optional
        From :func:`audit_labels` on the same images. They are not checked again, those that it
        rules out are left out, and the report lists its findings. If it was given this
        pipeline, no file is read again.
    best : label, optional
        The best grade, where the scale does not make that evident, as with plain numbers. The
        model keeps it, for :func:`~embryokit.grades.best_first`.
    cv : int or splitter, default=5
        See :class:`PatientFolds`. It must test every image once.
    random_state : int or RandomState, default=0
        For the shuffle.
    n_jobs : int, optional
        How many images to work on at once. A classifier whose own ``n_jobs`` is None gets it too.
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
    pipeline, best = clone(pipeline), check_best(y, best)
    study, (measured,) = prepare_study(
        [pipeline],
        X,
        y,
        groups=groups,
        votes=votes,
        audit=audit,
        cv=cv,
        random_state=random_state,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    fixed, learners = split_steps(pipeline)
    (held_out,) = cross_validate(study, [(learners, measured)], verbose)
    model = as_pipeline(fixed, fit_steps(learners, study, measured, measured.only([]), {}))
    model.embryokit_best = best
    model.embryokit_target = str(y.name or "") if isinstance(y, pd.Series) else ""

    results = grade_table(held_out.probabilities, held_out.classes).set_axis(study.rows)
    predictions = study.table[["file", "status"]].join(results.drop(list(held_out.abstentions)))
    predictions.update(pd.Series(held_out.abstentions, name="status", dtype=object))
    predictions = predictions.assign(
        true_grade=study.table["true_grade"], fold=study.fold_numbers()
    )
    predictions = with_columns(predictions, study.others)
    metrics = study.counts() | _scores(study, held_out)
    metrics["abstentions"] = _abstentions(study, held_out)
    return Training(model, predictions, metrics, audit, study, held_out)


def background_baseline(training: Training) -> dict[str, Any]:
    """Score a model that sees only what lies around each embryo, on the same folds.

    It knows the light and the noise along the frame's border. If it beats the commonest grade,
    grades go with the day, dish or microscope, and any model may profit from that.

    Returns
    -------
    dict
        See :func:`grading_scores`.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> from embryokit.pipelines import make_grader
    >>> X, y = make_blastocysts(12, size=128, random_state=0)
    >>> background_baseline(train_grader(make_grader(), X, y, cv=2))["classes"]
    [1, 2, 3]
    """
    study = training.study
    seen = Measured(study.rows, np.array([study.survey.backgrounds[row] for row in study.rows]))
    (held_out,) = cross_validate(study, [([("trees", background_grader())], seen)], verbose=False)
    return _scores(study, held_out)


def _scores(study: Study, held_out: HeldOut) -> dict[str, Any]:
    return grading_scores(
        study.grades, held_out.probabilities, held_out.classes, groups=study.units
    )


def _abstentions(study: Study, held_out: HeldOut) -> dict[str, Any]:
    answered = ~np.isin(study.rows, list(held_out.abstentions))
    is_right = held_out.classes[held_out.probabilities.argmax(axis=1)] == study.grades

    def statistic(weights: np.ndarray) -> dict[tuple[str], np.ndarray]:
        return {
            ("accuracy_without",): safe_divide(weights @ (is_right & answered), weights @ answered)
        }

    return {
        "n": len(held_out.abstentions),
        "reasons": dict(Counter(held_out.abstentions.values()).most_common()),
        **nested(bootstrap_intervals(statistic, study.units)),
    }
