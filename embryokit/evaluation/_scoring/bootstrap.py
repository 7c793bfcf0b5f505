"""Intervals from resampling patients."""

import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, check_scalar

from ..._typing import Seed

Statistic = Callable[[np.ndarray], Mapping[Any, np.ndarray]]

# Resamples are scored in batches: small enough to bound memory, large enough to be worth a call.
_MAX_BATCH_WEIGHTS = 1 << 19
_MIN_BATCH = 50


def bootstrap_intervals(
    statistic: Statistic,
    groups: Any,
    *,
    n_resamples: int = 1000,
    random_state: Seed = 0,
    biased: Callable[[Any], bool] | None = None,
) -> dict[Any, tuple[float, float, float]]:
    """Return scores with 95% percentile intervals, from drawing whole groups with replacement.

    Parameters
    ----------
    statistic : callable
        Takes weights of shape (n_resamples, n_samples), which say how often each sample was
        drawn, and returns a dict of arrays of shape (n_resamples,). A resample in which a score
        is NaN does not count for that score.
    groups : array-like of shape (n_samples,)
    n_resamples : int, default=1000
    random_state : int or RandomState, default=0
    biased : callable, optional
        Tells by its key whether resampling raises a score, as it does a mean of absolute gaps.
        That score's interval is moved, so that the resamples' median is at its value.

    Returns
    -------
    dict of (value, low, high)

    Examples
    --------
    >>> import numpy as np
    >>> is_right = np.array([1, 1, 0, 0])
    >>> bootstrap_intervals(lambda w: {"accuracy": w @ is_right / w.sum(axis=1)}, list("aabb"))
    {'accuracy': (0.5, 0.0, 1.0)}
    """
    check_scalar(n_resamples, "n_resamples", Integral, min_val=1)
    codes, distinct = pd.factorize(np.asarray(groups), use_na_sentinel=False)
    n_groups = len(distinct)
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31))
    step = max(_MIN_BATCH, _MAX_BATCH_WEIGHTS // len(codes))
    values = statistic(np.ones((1, len(codes))))
    resampled = []
    for start in range(0, n_resamples, step):
        drawn = rng.integers(n_groups, size=(min(step, n_resamples - start), n_groups))
        counts = np.apply_along_axis(np.bincount, 1, drawn, minlength=n_groups)
        scores = statistic(counts.take(codes, axis=1).astype(float))
        resampled.append([scores[name] for name in values])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a score that is NaN throughout
        limits = np.nanquantile(np.hstack(resampled), [0.025, 0.5, 0.975], axis=1).T.tolist()
    intervals = {}
    for (name, (value,)), (low, median, high) in zip(values.items(), limits, strict=True):
        if biased and biased(name):
            low, high = max(value - (median - low), 0), value + (high - median)
        intervals[name] = float(value), float(low), float(high)
    return intervals
