"""Classifiers."""

from .._storage import publish
from ._gamlp import GAMLPClassifier

__all__ = ["GAMLPClassifier"]
publish(__name__)
