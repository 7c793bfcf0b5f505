"""A model's agreement with raters, beside theirs with each other and with themselves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length

from ..grades import gardner_parts, split_gardner
from ..metrics import fleiss_kappa, pairwise_agreement
from ._bootstrap import bootstrap_intervals
from ._scales import as_grades

ALL = "all"
_SCORES = {"agreement": pairwise_agreement, "kappa": fleiss_kappa}
_COLUMNS = [
    *("part", "comparison", "rater", "n"),
    *(f"{score}{end}" for score in _SCORES for end in ("", "_low", "_high")),
]

# Rows of ratings, and the sample that each is of.
Panel = tuple[np.ndarray, np.ndarray]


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
    groups = np.arange(len(votes)) if groups is None else np.asarray(groups)
    rows = []
    for part, (model, voted, repeated) in _by_part(tables):
        for (comparison, rater), (ratings, samples) in _panels(model[0], voted, repeated):
            is_paired = pd.notna(ratings).sum(axis=1) > 1
            if is_paired.any():
                ratings, samples = ratings[is_paired], samples[is_paired]
                units = samples if comparison == "intra-rater" else groups[samples]
                figures = _figures(ratings, samples, units)
                rows.append([part, comparison, rater, len(set(samples)), *figures])
    return pd.DataFrame(rows, columns=_COLUMNS)


def named_votes(votes: Any) -> pd.DataFrame:
    if isinstance(votes, pd.DataFrame):
        return votes.reset_index(drop=True)
    if np.ndim(votes) != 2:
        raise ValueError(f"votes must have shape (n_samples, n_raters); got {np.shape(votes)}.")
    return pd.DataFrame(np.asarray(votes, object)).rename(columns=lambda i: f"rater {i + 1}")


def _by_part(tables: list[pd.DataFrame]) -> Iterator[tuple[str, list[pd.DataFrame]]]:
    """The tables in one spelling, and then with each part of Gardner grades in their place."""
    cells = as_grades(np.concatenate([table.to_numpy(object).ravel() for table in tables]))
    parts = {} if gardner_parts(cells) is None else dict(split_gardner(cells).items())
    ends = np.cumsum([table.size for table in tables])[:-1]
    for part, values in {"grade": cells, **parts}.items():
        pieces = zip(np.split(values.to_numpy(object), ends), tables, strict=True)
        filled = [pd.DataFrame(v.reshape(t.shape), t.index, t.columns, object) for v, t in pieces]
        yield part, [filled[0].set_axis([0], axis=1), *filled[1:]]


def _panels(
    model: pd.Series, votes: pd.DataFrame, repeats: pd.DataFrame
) -> Iterator[tuple[tuple[str, str], Panel]]:
    yield ("model-rater", ALL), _against(model, votes)
    yield ("inter-rater", ALL), (votes.to_numpy(), np.arange(len(votes)))
    yield ("intra-rater", ALL), _sittings(repeats)
    for rater in votes if votes.shape[1] > 1 else ():
        yield ("model-rater", str(rater)), _against(model, votes[[rater]])
        yield ("inter-rater", str(rater)), _against(votes[rater], votes.drop(columns=rater))
        yield ("intra-rater", str(rater)), _sittings(repeats.filter([rater]))


def _against(one: pd.Series, others: pd.DataFrame) -> Panel:
    samples = np.arange(len(one)).repeat(others.shape[1])
    return np.c_[one.to_numpy()[samples], others.to_numpy().ravel()], samples


def _sittings(repeats: pd.DataFrame) -> Panel:
    """A row for each image and rater, with the grades of that rater's sittings."""
    images = pd.factorize(repeats.index)[0]
    sitting = pd.Series(images).groupby(images).cumcount().to_numpy()
    shape = images.max(initial=-1) + 1, repeats.shape[1], sitting.max(initial=0) + 1
    ratings = np.full(shape, None)
    ratings[images, :, sitting] = repeats.to_numpy()
    return ratings.reshape(-1, shape[2]), np.arange(shape[0]).repeat(shape[1])


def _figures(ratings: np.ndarray, samples: np.ndarray, units: np.ndarray) -> list[float]:
    evenly = 1 / np.bincount(samples)[samples]

    def statistic(weights: np.ndarray) -> dict[str, np.ndarray]:
        return {k: score(ratings, sample_weight=weights * evenly) for k, score in _SCORES.items()}

    return [x for figures in bootstrap_intervals(statistic, units).values() for x in figures]
