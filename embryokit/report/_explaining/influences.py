"""What counted most towards one embryo's grade."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..._arithmetic import safe_divide
from ..._typing import Matrix
from ...grades import choose_grades, expected_place
from .inside import training_means
from .meanings import COVARIATE, measurement_meaning

_N_SHOWN = 4
# An effect under this share of the embryo's largest is left out.
_MIN_SHARE = 0.15
_TINY = 1e-30
# Measurements whose mean lies nearer to that of training, in standard deviations, are usual.
_USUAL_SD = 0.4
_HIGHER_LOWER = ("higher", "lower")
_DARK = r"dark(er)?\d+"
# MorphologyFeatures as an embryologist groups them. The first match counts. Where all of a
# topic's measurements rise together, there are words for more and for less.
_TOPICS = {
    rf"icm_(area|thickness)|{_DARK}_(size|thickness)": (
        "Size of the inner cell mass",
        "larger",
        "smaller",
    ),
    rf"(icm|{_DARK})_(solidity|circularity)": (
        "Shape of the inner cell mass",
        "more compact",
        "more ragged",
    ),
    rf"{_DARK}_(weakest_)?edge": ("Edge of the inner cell mass", "more distinct", "fainter"),
    rf"{_DARK}_share": ("Dark debris and loose cells", "fewer", "more"),
    rf"{_DARK}_(extent|border)": ("Dark tissue", "more widespread", "less widespread"),
    "(near_)?icm_.+": ("Density and texture of the inner cell mass",),
    "zona_thickness": ("Zona", "thicker", "thinner"),
    "zona_.+": ("Texture of the zona",),
    "cavity_area": ("Cavity", "larger", "smaller"),
    "cavity_.+": ("Clearness of the cavity",),
    "cells_.+": ("Outline of the cells", "more irregular", "rounder"),
    "te_area": ("Trophectoderm", "thicker", "thinner"),
    r".+_(ripple\d+|range)": ("Layer of the trophectoderm", "less even", "more even"),
    ".+": ("Cells and granules of the trophectoderm",),
}


class Influence(NamedTuple):
    """A topic, such as the size of the inner cell mass, and what it did to one embryo's result."""

    topic: str
    finding: str | None
    direction: str
    effect: float


def find_influences(
    steps: Sequence[Any], X: Matrix, names: np.ndarray, order: Sequence[Any]
) -> list[list[Influence]]:
    """Set each topic's columns to their training means, and keep those that change a row most.

    ``steps`` take X, and ``order`` has their grades from best to worst, if that is known.
    """
    known = training_means(steps, names)
    columns = defaultdict(list)
    for position, name in enumerate(names):
        if name in known:
            columns[_topic_of(str(name))].append(position)
    if not columns:
        return [[] for _ in range(len(X))]
    values = np.asarray(X, float)
    means, spreads = np.transpose([known.get(name, (0, 0)) for name in names])
    versions = np.tile(values, (1 + len(columns), 1, 1))
    for version, some in zip(versions[1:], columns.values(), strict=True):
        version[:, some] = means[some]
    rows = versions.reshape(-1, len(names))
    outputs = _outputs(steps, pd.DataFrame(rows, columns=names) if hasattr(X, "columns") else rows)
    (own, *without), (up, down) = _scores(steps[-1], outputs, len(X), order)
    deviations = np.nan_to_num(safe_divide(values - means, spreads))
    found = [
        [
            Influence(
                topic,
                _finding(words, deviations[row, some].mean()),
                up if effect > 0 else down,
                float(effect),
            )
            for ((topic, *words), some), effect in zip(columns.items(), effects, strict=True)
        ]
        for row, effects in enumerate(np.nan_to_num(own - np.array(without)).T)
    ]
    return list(map(_strongest, found))


def _outputs(steps: Sequence[Any], X: Matrix) -> np.ndarray:
    *transformers, final = steps
    for step in transformers:
        X = step.transform(X)
    # A made-up embryo is not to be declined as unfamiliar.
    methods = (getattr(final, name, None) for name in ("guess_proba", "predict_proba"))
    return next(filter(None, methods), final.predict)(X)


def _scores(
    final: Any, outputs: np.ndarray, n_rows: int, order: Sequence[Any]
) -> tuple[np.ndarray, tuple[str, str]]:
    """Return a score for each version of each row, and what it means when that rises or falls."""
    if not is_classifier(final):
        return outputs.reshape(-1, n_rows), ("towards a higher value", "towards a lower value")
    if outputs.ndim == 1:
        outputs = outputs[:, None] == final.classes_
    if order:
        places = expected_place(np.eye(len(final.classes_)), final.classes_, order)
        merit = 1 - places / max(1, len(order) - 1)
        directions = "towards a better grade", "towards a worse grade"
        if len(order) == 1:
            directions = f"towards {order[0]}", f"away from {order[0]}"
    else:
        merit = 1.0 * (choose_grades(final, outputs[:n_rows])[:, None] == final.classes_)
        directions = "for this grade", "against this grade"
    # As log-odds, since the probabilities of a plain case hardly move.
    chances = outputs.reshape(-1, n_rows, len(final.classes_))
    good, bad = (np.nansum(chances * weights, axis=2) + _TINY for weights in (merit, 1 - merit))
    return np.log(good / bad), directions


def _strongest(influences: list[Influence]) -> list[Influence]:
    ranked = sorted(influences, key=lambda one: -abs(one.effect))[:_N_SHOWN]
    return [one for one in ranked if abs(one.effect) > _MIN_SHARE * abs(ranked[0].effect)]


def _finding(words: list[str], deviation: float) -> str | None:
    if not words or abs(deviation) < _USUAL_SD:
        return None
    return f"{words[0] if deviation > 0 else words[1]} than usual"


@lru_cache(4096)
def _topic_of(name: str) -> tuple[str, ...]:
    """Return a measurement's topic, and the words for more and less of it, if it has any."""
    if name.startswith(COVARIATE):
        column, is_category, _ = name.removeprefix(COVARIATE).partition("=")
        return (column,) if is_category else (column, *_HIGHER_LOWER)
    name = name.rpartition("__")[2]
    kind, _, rest = name.partition("_")
    if kind == "morphology":
        return next(topic for names, topic in _TOPICS.items() if re.fullmatch(names, rest))
    if kind in ("glcm", "lbp", "haar", "gabor", "zernike") or name.startswith("oocyte_haar"):
        return (measurement_meaning(f"{kind}_{rest.partition('_')[0]}_*") or kind,)
    if meaning := measurement_meaning(name):
        return meaning, *_HIGHER_LOWER
    if numbered := re.fullmatch(r"(.+)_\d+", name):
        return (f"What {numbered[1]} sees",)
    return name, *_HIGHER_LOWER
