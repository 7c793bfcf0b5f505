"""The files of one training run."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..evaluation import Training
from ..io import write_bytes, write_table
from ..pipelines import save_model
from ._html import render_report


def save_training(
    training: Training, X: Any, folder: str | os.PathLike[str], *, notes: Sequence[str] = ()
) -> None:
    """Write ``model.joblib``, ``predictions.csv``, ``metrics.json`` and ``report.html``.

    ``X`` and ``notes`` are as for :func:`render_report`.
    """
    folder = Path(folder)
    save_model(training.model, folder / "model.joblib")
    write_table(folder / "predictions.csv", training.predictions)
    write_bytes(folder / "metrics.json", json.dumps(training.metrics, indent=2).encode())
    page = render_report(training, X, notes=notes)
    write_bytes(folder / "report.html", page.encode(errors="replace"))
