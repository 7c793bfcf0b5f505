"""Validation that keeps patients apart."""

from ._scores import grading_scores
from ._training import Training, train_grader

__all__ = ["Training", "grading_scores", "train_grader"]
