"""Classifiers."""

from .._storage import publish
from ._abstaining import AbstainingClassifier
from ._gamlp import GAMLPClassifier
from ._gardner import GardnerClassifier, GradeClassifier
from ._ordinal import OrdinalClassifier
from ._svm import TunedSVMClassifier

__all__ = [
    "AbstainingClassifier",
    "GAMLPClassifier",
    "GardnerClassifier",
    "GradeClassifier",
    "OrdinalClassifier",
    "TunedSVMClassifier",
]
publish(__name__)
