"""Several graders on the same images and folds."""

import pickle
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._steps import UNPICKLABLE
from .._typing import Images, Seed, Targets
from .._validation import check_option
from ..batch import with_columns
from ._audit.findings import Audit
from ._folds import as_pipeline, bind, cross_validate
from ._results import answer_table, statistic_for
from ._scoring.bootstrap import bootstrap_intervals
from ._scoring.scores import is_biased, scales_of, statistic_of
from ._stages import keep_frozen, split_steps
from ._study import prepare_study
from ._target import Target, read_target, suit_pipelines


@dataclass(frozen=True, eq=False)
class Comparison:
    """Graders side by side. ``print`` shows the table.

    Attributes
    ----------
    table : DataFrame
        A row for each ``pipeline``. ``score`` has the 95% limits ``score_low`` and
        ``score_high``, and so has its ``difference`` from the first pipeline, which is paired:
        both are scored on the same resamples. ``ms_per_image`` is from file to grade, as timed
        in this run, and ``model_kb`` is the size of a stored model.
    metric : str
        What the score is.
    predictions : DataFrame
        A row for each input: ``file``, ``status``, ``true_grade``, ``fold``, and the out-of-fold
        ``grade_<pipeline>``.
    counts : dict
        Of images, groups and folds, and in ``left_out`` of the reasons for leaving images out.
    """

    table: pd.DataFrame
    metric: str
    predictions: pd.DataFrame
    counts: dict[str, Any]

    def __str__(self) -> str:
        rows = [
            (
                f"{row.score:.3f} ({row.score_low:.3f} to {row.score_high:.3f})",
                f"{row.difference:+.3f} ({row.difference_low:+.3f} to {row.difference_high:+.3f})"
                if row.Index
                else "",
                f"{row.ms_per_image:.0f}",
                f"{row.model_kb:,.0f}",
            )
            for row in self.table.itertuples()
        ]
        columns = [self.metric, "difference", "ms per image", "model kB"]
        return pd.DataFrame(rows, list(self.table["pipeline"]), columns).to_string()


def vary_step(
    pipeline: Pipeline, step: str, alternatives: Mapping[str, Any] | Iterable[Any]
) -> dict[str, Pipeline]:
    """Return copies of a pipeline that differ in one step, for :func:`compare_pipelines`.

    Parameters
    ----------
    pipeline : Pipeline
    step : str
        A step's name, or any parameter that ``set_params`` takes.
    alternatives : dict or list
        In a list, each is named by its ``repr``. Wrap a fitted one in ``FrozenEstimator``.

    Examples
    --------
    >>> from embryokit.fusion import BestFocusSelector, ECCFuser
    >>> from embryokit.pipelines import make_grader
    >>> list(vary_step(make_grader(), "fuser", [ECCFuser(), BestFocusSelector()]))
    ['ECCFuser()', 'BestFocusSelector()']
    """
    if not isinstance(alternatives, Mapping):
        listed = list(alternatives)
        alternatives = {" ".join(repr(one).split()): one for one in listed}
        if len(alternatives) < len(listed):
            raise ValueError("Some alternatives look alike. Give them names, in a dict.")
    return {
        name: clone(pipeline).set_params(**{step: clone(alternative, safe=False)})
        for name, alternative in alternatives.items()
    }


def compare_pipelines(
    pipelines: Mapping[str, Any],
    X: Images,
    y: Targets,
    *,
    groups: Any = None,
    votes: Any = None,
    audit: Audit | None = None,
    metric: str | None = None,
    task: str = "auto",
    covariates: Any = "auto",
    cv: Any = 5,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Comparison:
    """Validate several graders on identical folds.

    An image that any of them cannot use is left out for all, before splitting. Leading steps
    that they share run once for each image, or if they learn, once for each fold.

    Parameters
    ----------
    pipelines : dict of str to Pipeline
        The first is the reference. See also :func:`vary_step`.
    metric : str, optional
        A score of :func:`grading_scores`, such as ``"kappa"``. By default ``"accuracy"``, or
        for Gardner grades ``"part_accuracy"``. For a continuous target ``"r2"``, the default,
        ``"mae"`` or ``"rmse"``. Abstentions are ignored.
    X, y, groups, votes, audit, task, covariates, cv, random_state, n_jobs, verbose
        As for :func:`train_grader`. If any pipeline has a ``ColumnTransformer``, the others get no
        covariates by default.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from embryokit.datasets import make_blastocysts
    >>> from embryokit.pipelines import make_grader
    >>> guessing = vary_step(make_grader(), "classifier", {"guess": DummyClassifier()})
    >>> X, y = make_blastocysts(12, size=128, random_state=0)
    >>> comparison = compare_pipelines({"default": make_grader()} | guessing, X, y, cv=2)
    >>> comparison.table["pipeline"].tolist()
    ['default', 'guess']
    """
    if not isinstance(pipelines, Mapping) or not pipelines:
        raise ValueError("pipelines must be a dict from names to pipelines, with at least one.")
    candidates = [clone(pipeline) for pipeline in pipelines.values()]
    target = read_target(y, task, candidates)
    metric = _check_metric(metric, target)
    candidates = suit_pipelines(candidates, X, target, covariates, [groups, votes])
    study, measured = prepare_study(
        candidates,
        X,
        target,
        groups=groups,
        votes=votes,
        audit=audit,
        cv=cv,
        random_state=random_state,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    fixed, learners = zip(*map(split_steps, candidates), strict=True)
    learners = tuple(map(keep_frozen, candidates, learners))
    results = cross_validate(study, list(map(partial(bind, study), learners, measured)), verbose)
    scorers = [statistic_for(study, result) for result in results]

    def statistic(weights: np.ndarray) -> dict[tuple[str, int], np.ndarray]:
        scores = np.array([scorer(weights)[(metric,)] for scorer in scorers])
        kinds = {"score": scores, "difference": scores - scores[0]}
        return {(kind, i): row for kind, rows in kinds.items() for i, row in enumerate(rows)}

    intervals = bootstrap_intervals(
        statistic, study.units, biased=lambda key: is_biased((key[0], metric))
    )
    table = pd.DataFrame({"pipeline": list(pipelines)})
    for kind in ("score", "difference"):
        table[[kind, f"{kind}_low", f"{kind}_high"]] = [intervals[kind, i] for i in table.index]
    table["ms_per_image"] = [result.seconds * 1e3 for result in results]
    models = map(as_pipeline, fixed, (result.models[0].steps for result in results))
    table["model_kb"] = list(map(_kilobytes, models))

    predictions = study.table.assign(fold=study.fold_numbers())
    for name, result in zip(pipelines, results, strict=True):
        predictions[f"{target.column}_{name}"] = answer_table(study, result)[target.column]
    return Comparison(table, metric, with_columns(predictions, study.others), study.counts())


def _check_metric(metric: str | None, target: Target) -> str:
    """Return the metric to use, or raise before the work if these grades have no such score."""
    if target.is_continuous:
        check_option(metric or "r2", "metric", ("r2", "mae", "rmse"))
        return metric or "r2"
    classes = target.values.dropna().unique()
    if len(classes) < 2:
        raise ValueError("A comparison needs at least two grades.")
    statistic = statistic_of(*scales_of(classes, np.eye(len(classes)), classes))
    names = [path[0] for path in statistic(np.ones((1, len(classes)))) if len(path) == 1]
    metric = metric or ("part_accuracy" if "part_accuracy" in names else "accuracy")
    check_option(metric, "metric", names)
    return metric


def _kilobytes(model: Pipeline) -> float:
    try:
        return len(pickle.dumps(model)) / 1e3
    except UNPICKLABLE:
        return np.nan
