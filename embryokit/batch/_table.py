"""The columns in which grades are written."""

import numpy as np
import pandas as pd

from ..grades import gardner_parts, part_probabilities


def grade_table(probabilities: np.ndarray, classes: np.ndarray) -> pd.DataFrame:
    """The likeliest class as ``grade``, and a column ``p_<class>`` for each class.

    Gardner grades have a column for each value of each part instead, such as ``p_icm_A``.

    Examples
    --------
    >>> grade_table(np.array([[0.25, 0.75]]), np.array(["3AA", "4AB"]))
      grade  p_expansion_3  p_expansion_4  p_icm_A  p_te_A  p_te_B
    0   4AB           0.25           0.75      1.0    0.25    0.75
    """
    labels = pd.Series(classes).convert_dtypes()
    if _are_whole_gardner_grades(labels):
        parts = part_probabilities(probabilities, labels).items()
        table = pd.concat([values.add_prefix(f"p_{part}_") for part, values in parts], axis=1)
    else:
        table = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in labels])
    table.insert(0, "grade", labels.array[probabilities.argmax(axis=1)])
    return table


def _are_whole_gardner_grades(labels: pd.Series) -> bool:
    try:
        return gardner_parts(labels) is not None
    except ValueError:
        # Any classifier may be run, also one that has classes of its own beside Gardner's.
        return False
