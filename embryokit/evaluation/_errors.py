"""The images on which a grader went most wrong."""

import numpy as np
import pandas as pd

from ._scoring.scores import scales_of
from ._training import Training


def worst_errors(training: Training) -> pd.DataFrame:
    """List the out-of-fold errors: the furthest from the truth first, and then the surest.

    Returns
    -------
    DataFrame
        Indexed by position in X: ``file``, ``true_grade``, ``grade``, its ``probability``, the
        ``steps`` between the two (summed over the parts of a Gardner grade, and 1 for grades
        without an order), and the reason for an ``abstention``, if there was one.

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
    rows, probabilities = training.study.rows, training.probabilities
    whole, parts = scales_of(training.grades, probabilities, training.classes)
    steps = sum(
        np.nan_to_num(scale.distances, nan=1)[scale.true, scale.predicted]
        * ((scale.true >= 0) & (scale.true != scale.predicted))
        for scale in list(parts.values()) or [whole]
    )
    table = training.study.table.loc[rows, ["file", "true_grade"]].assign(
        grade=training.classes[probabilities.argmax(axis=1)],
        probability=probabilities.max(axis=1),
        steps=np.asarray(steps, int),
        abstention=pd.Series(training.held_out.abstentions, dtype=object),
    )
    wrong = table[whole.true != whole.predicted]
    return wrong.sort_values(["steps", "probability"], ascending=False)
