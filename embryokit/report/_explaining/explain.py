"""How a model came to its grade for each embryo."""

import re
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from ..._imaging.reuse import reusing_results
from ..._output.pages import table_rows
from ..._specimen import Specimen
from ..._steps import steps_of
from ..._typing import Images, Matrix
from ...base import ImageStage
from ...batch import (
    Flow,
    describing_model,
    map_chunks,
    outcome_table,
    split_chunks,
    split_table,
)
from ...covariates import image_steps, joining_step
from ...grades import GARDNER_PARTS, best_first, ranking_order, split_gardner
from ...segmentation import HoughWatershedSegmenter
from .influences import Influence, find_influences
from .inside import WHOLE_GRADE, member_votes, training_ranges
from .meanings import measurement_meaning
from .scales import grade_meaning
from .steps import Step, first_step, steps_of_stage

_PROBABILITY_COLUMN = re.compile(f"p_(?:({'|'.join(GARDNER_PARTS)})_)?(.*)", re.DOTALL)
# A grade whose probability lies this near to that of the given one was nearly as likely.
_TOSS_UP_MARGIN = 0.15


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
        The sample's results in :func:`~embryokit.batch.run_batch`, with None for an empty cell.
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
    meaning : str or None
        What the grade stands for on the Gardner or the IETS scale, or else where it lies among the
        model's grades. A plain number is an IETS quality if the target's name has "IETS" in it.
    influences : list of Influence
        Up to four things that counted most, the strongest first: the ``topic``, a ``finding`` such
        as "larger than usual" or None, the ``direction`` in words, and the signed ``effect``. That
        is what the result would lose if the topic's measurements were at their training means. It
        is in log-odds: of the expected grade as a share of the scale, or of the given grade if none
        is called best. A regressor's is in its own unit. Empty if the model keeps no such means.
    n_planes : int or None
        None if the image could not be read.
    """

    row: dict[str, Any]
    steps: list[Step] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    class_probabilities: dict[Any, float] = field(default_factory=dict)
    votes: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    meaning: str | None = None
    influences: list[Influence] = field(default_factory=list)
    n_planes: int | None = None

    @property
    def probabilities(self) -> dict[str, dict[str, float]]:
        """The row's probabilities by label, for ``"grade"`` or for each part of a Gardner grade."""
        parts: dict[str, dict[str, float]] = {}
        for column, value in self.row.items():
            if value is not None and (match := _PROBABILITY_COLUMN.fullmatch(column)):
                parts.setdefault(match[1] or WHOLE_GRADE, {})[match[2]] = value
        return parts

    @property
    def chosen(self) -> dict[str, str]:
        """For each key of ``probabilities``, the label that was given. It may not be likeliest."""
        grade = self.row.get("grade")
        return {
            part: str(grade if part == WHOLE_GRADE else split_gardner([grade])[part].iloc[0])
            for part in self.probabilities
        }

    @property
    def toss_ups(self) -> dict[str, list[str]]:
        """For the grade or each part that is in doubt, the labels that came close or ahead."""
        doubts, chosen = {}, self.chosen
        for part, chances in self.probabilities.items():
            floor = chances.get(chosen[part], max(chances.values())) - _TOSS_UP_MARGIN
            if len(close := [label for label, p in chances.items() if p and p > floor]) > 1:
                doubts[part] = close
        return doubts

    def __repr__(self) -> str:
        shown = (
            f"{key}={self.row[key]!r}" for key in ("status", "grade", "value") if key in self.row
        )
        return f"Explanation({', '.join(shown)})"


def explain(model: Any, X: Images, *, picture_size: int = 360) -> list[Explanation]:
    """Grade each sample as :func:`~embryokit.batch.run_batch` does, and keep what led there.

    Parameters
    ----------
    model : fitted classifier or regressor that takes images
    X : images in any form that :func:`~embryokit.base.as_specimens` takes
        Or a table of samples, with the covariates that the model needs.
    picture_size : int, default=360
        The longest side of a step's picture, in pixels.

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
    if not (is_classifier(model) or is_regressor(model)):
        raise ValueError("The model is no grader: it does not end in a classifier or a regressor.")
    samples, _ = split_table(X, model)
    explanations = _explain(model, samples, picture_size)
    for one in explanations:
        if (grade := one.row.get("grade")) is not None:
            target = getattr(model, "embryokit_target", "")
            one.meaning = grade_meaning(grade, best_first(model), target)
    return explanations


def explain_descriptions(
    X: Images, *, um_per_pixel: float | None = None, picture_size: int = 360
) -> list[Explanation]:
    """Give the rows of :func:`~embryokit.batch.describe_embryos`, with the steps' pictures.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> (found,) = explain_descriptions(make_blastocysts(1, random_state=0)[0])
    >>> found.row["stage"], found.steps[-1].title
    ('blastocyst', 'Regions')
    """
    *stages, describer = describing_model(um_per_pixel).steps
    model = Pipeline([*stages, ("segmenter", HoughWatershedSegmenter()), describer])
    return _explain(model, split_table(X)[0], picture_size)


def _explain(model: Any, samples: Any, side: int) -> list[Explanation]:
    results = map_chunks(partial(_explain_chunk, side=side), model, split_chunks(samples))
    pairs = [pair for _, chunk_pairs in results for pair in chunk_pairs]
    rows = table_rows(outcome_table(model, samples, [outcome for _, outcome in pairs]))
    return [replace(one, row=row) for (one, _), row in zip(pairs, rows, strict=True)]


@reusing_results()
def _explain_chunk(model: Any, samples: Any, side: int) -> list[tuple[Explanation, Any]]:
    """Return each sample's explanation, still without its row, and its outcome."""
    explanations, steps = [Explanation({}) for _ in range(len(samples))], steps_of(model)
    stages = list(takewhile(lambda step: isinstance(step, ImageStage), image_steps(model)))
    if joining_step(model) is None:
        flow = _draw_stages(stages, samples, explanations, side)
    else:
        # A ColumnTransformer shows nothing of its branches, so the stages run again for pictures.
        _draw_stages(stages, split_table(samples)[0], explanations, side)
        flow, stages = Flow.of(samples), []
    measured = None
    for position, step in enumerate(steps[len(stages) : -1], len(stages)):
        flow = flow.through(step.transform)
        if measured is None and len(flow.rows) and not _holds_images(flow):
            measured = flow, _column_names(flow.data, step), steps[position + 1 :]
    graded = flow.finish(steps[-1], *steps[-2:-1])
    if measured:
        _add_measurements(explanations, *measured)
    if measured and len(graded.rows):
        features, names, later = measured
        found = find_influences(later, features.only(graded.rows).data, names, ranking_order(model))
        for row, influences in zip(graded.rows, found, strict=True):
            explanations[row].influences = influences
    if len(graded.rows) and hasattr(steps[-1], "predict_proba"):
        classes = steps[-1].classes_.tolist()
        for row, probabilities in zip(graded.rows, graded.data.tolist(), strict=True):
            explanations[row].class_probabilities = dict(zip(classes, probabilities, strict=True))
        _add_votes(explanations, flow.only(graded.rows), steps[-1])
    return list(zip(explanations, graded.outcomes(), strict=True))


def _draw_stages(
    stages: list[Any], samples: list[Any], explanations: list[Explanation], side: int
) -> Flow:
    """Run and draw the image stages, image by image so that one refusal repeats no other's work."""
    flows = []
    for sample, explanation in zip(samples, explanations, strict=True):
        flow = Flow.of([sample]).load()
        for specimen in flow.data:
            explanation.n_planes = len(specimen.image) if specimen.image.ndim == 3 else 1
            explanation.steps.append(first_step(specimen, side))
        for stage in stages:
            before, flow = flow, flow.through(stage.transform)
            if not flow.faults:
                explanation.steps += steps_of_stage(stage, before.data[0], flow.data[0], side)
        flows.append(flow)
    faults = {row: flow.faults[0] for row, flow in enumerate(flows) if flow.faults}
    return Flow.of([next(iter(flow.data), None) for flow in flows]).without(faults)


def _holds_images(flow: Flow) -> bool:
    return isinstance(next(iter(flow.data), None), Specimen)


def _column_names(features: Matrix, extractor: Any) -> np.ndarray:
    if isinstance(features, pd.DataFrame):
        return features.columns.to_numpy(object)
    if hasattr(extractor, "get_feature_names_out"):
        return extractor.get_feature_names_out()
    return np.array([f"x{column}" for column in range(np.shape(features)[1])], object)


def _add_measurements(
    explanations: list[Explanation], features: Flow, names: np.ndarray, later_steps: list[Any]
) -> None:
    ranges = training_ranges(later_steps, names)
    meanings = [measurement_meaning(str(name)) for name in names]
    lows, highs = zip(*(ranges.get(name, (None, None)) for name in names), strict=True)
    for row, cells in zip(features.rows, np.asarray(features.data).tolist(), strict=True):
        explanations[row].measurements = list(map(Measurement, names, cells, meanings, lows, highs))


def _add_votes(explanations: list[Explanation], features: Flow, classifier: Any) -> None:
    for part, labels, probabilities in member_votes(classifier, features.data):
        # Spelled as in the row's columns: 1, not 1.0.
        names = list(map(str, pd.Series(labels).convert_dtypes()))
        for row, members in zip(features.rows, probabilities.tolist(), strict=True):
            explanations[row].votes[part] = [dict(zip(names, p, strict=True)) for p in members]
