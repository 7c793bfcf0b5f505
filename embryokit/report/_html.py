"""The validation report, as one self-contained page."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import jinja2
import pandas as pd
from sklearn.pipeline import Pipeline

from .._version import __version__
from ..base import Segmenter, as_samples
from ..batch import OK
from ..evaluation import Training
from ..plotting import region_colours
from ..preprocessing import EmbryoCropper
from ._figures import confusion_plot, overlay_picture, roc_plot

_PER_GALLERY = 8


def render_report(training: Training, X: Any, *, notes: Sequence[str] = ()) -> str:
    """Return the HTML of a report with the scores, confusion matrix, ROC curves and overlays.

    Parameters
    ----------
    training : Training
        From :func:`~embryokit.evaluation.train_grader`.
    X : the images that it was given
    notes : sequence of str
        Remarks on the data, shown at the top.
    """
    table = training.predictions.reset_index(drop=True)
    table["name"] = [
        PurePath(file).name if pd.notna(file) else f"Image {i}" for i, file in table["file"].items()
    ]
    used = table[table["status"] == OK]
    confidence = used[[f"p_{label}" for label in training.metrics["classes"]]].max(axis=1)
    ranked = used.assign(confidence=confidence).sort_values("confidence", ascending=False)
    is_right = ranked["grade"] == ranked["true_grade"]
    right = ranked[is_right]
    rank_in_grade = right.groupby("grade").cumcount().sort_values(kind="stable")
    chosen = {
        "Surest right answers": right.loc[rank_in_grade.index],
        "Surest wrong answers": ranked[~is_right],
    }
    galleries, colours = _galleries(training.model, as_samples(X), chosen)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""), autoescape=True, trim_blocks=True
    )
    return templates.get_template("report.html").render(
        version=__version__,
        notes=notes,
        metrics=training.metrics,
        steps=[type(step).__name__ for _, step in training.model.steps],
        confusion=confusion_plot(training.metrics),
        roc=roc_plot(used, training.metrics),
        galleries=galleries,
        colours=colours,
        left_out=table.drop(used.index).to_dict("records"),
    )


def _galleries(
    model: Pipeline, samples: list[Any], chosen: dict[str, pd.DataFrame]
) -> tuple[dict[str, list[dict[str, Any]]], dict[str, tuple[int, int, int]]]:
    """Overlays of the chosen rows, as the model's own segmenter sees them, and their legend."""
    segmenters = [i for i, (_, step) in enumerate(model.steps) if isinstance(step, Segmenter)]
    galleries: dict[str, list[dict[str, Any]]] = {}
    colours = {}
    for title, rows in chosen.items():
        rows = rows[:_PER_GALLERY]
        if not segmenters or rows.empty:
            continue
        segmented = model[: segmenters[-1] + 1].transform([samples[i] for i in rows.index])
        crops = EmbryoCropper(320).transform(segmented)
        colours = region_colours(crops[0].labels)
        galleries[title] = rows.assign(picture=list(map(overlay_picture, crops))).to_dict("records")
    return galleries, colours
