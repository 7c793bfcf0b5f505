"""Getting patients and votes to every split and fit inside an estimator."""

from ._folds import Fold, PatientFolds
from ._handing import fit_with_groups, handing_down

__all__ = ["Fold", "PatientFolds", "fit_with_groups", "handing_down"]
