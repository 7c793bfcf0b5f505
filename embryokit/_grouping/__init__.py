"""Getting patients and votes to every split and fit inside an estimator."""

from ._folds import Fold, PatientFolds
from ._handing import estimators_in, fit_with_groups, handing_down

__all__ = ["Fold", "PatientFolds", "estimators_in", "fit_with_groups", "handing_down"]
