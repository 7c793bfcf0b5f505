"""How a model came to its grade for each embryo."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..._output.pages import table_rows
from ..._specimen import Specimen
from ..._steps import steps_of
from ..._typing import Images
from ...base import ImageStage
from ...batch import Flow, map_chunks, outcome_table, split_chunks, split_table
from ...grades import GARDNER_PARTS
from .inside import WHOLE_GRADE, member_votes, training_ranges
from .meanings import measurement_meaning
from .steps import Step, first_step, steps_of_stage

_PROBABILITY_COLUMN = re.compile(f"p_(?:({'|'.join(GARDNER_PARTS)})_)?(.*)", re.DOTALL)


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
            if value is not None and (match := _PROBABILITY_COLUMN.fullmatch(column)):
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
    samples, _ = split_table(X)
    results = map_chunks(_explain_chunk, steps_of(model), split_chunks(samples))
    pairs = [pair for _, chunk_pairs in results for pair in chunk_pairs]
    table = outcome_table(model, samples, [outcome for _, outcome in pairs])
    return [replace(one, row=row) for (one, _), row in zip(pairs, table_rows(table), strict=True)]


def _explain_chunk(steps: list[Any], samples: list[Any]) -> list[tuple[Explanation, Any]]:
    """Return each sample's explanation, still without its row, and its outcome."""
    explanations = [Explanation({}) for _ in samples]
    n_stages = next(i for i, step in enumerate(steps) if not isinstance(step, ImageStage))
    flow = _run_stages(steps[:n_stages], samples, explanations)
    for position, step in enumerate(steps[n_stages:-1], n_stages):
        took_images, flow = _holds_images(flow), flow.through(step.transform)
        if took_images and len(flow.rows) and not _holds_images(flow):
            _add_measurements(explanations, flow, step, steps[position + 1 :])
    graded = flow.finish(steps[-1])
    if len(graded.rows) and hasattr(steps[-1], "predict_proba"):
        classes = steps[-1].classes_.tolist()
        for row, probabilities in zip(graded.rows, graded.data.tolist(), strict=True):
            explanations[row].class_probabilities = dict(zip(classes, probabilities, strict=True))
        _add_votes(explanations, flow.only(graded.rows), steps[-1])
    return list(zip(explanations, graded.outcomes(), strict=True))


def _run_stages(stages: list[Any], samples: list[Any], explanations: list[Explanation]) -> Flow:
    """Run and draw the image stages, image by image so that one refusal repeats no other's work."""
    flows = []
    for sample, explanation in zip(samples, explanations, strict=True):
        flow = Flow.of([sample]).load()
        explanation.steps += map(first_step, flow.data)
        for stage in stages:
            before, flow = flow, flow.through(stage.transform)
            if not flow.faults:
                explanation.steps += steps_of_stage(stage, before.data[0], flow.data[0])
        flows.append(flow)
    faults = {row: flow.faults[0] for row, flow in enumerate(flows) if flow.faults}
    return Flow.of([next(iter(flow.data), None) for flow in flows]).without(faults)


def _holds_images(flow: Flow) -> bool:
    return isinstance(next(iter(flow.data), None), Specimen)


def _add_measurements(
    explanations: list[Explanation], features: Flow, extractor: Any, later_steps: list[Any]
) -> None:
    values = np.asarray(features.data)
    if isinstance(features.data, pd.DataFrame):
        names = features.data.columns.to_numpy(object)
    elif hasattr(extractor, "get_feature_names_out"):
        names = extractor.get_feature_names_out()
    else:
        names = np.array([f"x{column}" for column in range(values.shape[1])], object)
    ranges = training_ranges(later_steps, names)
    meanings = [measurement_meaning(str(name)) for name in names]
    lows, highs = zip(*(ranges.get(name, (None, None)) for name in names), strict=True)
    for row, cells in zip(features.rows, values.tolist(), strict=True):
        explanations[row].measurements = list(map(Measurement, names, cells, meanings, lows, highs))


def _add_votes(explanations: list[Explanation], features: Flow, classifier: Any) -> None:
    for part, labels, probabilities in member_votes(classifier, features.data):
        # Spelled as in the row's columns: 1, not 1.0.
        names = list(map(str, pd.Series(labels).convert_dtypes()))
        for row, members in zip(features.rows, probabilities.tolist(), strict=True):
            explanations[row].votes[part] = [dict(zip(names, p, strict=True)) for p in members]
