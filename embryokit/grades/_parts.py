"""Many Gardner grades, as a table of their three parts."""

from typing import Any

import numpy as np
import pandas as pd

from ._gardner import (
    EXPANSIONS,
    LETTERS,
    SIGNATURE,
    GardnerGrade,
    read_expansion,
    read_gardner,
    read_letter,
)
from ._text import NOT_ASSESSABLE, as_cells, count_texts, is_system, read_cells, tidy

#: Each part of a Gardner grade, with its assessable values in order.
GARDNER_PARTS = {"expansion": EXPANSIONS, "icm": LETTERS, "te": LETTERS}


def gardner_parts(labels: Any) -> pd.DataFrame | None:
    """Split labels as :func:`split_gardner` does, or return None if they are no Gardner grades.

    They are if at least half of them read as such, and one is unmistakable, such as ``4AA``.
    Numbers alone are not.

    Raises
    ------
    ValueError
        If they are Gardner grades but one cannot be read. The message names it.

    Examples
    --------
    >>> gardner_parts(["4 ab", "3AA-", "EB"])
      expansion icm  te
    0         4   A   B
    1         3   A   A
    2         1  ND  ND
    >>> print(gardner_parts([1, 2, 3]))
    None
    """
    table = _as_table(labels)
    if table.shape[1] == 1:
        are_gardner = is_system(read_gardner, SIGNATURE, count_texts(table.iloc[:, 0]))
    else:
        are_gardner = table.shape[1] == 3 or _has_named_parts(table)
    return split_gardner(labels) if are_gardner else None


def are_gardner_grades(labels: Any) -> bool:
    """Check whether the labels are Gardner grades, and every one can be read.

    Examples
    --------
    >>> are_gardner_grades(["4AA", "EB"]), are_gardner_grades(["4AA", "3BB", "arrested"])
    (True, False)
    """
    try:
        return gardner_parts(labels) is not None
    except ValueError:
        return False


def split_gardner(labels: Any) -> pd.DataFrame:
    """Split Gardner grades into their parts. A plus or minus goes: ``B-`` is a ``B``.

    Parameters
    ----------
    labels : array-like of shape (n_samples,) or (n_samples, 3)
        Grades as :func:`parse_gardner` takes them, or a table of parts: the columns named
        expansion, ICM and TE, or else three in that order.

    Returns
    -------
    DataFrame
        The columns ``expansion``, ``icm`` and ``te``, with the index of pandas input. A cell is
        text from ``GARDNER_PARTS``, ``"ND"`` if not assessable, or None if missing.

    Examples
    --------
    >>> split_gardner([[4.0, "a", "B-"], [2, "ND", None]]).values.tolist()
    [['4', 'A', 'B'], ['2', 'ND', None]]
    """
    table = _as_table(labels)
    if _has_named_parts(table):
        table = table[[next(c for c in table if tidy(c) == part) for part in GARDNER_PARTS]]
    if table.shape[1] == 1:
        grades, which = read_cells(read_gardner, table.iloc[:, 0].rename(table.columns[0] or None))
        parts: list[Any] = [([grade and grade[i] for grade in grades], which) for i in range(3)]
    elif table.shape[1] == 3:
        readers = zip((read_expansion, read_letter, read_letter), table.items(), strict=True)
        parts = [read_cells(read, cells) for read, (_, cells) in readers]
    else:
        raise ValueError(
            f"Gardner grades are one column, or three: expansion, ICM and TE; got {table.shape[1]}."
        )
    plain = [np.array([v and v.rstrip("+-") for v in values], object)[at] for values, at in parts]
    return pd.DataFrame(np.transpose(plain), table.index, list(GARDNER_PARTS), dtype=object)


def compose_gardner(labels: Any) -> np.ndarray:
    """Spell Gardner grades as :class:`~embryokit.classification.GardnerClassifier` does.

    Parameters
    ----------
    labels : array-like of shape (n_samples,) or (n_samples, 3)
        See :func:`split_gardner`.

    Returns
    -------
    ndarray of shape (n_samples,)
        Text, or None where the whole grade is missing.

    Examples
    --------
    >>> compose_gardner(["4 a/b", "3AA-", "early blastocyst", ""]).tolist()
    ['4AB', '3AA', 'EB', None]
    """
    rows = list(map(tuple, split_gardner(labels).to_numpy().tolist()))
    spelled = {row: str(GardnerGrade(*row)) for row in set(rows) if any(row)}
    return np.array(list(map(spelled.get, rows)), dtype=object)


def part_probabilities(probabilities: np.ndarray, classes: Any) -> dict[str, pd.DataFrame]:
    """Sum the probabilities of whole Gardner grades into those of each part's values.

    Parameters
    ----------
    probabilities : ndarray of shape (n_samples, n_classes)
    classes : array-like of shape (n_classes,)

    Returns
    -------
    dict of str to DataFrame
        For each part, a column for each value that ``classes`` has: in order, and ``"ND"`` last.

    Examples
    --------
    >>> part_probabilities([[0.5, 0.25, 0.25]], ["3AA", "4AB", "4BB"])["icm"]
          A     B
    0  0.75  0.25
    """
    tables = {}
    for part, values in split_gardner(classes).items():
        present = [v for v in (*GARDNER_PARTS[part], NOT_ASSESSABLE) if v in set(values)]
        belongs = values.to_numpy()[:, None] == np.array(present, dtype=object)
        tables[part] = pd.DataFrame(np.asarray(probabilities) @ belongs, columns=present)
    return tables


def _as_table(labels: Any) -> pd.DataFrame:
    if isinstance(labels, pd.DataFrame):
        return labels.astype(object)
    if not isinstance(labels, pd.Series):
        array = np.asarray(labels, dtype=object)
        if array.ndim == 2:
            return pd.DataFrame(array, dtype=object)
        labels = array if array.ndim else labels
    return as_cells(labels).to_frame()


def _has_named_parts(table: pd.DataFrame) -> bool:
    return set(GARDNER_PARTS) <= set(map(tidy, table.columns))
