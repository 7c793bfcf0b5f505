"""The files of one training run, or of one comparison."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._output.writing import replacing
from .._specimen import Specimen
from .._typing import Images, PathLike
from ..evaluation import Comparison, Training
from ..io import write_bytes, write_table
from ..pipelines import save_model
from ..plotting import ComparisonDisplay, SegmentationDisplay
from ._html.figures import new_figure
from ._html.page import render_report

COMPARISON_FILES = ("comparison.csv", "comparison.png", "comparison-predictions.csv")


def save_training(
    training: Training, X: Images, folder: PathLike, *, notes: Sequence[str] = ()
) -> None:
    """Write ``model.joblib``, ``predictions.csv``, ``metrics.json`` and ``report.html``.

    ``X`` and ``notes`` are as for :func:`render_report`. ``metrics.json`` has the training's
    ``metrics``, ``background`` and ``agreement``.
    """
    folder = Path(folder)
    save_model(training.model, folder / "model.joblib")
    write_table(folder / "predictions.csv", training.predictions)
    agreement = json.loads(training.agreement.to_json(orient="records"))
    metrics = training.metrics | {"background": training.background, "agreement": agreement}
    write_bytes(folder / "metrics.json", json.dumps(metrics, indent=2).encode())
    page = render_report(training, X, notes=notes)
    write_bytes(folder / "report.html", page.encode(errors="replace"))


def save_comparison(comparison: Comparison, folder: PathLike) -> None:
    """Write ``comparison.csv``, ``comparison.png`` and ``comparison-predictions.csv``."""
    table, plot, predictions = (Path(folder, name) for name in COMPARISON_FILES)
    write_table(table, comparison.table.assign(metric=comparison.metric))
    write_table(predictions, comparison.predictions)
    display = ComparisonDisplay(comparison.table, comparison.metric)
    _save_figure(display.plot(figure=new_figure(*display.size)).figure_, plot)


def save_segmentations(specimens: Sequence[Specimen], path: PathLike) -> None:
    """Write a PNG file with a row for each segmented specimen, beside its annotation."""
    figure = new_figure(12, 3.4 * len(specimens))
    rows = figure.subfigures(len(specimens), squeeze=False).flat
    for specimen, row in zip(specimens, rows, strict=True):
        if specimen.labels is None:
            raise ValueError("The specimens have no labels: pass them through a segmenter first.")
        SegmentationDisplay.from_predictions(specimen, specimen.labels, figure=row)
    _save_figure(figure, path)


def _save_figure(figure: Any, path: PathLike) -> None:
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=150)
