"""How well predicted grades match true ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import eye_array

from ..._arithmetic import mean_of_defined, safe_divide
from ...grades import positive_class
from ...metrics import calibration_error
from .bootstrap import Statistic, bootstrap_intervals
from .scales import Scale, as_grades, part_scales

Scores = dict[tuple[str, ...], np.ndarray]


def grading_scores(
    grades: Any,
    probabilities: Any,
    classes: Any,
    *,
    predicted: Any = None,
    positive: Any = None,
    groups: Any = None,
    n_resamples: int = 1000,
) -> dict[str, Any]:
    """Score class probabilities against the true grades, in types that JSON can hold.

    Parameters
    ----------
    grades : array-like of shape (n_samples,)
    probabilities : array-like of shape (n_samples, n_classes)
    classes : array-like of shape (n_classes,)
        The class of each column.
    predicted : array-like of shape (n_samples,), optional
        The grades that were given. By default the likeliest.
    positive : label, optional
        One of two classes. By default 1, True or yes.
    groups : array-like of shape (n_samples,), optional
        What to resample for the intervals, such as patients. By default, samples.
    n_resamples : int, default=1000

    Returns
    -------
    dict
        ``accuracy``, ``majority_accuracy`` (of always answering the commonest grade),
        ``balanced_accuracy``, ``kappa``, ``auc`` (the mean over classes) and
        ``calibration_error``; for three or more ordered grades, ``weighted_kappa`` (quadratic)
        and ``serious_error_rate``; ``classes`` and ``confusion_matrix``, with true grades in rows.
        ``per_class`` has ``sensitivity``, ``specificity``, ``ppv``, ``npv`` and ``auc`` for each
        class against the rest. Beside all scores, ``intervals`` has their 95% limits. A score
        that is undefined is None.

        Two classes have their ``positive`` one, with its ``precision`` and ``recall``. ``gain`` is
        the accuracy less that of the commonest grade, or for two classes the AUC less one half.

        For Gardner grades, ``parts`` has all this for each part, ``accuracy`` is the exact match,
        and ``part_accuracy`` is the mean over the parts, as ``gain`` is.

    Examples
    --------
    >>> probabilities = [[0.9, 0.1], [0.6, 0.4], [0.2, 0.8], [0.3, 0.7]]
    >>> scores = grading_scores([1, 2, 2, 2], probabilities, [1, 2])
    >>> scores["accuracy"], scores["per_class"]["1"]["ppv"]
    (0.75, 0.5)
    """
    whole, parts = scales_of(grades, probabilities, classes, predicted)
    groups = np.arange(len(whole.true)) if groups is None else groups
    scores = nested(
        bootstrap_intervals(
            statistic_of(whole, parts), groups, n_resamples=n_resamples, biased=is_biased
        )
    )
    if not parts and (label := positive_class(whole.classes, positive)) is not None:
        own = scores["per_class"][str(label)]
        scores["positive"] = label
        for name, key in {"precision": "ppv", "recall": "sensitivity"}.items():
            scores[name], scores["intervals"][name] = own[key], own["intervals"][key]
    for name, scale in (parts or {"": whole}).items():
        confusion = _confusion(scale, np.ones((1, len(scale.true))))[0].astype(int)
        described = scores["parts"][name] if parts else scores
        described |= {"classes": scale.classes, "confusion_matrix": confusion.tolist()}
    return scores


def is_biased(path: tuple[str, ...]) -> bool:
    """Tell whether resampling raises a score, so that its plain interval may lie above it."""
    return path[-1] == "calibration_error" and path[0] != "difference"


def scales_of(
    grades: Any, probabilities: Any, classes: Any, predicted: Any = None
) -> tuple[Scale, dict[str, Scale]]:
    """Return the scale of whole grades, and those of their parts."""
    chosen = None if predicted is None else pd.Index(list(classes)).get_indexer(list(predicted))
    if chosen is not None and (len(chosen) != len(grades) or (chosen < 0).any()):
        raise ValueError("predicted must hold one of the classes for each sample.")
    labels = as_grades([*grades, *classes])
    grades, classes = labels[: -len(classes)], labels[-len(classes) :]
    probabilities = np.asarray(probabilities, float)
    if probabilities.shape != (len(grades), len(classes)):
        raise ValueError(
            f"{len(grades)} grades and {len(classes)} classes need probabilities of that shape; "
            f"got {probabilities.shape}."
        )
    arguments = grades, probabilities, classes, chosen
    return Scale.of(*arguments), part_scales(*arguments)


def statistic_of(whole: Scale, parts: dict[str, Scale]) -> Statistic:
    """Return a function from sample weights to all scores, keyed by their path in the result."""

    def statistic(weights: np.ndarray) -> Scores:
        if not parts:
            return _all_scores(whole, weights)
        # An exact match needs a whole grade to match.
        is_whole = np.all([scale.true >= 0 for scale in parts.values()], axis=0)
        scores = _overall_scores(whole, weights * is_whole)
        for name, scale in parts.items():
            scores |= {("parts", name, *k): v for k, v in _all_scores(scale, weights).items()}
        accuracy, majority = (
            np.mean([scores["parts", name, key] for name in parts], axis=0)
            for key in ("accuracy", "majority_accuracy")
        )
        return scores | {("part_accuracy",): accuracy, ("gain",): accuracy - majority}

    return statistic


def nested(intervals: Mapping[Any, tuple[float, float, float]]) -> dict[str, Any]:
    """Put each value under its path, and its limits under ``intervals`` beside it."""
    tree: dict[str, Any] = {}
    for (*path, name), numbers in intervals.items():
        branch = tree
        for key in path:
            branch = branch.setdefault(key, {})
        branch[name], *limits = (None if np.isnan(number) else number for number in numbers)
        branch.setdefault("intervals", {})[name] = limits
    return tree


def _all_scores(scale: Scale, weights: np.ndarray) -> Scores:
    weights = weights * (scale.true >= 0)
    confusion = _confusion(scale, weights)
    scores = _overall_scores(scale, weights)
    distances = scale.distances
    if (distances >= 2).any():
        ranked = confusion * ~np.isnan(distances)
        scores[("weighted_kappa",)] = _kappa(ranked, np.nan_to_num(distances) ** 2)
        serious = ranked[:, distances >= 2].sum(axis=1)
        scores[("serious_error_rate",)] = safe_divide(serious, ranked.sum(axis=(1, 2)))
    total = weights.sum(axis=1, keepdims=True)
    hits, true, called = confusion.diagonal(0, 1, 2), confusion.sum(axis=2), confusion.sum(axis=1)
    rejections = total - true - called + hits
    by_class = {
        "sensitivity": safe_divide(hits, true),
        "specificity": safe_divide(rejections, total - true),
        "ppv": safe_divide(hits, called),
        "npv": safe_divide(rejections, total - called),
        "auc": np.transpose(
            [_auc(scale.true == i, p, weights) for i, p in enumerate(scale.probabilities.T)]
        ),
    }
    scores[("auc",)] = mean_of_defined(by_class["auc"])
    # Where one of two classes is rare, even a good model's accuracy is below the commonest's.
    if len(scale.classes) == 2:
        scores[("gain",)] = scores[("auc",)] - 0.5
    else:
        scores[("gain",)] = scores[("accuracy",)] - scores[("majority_accuracy",)]
    for i, label in enumerate(scale.classes):
        scores |= {("per_class", str(label), k): v[:, i] for k, v in by_class.items()}
    return scores


def _overall_scores(scale: Scale, weights: np.ndarray) -> Scores:
    n_classes = len(scale.classes)
    is_true, is_called = (g[:, None] == np.arange(n_classes) for g in (scale.true, scale.predicted))
    true, called, hits = weights @ is_true, weights @ is_called, weights @ (is_true & is_called)
    total = true.sum(axis=1)
    accuracy, chance = (
        safe_divide(hits.sum(axis=1), total),
        safe_divide((true * called).sum(axis=1), total**2),
    )
    return {
        ("accuracy",): accuracy,
        ("majority_accuracy",): safe_divide(true[:, is_true.sum(axis=0).argmax()], total),
        ("balanced_accuracy",): mean_of_defined(safe_divide(hits, true)),
        ("kappa",): safe_divide(accuracy - chance, 1 - chance),
        ("calibration_error",): calibration_error(
            scale.true, scale.given, labels=range(n_classes), sample_weight=weights
        ),
    }


def _confusion(scale: Scale, weights: np.ndarray) -> np.ndarray:
    size, graded = len(scale.classes), scale.true >= 0
    cells = (scale.true * size + scale.predicted)[graded]
    one_hot = eye_array(size**2, format="csr")[cells]
    return (weights[:, graded] @ one_hot).reshape(-1, size, size)


def _kappa(confusion: np.ndarray, costs: np.ndarray) -> np.ndarray:
    by_chance = np.einsum("ri,rj,ij->r", confusion.sum(axis=2), confusion.sum(axis=1), costs)
    return 1 - safe_divide(
        (confusion * costs).sum(axis=(1, 2)) * confusion.sum(axis=(1, 2)), by_chance
    )


def _auc(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the chance that a positive outscores a negative, with ties as half."""
    order = np.argsort(scores[~is_positive])
    negatives, positives = np.flatnonzero(~is_positive)[order], np.flatnonzero(is_positive)
    passed = np.pad(weights[:, negatives].cumsum(axis=1), ((0, 0), (1, 0)))
    ends = (np.searchsorted(scores[negatives], scores[positives], s) for s in ("left", "right"))
    below = sum(passed[:, end] for end in ends) / 2
    counts = weights[:, positives]
    return safe_divide((counts * below).sum(axis=1), counts.sum(axis=1) * passed[:, -1])
