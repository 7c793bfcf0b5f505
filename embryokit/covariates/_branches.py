"""Models that start with a ColumnTransformer: one branch for the image, others for covariates."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._steps import estimators_in, is_absent, named_steps_of, steps_of
from ..base import ImageStage, SampleEstimator
from ._encoder import CovariateEncoder


class Branch(NamedTuple):
    """An entry of a ColumnTransformer."""

    name: str
    transformer: Any
    columns: Any


def with_covariates(pipeline: Any, columns: Sequence[str], image: str = "image") -> Pipeline:
    """Return a pipeline that takes a DataFrame, and learns from these columns beside the image.

    Its first step, ``"columns"``, is a ``ColumnTransformer`` of all but the pipeline's last step
    and a :class:`CovariateEncoder`. The last step gets the features of both.

    Parameters
    ----------
    pipeline : Pipeline
        From images to features, and then to a classifier or regressor.
    columns : sequence of str
    image : str, default="image"
        The column of images.

    Examples
    --------
    >>> from embryokit.pipelines import make_grader
    >>> list(with_covariates(make_grader(), ["age", "sire"]).named_steps)
    ['columns', 'classifier']
    """
    from sklearn.compose import ColumnTransformer  # slow to import

    *measuring, last = named_steps_of(clone(pipeline))
    if not measuring or isinstance(measuring[-1][1], ImageStage):
        raise ValueError(
            "Covariates need a pipeline whose last step takes measurements, and "
            f"{type(last[1]).__name__} takes images. Leave them out, or use the default pipeline."
        )
    names = [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
    branches = [("image", Pipeline(measuring), image), ("covariates", CovariateEncoder(), names)]
    return Pipeline([("columns", ColumnTransformer(branches).set_output(transform="pandas")), last])


def joining_step(model: Any) -> Any:
    """Return the ColumnTransformer with which a model, or a search's model, starts, or None."""
    # It is slow to import, and no model can hold one before it has been.
    if (compose := sys.modules.get("sklearn.compose")) is None:
        return None
    first = next(iter(steps_of(model)), None)
    if isinstance(first, compose.ColumnTransformer):
        return first
    inner = getattr(first, "estimator", None)
    return None if inner is None else joining_step(inner)


def image_branch(joining: Any) -> Branch | None:
    """Return a ColumnTransformer's first ``(name, transformer, columns)`` that takes images."""
    return next((branch for branch in _branches(joining) if _takes_images(branch)), None)


def other_branches(joining: Any) -> list[Branch]:
    """Return each ``(name, transformer, columns)`` of a ColumnTransformer that takes no images."""
    return [branch for branch in _branches(joining) if not _takes_images(branch)]


def image_steps(model: Any) -> list[Any]:
    """Return the steps through which an image passes before covariates or the last step."""
    branch = image_branch(joining_step(model))
    return steps_of(model)[:-1] if branch is None else steps_of(branch.transformer)


def covariates_of(model: Any) -> list[dict[str, Any]]:
    """Describe the columns that a fitted model needs beside the image.

    Returns
    -------
    list of dict
        Each has the ``name``, the ``kind`` (``"number"`` or ``"category"``), a category's known
        ``choices``, and the ``low`` and ``high`` end of possible numbers. What is unknown or does
        not apply is None.

    Examples
    --------
    >>> from embryokit.pipelines import load_model
    >>> covariates_of(load_model("bovine-iets"))
    []
    """
    joining = joining_step(model)
    found = {}
    for branch in other_branches(joining):
        names = column_names(joining.feature_names_in_, branch.columns)
        parts = estimators_in(branch.transformer)
        choices: Any = next(
            (part.categories_ for part in parts if hasattr(part, "categories_")), {}
        )
        if not isinstance(choices, dict):  # scikit-learn's encoders list them by position
            known = ([str(one) for one in some if pd.notna(one)] for some in choices)
            choices = dict(zip(names, known, strict=False))
        for name in names:
            low, high = getattr(branch.transformer, "limits_", {}).get(name, (None, None))
            kind = "category" if name in choices else "number"
            found[name] = {
                "name": name,
                "kind": kind,
                "choices": choices.get(name),
                "low": low,
                "high": high,
            }
    return list(found.values())


def _branches(joining: Any) -> list[Branch]:
    entries = [] if joining is None else getattr(joining, "transformers_", joining.transformers)
    return [Branch(*entry) for entry in entries if not (is_absent(entry[1]) and entry[1] == "drop")]


def _takes_images(branch: Branch) -> bool:
    return any(isinstance(part, SampleEstimator) for part in estimators_in(branch.transformer))


def column_names(names: Any, columns: Any) -> list[str]:
    """Return those of a table's column ``names`` that a ColumnTransformer's entry selects."""
    table = pd.Series(names, names)
    first = columns.start or columns.stop if isinstance(columns, slice) else np.ravel(columns)[:1]
    is_named = np.asarray(first).dtype.kind in "OU"
    return np.ravel((table.loc if is_named else table.iloc)[columns]).tolist()
