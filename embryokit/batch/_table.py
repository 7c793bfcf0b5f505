"""Tables of samples going in, and tables of results coming out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._status import OK
from .._steps import steps_of
from .._typing import Images
from ..base import as_samples, source_of
from ..grades import are_gardner_grades, part_probabilities
from ..io import IMAGE_SUFFIXES
from ._flow import Outcome, only_predicts


def split_table(X: Images, model: Any = None) -> tuple[Any, pd.DataFrame]:
    """Divide X into what a model is given, and the columns that travel beside it.

    The first is a list of samples, or X itself if the model starts with a ColumnTransformer. The
    second has X's index, and no columns unless X is a table of samples.

    Examples
    --------
    >>> samples, others = split_table(pd.DataFrame({"age": [31], "photo": ["a.png"]}))
    >>> samples, list(others)
    (['a.png'], ['age'])
    """
    if isinstance(X, pd.DataFrame):
        # Not by class, since importing ColumnTransformer would slow every short command.
        if hasattr(steps_of(model)[0], "transformers"):
            return X, X[[]]
        is_index = {"embryo", "plane", "source"} <= set(X.columns)
        if not is_index and len(names := image_columns(X)) == 1:
            return list(X[names[0]]), X.drop(columns=names)
    samples = as_samples(X)
    index = X.index if isinstance(X, pd.Series | pd.DataFrame) else range(len(samples))
    return samples, pd.DataFrame(index=index)


def image_columns(table: pd.DataFrame) -> list[Any]:
    """Return the names of the columns that hold images: ``image``, or else any that seem to."""
    if "image" in table:
        return ["image"]
    return [name for name, cells in table.items() if any(map(_is_image, cells))]


def _is_image(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.lower().endswith(IMAGE_SUFFIXES)
    return source_of(cell) is not None or np.ndim(getattr(cell, "image", cell)) > 1


def with_columns(results: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Append the other columns of :func:`split_table`, and take their index.

    One that has the name of a result, such as ``grade``, becomes ``given_grade``.
    """
    others = others.rename(columns=lambda name: f"given_{name}" if name in results else name)
    joined = [table.reset_index(drop=True) for table in (results, others)]
    return pd.concat(joined, axis=1).set_axis(others.index)


def outcome_table(model: Any, samples: Any, outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Return the table of :func:`run_batch`, given each sample's ``(status, output)``."""
    usable = [i for i, (status, _) in enumerate(outcomes) if status == OK]
    outputs = [outcomes[i][1] for i in usable]
    final = steps_of(model)[-1]
    if hasattr(final, "predict_proba"):
        results = grade_table(np.reshape(outputs, (-1, len(final.classes_))), final.classes_)
    elif only_predicts(final):
        results = pd.DataFrame({"grade": outputs}).convert_dtypes()
    else:
        names = model.get_feature_names_out()
        # Through an array, since pandas would spread a specimen's fields over columns.
        results = pd.DataFrame(np.reshape(outputs, (-1, len(names))), columns=names)
    if isinstance(samples, pd.DataFrame):
        samples = next((samples[name] for name in image_columns(samples)), [None] * len(samples))
    return pd.DataFrame(
        {"file": list(map(source_of, samples)), "status": [status for status, _ in outcomes]}
    ).join(results.set_axis(pd.Index(usable, dtype=int)))


def grade_table(probabilities: np.ndarray, classes: np.ndarray) -> pd.DataFrame:
    """Return the likeliest class as ``grade``, and a column ``p_<class>`` for each class.

    Gardner grades have a column for each value of each part instead, such as ``p_icm_A``.

    Examples
    --------
    >>> grade_table(np.array([[0.25, 0.75]]), np.array(["3AA", "4AB"]))
      grade  p_expansion_3  p_expansion_4  p_icm_A  p_te_A  p_te_B
    0   4AB           0.25           0.75      1.0    0.25    0.75
    """
    labels = pd.Series(classes).convert_dtypes()
    if are_gardner_grades(labels):
        parts = part_probabilities(probabilities, labels).items()
        table = pd.concat([values.add_prefix(f"p_{part}_") for part, values in parts], axis=1)
    else:
        table = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in labels])
    table.insert(0, "grade", labels.array[probabilities.argmax(axis=1)])
    return table
