"""How a model came to its grade for each embryo."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..._specimen import Specimen
from ..._steps import steps_of
from ..._typing import Images
from ...base import ImageStage, as_samples, load_sample, source_of
from ...batch import OK, grade_table
from ...batch._run import CHUNK_SIZE, run_chunk
from ...exceptions import UnusableImageError
from ...grades import GARDNER_PARTS
from .inside import WHOLE_GRADE, member_votes, training_ranges
from .meanings import measurement_meaning
from .ranking import rank_grades
from .steps import Step, first_step, steps_of_stage

_COLUMN = re.compile(f"p_(?:({'|'.join(GARDNER_PARTS)})_)?(.*)", re.DOTALL)


class Measurement(NamedTuple):
    """One feature of one embryo. The meaning and the ends of its training range may be None."""

    name: str
    value: float
    meaning: str | None
    low: float | None
    high: float | None


@dataclass(repr=False)
class Explanation:
    """What a model made of one sample, as far as it got.

    Attributes
    ----------
    row : dict
        The sample's row of :func:`~embryokit.batch.run_batch`, with None for an empty cell.
    steps : list of Step
        The ``title``, ``picture`` and region ``colours`` of the image as given, and after each
        stage that changed it.
    measurements : list of Measurement
        Each feature's ``name``, ``value``, ``meaning``, and ``low`` and ``high`` in training.
    class_probabilities : dict
        By class of the model. Empty without a grade.
    votes : dict of str to list of dict
        For ``"grade"``, or for each part of a Gardner grade, each network's probabilities.
        Empty without a grade, or without a :class:`~embryokit.classification.GAMLPClassifier`.
    """

    row: dict[str, Any]
    steps: list[Step] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    class_probabilities: dict[Any, float] = field(default_factory=dict)
    votes: dict[str, list[dict[str, float]]] = field(default_factory=dict)

    @property
    def probabilities(self) -> dict[str, dict[str, float]]:
        """The row's probabilities by label, for ``"grade"`` or for each part of a Gardner grade."""
        parts: dict[str, dict[str, float]] = {}
        for column, value in self.row.items():
            if value is not None and (match := _COLUMN.fullmatch(column)):
                parts.setdefault(match[1] or WHOLE_GRADE, {})[match[2]] = value
        return parts

    def __repr__(self) -> str:
        return f"Explanation(status={self.row['status']!r}, grade={self.row['grade']!r})"


def explain(model: Any, X: Images) -> list[Explanation]:
    """Grade each sample as :func:`~embryokit.batch.run_batch` does, and keep what led there.

    Each image goes through the model once.

    Parameters
    ----------
    model : fitted classifier that takes images
    X : images in any form that :func:`~embryokit.base.as_specimens` takes

    Returns
    -------
    list of Explanation
        One for each sample, in order.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> from embryokit.pipelines import load_model
    >>> (found,) = explain(load_model("bovine-iets"), make_blastocysts(1, random_state=0)[0])
    >>> [step.title for step in found.steps]
    ['As given', 'Located', 'Regions']
    >>> found.measurements[0].meaning
    "Thickness of the zona, relative to the cells' size"
    """
    if not is_classifier(model):
        raise ValueError("The model is no grader: it does not end in a classifier.")
    steps, samples = steps_of(model), as_samples(X)
    return [
        explanation
        for start in range(0, len(samples), CHUNK_SIZE)
        for explanation in _explain_chunk(steps, samples[start : start + CHUNK_SIZE])
    ]


def rank_embryos(explanations: Sequence[Explanation], order: Sequence[Any]) -> list[int | None]:
    """Rank embryos from 1, by grade and within a grade by the probabilities.

    Parameters
    ----------
    explanations : list of Explanation
    order : list
        The grades from best to worst, such as ``best_first(model)``.

    Returns
    -------
    list of int or None
        None for an embryo without a grade, or whose grade has no place in the order.

    Examples
    --------
    >>> rank_embryos([Explanation({"grade": grade}) for grade in (2, None, 1)], [1, 2, 3])
    [2, None, 1]
    """
    grades = [one.row["grade"] for one in explanations]
    chances = [one.class_probabilities for one in explanations]
    return rank_grades(order, grades, chances)


def rows_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as plain Python values, with None for an empty cell."""
    columns = {name: column.to_numpy(object, na_value=None) for name, column in table.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _explain_chunk(steps: list[Any], samples: list[Any]) -> list[Explanation]:
    explanations = [Explanation({"file": source_of(sample), "status": OK}) for sample in samples]
    n_stages = next(i for i, step in enumerate(steps) if not isinstance(step, ImageStage))
    # One image at a time, so that no stage is repeated because another image failed in it.
    data = [_see(steps[:n_stages], *pair) for pair in zip(samples, explanations, strict=True)]
    alive = [one for one in explanations if one.row["status"] == OK]
    data = [specimen for specimen in data if specimen is not None]
    for position, step in enumerate(steps[n_stages:-1], n_stages):
        were_images = bool(data) and isinstance(data[0], Specimen)
        alive, data = _advance(step, alive, data)
        if data and were_images and not isinstance(data[0], Specimen):
            _note_measurements(alive, data, step, steps[position + 1 :])
    features = dict(zip(map(id, alive), data, strict=True))
    alive, outputs = _advance(steps[-1], alive, data)
    _note_grades(explanations, alive, outputs, steps[-1])
    if alive:
        _note_votes(alive, _batch([features[id(one)] for one in alive]), steps[-1])
    return explanations


def _see(stages: list[Any], sample: Any, explanation: Explanation) -> Specimen | None:
    try:
        specimen = load_sample(sample)
    except UnusableImageError as error:
        explanation.row["status"] = str(error)
        return None
    explanation.steps.append(first_step(specimen))
    for stage in stages:
        ((explanation.row["status"], after),) = run_chunk([stage], [specimen])
        if explanation.row["status"] != OK:
            return None
        explanation.steps += steps_of_stage(stage, specimen, after)
        specimen = after
    return specimen


def _advance(step: Any, alive: list[Explanation], data: list[Any]) -> tuple[list, list]:
    outcomes = run_chunk([step], _batch(data)) if data else []
    for one, (status, _) in zip(alive, outcomes, strict=True):
        one.row["status"] = status
    return (
        [one for one in alive if one.row["status"] == OK],
        [output for status, output in outcomes if status == OK],
    )


def _batch(rows: list[Any]) -> Any:
    """The rows in the form that the step before gave them."""
    if isinstance(rows[0], pd.Series):
        return pd.DataFrame(np.stack(rows), columns=rows[0].index)
    return np.stack(rows) if isinstance(rows[0], np.ndarray) else rows


def _note_measurements(
    alive: list[Explanation], rows: list[Any], extractor: Any, later: list[Any]
) -> None:
    if isinstance(rows[0], pd.Series):
        names = rows[0].index.to_numpy(object)
    elif hasattr(extractor, "get_feature_names_out"):
        names = extractor.get_feature_names_out()
    else:
        names = np.array([f"x{column}" for column in range(len(rows[0]))], object)
    ranges = training_ranges(later, names)
    meanings = [measurement_meaning(str(name)) for name in names]
    lows, highs = zip(*(ranges.get(name, (None, None)) for name in names), strict=True)
    for one, row in zip(alive, rows, strict=True):
        one.measurements = list(map(Measurement, names, row.tolist(), meanings, lows, highs))


def _note_grades(
    explanations: list[Explanation], graded: list[Explanation], outputs: list[Any], final: Any
) -> None:
    if hasattr(final, "predict_proba"):
        table = grade_table(np.reshape(outputs, (-1, len(final.classes_))), final.classes_)
        for one, chances in zip(graded, outputs, strict=True):
            pairs = zip(final.classes_.tolist(), chances.tolist(), strict=True)
            one.class_probabilities = dict(pairs)
    else:
        table = pd.DataFrame({"grade": outputs}).convert_dtypes()
    for one in explanations:
        one.row |= dict.fromkeys(table.columns)
    for one, row in zip(graded, rows_of(table), strict=True):
        one.row |= row


def _note_votes(graded: list[Explanation], features: Any, final: Any) -> None:
    for part, labels, probabilities in member_votes(final, features):
        # Spelled as in the row's columns: 1, not 1.0.
        names = list(map(str, pd.Series(labels).convert_dtypes()))
        for one, members in zip(graded, probabilities.tolist(), strict=True):
            one.votes[part] = [dict(zip(names, member, strict=True)) for member in members]
