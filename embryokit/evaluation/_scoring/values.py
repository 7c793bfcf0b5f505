"""How well predicted values match true ones, and how often a patient's best embryo is first."""

import numpy as np
import pandas as pd

from ..._arithmetic import safe_divide
from .bootstrap import Statistic


def value_statistic(true: np.ndarray, predicted: np.ndarray) -> Statistic:
    """Return a function from sample weights to the scores of a regression."""
    errors, centred = predicted - true, true - true.mean()

    def statistic(weights: np.ndarray) -> dict[tuple[str], np.ndarray]:
        def mean(values: np.ndarray) -> np.ndarray:
            return safe_divide(weights @ values, weights.sum(axis=1))

        r2 = 1 - safe_divide(mean(errors**2), mean(centred**2) - mean(centred) ** 2)
        return {
            ("r2",): r2,
            ("mae",): mean(np.abs(errors)),
            ("rmse",): np.sqrt(mean(errors**2)),
            ("baseline_mae",): mean(np.abs(centred)),
            ("gain",): r2,
        }

    return statistic


def first_places(true: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return for each group with a choice: whether its first is a best one, and the chance of it.

    Both arguments are places, of which the lowest is best. Samples that tie for first share it.
    """
    table = pd.DataFrame({"true": true, "predicted": predicted}, groups).dropna()
    is_lowest = table == table.groupby(level=0).transform("min")
    chance = is_lowest["true"].groupby(level=0).mean()
    hits = is_lowest["true"][is_lowest["predicted"]].groupby(level=0).mean()
    return np.c_[hits, chance][chance < 1]
