"""The outer folds, which keep patients and copies of an image whole."""

from typing import Any

import numpy as np
import pandas as pd

from .._grouping import Fold, PatientFolds
from .._typing import Seed
from ._audit.copies import connected_sets


def inseparable_units(patients: pd.Series, copies: np.ndarray) -> np.ndarray:
    """Number the sets of samples that share a patient or are copies of one image."""
    codes, n = patients.factorize()[0], len(patients)
    patient = np.where(codes < 0, n + np.arange(n), codes)
    return connected_sets(patient, 2 * n + copies)[patient]


def make_folds(cv: Any, grades: np.ndarray, units: np.ndarray, random_state: Seed) -> list[Fold]:
    folds = list(PatientFolds(cv, random_state).split(grades, grades, units))
    if sorted(i for _, test in folds for i in test) != list(range(len(grades))):
        raise ValueError("cv must test every image exactly once.")
    if any(len(set(grades[train])) < 2 for train, _ in folds):
        raise ValueError("Too few groups: holding some out leaves only one grade to learn from.")
    return folds
