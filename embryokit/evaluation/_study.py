"""Screening the images and dividing them into folds, once for any number of pipelines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length

from .._grouping import Fold
from .._typing import Images, Seed, Targets
from ..base import source_of
from ..batch import OK, split_table
from ..grades import gardner_parts
from ._audit.findings import Audit
from ._audit.survey import Survey, survey_images
from ._groups import inseparable_units, make_folds
from ._scoring.agreement import named_votes
from ._scoring.scales import as_grades
from ._stages import Measured, fixed_chains


@dataclass(frozen=True, eq=False)
class Study:
    """The labelled images. Arrays and folds cover ``rows``, the usable positions in X."""

    table: pd.DataFrame  # file, status and true_grade of every input
    rows: np.ndarray
    grades: np.ndarray
    units: np.ndarray  # what stays in one fold
    votes: pd.DataFrame | None
    folds: list[Fold]
    survey: Survey
    others: pd.DataFrame  # the columns that came beside the images, with the index of X
    n_groups: int | None
    n_jobs: int | None

    def counts(self) -> dict[str, Any]:
        copies = self.survey.copies[self.rows]
        return {
            "n_images": len(self.table),
            "n_used": len(self.rows),
            "left_out": self.table["status"].drop(self.rows).value_counts().to_dict(),
            "n_groups": self.n_groups,
            "n_copies": len(copies) - len(set(copies)),
            "n_folds": len(self.folds),
        }

    def fold_numbers(self) -> pd.Series:
        """Return the fold that tests each input, from 1."""
        numbers = pd.Series(pd.NA, self.table.index, "Int64")
        for number, (_, test) in enumerate(self.folds, start=1):
            numbers[self.rows[test]] = number
        return numbers


def prepare_study(
    pipelines: Sequence[Any],
    X: Images,
    y: Targets,
    *,
    groups: Any,
    votes: Any,
    audit: Audit | None,
    cv: Any,
    random_state: Seed,
    n_jobs: int | None,
    verbose: bool,
) -> tuple[Study, list[Measured]]:
    """Return the study, and what each pipeline's steps that learn nothing make of its images."""
    samples, others = split_table(X)
    status = [OK] * len(samples) if audit is None else list(audit.status)
    check_consistent_length(samples, y, groups, votes, status)
    votes = None if votes is None else named_votes(votes)
    chains = fixed_chains(pipelines)
    truth = as_grades(y)
    table = pd.DataFrame({"file": map(source_of, samples), "status": status, "true_grade": truth})
    patients = pd.Series(table.index if groups is None else list(groups))
    if len(patients) and patients.isna().all():
        raise ValueError("Every group is missing. If the images are independent, leave out groups.")

    def usable() -> np.ndarray:
        return np.flatnonzero(table["status"] == OK)

    def leave_out(reasons: dict[int, str]) -> None:
        rows = np.intersect1d(usable(), list(reasons)).astype(int)
        table.loc[rows, "status"] = [reasons[row] for row in rows]

    leave_out(dict.fromkeys(np.flatnonzero(truth.isna()), "no grade"))
    leave_out(dict.fromkeys(np.flatnonzero(patients.isna()), "no group"))
    earlier = None if audit is None else audit.survey
    survey = survey_images(samples, usable(), chains, n_jobs, verbose, earlier)
    for flow in survey.measured:
        leave_out(flow.faults)
    if gardner_parts(truth) is None:
        alone = truth[usable()].drop_duplicates(keep=False).index
        leave_out(dict.fromkeys(alone, "only image of its grade"))
    _check_enough(table)

    rows = usable()
    grades = np.array(truth[rows].tolist())
    units = inseparable_units(patients, survey.copies)[rows]
    study = Study(
        table,
        rows,
        grades,
        units,
        votes=None if votes is None else votes.iloc[rows],
        folds=make_folds(cv, grades, units, random_state),
        survey=survey,
        others=others,
        n_groups=None if groups is None else patients[rows].nunique(),
        n_jobs=n_jobs,
    )
    return study, [flow.only(rows) for flow in survey.measured[: len(pipelines)]]


def _check_enough(table: pd.DataFrame) -> None:
    if table["true_grade"][table["status"] == OK].nunique() < 2:
        counts = ", ".join(f"{n} {status}" for status, n in table["status"].value_counts().items())
        raise ValueError(
            f"Training needs at least two grades with two usable images each. Images: {counts}."
        )
