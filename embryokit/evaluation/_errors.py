"""The images on which a grader went most wrong."""

import numpy as np
import pandas as pd

from ._training import Training


def worst_errors(training: Training) -> pd.DataFrame:
    """List the out-of-fold errors: the furthest from the truth first, and then the surest.

    Returns
    -------
    DataFrame
        Indexed by position in X: ``file``, ``true_grade``, ``grade``, its ``probability``, the
        ``steps`` between the two (summed over the parts of a Gardner grade, and 1 for grades
        without an order), and the reason for an ``abstention``, if there was one. A continuous
        target has ``true_value``, ``value`` and their ``error`` in place of the four in the middle.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> from embryokit.evaluation import train_grader
    >>> from embryokit.pipelines import make_grader
    >>> X, y = make_blastocysts(12, size=128, random_state=0)
    >>> errors = worst_errors(train_grader(make_grader(), X, y, cv=2))
    >>> bool((errors["grade"] != errors["true_grade"]).all())
    True
    """
    study, predicted = training.study, training.predicted
    table = study.table.loc[study.rows].drop(columns="status")
    table[study.target.column] = predicted
    abstention = pd.Series(training.held_out.abstentions, dtype=object)
    if study.target.is_continuous:
        table = table.assign(error=predicted - training.grades, abstention=abstention)
        return table.sort_values("error", key=abs, ascending=False)
    whole, parts = training.scales
    scales = list(parts.values()) or [whole]
    are_wrong = [(scale.true >= 0) & (scale.true != scale.predicted) for scale in scales]
    steps = sum(
        np.nan_to_num(scale.distances, nan=1)[scale.true, scale.predicted] * is_wrong
        for scale, is_wrong in zip(scales, are_wrong, strict=True)
    )
    table = table.assign(
        probability=whole.given.max(axis=1), steps=np.asarray(steps, int), abstention=abstention
    )
    return table[np.any(are_wrong, axis=0)].sort_values(["steps", "probability"], ascending=False)
