"""The oocyte paper's two studies: subsets of its features, and viable oocytes per frame."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length

from .._typing import Images, Targets
from ..features import OocyteFeatures
from ..pipelines import make_oocyte_pipeline
from ._comparison import Comparison, compare_pipelines
from ._scoring.bootstrap import bootstrap_intervals


def compare_feature_subsets(
    X: Images, y: Targets, *, pipeline: Pipeline | None = None, **options: Any
) -> Comparison:
    """Validate the paper's four subsets of the oocyte features on identical folds.

    They are all 24; the number of polar bodies with the other 10 geometric features; that number
    with the 13 of texture; and that number alone. Scaling, tuning and calibration are repeated
    within each fold, and each image is measured once.

    Parameters
    ----------
    X, y
        Images of one oocyte each, and whether each is viable.
    pipeline : Pipeline, optional
        With ``OocyteFeatures`` as its ``"features"`` step. By default ``make_oocyte_pipeline()``.
    **options
        For :func:`compare_pipelines`, such as ``groups``. The paper's ``cv`` is ``LeaveOneOut()``.

    Returns
    -------
    Comparison
        Accuracies, and their differences from that of all features, with 95% intervals.

    Examples
    --------
    >>> from embryokit.datasets import make_oocytes
    >>> study = compare_feature_subsets(*make_oocytes(12, size=128, random_state=0), cv=2)
    >>> study.table["pipeline"].tolist()
    ['all', 'polar bodies + geometry', 'polar bodies + texture', 'polar bodies']
    """
    pipeline = make_oocyte_pipeline() if pipeline is None else pipeline
    features = pipeline.named_steps.get("features")
    if not isinstance(features, OocyteFeatures):
        raise ValueError("The pipeline's 'features' step must be an OocyteFeatures.")
    names = pd.Index(features.get_feature_names_out())
    is_count, is_texture = names.str.endswith("_count"), names.str.contains("_haar_|_grey_")
    subsets = {
        "all": np.ones(len(names), bool),
        "polar bodies + geometry": ~is_texture,
        "polar bodies + texture": is_count | is_texture,
        "polar bodies": is_count,
    }
    after = list(pipeline.named_steps).index("features") + 1

    def keeping(columns: np.ndarray) -> Pipeline:
        subset = ColumnTransformer([("kept", "passthrough", np.flatnonzero(columns).tolist())])
        return Pipeline([*pipeline.steps[:after], ("subset", subset), *pipeline.steps[after:]])

    return compare_pipelines({k: keeping(kept) for k, kept in subsets.items()}, X, y, **options)


def viable_count_errors(
    frames: Any, viable: Any, true_counts: Any, *, expert: Any = None
) -> dict[str, Any]:
    """Compare the number of oocytes judged viable in each frame with the true number.

    Parameters
    ----------
    frames : array-like of shape (n_oocytes,)
        Each oocyte's frame, as a position in ``true_counts``: the column ``frame`` of
        :func:`~embryokit.localization.extract_oocytes`.
    viable : array-like of shape (n_oocytes,)
        1 or True for each oocyte that the model judges viable, best out of fold.
    true_counts : array-like of shape (n_frames,)
        How many oocytes of each frame proved viable. Frames with no oocyte count too.
    expert : array-like of shape (n_oocytes,), optional
        An embryologist's judgements, in the form of ``viable``.

    Returns
    -------
    dict
        ``errors`` (judged less true, for each frame), their mean absolute value ``mae``, and its
        95% ``mae_interval`` from resampling frames. With ``expert``, the same three with the
        prefix ``expert_``, and the Kolmogorov-Smirnov ``ks_statistic`` and ``ks_p_value`` between
        the two sets of errors. That test is conservative for whole numbers.

    Examples
    --------
    >>> found = viable_count_errors([0, 0, 2], [1, 1, 0], [1, 0, 1], expert=[1, 0, 1])
    >>> found["errors"], round(found["mae"], 2), round(found["ks_statistic"], 2)
    ([1, 0, -1], 0.67, 0.33)
    """
    check_consistent_length(frames, viable, expert)
    truth = np.asarray(true_counts)
    is_counts = truth.ndim == 1 and len(truth) and truth.dtype.kind in "iuf"
    if not is_counts or not np.all((truth >= 0) & (truth == np.round(truth))):
        raise ValueError("true_counts must hold a whole number, from 0, for each frame.")
    if not np.isin(frames, np.arange(len(truth))).all():
        raise ValueError(f"frames must be positions in true_counts, from 0 to {len(truth) - 1}.")

    def scores(judged: Any, name: str) -> dict[str, Any]:
        if not pd.Series(list(judged), dtype=object).isin([0, 1]).all():
            raise ValueError(f"{name} must be 0 or 1 for each oocyte, as in grades == 'viable'.")
        counts = np.bincount(np.asarray(frames, int), np.asarray(judged, float), len(truth))
        errors = (counts - truth).astype(int)
        mae, *interval = bootstrap_intervals(
            lambda weights: {"mae": weights @ np.abs(errors) / len(errors)}, np.arange(len(errors))
        )["mae"]
        return {"errors": errors.tolist(), "mae": mae, "mae_interval": interval}

    found = scores(viable, "viable")
    if expert is not None:
        found |= {f"expert_{key}": value for key, value in scores(expert, "expert").items()}
        test = ks_2samp(found["errors"], found["expert_errors"])
        found |= {"ks_statistic": float(test.statistic), "ks_p_value": float(test.pvalue)}
    return found
