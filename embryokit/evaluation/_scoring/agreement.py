"""A model's agreement with raters, beside theirs with each other and with themselves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length

from ...grades import gardner_parts, split_gardner
from ...metrics import agreement_scores, agreement_terms, count_grades
from .bootstrap import bootstrap_intervals
from .scales import as_grades

ALL = "all"
_COLUMNS = [
    *("part", "comparison", "rater", "n"),
    *(f"{score}{end}" for score in ("agreement", "kappa") for end in ("", "_low", "_high")),
]


def rater_agreement(
    predicted: Any, votes: Any, *, groups: Any = None, repeats: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Tabulate model-rater, inter-rater and intra-rater agreement, with 95% intervals.

    Each is the share of pairs of grades that are equal, and Fleiss' kappa, so they can be
    compared. Every image counts equally, however many raters saw it.

    Parameters
    ----------
    predicted : array-like of shape (n_samples,)
        Out-of-fold grades.
    votes : array-like of shape (n_samples, n_raters)
        None or NaN where a rater gave no grade. A DataFrame's columns name the raters.
    groups : array-like of shape (n_samples,), optional
        What to resample, such as patients.
    repeats : DataFrame, optional
        One row for each time that an image was graded, with a column for each rater and an
        index that identifies the image. Images in it twice give the intra-rater agreement.

    Returns
    -------
    DataFrame
        A row for each ``part`` (``"grade"``, and the parts of Gardner grades), ``comparison``
        and ``rater`` (``"all"``, and each of several), with the number ``n`` of images.

    Examples
    --------
    >>> table = rater_agreement([1, 1, 2], [[1, 1], [1, 2], [2, None]])
    >>> table[table["rater"] == "all"][["comparison", "n", "agreement"]].round(2)
        comparison  n  agreement
    0  model-rater  3       0.83
    1  inter-rater  2       0.50
    """
    check_consistent_length(predicted, votes, groups)
    votes = named_votes(votes)
    repeats = votes[:0] if repeats is None else repeats
    tables = [pd.DataFrame({"model": list(predicted)}), votes, repeats]
    samples = np.arange(len(votes))
    groups = samples if groups is None else np.asarray(groups)
    images = pd.factorize(repeats.index, use_na_sentinel=False)[0]
    # Whose grades each row compares: a name, and that rater's columns of votes and of repeats.
    raters = [(ALL, np.ones(votes.shape[1], bool), np.ones(repeats.shape[1], bool))]
    if votes.shape[1] > 1:
        raters += [(str(one), votes.columns == one, repeats.columns == one) for one in votes]
    rows = []
    for part, n_grades, (model, voted, repeated) in _coded_parts(tables):
        found = {}
        for rater, own, own_repeats in raters:
            among = [voted] if rater == ALL else _pairs(voted[:, own], voted[:, ~own])
            comparisons: dict[str, tuple[Any, np.ndarray, np.ndarray]] = {
                "model-rater": (_pairs(model, voted[:, own]), samples, groups),
                "inter-rater": (among, samples, groups),
                "intra-rater": (repeated.T[own_repeats, :, None], images, np.unique(images)),
            }
            for comparison, (panels, positions, units) in comparisons.items():
                terms = _mean_terms(panels, positions, n_grades)
                if (is_paired := terms[:, 0] > 0).any():
                    found[comparison, rater] = terms[is_paired], units[is_paired]
        figures = _scores_with_limits(found)
        rows += [[part, *key, len(terms), *figures[key]] for key, (terms, _) in found.items()]
    return pd.DataFrame(rows, columns=_COLUMNS)


def named_votes(votes: Any) -> pd.DataFrame:
    if isinstance(votes, pd.DataFrame):
        return votes.reset_index(drop=True)
    if np.ndim(votes) != 2:
        raise ValueError(f"votes must have shape (n_samples, n_raters); got {np.shape(votes)}.")
    return pd.DataFrame(np.asarray(votes, object)).rename(columns=lambda i: f"rater {i + 1}")


def _coded_parts(tables: list[pd.DataFrame]) -> Iterator[tuple[str, int, list[np.ndarray]]]:
    """Yield the grade and each part of it: its name, its number of values, and the coded tables."""
    cells = as_grades(np.concatenate([table.to_numpy(object).ravel() for table in tables]))
    which, grades = pd.factorize(cells)
    parts = {} if gardner_parts(cells) is None else dict(split_gardner(grades).items())
    if parts:  # a grade that lacks a part can match no whole one
        grades = grades.where(np.all([values.notna() for values in parts.values()], axis=0))
    ends = np.cumsum([table.size for table in tables])[:-1]
    for part, values in {"grade": grades, **parts}.items():
        codes, known = pd.factorize(values)
        pieces = zip(np.split(np.r_[codes, -1][which], ends), tables, strict=True)
        yield part, len(known), [piece.reshape(table.shape) for piece, table in pieces]


def _pairs(one: np.ndarray, others: np.ndarray) -> list[np.ndarray]:
    return [np.c_[one, other] for other in others.T]


def _mean_terms(panels: Iterable[np.ndarray], images: np.ndarray, n_grades: int) -> np.ndarray:
    """Average each image's terms of agreement over the panels in which it has a pair of grades.

    A panel has a row of codes for each entry of ``images``.
    """
    n_images = images.max(initial=-1) + 1
    total = np.zeros((n_images, n_grades + 2))
    for codes in panels:
        total += agreement_terms(count_grades(images[:, None], codes, (n_images, n_grades)))
    return total / np.maximum(total[:, :1], 1)


def _scores_with_limits(found: dict[Any, tuple[np.ndarray, np.ndarray]]) -> dict[Any, list[float]]:
    """Return the scores and limits of each (terms, units). Equal units share their resamples."""
    by_units: dict[bytes, dict[Any, np.ndarray]] = defaultdict(dict)
    for key, (terms, units) in found.items():
        by_units[pd.factorize(units, use_na_sentinel=False)[0].tobytes()][key] = terms
    figures: dict[Any, list[float]] = defaultdict(list)
    for codes, terms_by_key in by_units.items():
        intervals = bootstrap_intervals(
            partial(_scores, terms_by_key), np.frombuffer(codes, np.intp)
        )
        for (key, _), numbers in intervals.items():
            figures[key] += numbers
    return figures


def _scores(terms: dict[Any, np.ndarray], weights: np.ndarray) -> dict[Any, np.ndarray]:
    sums = (np.hstack(list(terms.values())).T @ weights.T).reshape(len(terms), -1, len(weights))
    scores = agreement_scores(sums.swapaxes(1, 2))
    return {(key, name): rows[i] for i, key in enumerate(terms) for name, rows in scores.items()}
