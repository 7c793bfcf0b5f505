"""The validation report, as one self-contained page."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import jinja2
import pandas as pd

from ..._typing import Images
from ..._version import __version__
from ...batch import OK, split_table
from ...evaluation import Training, feature_importance, scales_of
from .figures import N_FEATURES_SHOWN, confusion_plot, importance_plot, reliability_plot, roc_plot
from .gallery import error_gallery

_PART_NAMES = {"grade": "Whole grade", "expansion": "Expansion", "icm": "ICM", "te": "TE"}


def render_report(training: Training, X: Images, *, notes: Sequence[str] = ()) -> str:
    """Return the HTML of the validation report. It needs no other file and runs no script.

    Parameters
    ----------
    training : Training
        From :func:`~embryokit.evaluation.train_grader`.
    X : the images that it was given
    notes : sequence of str
        Remarks on the data, shown at the top.
    """
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["name"] = _file_name
    templates.tests["given"] = pd.notna
    table = training.study.table
    return templates.get_template("report.html").render(
        version=__version__,
        notes=notes,
        metrics=training.metrics,
        background=training.background,
        part_names=_PART_NAMES,
        sections=_sections(training),
        agreement=training.agreement.to_dict("records"),
        has_raters=training.study.votes is not None,
        abstentions=[
            (row, table["file"][row], why) for row, why in training.held_out.abstentions.items()
        ],
        importance=_importance_plots(training),
        errors=error_gallery(training, split_table(X)[0]),
        findings=[] if training.audit is None else training.audit.findings.to_dict("records"),
        left_out=table[table["status"] != OK].to_dict("index"),
        steps=[_step_name(step) for _, step in training.model.steps if hasattr(step, "fit")],
    )


def _sections(training: Training) -> list[dict[str, Any]]:
    """Return the scores and plots of the grade, or of each of its parts."""
    whole, parts = scales_of(training.grades, training.probabilities, training.classes)
    sections = []
    for part, scale in (parts or {"": whole}).items():
        scores, background = (
            tree["parts"][part] if parts else tree
            for tree in (training.metrics, training.background)
        )
        plots = confusion_plot(scores), roc_plot(scale), reliability_plot(scale)
        sections.append({"part": part, "scores": scores, "background": background, "plots": plots})
    return sections


def _importance_plots(training: Training) -> dict[str, tuple[str, list[str]]]:
    table = feature_importance(training)
    is_family = table["n_features"] > 1
    kinds = {"Families of features": table[is_family], "Single features": table[~is_family]}
    return {
        title: (importance_plot(rows), rows["feature"][:N_FEATURES_SHOWN].tolist())
        for title, rows in kinds.items()
        if len(rows)
    }


def _step_name(step: Any) -> str:
    inner = getattr(step, "estimator", None)
    return type(step).__name__ + ("" if inner is None else f"({_step_name(inner)})")


def _file_name(file: Any, position: int | None = None) -> str:
    return PurePath(file).name if pd.notna(file) else f"Image {position}"
