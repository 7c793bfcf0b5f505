"""Turning a network's scores into probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


def fit_temperature(scores: np.ndarray, truth: np.ndarray) -> float:
    """Find the T for which ``softmax(scores / T)`` best predicts the (samples, classes) truth.

    scikit-learn's temperature scaling has no prior, so a few rows that are all classed correctly
    would give probabilities of 0 and 1. Here two imagined rows of no class smooth the truth.
    """
    n_samples, n_classes = truth.shape
    smoothed = (n_samples * truth + 2 / n_classes) / (n_samples + 2)

    def log_loss(log_temperature: float) -> float:
        return -np.sum(smoothed * log_softmax(scores / np.exp(log_temperature), axis=1))

    return float(np.exp(minimize_scalar(log_loss, bounds=(-4, 4), method="bounded").x))
